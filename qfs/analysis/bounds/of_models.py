"""The bounds of a fitted classifier."""

import math
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, fields, replace
from itertools import combinations
from typing import Any

import numpy as np
from sklearn.utils.validation import check_is_fitted

from qfs.analysis.bounds import formulas
from qfs.core.display import Displayed, Part, listing
from qfs.core.errors import InputError, TooLargeError, UnsupportedError
from qfs.estimators.hyperplanes import dense, observable_of_pair, pair_number
from qfs.estimators.kernel.qsvc import QSVC, ExplicitQSVC
from qfs.estimators.variational.vqc import VQC
from qfs.execution import settings_of
from qfs.kernels.fidelity import FidelityKernel
from qfs.kernels.projected import ProjectedKernel

MAX_SIMULATED_QUBITS = 16


@dataclass(frozen=True)
class Bound:
    """One of a classifier's ``Bounds``.

    Attributes
    ----------
    value : float or None
        The raw value, which is never clipped. It is None where the bound does not apply.
    vacuous : bool
        It promises nothing: it is a risk of 1 or more, a dimension that the training rows do not
        outnumber, a lower bound of 0, or has no value.
    reason : str
        Why there is no value.
    """

    value: float | None
    vacuous: bool
    reason: str = ""

    def __str__(self) -> str:
        if self.value is None:
            return f"not applicable: {self.reason}"
        return f"{self.value:,.4g}" + (" (vacuous)" if self.vacuous else "")


@dataclass(frozen=True, repr=False)
class Bounds(Displayed):
    """What :func:`qfs.bounds` finds. ``dataclasses.asdict`` gives plain values.

    The decision value of a row is f - d, where f is the mean of an observable H.

    Attributes
    ----------
    classes : tuple of two labels
        The bounds are those of the classifier between these.
    n_qubits, n_rows : int
        The model's width, and its training rows of the two classes.
    training_error : float
        The share of those rows that it gets wrong.
    norm : float
        The Frobenius norm of H.
    rank : int or None
        The rank of H. It is None where H is too large to examine.
    margin, geometric_margin : float
        The least y (f - d) of a training row, negative if one is wrong, and that over the norm.
    gamma : float
        The margin at which the bounds are taken: ``margin`` if it is positive, else 1.
    confidence, error : float
        As they were asked for.
    vc_dimension : Bound
        4**n_qubits + 1, which is that of all hyperplanes among density matrices.
    support_vc_dimension : Bound
        One more than the support vectors. It depends on the data, so it is only a diagnostic.
    margin_vc_dimension : Bound
        It takes future rows to respect the margin too, and so is not used in ``vc_risk``.
    fat_upper, fat_lower : Bound
        Bounds on the fat-shattering dimension, from H's norm.
    rank_fat_upper, rank_fat_lower : Bound
        The same from H's rank and its largest and smallest eigenvalue.
    vc_risk, margin_risk : Bound
        On the chance of a wrong label for a new row of those classes. They need an exact fit.
    circuits, shots_per_circuit : int or None
        To get one row's f within ``error``, with each circuit held to its own share of that.
    shots : int or None
        The total for that row if the shots go where they count, as in ``predict_certified``.
    matrix_shots : int or None
        For each entry of the training matrix, so that its expected Frobenius error is ``error``.
    label_queries : int or None
        Labels under different thresholds that would give f as closely.
    notes : tuple of str
        What the bounds leave out.
    """

    classes: tuple[Any, Any]
    n_qubits: int
    n_rows: int
    training_error: float
    norm: float
    rank: int | None
    margin: float
    geometric_margin: float
    gamma: float
    confidence: float
    vc_dimension: Bound
    support_vc_dimension: Bound
    margin_vc_dimension: Bound
    fat_upper: Bound
    fat_lower: Bound
    rank_fat_upper: Bound
    rank_fat_lower: Bound
    vc_risk: Bound
    margin_risk: Bound
    error: float
    circuits: int | None
    shots_per_circuit: int | None
    shots: int | None
    matrix_shots: int | None
    label_queries: int | None
    notes: tuple[str, ...]

    def _headline(self) -> str:
        pair = " and ".join(map(repr, self.classes))
        return f"classes {pair}, margin {self.margin:.4g}, norm {self.norm:.4g}"

    def _parts(self) -> Iterator[Part]:
        values = {f.name: getattr(self, f.name) for f in fields(self) if f.name != "notes"}
        yield listing(
            {
                name: format(value, {float: ".4g", int: ","}.get(type(value), ""))
                for name, value in values.items()
                if value is not None
            }
        )
        yield from self.notes


