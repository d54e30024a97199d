"""An object states its facts once, as parts. Its text and a notebook's HTML both come from them."""

from collections.abc import Iterable, Iterator, Mapping
from typing import NamedTuple

from qfs.core.markup import Table, as_html, html_block, printable
from qfs.core.pictures import Picture
from qfs.core.secrets import redacted

# A notebook's file keeps every display, so a display has room for so much.
MOST_ROWS, MOST_LINES = 40, 60


class Heading(NamedTuple):
    text: str


class Folded(NamedTuple):
    """A table that a notebook shows on a click, and that text leaves out."""

    title: str
    table: Table


Part = str | Heading | Table | Folded


class Displayed:
    """``print`` gives the whole text, a notebook the same as HTML, and ``repr`` one line."""

    def _headline(self) -> str:
        raise NotImplementedError

    def _parts(self) -> Iterable[Part]:
        raise NotImplementedError

    def _pictures(self) -> Iterable[Picture]:
        """What a notebook shows below the parts."""
        return ()

    def __repr__(self) -> str:
        return f"<{type(self).__name__}: {as_text([self._headline()])}>"

    def __str__(self) -> str:
        return as_text(self._parts())

    def _repr_html_(self) -> str:
        return in_notebook(self._parts(), self._pictures())


def as_text(parts: Iterable[Part]) -> str:
    lines = []
    for part in parts:
        if isinstance(part, Table):
            lines.append(part.to_text())
        elif isinstance(part, str | Heading):
            lines.append(part if isinstance(part, str) else part.text)
    return printable(redacted("\n".join(lines))).rstrip()


def in_notebook(parts: Iterable[Part], pictures: Iterable[Picture] = ()) -> str:
    """HTML without colours or a style sheet, so that it takes the notebook's and changes none."""
    return html_block("".join([*_elements(parts), *(each._repr_html_() for each in pictures)]))


def _elements(parts: Iterable[Part]) -> Iterator[str]:
    n_lines = 0
    for part in parts:
        if isinstance(part, Heading):
            yield _line(f"<b>{as_html(part.text)}</b>")
        elif isinstance(part, Table):
            yield part.first_rows(MOST_ROWS).to_html()
        elif isinstance(part, Folded):
            table = part.table.first_rows(2 * MOST_ROWS).to_html()
            yield f"<details><summary>{as_html(part.title)}</summary>{table}</details>"
        else:
            lines = [line for line in part.split("\n") if line]
            yield from (_line(as_html(line)) for line in lines[: max(0, MOST_LINES - n_lines)])
            n_lines += len(lines)
    if n_lines > MOST_LINES:
        yield _line(f"<i>print() shows {n_lines - MOST_LINES:,} more lines.</i>")


def _line(html: str) -> str:
    return f'<div style="margin:.35em 0;max-width:62em;white-space:pre-wrap">{html}</div>'


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'s' * (count != 1)}"


def duration(seconds: float) -> str:
    """
    >>> duration(3.72e-6), duration(0.0125), duration(188)
    ('3.72 microseconds', '12.5 milliseconds', '188 seconds')
    """
    for unit, size in (("seconds", 1), ("milliseconds", 1e-3)):
        if seconds >= size:
            return f"{seconds / size:.3g} {unit}"
    return f"{seconds * 1e6:.3g} microseconds"


def listing(values: Mapping[str, str]) -> Table:
    return Table(["", ""], [*values.items()], left=2)


def figure(value: float | None, spec: str, missing: str = "unknown") -> str:
    return missing if value is None else format(value, spec)
