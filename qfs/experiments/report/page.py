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
    "pdf.fonttype": 42,  # journals refuse the default, Type 3
    "font.size": 10,
    "text.usetex": False,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.edgecolor": "#999999",
}
# Without a date, the same results make the same files.
_FORMATS: dict[str, dict] = {
    "svg": {"dpi": 150, "metadata": {"Date": None}},
    "pdf": {"dpi": 300, "metadata": {"CreationDate": None}},
    "png": {"dpi": 300},
}


class Figure(NamedTuple):
    """``files`` has the picture by the suffix of its format, and always as SVG."""

    title: str
    caption: str
    files: dict[str, bytes]
    wide: bool

    @property
    def source(self) -> str:
        return "data:image/svg+xml;base64," + base64.b64encode(self.files["svg"]).decode()


class Tile(NamedTuple):
    """A headline figure at the top of the page."""

    label: str
    value: str
    detail: str = ""


@dataclass
class Section:
    """Shown in the order of its fields. The first row of ``table`` is its header.

    A row of ``table`` that is shorter than the header ends in a message across the other columns.
    A row of one cell is a heading.
    """

    title: str
    text: str = ""
    table: Sequence[Sequence[str]] = ()
    facts: dict[str, str] = field(default_factory=dict)
    items: Sequence[str] = ()
    figures: list[Figure] = field(default_factory=list)
    code: str = ""


def draw(
    title: str,
    caption: str,
    plot: Callable[[Axes], object],
    size: tuple[float, float] = (4.4, 3.5),
    formats: Sequence[str] = (),
) -> Figure:
    """Render ``plot(ax)``, at a size in inches."""

    def paint(figure: matplotlib.figure.Figure) -> None:
        figure.set_size_inches(size)
        plot(figure.subplots())

    return render(title, caption, paint, formats)


def render(
    title: str,
    caption: str,
    paint: Callable[[matplotlib.figure.Figure], object],
    formats: Sequence[str] = (),
) -> Figure:
    """As SVG and in any other ``formats``. A figure over six inches wide takes the page's width."""
    files = {}
    with matplotlib.rc_context(_STYLE), ignoring(UserWarning, "Glyph .* missing from font"):
        figure = matplotlib.figure.Figure(layout="constrained")
        paint(figure)
        for kind in ["svg", *formats]:
            figure.savefig(image := io.BytesIO(), format=kind, **_FORMATS[kind])
            files[kind] = image.getvalue()
            figure.set_layout_engine(None)  # one layout serves all formats
    return Figure(title, caption, files, wide=figure.get_figwidth() > 6)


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