@dataclass
class _Facts:
    """What the two kinds of classifier answer differently."""

    linear: bool = True  # f is the mean of an observable
    fixed_map: bool = True
    rank: int | None = None
    eigenvalues: np.ndarray | None = None  # without the zeros
    n_support: int | None = None
    circuits: int | None = None
    span: float = 0.0  # of f's estimate from one shot of each circuit


def bounds(
    model: Any, *, error: float = 0.1, confidence: float = 0.95, classes: Any = None
) -> Bounds:
    """Find the margin, capacity, risk and shot counts of a fitted classifier. No job is sent.

    At realistic sizes the risk bounds are vacuous, and are flagged so.

    Parameters
    ----------
    model : QSVC or VQC
        It must be fitted.
    error : float, default=0.1
        How closely shots should give the decision value. A label is certain beyond that.
    confidence : float, default=0.95
        That of the risk bounds and the shot counts.
    classes : two labels, default=None
        The pair to examine, of more than two. None is the one with the smallest geometric margin.

    Returns
    -------
    Bounds
        Print it for a table.

    Examples
    --------
    >>> import qfs
    >>> X, y = qfs.datasets.make_havlicek(40, random_state=0)
    >>> found = qfs.bounds(qfs.QSVC(C=1000, bandwidth=None).fit(X, y))
    >>> print(found.vc_dimension, found.vc_risk, sep=", ")
    17, 1.092 (vacuous)
    """
    if not isinstance(model, QSVC | VQC):
        raise InputError(f"bounds takes a fitted QSVC or VQC, not a {type(model).__name__}.")
    check_is_fitted(model)
    formulas.shots_needed(error, confidence)  # checks both
    table = model.margins_
    geometric = table[:, 2] / np.where(table[:, 3] > 0, table[:, 3], np.inf)
    pair = int(geometric.argmin()) if classes is None else pair_number(model, classes)
    codes = list(combinations(range(len(model.classes_)), 2))[pair]
    n_rows, n_wrong = map(int, table[pair, :2])
    margin, norm = map(float, table[pair, 2:])
    facts = _of_kernel(model, pair) if isinstance(model, QSVC) else _of_circuit(model, *codes)
    n, gamma = model.n_qubits_, margin if margin > 0 else 1.0
    width = n if facts.linear else math.inf

    def capacity(value: float) -> Bound:
        return Bound(value, value >= n_rows)

    def lower(size: float) -> Bound:
        value = formulas.fat_shattering_lower(n, size, gamma)
        return Bound(value, value < 1) if facts.linear else _without("f is not linear in the state")

    def risk(excess: float | None, dimension: float) -> Bound:
        if excess is None:
            return _without(f"{n_rows:,} rows are too few for a dimension of {dimension:,.4g}")
        return Bound(n_wrong / n_rows + excess, n_wrong / n_rows + excess >= 1)

    def if_all_right(bound: Bound) -> Bound:
        return _without(f"{n_wrong:,} training rows are wrong") if n_wrong else bound

    rank_upper = rank_lower = _without("the spectrum of H is not known, or is all zeros")
    if facts.rank and facts.eigenvalues is not None:
        sizes = math.sqrt(facts.rank) * np.abs(facts.eigenvalues)
        rank_upper = capacity(formulas.fat_shattering_upper(n, float(sizes.max()), gamma))
        rank_lower = lower(float(sizes.min()))
    dimension = formulas.vc_dimension(width)
    fat = formulas.fat_shattering_upper(width, norm, gamma / 8)
    circuits, span = facts.circuits, facts.span
    is_exact = model.exact_margins_
    found = Bounds(
        classes=tuple(model.classes_[list(codes)].tolist()),
        n_qubits=n,
        n_rows=n_rows,
        training_error=n_wrong / n_rows,
        norm=norm,
        rank=facts.rank,
        margin=margin,
        geometric_margin=float(geometric[pair]),
        gamma=gamma,
        confidence=confidence,
        vc_dimension=capacity(dimension),
        support_vc_dimension=_without("the model has no support vectors")
        if facts.n_support is None
        else capacity(facts.n_support + 1),
        margin_vc_dimension=if_all_right(
            capacity(formulas.margin_vc_dimension(width, norm, gamma))
        ),
        fat_upper=capacity(formulas.fat_shattering_upper(width, norm, gamma)),
        fat_lower=lower(norm),
        rank_fat_upper=rank_upper,
        rank_fat_lower=rank_lower,
        vc_risk=risk(formulas.vc_risk(dimension, n_rows, confidence), dimension),
        margin_risk=if_all_right(risk(formulas.margin_risk(fat, n_rows, confidence), fat)),
        error=error,
        circuits=circuits,
        shots_per_circuit=circuits and formulas.shots_needed(error, confidence, circuits, span),
        shots=circuits and formulas.shots_needed(error, confidence, 1, span),
        matrix_shots=circuits and facts.n_support and formulas.shots_for_matrix(n_rows, error),
        label_queries=circuits and formulas.label_queries(span, error),
        notes=tuple(_caveats(model, is_exact)),
    )
    if not is_exact:
        # A model fits the noise in what it measured, and then seems to make no training error.
        noisy = _without("it needs the exact training error, and the fit had shots or noise")
        found = replace(found, margin_vc_dimension=noisy, vc_risk=noisy, margin_risk=noisy)
    if facts.fixed_map:
        return found
    void: Any = _without("it needs a fixed feature map, and training changed how rows are encoded")
    return replace(found, **{f.name: void for f in fields(found) if f.type is Bound})


