"""The config file: its schema, and the estimator that it describes."""

import os
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import Field, GetJsonSchemaHandler, StrictInt, field_validator, model_validator
from sklearn.base import is_classifier, is_outlier_detector

from qfs.analysis.planning.settling import PRIVATE_SETTINGS, searching_by
from qfs.core import registry
from qfs.core.component import Component, Settings, mapping_schema, to_plain
from qfs.core.errors import InputError
from qfs.estimators.base import Estimator
from qfs.evaluation.targets import Task
from qfs.execution import BackendSettings
from qfs.feature_maps.packed import PackedFeatureMap
from qfs.feature_maps.pauli import ZZFeatureMap

MAX_REPEATS = 1000
MAX_BACKENDS = 100

DEFAULT_MODELS = {"classification": "qsvc", "regression": "qsvr"}
# Settings of an estimator that a config states at its top level, under another name.
_TOP_LEVEL = {"backend": "backend", "random_state": "seed"}

NameOrNumber = StrictInt | str
_Varied = dict[str, list[Any]]
READING_SETTINGS = ("header", "sheet", "decimal", "date_order", "encoding")


class DataConfig(Settings):
    """Where the rows come from, and how they are split. A column is a name or a number from 0."""

    path: Path | None = Field(None, description="A CSV, TSV, ARFF, Excel or Parquet file.")
    dataset: str | None = Field(None, description="A named data set, instead of a file.")
    options: dict[str, Any] = Field({}, description="Arguments of a generated data set.")
    target: NameOrNumber | None = Field(
        None, description="The column to predict; by default the last."
    )
    task: Task | None = Field(None, description="By default the target's values decide.")
    normal: list[StrictInt | bool | float | str] = Field(
        [], description="For one_class: the labels of normal rows; by default the commonest."
    )
    features: list[NameOrNumber] | None = Field(None, description="The only columns to learn from.")
    drop: list[NameOrNumber] = Field([], description="Columns not to learn from.")
    text: list[NameOrNumber] = Field([], description="Columns to read as text, not as numbers.")
    group: NameOrNumber | None = Field(
        None, description="Rows that share this value are never split."
    )
    test: Path | None = Field(None, description="A file of test rows, instead of a split.")
    test_size: float = Field(0.25, gt=0, lt=1, description="The share of rows held out.")
    header: bool | None = Field(None, description="Whether the file names its columns.")
    sheet: str | None = Field(None, coerce_numbers_to_str=True, description="A workbook's sheet.")
    decimal: Literal[".", ","] | None = Field(None, description="Settles numbers like 1,234.")
    date_order: Literal["dmy", "mdy", "ymd"] | None = Field(
        None, description="Settles dates like 01/02/2024."
    )
    encoding: str = Field(
        "utf-8", coerce_numbers_to_str=True, description="For text without a byte-order mark."
    )

    @field_validator("normal", "features", "drop", "text", mode="before")
    @classmethod
    def _one_or_many(cls, value: Any) -> Any:
        return [value] if isinstance(value, str | int | float) else value

    @field_validator("normal", "drop", "text", mode="before")
    @classmethod
    def _none_if_blank(cls, value: Any) -> Any:
        return [] if value is None else value

    @field_validator("task", "date_order", mode="before")
    @classmethod
    def _any_case(cls, value: Any) -> Any:
        return value.lower() if isinstance(value, str) else value

    @model_validator(mode="after")
    def _check_source(self) -> Self:
        if (self.path is None) == (self.dataset is None):
            raise ValueError("give either path (a file) or dataset (a name such as wine).")
        if self.options and self.dataset is None:
            raise ValueError("options are for a generated dataset, not for a file. Remove them.")
        return self

    @property
    def reading(self) -> dict[str, Any]:
        """The settings that ``read_table`` takes."""
        return {name: getattr(self, name) for name in READING_SETTINGS}

    def block_for(self, folder: Path) -> dict[str, Any]:
        """The stated settings, for a config file in ``folder``."""
        block = self.model_dump(mode="json", exclude_defaults=True)
        for key in block.keys() & {"path", "test"}:
            block[key] = os.path.abspath(block[key])
            with suppress(ValueError):  # on Windows, no relative path leads to another drive
                block[key] = os.path.relpath(block[key], folder)
        return block


class _EstimatorChoices:
    """Describes the ``model`` block as one of the registered estimators."""

    def __get_pydantic_json_schema__(self, _: Any, handler: GetJsonSchemaHandler) -> Any:
        available = registry.available("estimator").items()
        estimators = {name: each for name, each in available if issubclass(each, Estimator)}
        choices: list[dict[str, Any]] = [{"enum": list(estimators)}]
        for name, estimator in estimators.items():
            choice = _adjustable(estimator.settings_schema(), estimator.default_parts(), handler)
            own = {k: v for k, v in choice["properties"].items() if k not in _TOP_LEVEL}
            choice["properties"] = {"type": {"const": name}, **own}
            if name not in DEFAULT_MODELS.values():
                choice["required"] = ["type", *choice.get("required", [])]
            choices.append(choice)
        return {"anyOf": choices}


def _adjustable(
    settings: type[Settings], defaults: Mapping[str, Any], handler: GetJsonSchemaHandler
) -> dict[str, Any]:
    """The schema of what an estimator takes: each default part's keys, without its ``type``."""
    schema = mapping_schema(settings, handler)
    properties = dict(schema.get("properties", {}))
    for name, part in defaults.items():
        if isinstance(part, Component):
            adjusted = _adjustable(type(part), part.get_params(deep=False), handler)
            forms = [adjusted]
            if isinstance(part, PackedFeatureMap):  # the settings of a ZZ map select that
                forms.append(_adjustable(ZZFeatureMap, {}, handler))
            properties[name] = {"anyOf": [properties[name], *(f | {"required": []} for f in forms)]}
    return schema | {"properties": properties}


