"""The interface of an estimator: scikit-learn's, with checked settings, pricing and saving."""

import copy
from abc import abstractmethod
from collections.abc import Mapping, Sequence
from contextlib import suppress
from numbers import Integral
from typing import Annotated, Any, ClassVar, Literal, Self, cast

import numpy as np
from pydantic import BeforeValidator, PositiveFloat, PositiveInt, WithJsonSchema
from sklearn.base import BaseEstimator
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from qfs.backends import Device
from qfs.backends.foreign import SharesDevice
from qfs.core import registry
from qfs.core.archive import File, write_archive
from qfs.core.component import Component, Settings, checked_as, schema_of, split_params
from qfs.core.docstrings import documented
from qfs.core.errors import InputError, warn_of
from qfs.estimators.completeness import check_state
from qfs.estimators.defaults import completed, keeps_default, opened_to, replaces_a_part, restated
from qfs.estimators.inputs import Given
from qfs.estimators.saving import load_saved, noise_file, saved_device, settings_to_save
from qfs.estimators.summary import FitSummary
from qfs.estimators.workload import Plannable, Workload
from qfs.evaluation.scoring import Answers
from qfs.execution import BackendOrExecutor, BackendSettings, Executor, Usage, settings_of
from qfs.feature_maps.base import FeatureMap, may_be_circuit

_CLASSICAL_KERNELS = ("linear", "poly", "rbf", "sigmoid")


def _check_random_state(value: Any) -> Any:
    if isinstance(value, Integral) and 0 <= int(value) < 2**32:
        return int(value)
    if value is None or isinstance(value, np.random.RandomState | np.random.Generator):
        return value
    raise InputError(
        f"Expected None, an integer from 0 to 2**32 - 1 or a RandomState, not {value!r}."
    )


Bandwidth = PositiveFloat | Literal["auto", "clip"] | None
QubitCount = PositiveInt | Literal["auto"]
BackendSetting = Annotated[
    BackendOrExecutor, checked_as(Any), BeforeValidator(settings_of, BackendSettings)
]
RandomState = Annotated[
    int | np.random.RandomState | np.random.Generator | None,
    checked_as(Any),
    BeforeValidator(_check_random_state),
    WithJsonSchema({"type": ["integer", "null"]}),
]


