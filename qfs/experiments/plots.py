"""The report's plots. Each draws on ``ax``, or on a new figure, and returns the axes."""

import copy
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import ListedColormap
from matplotlib.ticker import MaxNLocator
from sklearn.base import is_classifier

from qfs.core.docstrings import documented
from qfs.core.errors import InputError, QfsWarning
from qfs.core.isolation import ignoring
from qfs.core.markup import one_line
from qfs.core.pictures import COLORS
from qfs.estimators.base import Estimator
from qfs.execution import Usage
from qfs.kernels.gram import as_square

_MOST_TICKS = 20


def plot_gram(K: Any, y: Any = None, ax: Axes | None = None) -> Axes:
    """Plot a Gram matrix as a heat map.

    Parameters
    ----------
    K : array-like of shape (n_samples, n_samples)
        The matrix.
    y : array-like of shape (n_samples,), default=None
        Labels by which the rows are sorted, so that classes show as blocks.
    ax : matplotlib.axes.Axes, default=None
        Where to draw. None makes a new figure.

    Returns
    -------
    matplotlib.axes.Axes
        The axes that were drawn on.

    Examples
    --------
    >>> import qfs
    >>> from matplotlib.figure import Figure
    >>> from qfs.experiments.plots import plot_gram
    >>> X, y = qfs.datasets.make_havlicek(20, random_state=0)
    >>> ax = plot_gram(qfs.FidelityKernel()(X), y, ax=Figure().subplots())
    """
    return _heat_map(as_square(K), y, ax, "Kernel value", cmap="viridis", vmin=0, vmax=1)


@documented(plot_gram)
def plot_gram_error(
    K: Any, exact: Any, y: Any = None, limit: float | None = None, ax: Axes | None = None
) -> Axes:
    """Plot how far a measured Gram matrix lies from the exact one, entry by entry.

    Parameters
    ----------
    K, exact : array-like of shape (n_samples, n_samples)
        The measured matrix, and the one that is subtracted from it.
    limit : float, default=None
        Where the color scale ends, so that several plots match. None is the largest error.
    """
    error = as_square(K) - as_square(exact)
    limit = limit or float(np.abs(error).max()) or 1e-16
    return _heat_map(error, y, ax, "Measured − exact", cmap="RdBu_r", vmin=-limit, vmax=limit)


@documented(plot_gram)
def plot_spectrum(matrices: Any, ax: Axes | None = None) -> Axes:
    """Plot the eigenvalues of Gram matrices, in falling order.

    Parameters
    ----------
    matrices : array-like of shape (n_samples, n_samples), or mapping
        One matrix, or several by their names.
    """
    ax = _axes(ax)
    named = matrices if isinstance(matrices, Mapping) else {"": matrices}
    lines = []
    for i, K in enumerate(named.values()):
        values = np.linalg.eigvalsh(as_square(K))[::-1]
        # Each line is thinner than the last, so that equal spectra all stay visible.
        width = 1.2 + 2.4 * (len(named) - 1 - i) / max(1, len(named) - 1)
        lines += ax.plot(np.arange(1, len(values) + 1), values, color=_color(i), linewidth=width)
    ax.set_yscale("symlog", linthresh=1e-2)
    ax.axhline(0, color="#999999", linewidth=0.6, zorder=0)
    ax.set(xlabel="Rank", ylabel="Eigenvalue")
    if len(named) > 1:
        ax.legend(lines, [as_label(name, 72) for name in named], frameon=False, fontsize="small")
    return ax


@documented(plot_gram)
def plot_confusion(y_true: Any, y_predicted: Any, ax: Axes | None = None) -> Axes:
    """Plot how often each class is predicted as each.

    Parameters
    ----------
    y_true, y_predicted : array-like of shape (n_samples,)
        The true targets, and the predictions.
    """
    ax = _axes(ax)
    classes, codes = np.unique(np.concatenate([y_true, y_predicted]), return_inverse=True)
    counts = np.zeros((len(classes), len(classes)), dtype=int)
    np.add.at(counts, tuple(codes.reshape(2, -1)), 1)
    ax.imshow(counts, cmap="Blues", vmin=0)
    if len(classes) <= _MOST_TICKS:
        _name_ticks(ax, np.arange(len(classes)), classes)
        for (row, column), count in np.ndenumerate(counts):
            color = "white" if count > 0.6 * counts.max() else "#222222"
            size = min(12, 100 / len(classes))
            ax.text(column, row, str(count), ha="center", va="center", color=color, size=size)
    ax.set(xlabel="Predicted", ylabel="True")
    return ax


@documented(plot_confusion)
def plot_predictions(y_true: Any, y_predicted: Any, ax: Axes | None = None) -> Axes:
    """Plot a regressor's predictions against the truth."""
    ax = _axes(ax)
    ax.scatter(y_true, y_predicted, s=12, color=COLORS[0], alpha=0.6, lw=0, rasterized=True)
    middle = float(np.mean(y_true))
    ax.axline((middle, middle), slope=1, color="#999999", linewidth=0.8)
    ax.set(xlabel="True", ylabel="Predicted")
    return ax


