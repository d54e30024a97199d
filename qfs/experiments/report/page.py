"""The parts of a report, and the page that they make. All text in them is escaped."""

import base64
import io
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import jinja2
import matplotlib
import matplotlib.figure
from matplotlib.axes import Axes

from qfs.core.isolation import ignoring

_STYLE = {
    "svg.fonttype": "none",  # the browser has fonts for every script
    "svg.hashsalt": "qfs",
    "font.size": 10,
    "text.usetex": False,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.edgecolor": "#999999",
}


class Figure(NamedTuple):
    title: str
    caption: str
    source: str
    wide: bool


class Tile(NamedTuple):
    """A headline figure at the top of the page."""

    label: str
    value: str
    detail: str = ""


@dataclass
class Section:
    """Shown in the order of its fields. The first row of ``table`` is its header.

    A row of ``table`` that is shorter than the header ends in a message across the other columns.
    """

    title: str
    text: str = ""
    table: Sequence[Sequence[str]] = ()
    facts: dict[str, str] = field(default_factory=dict)
    items: Sequence[str] = ()
    figures: list[Figure] = field(default_factory=list)
    code: str = ""


def draw(
    title: str, caption: str, plot: Callable[[Axes], object], size: tuple[float, float] = (4.4, 3.5)
) -> Figure:
    """Render ``plot(ax)``. A figure over six inches wide takes the page's whole width."""
    image = io.BytesIO()
    with matplotlib.rc_context(_STYLE), ignoring(UserWarning, "Glyph .* missing from font"):
        figure = matplotlib.figure.Figure(figsize=size, layout="constrained")
        plot(figure.subplots())
        figure.savefig(image, format="svg", dpi=150, metadata={"Date": None})
    source = "data:image/svg+xml;base64," + base64.b64encode(image.getvalue()).decode()
    return Figure(title, caption, source, wide=size[0] > 6)


def render_page(
    title: str, subtitle: str, tiles: Sequence[Tile], sections: Sequence[Section | None]
) -> str:
    """One HTML file that loads nothing and runs no script. A section of None is left out."""
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("qfs.experiments.report", "."),
        autoescape=True,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    return environment.get_template("page.html").render(
        title=title, subtitle=subtitle, tiles=tiles, sections=list(filter(None, sections))
    )
