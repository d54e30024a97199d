"""What is public: the API reference shows just this, and tests/test_docstrings.py checks it.

Names come from ``qfs/__init__.pyi`` and the packages' ``__all__``, and members from the classes.
So a new one is public, and needs its docstring, unless ``INTERNAL`` lists it.
"""

import dataclasses
import inspect
import pkgutil
import re
from functools import cache, cached_property
from pathlib import Path
from typing import Any, NamedTuple, get_type_hints

import qfs
from qfs.core import docstrings


class Section(NamedTuple):
    """In one that is ``for_plugins``, a method may leave its arguments to their annotations."""

    title: str
    names: list[str]
    for_plugins: bool = False


_BACKEND_SETTINGS = [
    "qfs.Device",
    "qfs.ForeignDevice",
    "qfs.NoiseModel",
    "qfs.execution.BackendSettings",
    "qfs.execution.settings.Budget",
]
_SETTINGS_OF = {"Studies": ["qfs.analysis.advantage.Grid", "qfs.analysis.advantage.DecisionRule"]}
# Users meet these, though no public function is annotated to return them.
_PARTS_OF_RESULTS = [
    "qfs.analysis.bounds.Bound",
    "qfs.analysis.planning.DevicePlan",
    "qfs.analysis.planning.resolution.Remedy",
    "qfs.analysis.planning.resolution.Resolution",
    "qfs.estimators.variational.training.TrainingStep",
    "qfs.execution.Cost",
    "qfs.execution.PlannedRun",
    "qfs.execution.Usage",
    "qfs.kernels.histograms.Histograms",
]

# Members without an underscore that only other parts of qfs use, by the class that first has them.
INTERNAL = {
    "Advantage": "choice training",
    "Ansatz": "check_trainable n_ancillas",
    "Answers": "joined",
    "Backend": "Options chip is_cacheable unique_name",
    "BackendSettings": "backend_name imitated mitigations_in_order of shareable",
    "BaseQuantumEstimator": "checked_arguments checked_settings default_parts fitted_state "
    "name_columns restore_state saved_content saved_settings settings_schema",
    "Circuit": "factored",
    "Cost": "of_job",
    "Device": "calibration gate_time is_drawable part recognized",
    "DevicePlan": "cells",
    "DiscreteLogFeatureMap": "index_bits value_bits",
    "Executor": "check_width devices fewest_shots for_repeat for_search identity is_repeatable of "
    "prefers_states settled takes_shortcuts",
    "ExplicitQSVC": "of",
    "Expression": "arccos arcsin arctan conjugate cos cosh deg2rad exp expm1 fabs log log10 log1p "
    "log2 radians sin sinh sqrt tan tanh",  # for NumPy's functions of the same names
    "FeatureMap": "check_width has_classical_step on_qubits opening stated_width",
    "FeatureModel": "held_out_answers",
    "Findings": "backend_keys cells contenders data_notes details entries name only_cell records "
    "results run_lines summary_lines warnings",
    "ForeignDevice": "open",
    "GaussianProcessKernel": "hyperparameter_bandwidth is_stationary",
    "Histograms": "from_state results to_state",
    "Kernel": "check_fixed counts_ones is_definite matrix mirrors on phases reading sides simplest "
    "without_tolerance",
    "NoiseModel": "channels depolarizing pauli_error",
    "Pairs": "share tile_side tiles whole within",
    "Plan": "of",
    "Plannable": "workload",
    "PlannedRun": "chunks expansions has_keys name placements stages to_calibrate",
    "QuantumLayer": "extra_repr",
    "Recommender": "saved_content",
    "Resolution": "of",
    "SciPy": "uses_gradients",
    "TreeStore": "entries from_saved is_rated of row_norms sample_entries sample_rows to_saved "
    "triples",
    "Usage": "add timed",
    "VQC": "coefficients_between span_between",
    "_BitWeights": "with_weights",
}


def resolve(name: str) -> Any:
    owner, _, last = name.rpartition(".")
    return getattr(pkgutil.resolve_name(owner), last)


def is_ours(thing: object) -> bool:
    return str(getattr(thing, "__module__", "")).startswith("qfs.")


def is_record(thing: Any) -> bool:
    """Whether it is a class that users read more than make, whose fields are its Attributes."""
    if not inspect.isclass(thing) or "Parameters" in docstrings.sections(thing):
        return False
    return "Attributes" in docstrings.sections(thing) or dataclasses.is_dataclass(thing)


def internal_names(cls: type) -> set[str]:
    return {name for base in cls.__mro__ for name in INTERNAL.get(base.__name__, "").split()}


