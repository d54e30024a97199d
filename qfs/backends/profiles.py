"""Five machines in their typical figures: every qubit and coupler has the machine's median."""

from qfs.backends.device import Coupler, Device, Limits, Qubit, Rates
from qfs.core.errors import InputError
from qfs.core.validation import suggestion

PREFIX = "profile:"
_BRAKET_RECORD = "Medians of Amazon Braket's capability record, and Braket's list price"

Pairs = list[tuple[int, int]]


def _lattice(rows: list[range], offsets: list[int]) -> Pairs:
    """A square lattice, from each row's qubits and the column in which that row begins."""
    at = {
        (y, offset + x): qubit
        for y, (row, offset) in enumerate(zip(rows, offsets, strict=True))
        for x, qubit in enumerate(row)
    }
    return [(q, at[to]) for (y, x), q in at.items() for to in ((y, x + 1), (y + 1, x)) if to in at]


def _heavy_hexagons() -> Pairs:
    """Eight rows of 16 qubits, with four more qubits as bridges between each two."""
    pairs = [(20 * row + x, 20 * row + x + 1) for row in range(8) for x in range(15)]
    for row in range(7):
        for k in range(4):
            above, bridge = 20 * row + 4 * k + (1 if row % 2 else 3), 20 * row + 16 + k
            pairs += [(above, bridge), (bridge, above + 20)]
    return pairs


def _ibm_heron(name: str) -> Device:
    return Device(
        name=name,
        typical=True,
        qubits=156,
        couplers=_heavy_hexagons(),
        each_qubit=Qubit(
            error=0.00023,
            duration=24e-9,
            readout=(0.0039, 0.0115),
            readout_duration=1.56e-6,
            t1=145e-6,
            t2=88e-6,
        ),
        each_coupler=Coupler(error=0.0039, duration=84e-9),
        gates=("rz", "sx", "x", "cz"),
        limits=Limits(max_executions=10_000_000),
        price=Rates(seconds_per_job=2, seconds_per_shot=0.00035),
        date="2025-02-26",
        source="Medians of qiskit-ibm-runtime's record of ibm_fez, and IBM's rule for QPU time",
    )


def _iqm_garnet(name: str) -> Device:
    rows = [range(1, 3), range(3, 8), range(8, 13), range(13, 18), range(18, 21)]
    return Device(
        name=name,
        typical=True,
        qubits=list(range(1, 21)),
        couplers=_lattice(rows, [1, 0, 0, 0, 1]),
        each_qubit=Qubit(error=0.00069, readout=(0.0138, 0.0227), t1=37.8e-6, t2=8.57e-6),
        each_coupler=Coupler(error=0.00413),
        gates=("prx", "rz", "cz"),
        limits=Limits(max_shots=20_000, max_circuits=100, max_executions=200_000),
        price=Rates(usd_per_job=0.3, usd_per_shot=0.00145),
        date="2026-05-05",
        source=_BRAKET_RECORD,
    )


def _rigetti_cepheus(name: str) -> Device:
    rows = [range(9 * row, 9 * row + 9) for row in range(12)]
    return Device(
        name=name,
        typical=True,
        qubits=[q for q in range(108) if q != 8],
        couplers=[pair for pair in _lattice(rows, [0] * 12) if 8 not in pair],
        each_qubit=Qubit(error=0.00157, readout=(0.041, 0.041), t1=26.0e-6, t2=10.7e-6),
        each_coupler=Coupler(error=0.0116),
        gates=("rz", "sx", "sxdg", "x", "cz"),
        limits=Limits(min_shots=10, max_shots=50_000, max_circuits=100, max_executions=200_000),
        price=Rates(usd_per_job=0.3, usd_per_shot=0.000425),
        date="2026-05-05",
        source=_BRAKET_RECORD,
    )


def _ionq_forte(name: str) -> Device:
    return Device(
        name=name,
        typical=True,
        qubits=36,
        couplers="all",
        each_qubit=Qubit(
            error=0.0001,
            duration=63e-6,
            readout=(0.0045, 0.0045),
            readout_duration=250e-6,
            t1=188,
            t2=0.95,
        ),
        each_coupler=Coupler(error=0.0075, duration=650e-6),
        gates=("rz", "sx", "sxdg", "x", "rzz"),
        limits=Limits(min_shots=100, max_shots=5000, max_gates=2000, max_circuits=1),
        price=Rates(usd_per_job=0.3, usd_per_shot=0.08),
        date="2026-05-03",
        source=f"{_BRAKET_RECORD}; the limit on gates is from a user's report",
    )


def _aqt_ibex(name: str) -> Device:
    return Device(
        name=name,
        typical=True,
        qubits=12,
        couplers="all",
        each_qubit=Qubit(
            error=0.00035,
            duration=45e-6,
            readout=(0.0022, 0.0022),
            readout_duration=1e-3,
            t1=1.12,
            t2=0.163,
        ),
        each_coupler=Coupler(error=0.0184, duration=335e-6),
        gates=("prx", "rz", "rxx"),
        limits=Limits(max_shots=2000, max_circuits=100, max_executions=10_000),
        price=Rates(usd_per_job=0.3, usd_per_shot=0.0235),
        date="2026-09-15",
        source=f"{_BRAKET_RECORD}; the record is a copy that a user published",
    )


_PROFILES = {
    f"{PREFIX}ibm_heron": _ibm_heron,
    f"{PREFIX}iqm_garnet": _iqm_garnet,
    f"{PREFIX}rigetti_cepheus": _rigetti_cepheus,
    f"{PREFIX}ionq_forte": _ionq_forte,
    f"{PREFIX}aqt_ibex": _aqt_ibex,
}
PROFILES = tuple(_PROFILES)


def is_profile(source: object) -> bool:
    return isinstance(source, str) and source.strip().lower().startswith(PREFIX)


def profile(name: str) -> Device:
    if (key := name.lower().replace(" ", "")) not in _PROFILES:
        raise InputError(f"Unknown profile {name!r}. {suggestion(key, PROFILES)}")
    return _PROFILES[key](key)