class BaseQuantumEstimator(SharesDevice, BaseEstimator, Plannable):
    """A scikit-learn estimator or transformer whose circuits run on ``backend``.

    A subclass annotates its constructor, which must take ``backend`` and ``random_state``. The
    annotations become its pydantic schema, which checks the settings at ``fit`` and in configs.

    Parameters
    ----------
    backend : str, mapping, Backend or an SDK's device, default=None
        Where the circuits run: a name such as "qiskit:aer", or a mapping with the keys of
        ``BackendSettings``, such as ``{"noise": "profile:ibm_heron", "shots": 1000}``. None is the
        built-in simulator "native", without shots or noise.
    random_state : int, RandomState or Generator, default=None
        Seeds whatever the fit draws, and the shots unless the backend has a ``seed`` of its own.

    Attributes
    ----------
    n_features_in_ : int
        The number of columns that ``fit`` got.
    feature_names_in_ : ndarray of shape (n_features,)
        Their names. It exists only after a fit on a data frame whose columns are named by text.
    usage_ : Usage
        The circuits, shots, jobs and money spent since ``fit`` began, predictions included.
    notes_ : list of str
        What you should know about the fit. What bears on the results is a ``QfsWarning`` too.
    device_ : Device or None
        The machine that the fit ran on or imitated, as it was described then.
    seed_ : int or None
        The seed that the fit took from ``random_state``.
    extra_ : dict
        What ``save`` was given as ``extra``. It exists only after ``qfs.load``.
    """

    # The fitted attributes that `save` stores as they are: JSON values and arrays.
    saved_attributes: ClassVar[tuple[str, ...]] = (
        "n_features_in_",
        "feature_names_in_",
        "seed_",
        "notes_",
    )
    backend: BackendSetting
    random_state: RandomState
    extra_: dict[str, Any]
    _column_names: Sequence[str] = ()
    device_: Device | None

    @abstractmethod
    def _setup_fit(self, given: Given, X_test: Any) -> Workload:
        """Check the data and make every choice that needs no circuit on the backend."""

    def fit(self, X: Any, y: Any, sample_weight: Any = None, groups: Any = None) -> Self:
        """Learn from rows and their targets.

        On a paid device the whole fit is first held against the budget. ``qfs.plan`` prices it.

        Parameters
        ----------
        X : array-like or sparse matrix of shape (n_samples, n_features)
            The training rows, as numbers without gaps. They need no scaling.
        y : array-like of shape (n_samples,)
            The labels or target values. ``QSVR`` and ``QKernelRidge`` also take a column for each
            of several targets.
        sample_weight : array-like of shape (n_samples,), default=None
            How much each row counts. A row of weight 0 costs no circuits.
        groups : array-like of shape (n_samples,), default=None
            A name for each row, such as its patient. Rows that share one stay together wherever
            the fit holds rows out.

        Returns
        -------
        self
            The fitted model.
        """
        self._setup_fit(Given(X, y, sample_weight, groups), None).approve_and_run()
        return self

    def workload(
        self,
        X: Any,
        y: Any = None,
        X_test: Any = None,
        sample_weight: Any = None,
        groups: Any = None,
    ) -> Workload:
        draft = copy.copy(self)
        draft.random_state = copy.deepcopy(self.random_state)
        return draft._setup_fit(Given(X, y, sample_weight, groups), X_test)

    def name_columns(self, names: Sequence[str]) -> None:
        """For warnings to use, where the rows come as arrays."""
        self._column_names = names

    def summary(self) -> FitSummary:
        """Gather what reports show of the fit, in one form for every estimator.

        Returns
        -------
        FitSummary
            By default each fact is the attribute stored under its name, such as ``n_qubits_``.
        """
        learned = vars(self)
        kernel = learned.get("kernel_")
        return FitSummary(
            n_qubits=learned.get("n_qubits_"),
            bandwidth=learned.get("bandwidth_"),
            C=learned.get("C_"),
            alpha=learned.get("alpha_"),
            n_landmarks=learned.get("n_landmarks_"),
            preparation=learned.get("preparation_"),
            feature_map=learned.get("feature_map_") if kernel is None else kernel.feature_map,
            trained_circuit=learned.get("circuit_"),
            kernel=kernel,
            gram=learned.get("gram_"),
            gram_rows=learned.get("gram_rows_"),
            loss_curve=learned.get("loss_curve_"),
            feature_names=learned.get("feature_names_in_"),
            classes=learned.get("classes_"),
        )

    @classmethod
    def settings_schema(cls) -> type[Settings]:
        return schema_of(cls)

    @classmethod
    def default_parts(cls) -> dict[str, Settings]:
        """What None stands for, in each setting that has settings of its own."""
        return {"backend": BackendSettings()}

    def _keeps_default(self, name: str) -> bool:
        """Whether a part is the default one, with any of its settings changed."""
        default = self.default_parts()[name]
        return isinstance(default, Component) and keeps_default(getattr(self, name), default)

    @classmethod
    def _checked(cls, stated: Mapping[str, Any]) -> Settings:
        defaults = cls.default_parts()
        if "kernel" in defaults:
            _check_quantum_kernel(stated.get("kernel"))
        settings = {name: completed(value, defaults.get(name)) for name, value in stated.items()}
        return cls.settings_schema()(**settings)

    def checked_settings(self) -> Settings:
        """The constructor's arguments, checked, with names and mappings turned into objects."""
        return self._checked(super().get_params(deep=False))

    @classmethod
    def checked_arguments(cls, stated: Mapping[str, Any]) -> dict[str, Any]:
        """Checked values of the stated arguments. Changes to the default map stay a mapping."""
        defaults, checked = cls.default_parts(), cls._checked(stated)
        return {k: restated(v, getattr(checked, k), defaults.get(k)) for k, v in stated.items()}

    def _checked_copy(self) -> Self:
        """An unfitted estimator that holds the checked settings. A fit reads them from there."""
        return type(self)(**dict(self.checked_settings()))

    def _part(self, name: str) -> Any:
        """The object that a setting stands for, such as the ``Kernel`` for ``kernel``."""
        value = getattr(self, name)
        if value is None:
            return self.default_parts()[name]
        return getattr(self._checked({name: value}), name)

    def _is_settled(self, name: str) -> bool:
        """False for a part that is left to the fit to choose, and so has no settings to list."""
        return True

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        """The settings, as in scikit-learn.

        Parameters
        ----------
        deep : bool, default=True
            Also list the settings of each part, such as ``backend__shots``, even where the part is
            a default, a name or a mapping.

        Returns
        -------
        dict
            Each setting's value, by its name.
        """
        params = super().get_params(deep)
        for name in self.default_parts() if deep else ():
            with suppress(InputError):  # as in scikit-learn, a wrong setting is refused at fit
                inner = self._part(name).get_params() if self._is_settled(name) else {}
                params |= {f"{name}__{key}": value for key, value in inner.items()}
        return params

    def set_params(self, **params: Any) -> Self:
        """Change settings, also those inside a part that is a default, a name or a mapping.

        Only the named settings change, and a value that ``get_params`` reports changes nothing.

        Parameters
        ----------
        **params
            New values, under names such as ``C``, ``kernel__feature_map__reps`` or
            ``backend__shots``.

        Returns
        -------
        self
            The changed model.
        """
        parts = self.default_parts()
        own, nested = split_params(params)
        super().set_params(
            **{k: v for k, v in params.items() if k in own or k.split("__")[0] not in parts}
        )
        for name in [name for name in parts if name in nested]:
            before = self._part(name)
            inner = before.get_params()
            changes = {k: completed(v, inner.get(k)) for k, v in nested[name].items()}
            if self._keeps_default(name):
                changes = opened_to(changes, inner)
            after = before.__sklearn_clone__().set_params(**changes)
            if replaces_a_part(nested[name], before):
                setattr(self, name, after)
            elif after != before or not self._is_settled(name):
                setattr(self, name, restated(getattr(self, name), after, parts[name]))
        return self

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        return tags

    def _begin_fit(self) -> Executor:
        """Forget any earlier fit, fix the seed and open the backend."""
        for name in [name for name in vars(self) if name.endswith("_") and name[0] != "_"]:
            delattr(self, name)
        state = _check_random_state(self.random_state)
        self.seed_ = state if state is None or isinstance(state, int) else drawn_seed(state)
        self.usage_ = Usage()
        self.notes_: list[str] = []
        executor = Executor(self.backend, self.seed_, self.usage_)
        self.device_ = copy.deepcopy(executor.backend.description)  # other fits share the backend
        self._noise_file = noise_file(self.backend)
        return executor

    def _fitted_backend(self) -> BackendOrExecutor:
        """``backend``, with what a file of noise held at the fit, whatever it holds by now."""
        file = noise_file(self.backend)
        if file is None or file != vars(self).get("_noise_file"):
            return self.backend
        return {**cast(Mapping[str, Any], self.backend), "noise": self.device_}

    def _executor(self) -> Executor:
        return Executor(self._fitted_backend(), self.seed_, self.usage_)

    def _note(self, *notes: str) -> None:
        self.notes_.extend(note for note in notes if note not in self.notes_)

    def _warn(self, *notes: str) -> None:
        self._note(*notes)
        for note in notes:
            warn_of(note)

    def fitted_state(self) -> dict[str, Any]:
        """All that prediction needs, as JSON values and arrays."""
        return {name: value for name, value in vars(self).items() if name in self.saved_attributes}

    def restore_state(self, state: Mapping[str, Any]) -> None:
        """The inverse of :meth:`fitted_state`."""
        for name in state.keys() & set(self.saved_attributes):
            setattr(self, name, state[name])
        self.usage_ = Usage()

    def saved_settings(self) -> dict[str, Any]:
        """The arguments for the model that a file will give back."""
        stated = super().get_params(deep=False) | {"backend": self._fitted_backend()}
        return self.checked_arguments(stated)

    def saved_content(self) -> dict[str, Any]:
        settings = self.saved_settings() | {"backend": self._fitted_backend()}
        return {
            "type": registry.name_of("estimator", type(self)),
            **settings_to_save(settings, self.seed_, vars(self).get("device_")),
            "state": self.fitted_state(),
        }

    def save(self, path: File, extra: Mapping[str, Any] | None = None) -> Self:
        """Write the fitted model for ``qfs.load``, with no code, credential, budget or address.

        A kernel model's file holds its prepared support vectors, which are training data.

        Parameters
        ----------
        path : str, path or binary stream
            An earlier file is replaced whole or not at all.
        extra : mapping, default=None
            JSON values and arrays of your own, which come back as ``extra_``.

        Returns
        -------
        self
            The model.
        """
        check_is_fitted(self)
        extra = dict(vars(self).get("extra_", {}) if extra is None else extra)
        write_archive(path, "model", self.saved_content() | {"extra": extra})
        return self


