"""The public docstrings' form, and that they say what the code does. Examples run as doctests."""

import ast
import builtins
import dataclasses
import doctest
import inspect
import io
import json
import math
import pydoc
import re

import numpy as np
import pandas as pd
import pytest
from numpydoc.docscrape import NumpyDocString, get_doc_object
from numpydoc.validate import validate
from sklearn.base import BaseEstimator, is_classifier

import qfs
from docs import public_names
from docs.public_names import internal_names, is_record, resolve, shown_members
from qfs.core.component import Record
from qfs.core.docstrings import documented
from qfs.experiments.config.schema import config_schema

SECTIONS = public_names.sections()
PUBLIC = {name: section for section in SECTIONS for name in section.names}
# Extended summaries and "See Also" are optional, and so is a word on a result whose type says it
# all. Summaries may describe, as in "Turns a row into a state". Examples have a test of their own.
WAIVED = {"ES01", "SA01", "RT03", "SS05", "EX01"}
ARGUMENTS_AND_RESULT = {"PR01", "RT01", "YD01"}
# Fitted attributes that only qfs reads.
BOOKKEEPING = {
    *("architecture_", "exact_margins_", "noise_key_", "optimizer_memory_", "parameters_"),
    *("settings_", "target_mean_", "target_scales_", "training_"),
}


def public(name):
    if name.startswith("qfs.torch."):
        pytest.importorskip("torch")
    return resolve(name)


def listed(thing, heading):
    """Each name under a heading, with its type."""
    entries = NumpyDocString(inspect.cleandoc(thing.__doc__ or ""))[heading]
    return {name: entry.type for entry in entries for name in entry.name.split(", ")}


def fields_of(cls):
    if dataclasses.is_dataclass(cls):
        return {field.name for field in dataclasses.fields(cls) if field.name[0] != "_"}
    return set(cls.model_fields if issubclass(cls, Record) else getattr(cls, "_fields", ()))


def is_error(thing):
    return inspect.isclass(thing) and issubclass(thing, BaseException)


def faults(thing, waived=()):
    """What numpydoc finds, and each documented default that is not the signature's."""
    if not thing.__doc__:
        return ["it has no docstring"]
    if not callable(thing):  # a property
        return []
    subject = inspect.unwrap(thing) if hasattr(thing, "cache_info") else thing
    errors = validate(get_doc_object(subject))["errors"]
    found = [text for code, text in errors if code not in {*WAIVED, *waived}]
    types_by_name = listed(thing, "Parameters")
    for name, parameter in inspect.signature(thing).parameters.items() if types_by_name else ():
        stated = types_by_name.get(name, "").partition(", default=")[2]
        default = eval(stated, {"pi": math.pi, **vars(qfs)}) if stated else parameter.empty
        if name in types_by_name and default != parameter.default:
            found.append(f"{name} defaults to {parameter.default!r}, not {stated or 'nothing'}")
    return found


def faults_of_member(member, for_plugins):
    """One sentence may do for a plugin's method, and for one that takes nothing."""
    if not callable(member) or not member.__doc__:
        return faults(member)
    takes_nothing = set(inspect.signature(member).parameters) <= {"self", "cls"}
    is_brief = "\n---" not in inspect.cleandoc(member.__doc__)
    return faults(
        member, ARGUMENTS_AND_RESULT if is_brief and (for_plugins or takes_nothing) else ()
    )


def undefined_names(thing):
    """Those that its examples use and do not import. A doctest would find them in the module."""
    source = "".join(
        each.source for each in doctest.DocTestParser().get_examples(thing.__doc__ or "")
    )
    used, defined = set(), set(vars(builtins))
    for node in ast.walk(ast.parse(source)):
        match node:
            case ast.Name(id=name, ctx=ast.Load()):
                used.add(name)
            case ast.alias(name=name, asname=alias):
                defined.add(alias or name.partition(".")[0])
            case ast.Name(id=name) | ast.arg(arg=name) | ast.FunctionDef(name) | ast.ClassDef(name):
                defined.add(name)
    return [f"its example does not import {name}" for name in sorted(used - defined)]


