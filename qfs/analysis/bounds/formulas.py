"""The bounds as formulas. ``norm`` is of H, and ``margin`` is in the units of f = Tr[H rho]."""

import math

from qfs.core.errors import InputError
from qfs.estimators.certainty import check_confidence


def _power_of_two(exponent: float) -> float:
    return 2.0**exponent if exponent < 1000 else math.inf


def vc_dimension(n_qubits: float) -> float:
    return _power_of_two(2 * n_qubits) + 1


def vc_risk(dimension: float, n_rows: int, confidence: float) -> float | None:
    """What Vapnik's bound adds to the training error. It needs more rows than ``dimension``."""
    if n_rows <= dimension:
        return None
    capacity = dimension * (math.log(2 * n_rows / dimension) + 1)
    return math.sqrt((capacity + math.log(4 / (1 - confidence))) / n_rows)


def margin_vc_dimension(n_qubits: float, norm: float, margin: float) -> float:
    """It takes future rows to respect the margin too, so it has no place in :func:`vc_risk`."""
    return min(_squared(norm / margin), _power_of_two(2 * n_qubits)) + 1


def fat_shattering_upper(n_qubits: float, norm: float, margin: float) -> float:
    return min(9 * _squared(norm / margin), vc_dimension(n_qubits)) + 1


def fat_shattering_lower(n_qubits: int, norm: float, margin: float) -> float:
    size = _power_of_two(n_qubits)
    return min(_squared(norm / margin) * (1 - 1 / size), size) // 1


def margin_risk(fat: float, n_rows: int, confidence: float) -> float | None:
    """Shawe-Taylor et al. 1998, with ``fat`` taken at an eighth of the margin.

    Every training row must be right by that margin, and the rows no fewer than ``fat``.
    """
    if fat > n_rows:
        return None
    capacity = fat * math.log2(8 * math.e * n_rows / fat) * math.log2(32 * n_rows)
    return 2 / n_rows * (capacity + math.log2(8 * n_rows / (1 - confidence)))


def shots_needed(
    error: float, confidence: float = 0.95, estimates: int = 1, span: float = 1.0
) -> int:
    """Count the shots that bring estimated means within an error, by Hoeffding's inequality.

    Parameters
    ----------
    error : float
        The most by which any estimate may be off.
    confidence : float, default=0.95
        The least probability that all the estimates are that close.
    estimates : int, default=1
        The number of means, such as the entries of a kernel matrix.
    span : float, default=1.0
        The range of one shot's outcomes: 1 for a fidelity, and 2 for a Pauli string.

    Returns
    -------
    int
        The shots for each mean.

    Examples
    --------
    >>> import qfs
    >>> qfs.shots_needed(0.01), qfs.shots_needed(0.01, span=2)
    (18445, 73778)
    """
    check_confidence(confidence)
    if not (0 < error < math.inf and 1 <= estimates < math.inf and 0 <= span < 1e100 * error):
        raise InputError(
            "Give a finite error above 0, at least one estimate and a span of 0 or more, not "
            f"{error}, {estimates} and {span}."
        )
    return max(1, math.ceil((span / error) ** 2 * math.log(2 * estimates / (1 - confidence)) / 2))


def shots_for_matrix(n_rows: int, error: float) -> int:
    """Shots for each entry, so that a Gram matrix's root-mean-square Frobenius error is this."""
    return math.ceil(n_rows * (n_rows - 1) / (4 * error**2))


def label_queries(span: float, error: float) -> int:
    """Labels under different thresholds that give f to within ``error``, by bisection."""
    return math.ceil(math.log2(max(span / error, 1)))


def _squared(number: float) -> float:
    return number * number  # unlike **, this overflows to infinity