def members(cls: type) -> dict[str, Any]:
    """The public methods and properties that qfs gives a class, each with its nearest docstring.

    A property with a trailing underscore is a fitted attribute, which the class's docstring lists.
    """
    found: dict[str, Any] = {}
    hidden = internal_names(cls)
    for base in filter(is_ours, cls.__mro__):
        for name, member in vars(base).items():
            is_property = isinstance(member, property | cached_property)
            member = getattr(member, "__func__", member)
            is_named = name == "__call__" or not (name.startswith("_") or name.endswith("_"))
            is_member = is_property or (inspect.isfunction(member) and is_ours(member))
            is_settled = name in hidden or (name in found and found[name].__doc__)
            if is_named and is_member and not is_settled:
                found[name] = member
    return dict(sorted(found.items()))


def shown_members(cls: type) -> tuple[dict[str, Any], dict[str, list[str]]]:
    """Those that the reference shows with this class, and the others by the base that shows them.

    An estimator shows all its methods, as in scikit-learn.
    """
    own, inherited = members(cls), {}
    for base in reversed(cls.__mro__[1:]):
        if base is not qfs.Estimator and (name := _named_bases().get(base)):
            theirs = members(base)
            if same := [k for k in own if k in theirs and not _says_more(own[k], theirs[k])]:
                inherited[name] = same
                own = {key: member for key, member in own.items() if key not in same}
    return own, inherited


def _says_more(override: object, original: object) -> bool:
    return override is not original and "\n---" in inspect.cleandoc(override.__doc__ or "")


@cache
def _named_bases() -> dict[object, str]:
    names = [*(f"qfs.{name}" for name in qfs.__all__), "qfs.recommend.Recommender"]
    return {resolve(name): name for name in names}


def _exported(package: str) -> list[str]:
    """Its classes and functions. Tables and type aliases have no docstring of their own."""
    names = [f"{package}.{name}" for name in pkgutil.resolve_name(package).__all__]
    return [name for name in names if callable(thing := resolve(name)) and is_ours(thing)]


def _top_level() -> dict[str, list[str]]:
    """The names under each comment of the stub."""
    stub = Path(qfs.__file__).with_suffix(".pyi").read_text(encoding="utf-8")
    groups = re.findall(r"\n\n# (.+)\n((?:.+\n)+)", stub.replace("\n\n", "\n\n\n"))
    named = {title: re.findall(r" as (\w+)", imports) for title, imports in groups}
    return {
        title: [f"qfs.{name}" for name in names if is_ours(getattr(qfs, name))]
        for title, names in named.items()
    }


def _returned(names: list[str]) -> list[str]:
    """The classes of ours that these functions, or these classes' methods, return."""
    things = [*map(resolve, names)]
    functions = [
        f for t in things for f in (shown_members(t)[0].values() if inspect.isclass(t) else [t])
    ]
    kinds = {get_type_hints(f).get("return") for f in functions if inspect.isfunction(f)}
    return [f"{k.__module__}.{k.__name__}" for k in kinds if inspect.isclass(k) and is_ours(k)]


@cache
def sections() -> list[Section]:
    """Each public class and function stands in one. Only the names for torch are not imported."""
    from qfs.experiments import plots

    *groups, (for_plugins, bases) = _top_level().items()
    listed = [
        *(Section(title, [*names, *_SETTINGS_OF.get(title, ())]) for title, names in groups),
        Section("Backend settings", _BACKEND_SETTINGS),
        Section("Mitigations", [n for n in _exported("qfs.mitigation") if _is_mitigation(n)]),
        Section("Data sets", _exported("qfs.datasets")),
        Section("Recommenders", _exported("qfs.recommend")),
        Section("Plots", [f"{plots.__name__}.{n}" for n in vars(plots) if n.startswith("plot_")]),
        Section("The conformance suite", _exported("qfs.testing")),
    ]
    lower = [
        Section("Circuits and batches", _exported("qfs.circuits"), True),
        Section(for_plugins, bases + _exported("qfs.mitigation") + _exported("qfs.backends"), True),
    ]
    known = {resolve(name) for section in listed + lower for name in section.names}
    returned = _returned([name for section in listed for name in section.names])
    results = [name for name in {*returned, *_PARTS_OF_RESULTS} if resolve(name) not in known]
    listed.append(Section("Results", results))
    torch = Section("PyTorch", [f"qfs.torch.{name}" for name in qfs.torch.__all__])
    seen: set[object] = set()
    return [*(_unseen(s, seen) for s in listed), torch, *(_unseen(s, seen) for s in lower)]


def _unseen(section: Section, seen: set[object]) -> Section:
    """Without what has been listed already, and with the classes before the functions."""
    names = {resolve(name): name for name in reversed(section.names)}
    new = [name for thing, name in names.items() if thing not in seen]
    seen.update(names)
    return section._replace(names=sorted(new, key=lambda name: name.rpartition(".")[2]))


def _is_mitigation(name: str) -> bool:
    return qfs.Mitigation in getattr(resolve(name), "__mro__", ())[1:]
