"""The parts of a report, and the page that they make. All text in them is escaped."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import jinja2
import matplotlib.figure
from matplotlib.axes import Axes

from qfs.core.pictures import painted, svg_source


class Figure(NamedTuple):
    """``files`` has the picture by the suffix of its format, and always as SVG."""

    title: str
    caption: str
    files: dict[str, bytes]
    wide: bool

    @property
    def source(self) -> str:
        return svg_source(self.files["svg"])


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
    files, width = painted(paint, ["svg", *formats])
    return Figure(title, caption, files, wide=width > 6)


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
