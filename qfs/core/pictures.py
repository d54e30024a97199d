"""Pictures that matplotlib paints, apart from pyplot and only when somebody looks at them."""

import base64
import io
import os
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from qfs.core.errors import InputError
from qfs.core.files import replacing
from qfs.core.isolation import ignoring
from qfs.core.markup import as_html, html_block, one_line
from qfs.core.secrets import redacted

if TYPE_CHECKING:
    from matplotlib.figure import Figure

Paint = Callable[["Figure"], object]

# Okabe and Ito's colours, which stay apart for colour-blind readers.
COLORS = ("#0072B2", "#E69F00", "#009E73", "#CC79A7", "#D55E00", "#56B4E9", "#8a7d00", "#555555")
# A picture has no ground of its own. This grey stands out as well from white as from near black.
GRAY = "#747b83"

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
_ON_ANY_GROUND = {
    "savefig.transparent": True,
    "text.parse_math": False,
    # An SVG repeats the list of fonts at every word.
    "font.monospace": ["DejaVu Sans Mono"],
    "font.sans-serif": ["DejaVu Sans"],
    **dict.fromkeys(["text.color", "axes.labelcolor", "xtick.color", "ytick.color"], GRAY),
}
# Without a date, the same results make the same files.
_FORMATS: dict[str, dict] = {
    "svg": {"dpi": 150, "metadata": {"Date": None}},
    "pdf": {"dpi": 300, "metadata": {"CreationDate": None}},
    "png": {"dpi": 300},
}


def painted(paint: Paint, formats: Sequence[str]) -> tuple[dict[str, bytes], float]:
    """The file in each format, and the figure's width in inches."""
    from matplotlib import rc_context
    from matplotlib.figure import Figure

    files = {}
    with rc_context(_STYLE), ignoring(UserWarning, "Glyph .* missing from font"):
        figure = Figure(layout="constrained")
        paint(figure)
        for kind in formats:
            figure.savefig(image := io.BytesIO(), format=kind, **_FORMATS[kind])
            files[kind] = image.getvalue()
            figure.set_layout_engine(None)  # one layout serves all formats
    return files, figure.get_figwidth()


def svg_source(svg: bytes) -> str:
    """For an ``img``, in which an SVG's styles and text stay apart from the page's."""
    return "data:image/svg+xml;base64," + base64.b64encode(svg).decode()


@dataclass(frozen=True, eq=False, repr=False)
class Picture:
    """A drawing of a circuit or a chip. A notebook shows it, and :meth:`save` writes it.

    Its ground is transparent, and its colors suit both light and dark pages.

    Attributes
    ----------
    caption : str
        What it shows.

    Examples
    --------
    >>> from qfs import ZZFeatureMap
    >>> ZZFeatureMap(reps=1).picture(2)
    <Picture: ZZFeatureMap on 2 columns: 2 qubits, 5 gates, depth 3.>
    """

    caption: str
    _paint: Paint

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the picture to a file.

        Parameters
        ----------
        path : str or path-like
            Its suffix chooses the format: ``.svg``, ``.png`` or ``.pdf``.
        """
        if (kind := Path(path).suffix[1:].lower()) not in _FORMATS:
            raise InputError(f"Cannot tell the format of {path}. End it in .svg, .png or .pdf.")
        with replacing(path) as draft:
            draft.write_bytes(self._file(kind))

    def _file(self, kind: str) -> bytes:
        from matplotlib import style

        with style.context(["default", _ON_ANY_GROUND]):  # whatever style the user has chosen
            return painted(self._paint, [kind])[0][kind]

    def __repr__(self) -> str:
        return f"<Picture: {one_line(redacted(self.caption))}>"

    def _repr_html_(self) -> str:
        image = f'<img src="{svg_source(self._file("svg"))}" alt="" style="max-width:100%">'
        return html_block(f"{image}<div>{as_html(self.caption)}</div>")
