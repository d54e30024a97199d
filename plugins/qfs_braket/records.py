"""Reads what Braket states about a device, its ``deviceCapabilities``. It needs no SDK."""

import json
from collections.abc import Iterable, Mapping
from itertools import combinations
from typing import Any

from qfs.backends import Coupler, Device, Limits, Qubit, Rates
from qfs.core.errors import InputError

Record = Mapping[str, Any]

PROGRAM, PROGRAM_SET = "braket.ir.openqasm.program", "braket.ir.openqasm.program_set"
# Records state neither of these. They are from AWS's price list and its page of quotas.
TASK_FEE = 0.30
_MAX_GATES = {"ionq": 2000}

# Braket's native gates in qfs's names. Its rx and gpi2 turn only by fixed angles, and phased
# pulses make rz.
FIXED_PULSES = ("sx", "sxdg", "x")
_PULSES = {"prx": ("prx", "rz"), "gpi2": (*FIXED_PULSES, "rz"), "rx": FIXED_PULSES, "rz": ("rz",)}
_ENTANGLERS = {"cz": "cz", "zz": "rzz", "xx": "rxx", "ms": "rxx", "iswap": "iswap", "ecr": "ecr"}
_SECONDS = {"s": 1.0, "ms": 1e-3, "us": 1e-6, "ns": 1e-9}


def read_device(source: Record) -> Device:
    """From the capabilities, or from the whole reply to ``GetDevice``."""
    try:
        record = source.get("deviceCapabilities", source)
        record = json.loads(record) if isinstance(record, str) else record
        if not is_qpu(record):
            raise InputError(
                "This Braket device is a simulator or runs no gate circuits, so it has no qubits "
                "and couplers to describe. Choose a gate-based QPU."
            )
        return _device(record, source.get("deviceName") or f"{_provider(record)} on Braket")
    except InputError:
        raise
    except (LookupError, TypeError, ValueError, AttributeError) as error:
        raise InputError(
            f"This Braket record is damaged or of an unknown form ({error!r}). Save it anew, with "
            "`qfs snapshot` or `aws braket get-device`."
        ) from None


def is_qpu(record: Record) -> bool:
    return PROGRAM in record["action"] and "connectivity" in record["paradigm"]


def native_names(record: Record) -> set[str]:
    return {name.lower() for name in record["paradigm"]["nativeGateSet"]}


def limits_of(record: Record) -> Limits:
    fewest, most = record["service"]["shotsRange"]
    sets = record["action"].get(PROGRAM_SET) or {}
    return Limits(
        min_shots=max(1, fewest),
        max_shots=most,
        max_gates=_MAX_GATES.get(_provider(record)),
        max_circuits=sets.get("maximumExecutables", 1),
        min_executions=sets.get("minimumTotalShots"),
        max_executions=sets.get("maximumTotalShots"),
    )


def rates_of(record: Record) -> Rates:
    """Simulators are billed by the minute, and nothing says how many a task will take."""
    cost = record["service"].get("deviceCost") or {}
    if cost.get("unit") != "shot" or not cost.get("price"):
        return Rates()
    return Rates(usd_per_job=TASK_FEE, usd_per_shot=cost["price"])


def windows_of(record: Record) -> tuple[str, ...]:
    """Days with the same hours are named together."""
    hours: dict[str, list[str]] = {}
    for window in record["service"].get("executionWindows") or ():
        span = f"{window['windowStartHour'][:5]}-{window['windowEndHour'][:5]}"
        hours.setdefault(window["executionDay"], []).append(span)
    days: dict[str, list[str]] = {}
    for day, spans in hours.items():
        days.setdefault(", ".join(spans), []).append(day)
    return tuple(f"{', '.join(names)} {spans} UTC" for spans, names in days.items())


def _provider(record: Record) -> str:
    return record["braketSchemaHeader"]["name"].split(".")[2]