@documented(plot_gram)
def plot_boundary(
    model: Estimator,
    X: Any,
    y: Any,
    names: Sequence[str] = ("x0", "x1"),
    resolution: int = 90,
    ax: Axes | None = None,
) -> Axes:
    """Plot what a model predicts over the plane of two features, under some rows.

    The grid runs on the built-in exact simulator, so drawing never spends anything.

    Parameters
    ----------
    model : Estimator
        A classifier or regressor that was fitted on two columns.
    X : array-like of shape (n_samples, 2)
        The rows to mark. The plane covers them.
    y : array-like of shape (n_samples,)
        Their targets.
    names : two str, default=("x0", "x1")
        The labels of the axes. A data frame's own names replace them.
    resolution : int, default=90
        The number of grid points along each axis.
    """
    points, y = np.asarray(X, dtype=float), np.asarray(y)
    if points.ndim != 2 or points.shape[1] != 2:
        raise InputError(f"A boundary needs exactly two features, but X has shape {points.shape}.")
    margin = 0.05 * np.where(np.ptp(points, axis=0) > 0, np.ptp(points, axis=0), 1)
    low, high = points.min(axis=0) - margin, points.max(axis=0) + margin
    across, up = np.meshgrid(*np.linspace(low, high, resolution).T)
    grid: Any = np.column_stack([across.ravel(), up.ravel()])
    if hasattr(X, "columns"):
        grid, names = type(X)(grid, columns=X.columns), list(X.columns)
    simulated = copy.copy(model)
    simulated.backend, simulated.usage_, simulated.notes_ = None, Usage(), []
    with ignoring(QfsWarning):  # the corners lie beyond the training rows
        surface = simulated.predict(grid).reshape(across.shape)

    ax = _axes(ax)
    frame: dict[str, Any] = {"extent": (low[0], high[0], low[1], high[1]), "origin": "lower"}
    dots: dict[str, Any] = {"s": 16, "edgecolors": "white", "lw": 0.4, "rasterized": len(y) > 999}
    if is_classifier(model):
        classes = np.unique(np.concatenate([model.classes_, y]))
        colors = ListedColormap([_color(i) for i in range(len(classes))])
        codes = np.searchsorted(classes, surface)
        ax.imshow(colors(codes), alpha=0.25, aspect="auto", interpolation="bilinear", **frame)
        handles = [
            ax.scatter(*points[y == label].T, color=_color(i), **dots)
            for i, label in enumerate(classes)
        ]
        if len(classes) <= len(COLORS):
            labels = [as_label(label) for label in classes]
            ax.legend(handles, labels, loc="upper left", bbox_to_anchor=(1, 1), frameon=False)
    else:
        image = ax.imshow(surface, aspect="auto", vmin=y.min(), vmax=y.max(), **frame)
        ax.scatter(points[:, 0], points[:, 1], c=y, **dots)
        ax.figure.colorbar(image, ax=ax)
    ax.set(xlabel=as_label(names[0], 40), ylabel=as_label(names[1], 40))
    return ax


@documented(plot_gram)
def plot_scores(
    scores: Mapping[str, tuple[float, float, float]],
    metric: str = "Accuracy",
    ax: Axes | None = None,
) -> Axes:
    """Plot a point and an interval for each of several models.

    Parameters
    ----------
    scores : mapping
        For each name, ``(value, low, high)``: a score and its 95% interval.
    metric : str, default="Accuracy"
        The score's name, for the axis.
    """
    ax = _axes(ax)
    for row, (value, low, high) in enumerate(scores.values()):
        ax.plot([low, high], [row, row], color=COLORS[0], linewidth=2, alpha=0.45)
        ax.plot(value, row, "o", color=COLORS[0])
    ax.set_yticks(range(len(scores)), [as_label(name, 72) for name in scores])
    ax.set(ylim=(len(scores) - 0.5, -0.5), xlabel=f"{metric}, with 95% interval")
    ax.grid(axis="x", color="#e5e5e5")
    return ax


@documented(plot_gram)
def plot_loss(losses: Sequence[float], ax: Axes | None = None) -> Axes:
    """Plot the loss at each step of training.

    Parameters
    ----------
    losses : sequence of float
        Such as a model's ``loss_curve_``.
    """
    ax = _axes(ax)
    ax.plot(np.arange(1, len(losses) + 1), losses, color=COLORS[0])
    ax.xaxis.set_major_locator(MaxNLocator(integer=True))
    ax.set(xlabel="Step", ylabel="Training loss")
    return ax


def as_label(text: Any, most: int = 18) -> str:
    r"""A user's text, shortened, and kept from being read as mathematics.

    >>> as_label("$5 to $9")
    '\\$5 to \\$9'
    """
    text = one_line(str(text))
    return (text if len(text) <= most else text[: most - 1] + "…").replace("$", r"\$")


def _axes(ax: Axes | None) -> Axes:
    if ax is not None:
        return ax
    from matplotlib import pyplot  # only notebooks need its windows

    return pyplot.subplots(layout="constrained")[1]


def _color(i: int) -> str:
    return COLORS[i % len(COLORS)]


def _heat_map(matrix: np.ndarray, y: Any, ax: Axes | None, title: str, **scale: Any) -> Axes:
    ax = _axes(ax)
    order = np.arange(len(matrix)) if y is None else np.argsort(np.asarray(y), kind="stable")
    image = ax.imshow(matrix[np.ix_(order, order)], **scale)
    ax.figure.colorbar(image, ax=ax, label=title, shrink=0.85)
    classes, counts = np.unique([] if y is None else y, return_counts=True)
    if 0 < len(classes) <= min(_MOST_TICKS, len(matrix) / 2):
        shown = counts >= len(matrix) / 25  # narrower blocks have no room for a name
        _name_ticks(ax, (np.cumsum(counts) - counts / 2 - 0.5)[shown], classes[shown])
    else:
        ax.set(xlabel="Row", ylabel="Row")
    return ax


def _name_ticks(ax: Axes, places: np.ndarray, names: np.ndarray) -> None:
    labels = [as_label(name) for name in names]
    crowded = len(labels) * max(map(len, labels), default=0) > 30
    rotation, alignment = (40, "right") if crowded else (0, "center")
    ax.set_xticks(places, labels, rotation=rotation, ha=alignment)
    ax.set_yticks(places, labels)
    ax.tick_params(length=0)
