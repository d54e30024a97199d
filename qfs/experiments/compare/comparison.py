"""What :func:`qfs.compare` returns: the findings, and the plots, tables and files of them."""

import os
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any

from qfs.core.display import MOST_ROWS, Displayed, Folded, Part, counted
from qfs.core.docstrings import documented
from qfs.core.markup import Table
from qfs.experiments.compare import tables
from qfs.experiments.compare.findings import Findings
from qfs.experiments.compare.results import save_results

if TYPE_CHECKING:
    from matplotlib.figure import Figure

MOST_REMARKS = 10


class Comparison(Findings, Displayed):
    """The results of :func:`qfs.compare`, with or without a grid.

    ``runs()`` and ``to_frame()`` are data frames, ``to_dict()`` is the JSON, and ``verdict`` says
    who wins. ``plot``, ``to_markdown`` and ``to_latex`` are for a paper, and ``save`` writes all.

    Attributes
    ----------
    config : dict
        The model, backends, seed and repeats, without any budget or credential.
    """

    def plot(self, x: str, y: str = "score", where: Mapping[str, Any] | None = None) -> "Figure":
        """Plot a figure against a setting: a line for each backend, a panel for each other choice.

        Parameters
        ----------
        x : str
            A key of the grid, or its last part; a backend's setting, such as "shots"; or "label".
        y : str, default="score"
            Or "lead", "kernel_rmse", "agreement", "alignment", or a cost such as "usd".
        where : mapping, default=None
            Keeps the runs whose settings have this value, or one of a list, as ``runs()`` has them.

        Returns
        -------
        matplotlib.figure.Figure
            Seven inches wide. Past 12 panels, the grid's last settings are averaged over.
        """
        from matplotlib import pyplot

        from qfs.experiments.compare.sweeps import Sweep

        sweep = Sweep.of(self, x, y, where or {})
        figure = sweep.draw(pyplot.figure(layout="constrained"))
        if "inline" in pyplot.get_backend():
            pyplot.close(figure)  # or a notebook shows it twice: as open, and as the cell's value
        return figure

    def to_markdown(self, table: str = "scores") -> str:
        """Write a table in Markdown, with a row for each cell and backend.

        Parameters
        ----------
        table : {"scores", "kernels", "costs"}, default="scores"
            Which figures it shows.

        Returns
        -------
        str
            The table.
        """
        return tables.table_named(self, table).to_markdown()

    @documented(to_markdown)
    def to_latex(self, table: str = "scores") -> str:
        """Write a table in LaTeX. It needs booktabs, and past 40 rows longtable."""
        return tables.table_named(self, table).to_latex()

    def gram_matrices(self) -> dict[str, Any]:
        """The first repeat's training matrices as measured, with ``exact`` and the targets ``y``.

        A study of several cells keeps none.
        """
        return dict(self.details.grams) if self.details else {}

    def save(self, folder: str | os.PathLike[str], pdf: bool = False) -> Path:
        """Write the report, and the figures, tables and data files.

        Parameters
        ----------
        folder : str or path
            An earlier comparison's files in it are replaced.
        pdf : bool, default=False
            Plots are saved as SVG and PNG. This adds PDF, which takes half as long again.

        Returns
        -------
        pathlib.Path
            The path of ``report.html``.
        """
        return save_results(self, Path(folder), pdf)

    def _headline(self) -> str:
        failed = sum(line["error"] is not None for entry in self.results for line in entry.lines)
        return tables.size_of(self) + (f"; {failed:,} failed" if failed else "")

    def _parts(self) -> Iterator[Part]:
        yield from tables.printed(self, MOST_ROWS, "to_frame() has all")
        flaws = [] if self.only_cell else self.flaws  # the verdict of one cell has them
        for remarks, rest in ((self.failures, "runs()"), (flaws, "to_dict()")):
            yield from ["", *remarks[:MOST_REMARKS]] if remarks else ()
            if len(remarks) > MOST_REMARKS:
                yield f"{rest} has {len(remarks) - MOST_REMARKS:,} more like these."
        said = set(self.flaws)
        if notes := [[note] for note in (*self.data_notes, *self.notes) if note not in said]:
            yield Folded(counted(len(notes), "note"), Table([""], notes))