def _device(record: Record, name: str) -> Device:
    native = native_names(record)
    calibration = _ionq_calibration(record) | _stated(record.get("standardized"))
    labels, pairs = connectivity_of(record)
    entanglers = native & _ENTANGLERS.keys()
    gates = [gate for name in native for gate in _PULSES.get(name, ())]
    updated = calibration.get("updatedAt") or record["service"].get("updatedAt")
    return Device(
        name=name,
        qubits={label: _qubit(calibration, label) for label in labels},
        couplers={pair: _coupler(calibration, pair, entanglers) for pair in pairs},
        gates=(*gates, *(_ENTANGLERS[name] for name in entanglers)),
        limits=limits_of(record),
        price=rates_of(record),
        windows=windows_of(record),
        date=updated and updated[:10],
        source="Amazon Braket's record of the device",
    )


def _stated(facts: Record | None) -> dict[str, Any]:
    return {key: value for key, value in (facts or {}).items() if value is not None}


def connectivity_of(record: Record) -> tuple[list[int], list[tuple[int, int]]]:
    """The qubits, whose labels need not begin at 0, and each coupler as it is first listed."""
    paradigm = record["paradigm"]
    graph = paradigm["connectivity"].get("connectivityGraph") or {}
    listed = [(int(a), int(b)) for a, others in graph.items() for b in others]
    labels = sorted({*map(int, graph), *(b for _, b in listed)})
    if paradigm["connectivity"]["fullyConnected"]:
        if not 0 < (count := len(labels) or paradigm["qubitCount"]) <= 1000:
            raise ValueError(f"{count} qubits, all joined")
        labels = labels or list(range(count))
        return labels, list(combinations(labels, 2))
    return labels, list({frozenset(pair): pair for pair in reversed(listed)}.values())


def _ionq_calibration(record: Record) -> dict[str, Any]:
    """IonQ's own figures, in the standard form. Only they give its one-qubit error."""
    own = _stated(record.get("provider"))
    fidelities = {
        "1Q": "singleQubitFidelity",
        "2Q": "twoQubitGateFidelity",
        "spam": "readoutFidelity",
    }
    return {
        fidelities[kind]: [{"fidelity": stated["mean"]}]
        for kind, stated in own.get("fidelity", {}).items()
        if kind in fidelities
    }


def _qubit(calibration: Record, label: int) -> Qubit:
    """Superconducting chips state each qubit's figures, and ion traps most for all at once."""
    facts = {**calibration, **_stated(calibration.get("oneQubitProperties", {}).get(str(label)))}
    own = {
        (each.get("fidelityType") or {}).get("name", "RANDOMIZED_BENCHMARKING"): each["fidelity"]
        for each in facts.get("oneQubitFidelity", ())
    }
    gate = own.get("RANDOMIZED_BENCHMARKING", own.get("SIMULTANEOUS_RANDOMIZED_BENCHMARKING"))
    readout: Any = 1 - own["READOUT"] if "READOUT" in own else _error(facts.get("readoutFidelity"))
    if {"READOUT_ERROR_0_TO_1", "READOUT_ERROR_1_TO_0"} <= own.keys():
        readout = own["READOUT_ERROR_0_TO_1"], own["READOUT_ERROR_1_TO_0"]  # errors, not fidelities
    return Qubit(
        error=_error(facts.get("singleQubitFidelity")) if gate is None else 1 - gate,
        duration=_seconds(facts.get("singleQubitGateDuration")),
        readout=readout,
        readout_duration=_seconds(facts.get("readoutDuration")),
        t1=_seconds(facts.get("T1")),
        t2=_seconds(facts.get("T2")),
    )


def _coupler(calibration: Record, pair: tuple[int, int], entanglers: set[str]) -> Coupler:
    """IQM also lists the error of a whole Clifford, which takes several gates."""
    each = calibration.get("twoQubitProperties", {})
    facts = each.get("{}-{}".format(*pair)) or each.get("{1}-{0}".format(*pair)) or calibration
    fidelities = [
        stated
        for stated in facts.get("twoQubitGateFidelity") or ()
        if not stated.get("gateName") or stated["gateName"].lower() in entanglers
    ]
    duration = _seconds(calibration.get("twoQubitGateDuration"))
    return Coupler(error=_error(fidelities), duration=duration)


def _error(fidelities: Iterable[Record] | None) -> float | None:
    return max((1 - stated["fidelity"] for stated in fidelities or ()), default=None)


def _seconds(time: Record | None) -> float | None:
    """A time of 0 is one that was not measured."""
    return time["value"] * _SECONDS[time["unit"].lower()] if time and time["value"] > 0 else None
