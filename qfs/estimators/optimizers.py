"""Optimisers. A step of any of them is one call of the backend."""

from abc import abstractmethod
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field, replace
from typing import Annotated, Any, ClassVar, Literal, Protocol

import numpy as np
from pydantic import BeforeValidator, Field, NonNegativeFloat, PositiveFloat, PositiveInt
from scipy.optimize import minimize
from sklearn.exceptions import ConvergenceWarning

from qfs.core.blas import one_blas_thread
from qfs.core.component import Component
from qfs.core.errors import InputError, warn_caller
from qfs.execution import Phase

_LONGEST_STEP = 5
SLOW_CHANGE = 0.05  # of the highest loss, in a fifth of the steps
SMALL_LOSS = 0.1  # guessing has a loss near 1, so a fit that starts lower has little to gain


class Objective(Protocol):
    """A loss of ``n_angles`` circuit weights, followed by any parameters that cost no circuits."""

    @property
    def n_angles(self) -> int: ...

    def losses(self, points: np.ndarray, step: int) -> tuple[np.ndarray, np.ndarray]:
        """The loss at each point, and the mean gradient by the parameters after the angles."""

    def gradient(self, point: np.ndarray, step: int) -> tuple[float, np.ndarray]: ...


@dataclass
class Descent:
    """How far an optimiser has come. ``memory`` is its own, and holds numbers and arrays."""

    point: np.ndarray
    losses: list[float] = field(default_factory=list)
    memory: dict[str, Any] = field(default_factory=dict)

    @property
    def step(self) -> int:
        return len(self.losses)


class Finished(Exception):
    """Ends an optimiser's loop from within."""


# Takes the new point and the step's loss. It raises Finished after the last step.
Report = Callable[[np.ndarray, float], None]


class Optimizer(Component):
    """What trains a circuit's weights. A subclass implements ``descend`` and ``calls``."""

    kind: ClassVar[str] = "optimizer"
    _hint: ClassVar[str] = "COBYLA and SciPy's other methods are {'type': 'scipy', 'method': ...}."
    default_steps: ClassVar[int] = 100
    takes_minibatches: ClassVar[bool] = True

    @abstractmethod
    def descend(self, objective: Objective, descent: Descent, seed: int, report: Report) -> None:
        """Go on from ``descent``, calling ``report`` after every step."""

    @abstractmethod
    def calls(self, descent: Descent, steps: int) -> list[tuple[int | None, int]]:
        """For pricing: the points in a call, or None for a gradient, and how many such calls."""


def _adam_step(memory: dict[str, Any], gradient: np.ndarray) -> np.ndarray:
    count = memory["count"] = memory.get("count", 0) + 1
    mean = memory["mean"] = 0.9 * memory.get("mean", 0.0) + 0.1 * gradient
    square = memory["square"] = 0.99 * memory.get("square", 0.0) + 0.01 * gradient**2
    return mean / (1 - 0.9**count) / (np.sqrt(square / (1 - 0.99**count)) + 1e-12)


class Adam(Optimizer):
    """Adam (Kingma and Ba 2015), with the decay rates 0.9 and 0.99.

    A step takes one gradient. ``max_iter="auto"`` is 200 steps. In a config its type is ``adam``.

    Parameters
    ----------
    learning_rate : float, default=0.1
        About the most that a step moves a parameter.

    Examples
    --------
    >>> import qfs
    >>> model = qfs.VQC(optimizer=qfs.Adam(learning_rate=0.05), batch_size=32)
    """

    default_steps: ClassVar[int] = 200

    learning_rate: PositiveFloat = 0.1

    def descend(self, objective: Objective, descent: Descent, seed: int, report: Report) -> None:
        while True:
            loss, gradient = objective.gradient(descent.point, descent.step)
            report(descent.point - self.learning_rate * _adam_step(descent.memory, gradient), loss)

    def calls(self, descent: Descent, steps: int) -> list[tuple[int | None, int]]:
        return [(None, steps)]