@pytest.mark.parametrize("name", PUBLIC)
def test_a_public_name_is_documented_in_full(name):
    thing, for_plugins = public(name), PUBLIC[name].for_plugins
    is_helper = for_plugins and not listed(thing, "Parameters")
    found = faults(
        thing, ARGUMENTS_AND_RESULT if is_record(thing) or is_error(thing) or is_helper else ()
    )
    found += undefined_names(thing)
    if is_record(thing):
        stated, fields = listed(thing, "Attributes").keys(), fields_of(thing)
        found += [f"{n} is not documented" for n in fields - stated - internal_names(thing)]
        found += [f"{n} is no field" for n in stated - fields if fields]
    for label, member in shown_members(thing)[0].items() if inspect.isclass(thing) else ():
        own = faults_of_member(member, for_plugins) + undefined_names(member)
        found += [f"{label}: {fault}" for fault in own]
    assert not found, "\n".join(found)


@pytest.mark.parametrize(
    "section",
    [each for each in SECTIONS if not each.for_plugins and each.title not in ("Errors", "Results")],
    ids=lambda section: section.title,
)
def test_what_users_call_has_an_example(section):
    # The plots are all called alike.
    things = [resolve("qfs.experiments.plots.plot_gram")] if section.title == "Plots" else None
    for thing in things or map(public, section.names):
        if not (inspect.isabstract(thing) or is_record(thing) or is_error(thing)):
            assert ">>>" in thing.__doc__, thing.__name__


def test_the_checks_find_what_is_wrong():
    def scaled(X, factor=2, axis=0):
        """Scale.

        Parameters
        ----------
        X : ndarray
            The rows.
        factor : float, default=3
            The factor.
        copy : bool
            Whether to copy.

        Examples
        --------
        >>> np.ones(2)  # doctest: +SKIP
        """
        return X * factor

    assert faults(scaled) + undefined_names(scaled) == [
        "Parameters {'axis'} not documented",
        "Unknown parameters {'copy'}",
        "No Returns section found",
        "factor defaults to 2, not 3",
        "its example does not import np",
    ]


def test_each_name_that_is_called_internal_exists():
    classes = [resolve(name) for name in PUBLIC if "torch" not in name]
    bases = {b.__name__: b for cls in classes if inspect.isclass(cls) for b in cls.__mro__}
    for owner, names in public_names.INTERNAL.items():
        if owner != "QuantumLayer":
            assert set(names.split()) <= {*vars(bases[owner]), *fields_of(bases[owner])}, owner


def test_every_name_of_the_package_is_in_the_reference():
    shown = {resolve(name) for name in PUBLIC if "torch" not in name}
    assert [name for name in qfs.__all__ if getattr(qfs, name) not in shown] == ["hookimpl"]


ESTIMATORS = [
    name
    for name, section in PUBLIC.items()
    if section.title != "PyTorch" and inspect.isclass(cls := resolve(name))
    if issubclass(cls, BaseEstimator) and not inspect.isabstract(cls)
]
ROWS = pd.DataFrame(np.random.default_rng(0).normal(size=(24, 5)), columns=[*"abcde"])


