"""The tables of a comparison: for a paper, the report and the terminal."""

from collections import Counter, defaultdict
from collections.abc import Callable, Mapping, Sequence
from typing import Any

from qfs.core.display import counted
from qfs.core.errors import InputError
from qfs.core.markup import Table
from qfs.experiments.compare.findings import Findings
from qfs.experiments.compare.judged import Entry, JudgedCell
from qfs.experiments.compare.records import COSTS
from qfs.experiments.run import describe_model

MOST_PRINTED_ROWS, IN_A_FILE = 200, "summary.csv has all"

_Column = tuple[str, Callable[[Mapping[str, Any]], str]]


def _column(title: str, key: str, spec: str) -> _Column:
    """Of a number or an interval. An interval without end is left blank."""

    def cell(figures: Mapping[str, Any]) -> str:
        values = figures[key] if isinstance(figures[key], list) else [figures[key]]
        return "" if None in values else " to ".join(format(value, spec) for value in values)

    return title, cell


def _winner(figures: Mapping[str, Any]) -> str:
    """A clear lead wins nothing for a flawed model, which its interval would not explain."""
    is_void = figures["winner"] == "tie" and figures["p_value"] < 0.05
    return "none: flaw" if is_void else figures["winner"] or ""


_INTERVAL = _column("95% interval", "interval", ".3f")
_LEAD = _column("Lead", "lead", "+.3f")
_LEAD_INTERVAL = _column("Lead's interval", "lead_interval", "+.3f")
_WINNER = ("Winner", _winner)
_AGREEMENT = _column("Agreement", "agreement", ".3f")
_KERNEL = [
    _column("Kernel error", "kernel_rmse", "#.2g"),
    _column("95% interval", "kernel_rmse_interval", "#.2g"),
    _column("Shot noise", "shot_noise_rmse", "#.2g"),
    _column("Alignment", "alignment", ".3f"),
    _column("Negative eigenvalues", "negative_eigenvalues", ".4g"),
]
_COUNTS = [_column("Circuits", "circuits", ","), _column("Shots", "shots", ",")]
_PRICES = [_column("QPU seconds", "qpu_seconds", ",.1f"), _column("US dollars", "usd", ",.2f")]
_SECONDS = _column("Seconds", "seconds", ".2f")

_AGREEMENT_LEGEND = "Agreement is how closely the predictions match those of the exact simulation."
_KERNEL_LEGEND = (
    "Kernel error is the root-mean-square difference from the exact matrix. Shot noise is the "
    "error that a perfect device would have with as many shots and no mitigation."
)


def _table(
    found: Findings,
    entries: Sequence[Entry],
    columns: Sequence[_Column],
    legend: str = "",
    errors: bool = False,
) -> Table:
    """Settings that do not vary and columns that are empty are left out."""
    keys = [key for key in found.grid if len({str(c.settings.get(key)) for c in found.cells}) > 1]
    is_mixed = len(_metrics(found)) > 1 and _INTERVAL in columns
    columns = [(title, cell) for title, cell in columns if any(cell(e.figures) for e in entries)]
    metrics = {id(cell.settings): cell.baseline.metric for cell in found.cells if cell.baseline}
    rows = []
    for entry in entries:
        figures, names = entry.figures, [str(entry.settings.get(key, "")) for key in keys]
        names += [metrics.get(id(entry.settings), "")] * is_mixed
        part = f" ({figures['repeats']} of {len(entry.lines)} repeats)"
        names.append(entry.label + part * (figures["status"] == "partial"))
        if figures["status"] == "failed":
            rows.append([*names, f"Failed: {figures['error']}" if errors else "failed"])
        else:
            rows.append([*names, *(cell(figures) for _, cell in columns)])
    left = [*keys, *["Measure"] * is_mixed, "Backend"]
    return Table([*left, *(title for title, _ in columns)], rows, len(left), legend)


def _metrics(found: Findings) -> list[str]:
    return list(dict.fromkeys(entry.metric for entry in found.results if entry.metric))


def _score(found: Findings) -> _Column:
    metrics = _metrics(found)
    return _column(metrics[0] if len(metrics) == 1 else "Score", "score", ".3f")


def _lead_legend(found: Findings) -> str:
    count = len(found.contenders)
    joint = f"Its intervals hold for all {count:,} comparisons at once with 95% confidence."
    return "Lead is the score minus the baseline's on the same rows. " + (
        joint if count > 1 else "Its interval has 95% confidence."
    )