def _without(reason: str) -> Bound:
    return Bound(None, True, reason)


def _of_kernel(model: QSVC, pair: int) -> _Facts:
    kernel, alpha = model.kernel_, dense(model.coefficients_[:, pair])
    if not isinstance(kernel, FidelityKernel | ProjectedKernel):
        raise UnsupportedError(f"No bounds are known for a {type(kernel).__name__}.")
    if kernel != kernel.without_tolerance():
        raise UnsupportedError("No bounds are known with `bit_flips`. Fit with bit_flips=0.")
    facts = _Facts(isinstance(kernel, FidelityKernel), n_support=int(np.count_nonzero(alpha)))
    facts.fixed_map = model.summary().loss_curve is None
    if isinstance(kernel, FidelityKernel):
        if isinstance(model, ExplicitQSVC):
            facts.circuits, facts.span = 1, float(np.ptp(model.eigenvalues_[pair]))
        elif kernel.test == "inversion":
            facts.circuits, facts.span = facts.n_support, float(np.abs(alpha).sum())
        if model.n_qubits_ <= MAX_SIMULATED_QUBITS:
            with suppress(TooLargeError):
                observable = observable_of_pair(model, pair)
                facts.rank, facts.eigenvalues = observable.rank, observable.spectrum
    return facts


def _of_circuit(model: VQC, earlier: int, later: int) -> _Facts:
    facts = _Facts(circuits=1, span=model.span_between(earlier, later))
    facts.fixed_map = model.architecture_.is_hyperplane
    spectrum = model.architecture_.readout.spectrum(model.coefficients_between(earlier, later))
    if spectrum is not None:
        values, repeats = spectrum
        facts.eigenvalues = values[np.abs(values) > 1e-12 * np.abs(values).max()]
        facts.rank = len(facts.eigenvalues) * repeats
    return facts


def _caveats(model: Any, is_exact: bool) -> list[str]:
    notes = []
    if len(model.classes_) > 2:
        notes.append(
            "This is of two classes' rows alone. It does not bound the whole model's risk."
        )
    if model.bandwidth_ is not None or model.bandwidth_scores_:
        notes.append(
            "The columns' preparation was fitted to the training rows; no bound counts that."
        )
    if not is_exact:
        notes.append("Margins and training error are as the fit measured them, and too favourable.")
    if settings_of(model.backend).mitigation:
        notes.append("The shot counts are for unmitigated values. Mitigation needs more.")
    return notes