@documented()
class Estimator(BaseQuantumEstimator):
    """The base of every model that predicts, and so can stand in a config.

    A subclass annotates its constructor, which must take ``backend`` and ``random_state``. The
    annotations check the settings at ``fit`` and in configs. It implements ``predict``, and
    ``_setup_fit``, which returns the fit as a ``Workload``.
    """

    # With scikit-learn's metadata routing, groups come here without being asked for.
    __metadata_request__fit = {"groups": True}

    @abstractmethod
    def predict(self, X: Any) -> np.ndarray:
        """Predict a label or a value for each row.

        Parameters
        ----------
        X : array-like or sparse matrix of shape (n_samples, n_features)
            Rows with the columns that ``fit`` got.

        Returns
        -------
        ndarray of shape (n_samples,)
            The predictions.
        """

    @documented(predict)
    def answers(self, X: Any) -> Answers:
        """Give predictions, decision values and probabilities, from one measurement of each row.

        Returns
        -------
        Answers
            What ``predict``, ``decision_function`` and ``predict_proba`` give, for the cost of one.
        """
        return Answers(self.predict(X))


@documented()
def load(path: File, backend: BackendOrExecutor = None) -> Estimator:
    """Read a fitted model that ``save`` wrote. No code in the file can run.

    Parameters
    ----------
    path : str, path or binary stream
        The saved model.
    backend : str, mapping, Backend or an SDK's device, default=None
        Where it is to predict. None is where it was fitted. But a file never selects a remote
        device and holds no ``Backend`` object: such a model predicts on "native", with a warning,
        until you name a backend.

    Returns
    -------
    Estimator
        The fitted model, or a fitted ``QuantumFeatures``. Its ``usage_`` starts at zero.

    Examples
    --------
    >>> import io, qfs
    >>> file = io.BytesIO()
    >>> _ = qfs.QSVC(bandwidth=1.0).fit([[0], [1], [8], [9]], ["a", "a", "b", "b"]).save(file)
    >>> qfs.load(io.BytesIO(file.getvalue()), backend="reference").predict([[7]]).tolist()
    ['b']
    """
    return load_saved(path, "model", backend, _restored)