class SPSA(Optimizer):
    """Spall's method: the loss at two points a step, however many angles there are.

    So a step costs two circuits for each of its rows, and the start ``2 * trials``. Parameters that
    cost no circuits follow their exact gradient instead, by Adam. ``max_iter="auto"`` is 250 steps.
    In a config its type is ``spsa``.

    Parameters
    ----------
    perturbation : float, default=0.2
        The c in c / (k + 1)**0.101, which is the distance of step k's points along every angle.
    first_step : float, default=0.2
        About how far the first step moves each angle. It fixes a in a / (k + 1 + A)**0.602.
    stability : float, default=25.0
        The A in that formula.
    trials : int, default=25
        The number of estimates of the gradient from which a is set. A later estimate counts as at
        most five times their mean size.
    learning_rate : float, default=0.05
        Adam's rate for the other parameters.

    Examples
    --------
    >>> import qfs
    >>> model = qfs.VQC(optimizer=qfs.SPSA(first_step=0.1), backend={"shots": 1000})
    """

    default_steps: ClassVar[int] = 250

    perturbation: PositiveFloat = 0.2
    first_step: PositiveFloat = 0.2
    stability: NonNegativeFloat = 25.0
    trials: Annotated[PositiveInt, Field(le=1000)] = 25
    learning_rate: PositiveFloat = 0.05

    def descend(self, objective: Objective, descent: Descent, seed: int, report: Report) -> None:
        n, memory = objective.n_angles, descent.memory

        def signs(count: int, purpose: int) -> np.ndarray:
            rng = np.random.default_rng([seed, descent.step, purpose])
            return 2.0 * rng.integers(2, size=(count, n)) - 1

        if "slope" not in memory:
            slopes, _, _ = _probe(objective, descent, signs(self.trials, 1), self.perturbation)
            memory["slope"] = float(np.abs(slopes).mean())
        while True:
            k, direction = memory.get("count", 0), signs(1, 0)
            distance = self.perturbation / (k + 1) ** 0.101
            (slope,), loss, others = _probe(objective, descent, direction, distance)
            decay = ((1 + self.stability) / (k + 1 + self.stability)) ** 0.602
            # A start on a plateau sets too high a gain, so no step may be far above the usual.
            length = np.clip(slope / max(memory["slope"], 1e-9), -_LONGEST_STEP, _LONGEST_STEP)
            angles = self.first_step * decay * length * direction[0]
            move = np.concatenate([angles, self.learning_rate * _adam_step(memory, others)])
            report(descent.point - move, loss)

    def calls(self, descent: Descent, steps: int) -> list[tuple[int | None, int]]:
        return [(2 * self.trials, int("slope" not in descent.memory)), (2, steps)]


def _probe(
    objective: Objective, descent: Descent, directions: np.ndarray, distance: float
) -> tuple[np.ndarray, float, np.ndarray]:
    """The slope along each direction, the mean loss, and the gradient by the other parameters."""
    shifts = np.zeros((len(directions), len(descent.point)))
    shifts[:, : objective.n_angles] = distance * directions
    losses, others = objective.losses(descent.point + np.vstack([shifts, -shifts]), descent.step)
    ahead, behind = losses.reshape(2, -1)
    return (ahead - behind) / (2 * distance), float(losses.mean()), others


Method = Annotated[
    Literal["l-bfgs-b", "bfgs", "cg", "slsqp", "cobyla", "cobyqa", "nelder-mead", "powell"],
    BeforeValidator(lambda name: name.lower() if isinstance(name, str) else name),
]


class SciPy(Optimizer):
    """A method of ``scipy.optimize.minimize``. It takes no mini-batches.

    A step is one evaluation of the loss, and reports the best loss so far. ``max_iter="auto"`` is
    100 steps. In a config its type is ``scipy``.

    Parameters
    ----------
    method : str, default="l-bfgs-b"
        With "l-bfgs-b", "bfgs", "cg" or "slsqp" a step also takes a gradient. "cobyla", "cobyqa",
        "nelder-mead" and "powell" need none.

    Examples
    --------
    >>> import qfs
    >>> model = qfs.VQC(optimizer=qfs.SciPy("cobyla"))
    """

    takes_minibatches: ClassVar[bool] = False

    method: Method = "l-bfgs-b"

    @property
    def uses_gradients(self) -> bool:
        return self.method in ("l-bfgs-b", "bfgs", "cg", "slsqp")

    def descend(self, objective: Objective, descent: Descent, seed: int, report: Report) -> None:
        best = np.inf, descent.point

        def evaluate(point: np.ndarray) -> Any:
            nonlocal best
            if self.uses_gradients:
                loss, gradient = objective.gradient(point, descent.step)
            else:
                loss = objective.losses(point[None], descent.step)[0][0]
            if loss < best[0]:
                best = loss, point.copy()
            report(best[1], best[0])
            return (loss, gradient) if self.uses_gradients else loss

        minimize(evaluate, descent.point, method=self.method, jac=self.uses_gradients or None)

    def calls(self, descent: Descent, steps: int) -> list[tuple[int | None, int]]:
        return [(None if self.uses_gradients else 1, steps)]