def score_table(found: Findings) -> Table:
    entries = [entry for cell in found.cells for entry in cell.shown]
    columns = [_score(found), _INTERVAL, _LEAD, _LEAD_INTERVAL, _WINNER]
    return _table(found, entries, columns, _lead_legend(found))


def kernel_table(found: Findings) -> Table:
    """Of the backends that measured a Gram matrix."""
    entries = [e for e in found.results if e.figures["negative_eigenvalues"] is not None]
    return _table(found, entries, _KERNEL, _KERNEL_LEGEND)


def cost_table(found: Findings) -> Table:
    legend = "Costs are totals over the repeats, for fitting and testing."
    return _table(found, found.results, _cost_columns(found), legend)


def _cost_columns(found: Findings) -> list[_Column]:
    """A price of zero beside a simulated machine's name would pass for the machine's own."""
    is_priced = any(e.figures["usd"] or e.figures["qpu_seconds"] for e in found.results)
    return [*_COUNTS, *_PRICES * is_priced, _SECONDS]


TABLES = {"scores": score_table, "kernels": kernel_table, "costs": cost_table}


def table_named(found: Findings, name: str) -> Table:
    if name not in TABLES:
        raise InputError(f"There is no table {name!r}. Choose from {', '.join(TABLES)}.")
    return TABLES[name](found)


def results_table(found: Findings, for_page: bool) -> Table:
    """The scores at length. A terminal has the costs beside them, and a page has them apart."""
    entries = [entry for cell in found.cells for entry in cell.shown]
    others = []
    if (cell := found.only_cell) and (pool := cell.pool):
        guess = pool.judge.guess_name, cell.settings, pool, pool.judge.constant
        entries.append(Entry("baseline", *guess))
        titles = {"accuracy": "Accuracy", "balanced_accuracy": "Balanced accuracy", "r2": "R²"}
        others = [_column(t, key, ".3f") for key, t in titles.items() if t != pool.scoring.title]
    columns = [_score(found), _INTERVAL, *others, _LEAD, *[_LEAD_INTERVAL] * for_page, _WINNER]
    columns += [_AGREEMENT, *([] if cell else _KERNEL[:1])]
    columns += [*_COUNTS, _SECONDS] if cell and not for_page else []
    legend = f"{_lead_legend(found)} {_AGREEMENT_LEGEND}"
    return _table(found, entries, columns, legend, errors=for_page)


def total_cost_table(found: Findings) -> Table:
    """A row for each backend that ran, over all cells."""
    totals: dict[str, Counter[str]] = defaultdict(Counter)
    for entry in found.results:
        if entry.performance:
            totals[entry.label].update({key: entry.figures[key] or 0 for key in COSTS})
    columns = _cost_columns(found)
    rows = [[label, *(cell(own) for _, cell in columns)] for label, own in totals.items()]
    legend = "Totals over all finished runs, for fitting and testing."
    return Table(["Backend", *(title for title, _ in columns)], rows, legend=legend)


def printed(
    found: Findings, most: int = MOST_PRINTED_ROWS, rest: str = IN_A_FILE
) -> list[str | Table]:
    """What a terminal or a notebook shows, in order. ``rest`` says where any other rows are."""
    if cell := found.only_cell:
        before, after = _introduction(found, cell), kernel_table(found)
    else:
        before, after = [f"Study  {size_of(found)}\n"], total_cost_table(found)
    table = results_table(found, for_page=False).first_rows(most, rest)
    parts: list[str | Table] = [*before, table, f"\n{found.verdict}"]
    return [*parts, "", after.first_rows(most, rest)] if after.rows else parts


def size_of(found: Findings) -> str:
    labels = {entry.label for entry in found.results}
    counts = {"run": sum(len(entry.lines) for entry in found.results)}
    counts |= {"cell": len(found.cells), "backend": len(labels)}
    runs, cells, backends = (counted(n, word) for word, n in counts.items())
    return f"{runs}: {cells} on {backends}"


def model_name(found: Findings) -> str:
    model = found.details and found.details.model
    return type(model).__name__ if model else found.cells[0].chosen[0].get("model") or "Model"


def _introduction(found: Findings, cell: JudgedCell) -> list[str]:
    assert cell.pool is not None
    repeats = len(cell.record.rounds)
    return [
        f"Data   {cell.pool.rounds[0].rows.description}"
        + f", split {repeats} times" * (repeats > 1),
        f"Model  {model_name(found)}, {describe_model(*cell.chosen)}\n",
    ]