class Config(Settings):
    """One experiment: the data, the model, and where its circuits run."""

    data: DataConfig
    model: Annotated[dict[str, Any], _EstimatorChoices()] = Field(
        {}, description="An estimator's type and settings. By default qsvc, or qsvr for regression."
    )
    scoring: str | None = Field(
        None, description="A scikit-learn scorer, such as roc_auc. By default accuracy, or r2."
    )
    backend: BackendSettings | None = Field(None, description="By default native.")
    backends: list[BackendSettings] = Field(
        [], max_length=MAX_BACKENDS, description="Several, instead of backend, for qfs compare."
    )
    seed: int = Field(0, ge=0, lt=2**32 - MAX_REPEATS, description="Seeds the split and the model.")
    repeats: int = Field(1, ge=1, le=MAX_REPEATS, description="Splits and seeds for qfs compare.")
    grid: _Varied | list[_Varied] | None = Field(
        None, description="For qfs compare: keys such as model.n_qubits, each with its values."
    )

    @field_validator("model", mode="before")
    @classmethod
    def _from_name(cls, value: Any) -> Any:
        return {"type": value} if isinstance(value, str) else {} if value is None else value

    @field_validator("model")
    @classmethod
    def _check_stated_model(cls, model: dict[str, Any]) -> dict[str, Any]:
        for key, name in _TOP_LEVEL.items():
            if key in model:
                raise InputError(f"{key} does not belong here. Set {name} at the top level.")
        if "type" in model:
            _build(model)
        return model

    @model_validator(mode="after")
    def _check_combination(self) -> Self:
        if self.backend is not None and self.backends:
            raise InputError("Give backend or backends, not both.")
        if self.data.task is not None and self.task != self.data.task:
            raise InputError(
                f"data.task is {self.data.task}, but the model {self.model['type']} does "
                f"{self.task}. Change one of them."
            )
        if self.data.normal and not self.is_one_class:
            raise InputError("data.normal is for the model one_class. Remove it.")
        return self

    @property
    def all_backends(self) -> list[BackendSettings]:
        return self.backends or [self.backend or BackendSettings()]

    @property
    def has_several_runs(self) -> bool:
        return len(self.backends) > 1 or self.repeats > 1 or bool(self.grid)

    @property
    def task(self) -> Task | None:
        """The task where the config settles it, by the model's type or outright."""
        if "type" not in self.model:
            return self.data.task
        has_classes = self.is_one_class or is_classifier(_build(self.model))
        return "classification" if has_classes else "regression"

    @property
    def is_one_class(self) -> bool:
        return "type" in self.model and is_outlier_detector(_build(self.model))

    @property
    def stated_scoring(self) -> str | None:
        """What results are scored by. A model's own ``scoring`` serves, if there is no other."""
        return self.scoring or self.model.get("scoring")

    def estimator(self, task: Task) -> Estimator:
        """The unfitted model, on the first backend."""
        try:
            model = _build({"type": DEFAULT_MODELS[task], **self.model})
        except InputError as error:
            raise InputError(f"model: {error}") from None
        model = searching_by(model, self.scoring)
        return model.set_params(backend=self.all_backends[0], random_state=self.seed)

    def shareable(self) -> dict[str, Any]:
        """The config for a report: no budget, address or checkpoint. Paths start at the table."""
        table = self.data.path or self.data.test or Path()
        model = {key: value for key, value in self.model.items() if key not in PRIVATE_SETTINGS}
        return {
            "data": self.data.block_for(table.parent),
            **({"model": to_plain(model)} if model else {}),
            **({"scoring": self.scoring} if self.scoring else {}),
            **backend_block(self.all_backends),
            "seed": self.seed,
            **({"repeats": self.repeats} if self.repeats > 1 else {}),
        }


def backend_block(backends: Sequence[BackendSettings]) -> dict[str, Any]:
    """Each backend's name, and its shareable settings that differ from the defaults."""
    defaults = BackendSettings().shareable()
    blocks = [
        {k: v for k, v in backend.shareable().items() if k == "name" or v != defaults.get(k)}
        for backend in backends
    ]
    return {"backends": blocks} if len(blocks) > 1 else {"backend": blocks[0]}


def _build(block: Mapping[str, Any]) -> Estimator:
    estimator = registry.lookup("estimator", str(block["type"]).lower())
    if not issubclass(estimator, Estimator):
        raise InputError(
            f"{block['type']} transforms rows and predicts nothing. To put a classical model on "
            "quantum features, use feature_classifier or feature_regressor."
        )
    settings = {key: value for key, value in block.items() if key != "type"}
    return estimator(**estimator.checked_arguments(settings))


def config_schema() -> dict[str, Any]:
    """The JSON Schema of a config file, with every installed plugin's types."""
    schema = Config.model_json_schema()
    _allow_shorthands(schema)
    schema["anyOf"] = [{"required": schema.pop("required")}, {"required": ["grid"]}]
    return {"$schema": "https://json-schema.org/draft/2020-12/schema", **schema}


def _allow_shorthands(node: Any) -> None:
    """Add the forms that are rewritten before pydantic sees them."""
    for child in node.values() if isinstance(node, dict) else node if type(node) is list else ():
        _allow_shorthands(child)
    if not isinstance(node, dict) or not isinstance(properties := node.get("properties"), dict):
        return
    if node.get("title") in (BackendSettings.__name__, DataConfig.__name__):
        node["type"] = ["object", "string"]
    if properties.get("type", {}).get("const") == "qasm":
        properties["path"] = {"type": "string", "description": "A file, instead of text."}
        node["required"] = [key for key in node.get("required", []) if key != "text"]
