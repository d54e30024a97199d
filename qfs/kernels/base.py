"""The interface of a kernel."""

from abc import abstractmethod
from collections.abc import Iterator
from typing import Any, ClassVar, Self

import numpy as np
from pydantic import Field
from scipy.sparse import issparse

from qfs.circuits import Result
from qfs.core.component import Component
from qfs.core.docstrings import documented
from qfs.core.errors import InputError
from qfs.core.memory import require_memory
from qfs.execution import BackendOrExecutor, Executor, Phase, Work
from qfs.feature_maps import FeatureMap
from qfs.feature_maps.pauli import ZZFeatureMap


@documented()
class Kernel(Component):
    """A similarity between rows. Call it for a Gram matrix, or give it to an estimator.

    It uses the columns as they come. The estimators and ``AngleScaler`` scale them first.

    A subclass works in two steps that an estimator can take apart. :meth:`embed` does what can be
    done for each row alone, and :meth:`compare` what needs pairs. A fitted model keeps its embedded
    rows, so it never pays for them again. A kernel that runs circuits states them once, in
    :meth:`embedding` or :meth:`comparison`. That statement is both priced and run.

    Parameters
    ----------
    feature_map : FeatureMap, str, mapping or circuit, default=ZZFeatureMap()
        What turns a row into a state.
    """

    kind: ClassVar[str] = "kernel"

    feature_map: FeatureMap = Field(default_factory=ZZFeatureMap)

    @documented(Executor)
    def __call__(self, X: Any, Y: Any = None, backend: BackendOrExecutor = None) -> np.ndarray:
        """Compute the Gram matrix of X, or the matrix between X and Y.

        Parameters
        ----------
        X : array-like of shape (n_x, n_features)
            The rows, which reach the feature map unchanged.
        Y : array-like of shape (n_y, n_features), default=None
            The rows to compare them with. None is X itself, of which only one triangle is measured.

        Returns
        -------
        ndarray of shape (n_x, n_y)
            The matrix. Two single rows give a number, which is how scikit-learn's ``KernelRidge``
            and its like call a kernel.
        """
        if Y is None or not (_is_one_row(X) and _is_one_row(Y)):
            return self.evaluate(X, Y, backend).values
        self.check_fixed("each pair of rows would get another")
        return self.evaluate([X], [Y], backend).values[0, 0]

    def __hash__(self) -> int:
        """scikit-learn looks a callable up among its kernels' names. Settings can change."""
        return hash(type(self))

    @documented(__call__)
    def evaluate(self, X: Any, Y: Any = None, backend: BackendOrExecutor = None) -> Result:
        """Compute the matrix, and say how good it is. It costs as much as calling the kernel.

        Returns
        -------
        Result
            The matrix as ``values``, with its ``standard_errors``, ``unmitigated`` values and
            ``notes``.
        """
        executor = Executor.of(backend)
        X, Y = self.sides(X, Y, executor)
        check_matrix_fits(len(X), len(X if Y is None else Y), executor)
        with executor.approved(self.phases("matrix", X, Y, executor, embeds_y=True)):
            return self.matrix(X, Y, executor)

    def matrix(self, X: np.ndarray, Y: np.ndarray | None, executor: Executor) -> Result:
        """:meth:`evaluate` for checked tables, as a part of work that is approved already."""
        left = self.embed(X, executor)
        right = None if Y is None else self.embed(Y, executor)
        return self.frozen((right or left).values).compare(left, right, executor)

    def sides(self, X: Any, Y: Any, executor: Executor) -> tuple[np.ndarray, np.ndarray | None]:
        """Both tables, checked. An equal Y becomes None if that changes no entry."""
        X, Y = checked_rows(X, Y)
        return X, None if self.mirrors(executor) and np.array_equal(X, Y) else Y

    def mirrors(self, executor: Executor) -> bool:
        """Whether measuring both triangles and the diagonal would give the training matrix."""
        return executor.is_exact and self.is_definite(executor)

    def counts_ones(self, executor: Executor) -> bool:
        """Whether its entries come from histograms of ones, and not from inner products."""
        return False

    def is_definite(self, executor: Executor) -> bool:
        """Whether the training matrix is sure to be positive semidefinite, and needs no repair."""
        return executor.is_exact and not self.counts_ones(executor)

    def check_fixed(self, consequence: str) -> None:
        """Refuse a kernel that takes a setting from the rows that it is called on."""
        if self.frozen(np.eye(3)) != self:
            raise InputError(
                f"This kernel takes a setting from the data, so {consequence}. Give `gamma` a "
                "number, or pass on the whole matrix kernel(X) as 'precomputed'."
            )

    def embedding(self, X: np.ndarray, executor: Executor) -> Work[Result]:
        """The work that gives one vector for each row. By default that is the row itself."""
        return Work([], lambda _: Result(X))

    def embed(self, X: np.ndarray, executor: Executor) -> Result:
        """Run :meth:`embedding`, which gives one vector for each row."""
        return executor.perform(self.embedding(X, executor))

    def frozen(self, training: np.ndarray) -> Self:
        """The kernel with any setting that depends on the embedded training rows made a number."""
        return self

    def reading(self, gram: Result) -> tuple[Self, Result]:
        """The kernel frozen on a measured training matrix, and that matrix as it reads it.

        The matrix may be that of the same kernel with another tolerance.
        """
        return self, gram

    @abstractmethod
    def compare(self, left: Result, right: Result | None, executor: Executor) -> Result:
        """The matrix between embedded rows. ``right=None`` means ``left`` with itself."""

    def comparison(
        self, X: np.ndarray, Y: np.ndarray | None, executor: Executor
    ) -> Work[Result] | None:
        """The work that :meth:`compare` performs for these rows, if it runs circuits."""
        return None

    def phases(
        self,
        name: str,
        X: np.ndarray,
        Y: np.ndarray | None,
        executor: Executor,
        embeds_y: bool = False,
    ) -> Iterator[Phase]:
        """What it takes to embed X and compare it with itself, or with Y."""
        tables = [X, Y] if embeds_y and Y is not None else [X]
        embeddings = [self.embedding(table, executor) for table in tables]
        for work in filter(None, [*embeddings, self.comparison(X, Y, executor)]):
            yield Phase(name, work.runs)

    def on(self, feature_map: FeatureMap) -> Self:
        return self.model_copy(update={"feature_map": feature_map})

    def without_tolerance(self) -> Self:
        """The kernel that runs the same circuits for pairs, and makes no allowance for noise."""
        return self

    def simplest(self) -> Self:
        """What stands for it in a search without noise, and is quickest to simulate."""
        return self.without_tolerance()

    def n_qubits(self, n_features: int) -> int:
        """The width of the circuits that it runs."""
        if self.feature_map.opening().layout:  # its ancillas run too
            return self.feature_map.circuit(n_features).n_qubits
        return self.feature_map.n_qubits(n_features)