def fitted(cls):
    """With all that makes an attribute exist."""
    if issubclass(cls, qfs.recommend.Recommender):
        return [cls().fit([[1, 1, 0], [1, 1, 1], [0, 1, 0]])]
    wanted = {"bandwidth": 1.0, "n_qubits": 2, "max_iter": 7}
    if "train_kernel" in (known := inspect.signature(cls).parameters):
        wanted["kernel"] = qfs.FidelityKernel(qfs.ReuploadingFeatureMap(layers=1))
        wanted["train_kernel"] = {"max_iter": 7}
    model = cls(**{name: value for name, value in wanted.items() if name in known})
    model.fit(ROWS, np.arange(24) % 4 if is_classifier(model) else ROWS["a"])
    if not hasattr(model, "save"):
        return [model]
    model.save(file := io.BytesIO())
    return [model, qfs.load(io.BytesIO(file.getvalue()))]


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
@pytest.mark.parametrize("name", ESTIMATORS)
def test_the_documented_attributes_and_results_are_those_of_a_fitted_model(name):
    models, stated = fitted(resolve(name)), listed(resolve(name), "Attributes")
    found = {key for model in models for key in dir(model) if re.fullmatch(r"[a-zA-Z]\w*_", key)}
    assert found - BOOKKEEPING == stated.keys()

    sizes = {"1": 1, "4": 4, "n_features": 5, "n_classes": 4, "n_pairs": 6, "2**n_qubits": 4}
    for key, kind in stated.items():
        value = getattr(models[0], key, None)
        if shape := re.match(r"ndarray of shape \((.+?),?\)", kind):
            for axis, size in zip(shape[1].split(", "), value.shape, strict=True):
                assert sizes.setdefault(axis, size) == size, key
        elif value is not None and kind != "callable":
            assert {base.__name__ for base in type(value).__mro__} & {*kind.split()}, key

    for label in ("predict", "predict_proba", "decision_function", "score_samples", "transform"):
        if method := getattr(models[0], label, None):
            (returned,) = NumpyDocString(inspect.getdoc(method))["Returns"]
            shapes = [axes.split(", ") for axes in re.findall(r"\((.+?),?\)", returned.type)]
            assert method(ROWS[:3]).ndim in map(len, shapes), label


def test_help_shows_a_signature_that_can_be_read():
    assert "QSVC(kernel=None, *, bandwidth='auto', n_qubits='auto'," in pydoc.render_doc(
        qfs.QSVC, renderer=pydoc.plaintext
    )
    assert str(inspect.signature(qfs.ZZFeatureMap)) == "(reps=2, entanglement='full')"
    for name, section in PUBLIC.items():
        if section.title != "PyTorch" and listed(thing := resolve(name), "Parameters"):
            assert not re.search("Annotated|SDKDevice", str(inspect.signature(thing))), name


def test_a_component_takes_its_arguments_in_the_order_of_its_signature():
    class Tilted(qfs.ZZFeatureMap):
        tilt: float = 0.5
        axis: str

    given = inspect.signature(Tilted).bind(0.1, "X", 3).arguments
    assert given == {"tilt": 0.1, "axis": "X", "reps": 3}
    assert Tilted(0.1, "X", 3) == Tilted(**given)


def test_a_subclass_keeps_its_own_signature():
    class Fixed(qfs.QSVC):
        def __init__(self, backend=None, random_state=0):
            super().__init__(backend=backend, random_state=random_state)

    assert str(inspect.signature(Fixed)) == "(backend=None, random_state=0)"


def test_a_mistyped_argument_names_the_model():
    with pytest.raises(TypeError, match=r"^QSVC.__init__\(\) got .* 'quantum_kernel'"):
        qfs.QSVC(quantum_kernel=None)


def test_shared_entries_follow_the_signature_and_yield_to_own_ones():
    def source():
        """Lend.

        Parameters
        ----------
        a, b : int
            Shared.

            In two paragraphs.
        c, unused : int
            Lent.

        Returns
        -------
        int
        """

    @documented(source)
    def target(c: int, a: int, b: int) -> int:
        """Borrow.

        Parameters
        ----------
        c : str
            Own.

        Notes
        -----
        Last.
        """

    assert target.__doc__ == (
        "Borrow.\n\nParameters\n----------\nc : str\n    Own.\n"
        "a, b : int\n    Shared.\n\n    In two paragraphs.\n\n"
        "Returns\n-------\nint\n\nNotes\n-----\nLast.\n"
    )


def test_the_config_schema_describes_each_key_and_holds_no_whole_docstring():
    schema = config_schema()
    assert not re.search(r">>>|-----", json.dumps(schema))
    (_, *models) = schema["properties"]["model"]["anyOf"]
    (svr,) = (each for each in models if each["properties"]["type"] == {"const": "qsvr"})
    assert svr["properties"]["epsilon"]["description"].startswith("Errors up to this size")
    assert "description" in schema["$defs"]["BackendSettings"]["properties"]["trial"]