def suitable(
    chosen: Optimizer | None, own_gradients: bool, minibatches: bool, kinks: bool = False
) -> Optimizer:
    """The user's optimiser, or the one that suits the backend. L-BFGS stalls on ``kinks``."""
    if chosen is None and not own_gradients:
        return SPSA()
    if chosen is None:
        return Adam() if minibatches else SciPy(method="bfgs" if kinks else "l-bfgs-b")
    if minibatches and not chosen.takes_minibatches:
        raise InputError(
            f"{type(chosen).__name__} needs the same rows at every step. Use the optimizer 'adam' "
            "or 'spsa', or a batch_size that holds all rows."
        )
    return chosen


def descend(
    optimizer: Optimizer,
    objective: Objective,
    descent: Descent,
    last_step: int,
    seed: int,
    after_step: Callable[[], bool | None],
) -> None:
    """Descend until ``last_step``, convergence, or ``after_step`` returns True."""

    def report(point: np.ndarray, loss: float) -> None:
        if not np.isfinite(loss):
            raise InputError(
                f"The loss is {loss} at step {descent.step}. Lower the optimizer's step size, or "
                "rescale the target and the weights."
            )
        descent.point = point
        descent.losses.append(float(loss))
        if after_step() or descent.step >= last_step:
            raise Finished

    if descent.step < last_step:
        with suppress(Finished), one_blas_thread():
            optimizer.descend(objective, descent, seed, report)


def warn_if_unfinished(optimizer: Optimizer, descent: Descent, cure: str) -> None:
    """For a descent that has used up its steps."""
    # Without gradients the best loss creeps even far from the optimum. SciPy stops when it is done.
    creeps = isinstance(optimizer, SciPy) and not optimizer.uses_gradients
    if creeps or not _has_leveled_off(np.array(descent.losses), optimizer.default_steps):
        warn_caller(
            f"Training reached max_iter after {descent.step} step(s), before the loss had leveled "
            f"off. {cure}",
            ConvergenceWarning,
        )


def _has_leveled_off(curve: np.ndarray, usual_steps: int) -> bool:
    """Whether the loss has stopped changing, but for the scatter of shots, batches or SPSA."""
    if len(curve) < max(10, usual_steps // 5):  # too short to tell a trend from scatter
        late = curve[len(curve) // 2 :]
        return len(late) > 2 and bool(np.ptp(late) < SLOW_CHANGE * (curve[0] - late.mean()))
    size = len(curve) // 5
    earlier, recent = curve[-2 * size : -size], curve[-size:]
    if recent.mean() - 2 * recent.std() / np.sqrt(size) > curve[0] + SMALL_LOSS * max(curve[0], 1):
        return False  # it has not even come back down to where it began
    error = np.sqrt((earlier.var() + recent.var()) / size)
    change = abs(earlier.mean() - recent.mean())
    return bool(change <= SLOW_CHANGE * max(curve.max(), SMALL_LOSS) + 2 * error)


def step_phases(
    optimizer: Optimizer,
    descent: Descent,
    steps: int,
    for_points: Callable[[int], Iterable[Phase]],
    for_gradient: Callable[[], Iterable[Phase]],
) -> Iterator[Phase]:
    """The most that ``steps`` more steps can run, given what each kind of call runs."""
    for points, calls in optimizer.calls(descent, steps) if steps else ():
        if calls:
            for phase in for_gradient() if points is None else for_points(points):
                yield replace(phase, repeats=calls * phase.repeats, upper_bound=True)