def checked_rows(X: Any, Y: Any) -> tuple[np.ndarray, np.ndarray | None]:
    """Both as finite float tables of one width."""
    left = as_table(X, "X")
    if Y is None:
        return left, None
    right = as_table(Y, "Y")
    if left.shape[1] != right.shape[1]:
        raise InputError(f"X has {left.shape[1]} columns but Y has {right.shape[1]}.")
    if hasattr(X, "columns") and hasattr(Y, "columns") and list(X.columns) != list(Y.columns):
        raise InputError("X and Y name their columns differently. Pass Y[X.columns].")
    return left, right


def _is_one_row(values: Any) -> bool:
    if isinstance(values, list | tuple):
        return all(map(np.isscalar, values))
    return np.ndim(values) == 1


def as_table(rows: Any, name: str) -> np.ndarray:
    if issparse(rows):
        raise InputError(f"{name} is sparse. Pass {name}.toarray().")
    try:
        if np.iscomplexobj(rows):
            raise TypeError("it is complex")
        table = np.asarray(rows, dtype=float)
    except (TypeError, ValueError) as error:
        raise InputError(f"{name} must hold real numbers ({error}). Encode it first.") from None
    if table.ndim != 2 or 0 in table.shape:
        raise InputError(
            f"{name} needs the shape (rows, columns), with at least one of each, not "
            f"{table.shape}. For a single row use {name}.reshape(1, -1)."
        )
    if not np.isfinite(table).all():
        row, column = np.argwhere(~np.isfinite(table))[0]
        raise InputError(
            f"{name} holds NaN or infinity, first in row {row}, column {column}. Fill in or drop "
            "such values, for example with sklearn.impute.SimpleImputer."
        )
    return table


def check_matrix_fits(n_left: int, n_right: int, executor: Executor) -> None:
    copies = 1 if executor.is_exact else 4  # pairs, variances and raw values besides
    require_memory(
        8 * copies * n_left * n_right,
        f"A {n_left:,} x {n_right:,} kernel matrix",
        "Use fewer rows, give the estimator n_landmarks, or write the matrix to disk in tiles "
        "with qfs.write_gram.",
    )