def _restored(content: dict[str, Any], settings: dict[str, Any]) -> Estimator:
    estimator = registry.lookup("estimator", content["type"])
    checked = estimator.checked_arguments(settings)
    parts = estimator.default_parts().keys() - {"backend"}
    model: Estimator = estimator(
        **settings | {name: checked[name] for name in parts & set(checked)}
    )
    check_state(content, model.saved_attributes)
    model.restore_state(content["state"])
    model.device_ = saved_device(content)
    model.extra_ = dict(content["extra"].items())
    check_is_fitted(model)
    return model


def _check_quantum_kernel(kernel: Any) -> None:
    """Say where the values of ``kernel`` that scikit-learn's ``SVC`` takes belong."""
    if isinstance(kernel, str) and kernel == "precomputed":
        raise InputError(
            "kernel='precomputed' leaves no circuit to run. Give the matrix to scikit-learn's own "
            "model: SVC(kernel='precomputed').fit(qfs.FidelityKernel()(X), y)."
        )
    if isinstance(kernel, FeatureMap):
        raise InputError("kernel is a feature map. Give qfs.FidelityKernel(feature_map).")
    is_classical = isinstance(kernel, str) and kernel in _CLASSICAL_KERNELS
    if may_be_circuit(kernel) or (is_classical and kernel not in registry.names("kernel")):
        given = repr(kernel) if is_classical else f"<{type(kernel).__name__}>"
        raise InputError(
            f"kernel={given} is not a quantum kernel. For a circuit, give "
            "qfs.FidelityKernel(circuit). Give a classical kernel to scikit-learn's SVC, SVR or "
            f"KernelRidge, or choose from: {', '.join(registry.names('kernel'))}."
        )


def drawn_seed(state: np.random.RandomState | np.random.Generator) -> int:
    return int.from_bytes(state.bytes(4)) >> 1
