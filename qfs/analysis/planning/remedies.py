"""What would let the shots resolve a kernel. Each change is rehearsed before it is advised."""

import copy
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import replace
from typing import Any, NamedTuple

from qfs.analysis.planning.rehearsal import StandIn
from qfs.analysis.planning.resolution import (
    MOST_ROWS,
    Kind,
    Remedy,
    Resolution,
    count,
    resolution,
    share,
)
from qfs.core.errors import InputError, QfsWarning
from qfs.core.isolation import ignoring
from qfs.estimators.features.measuring import FeatureFit
from qfs.estimators.kernel.model import KernelFit
from qfs.estimators.kernel.tolerance import Tolerance
from qfs.kernels.fidelity import FidelityKernel
from qfs.kernels.projected import ProjectedKernel

# With less of its signal left, a matrix is all but the identity, whatever the shots.
_LITTLE_SIGNAL = 0.2
_MOST_SHOTS, _MOST_TRIES = 10**6, 3
_SECONDS_FOR_A_CHANGE = 0.5
_ROWS_TO_PREPARE = 2000


class _Change(NamedTuple):
    """``settings`` make it. The rehearsal adds ``chosen``, for what a new search would choose."""

    words: str
    settings: dict[str, Any]
    chosen: Mapping[str, Any] = {}


def remedies(
    fit: KernelFit | FeatureFit, stand_in: StandIn, found: Resolution
) -> tuple[Remedy, ...]:
    """For each kind of change, the first that needs half of the shots stated, or now needed."""
    if found.resolved and found.survival >= _LITTLE_SIGNAL:
        return ()
    enough = (found.shots if found.unsimulated else min(found.shots, found.shots_needed)) / 2
    kinds: dict[Kind, Iterator[_Change]] = {
        "bit_flips": _tolerances(fit, stand_in, found),
        "projected": _projected(fit),
        "bandwidth": _bandwidths(fit, stand_in, found),
        "n_qubits": _fewer_qubits(fit),
    }
    # Each change would pay again for mitigation that was slow enough to shorten the sample.
    is_slow = found.unmitigated or found.rows < min(MOST_ROWS, len(fit.X))
    skips_mitigation = bool(is_slow and stand_in.executor.settings.mitigation)
    tried_on, advised = stand_in.changed(mitigation=[]) if skips_mitigation else stand_in, []
    for kind, changes in kinds.items():
        for words, settings, chosen in changes:
            after = _rehearsed(fit, tried_on, {**chosen, **settings})
            if after and after.resolved and after.shots_needed <= enough:
                if after.survival < 1:
                    words += f" keeps {share(after.survival)} of the signal and"
                advice = f"{words} needs about {count(after.shots_needed)}"
                advice += ", before mitigation." if skips_mitigation or after.unmitigated else "."
                advised.append(Remedy(kind, advice, settings, after.survival, after.shots_needed))
                break
    return *advised, *_more_shots(fit, stand_in, found)


def _tolerances(
    fit: KernelFit | FeatureFit, stand_in: StandIn, found: Resolution
) -> Iterator[_Change]:
    kernel, own = fit.kernel, fit.model.bandwidth_
    if not isinstance(kernel, FidelityKernel) or kernel.test != "inversion" or kernel.bit_flips:
        return
    if not all(each.takes_tallies for each in stand_in.executor.settings.mitigation):
        return
    tolerant = kernel.model_copy(update={"bit_flips": "auto"})
    if found.survival >= 1 or not (
        expected := Tolerance.expected(tolerant, fit.X.shape[1], stand_in.executor)
    ):
        return
    words, settings = 'A tolerance of bit flips, bit_flips="auto"', {"kernel__bit_flips": "auto"}
    if own and expected.stretch > 1:
        wider = {"bandwidth": float(f"{own * expected.stretch:.2g}")}
        if fit.model.bandwidth == "auto":
            yield _Change(f"{words},", settings, wider)
        else:
            yield _Change(f"{words} with bandwidth={wider['bandwidth']:g},", settings | wider)
    yield _Change(f"{words},", settings)


def _projected(fit: KernelFit | FeatureFit) -> Iterator[_Change]:
    if isinstance(fit.kernel, FidelityKernel):
        projected = ProjectedKernel(feature_map=fit.kernel.feature_map)
        yield _Change("The projected kernel", {"kernel": projected})


def _bandwidths(
    fit: KernelFit | FeatureFit, stand_in: StandIn, found: Resolution
) -> Iterator[_Change]:
    """A bandwidth does nothing against noise, so it must first spread the ideal values."""
    if found.unsimulated:
        return
    own = fit.model.bandwidth_
    for value in (1.0, 0.25) if own is None else (own / 2, own * 2, own / 4, own * 4):
        settings = {"bandwidth": value}
        ideal = None if found.bit_flips else _rehearsed(fit, stand_in.without_noise, settings)
        if found.bit_flips or (ideal and ideal.spread > 1.4 * found.spread):
            yield _Change(f"Another bandwidth, {value:g},", settings)


def _fewer_qubits(fit: KernelFit | FeatureFit) -> Iterator[_Change]:
    """Columns that pass unchanged are reduced only once there is a bandwidth."""
    n, scaled = fit.model.n_qubits_, {} if fit.model.bandwidth_ else {"bandwidth": 1.0}
    while (n := n // 2) >= 2:
        words = f"Using fewer qubits, n_qubits={n}{' with bandwidth=1' if scaled else ''},"
        yield _Change(words, {"n_qubits": n} | scaled)


def _rehearsed(
    fit: KernelFit | FeatureFit, stand_in: StandIn, settings: dict[str, Any]
) -> Resolution | None:
    """The model is changed as its user would change it. None if it cannot take the change."""
    model, data = copy.copy(fit.model), fit.data
    data = data[data.folded_sample(_ROWS_TO_PREPARE, 2, 0)[0]]
    chosen = {"bandwidth": model.preparation_.setting, "n_qubits": model.n_qubits_}
    with suppress(InputError), ignoring(QfsWarning):
        model.set_params(backend=stand_in.ideal, **chosen).set_params(**settings)
        changed = model.workload(data.X, data.targets)
        assert isinstance(changed, KernelFit | FeatureFit)
        return resolution(changed.kernel, changed.X, stand_in, _SECONDS_FOR_A_CHANGE)
    return None


def _more_shots(fit: KernelFit | FeatureFit, stand_in: StandIn, found: Resolution) -> list[Remedy]:
    """Twice as many as break even, which leaves room for the luck of the sample.

    Mitigation may fail outright with few shots, so there the count is rehearsed too.
    """
    after: Resolution | None = found
    for _ in range(_MOST_TRIES):
        if not after or after.unsimulated or not found.shots < after.shots_needed <= _MOST_SHOTS:
            break
        shots = int(float(f"{2 * after.shots_needed:.2g}"))
        if stand_in.executor.settings.mitigation and not found.unmitigated:
            after = resolution(fit.kernel, fit.X, replace(stand_in, shots=shots))
        if after and shots >= after.shots_needed:
            advice = f"More shots: {shots:,}, or {shots / found.shots:,.0f} times as many."
            figures = after.survival, after.shots_needed
            return [Remedy("shots", advice, {"backend__shots": shots}, *figures)]
    return []
