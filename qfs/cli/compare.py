"""``qfs compare``."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from qfs.cli import options
from qfs.cli.plan import consent
from qfs.cli.terminal import note, print_json, print_table, say
from qfs.core.errors import InputError

if TYPE_CHECKING:
    from qfs.experiments.compare import Comparison

MOST_LINES = 20


def compare(
    source: options.Input,
    target: options.Target = None,
    test: options.Test = None,
    encoding: options.Encoding = None,
    scoring: options.Scoring = None,
    backend: options.Backends = None,
    shots: options.Shots = None,
    seed: options.Seed = None,
    repeats: options.Repeats = None,
    settings: options.Set = None,
    out: options.Out = Path("qfs-comparison"),
    jobs: Annotated[
        int | None, typer.Option("--jobs", help="Worker processes. Else one for each core.")
    ] = None,
    scheduler: Annotated[
        str | None,
        typer.Option("--scheduler", help="Spread the runs over Dask: an address or a file."),
    ] = None,
    pdf: Annotated[bool, typer.Option("--pdf", help="Save the plots as PDF too.")] = False,
    as_json: options.Json = False,
    yes: options.Yes = False,
) -> None:
    """Run an experiment, or a grid of them, on several backends. The same command resumes."""
    from qfs.experiments.compare import compare_config
    from qfs.experiments.compare.design import designs_of
    from qfs.experiments.compare.results import refuse_foreign_files, save_results
    from qfs.experiments.compare.store import opened_store
    from qfs.experiments.compare.workers import Workers
    from qfs.experiments.config.loading import ConfigFile
    from qfs.experiments.files import staged_folder

    flags = target, test, shots, seed, settings, repeats, encoding, scoring
    file = ConfigFile.read(source, options.config_changes(*flags), options.parse_backends(backend))
    designs = designs_of(file)
    if not all(design.splits[0].has_target for design in designs):
        raise InputError("compare needs labels. Name their column with --target, or use qfs run.")
    note(*_first_of([text for design in designs for text in design.splits[0].notes]))
    inputs = {source, *(path for design in designs for path in design.files)}
    try:
        with opened_store(out) as store, Workers(designs, jobs, scheduler) as workers:
            with staged_folder(out, inputs):
                pass  # a folder that will not take the results is refused before the work
            refuse_foreign_files(out)
            comparison = compare_config(file, designs, store, consent(yes), workers)
            # The printed verdict of a single cell names the flaws itself.
            flaws = set(comparison.flaws) if comparison.only_cell and not as_json else set()
            note(*_first_of([text for text in comparison.notes if text not in flaws]))
            save_results(comparison, out, pdf, workers.each)
    except KeyboardInterrupt as interrupt:
        say(" ".join(["Stopped.", *getattr(interrupt, "__notes__", ())]), err=True)
        raise
    if as_json:
        print_json(comparison.to_dict())
    else:
        _print_summary(comparison)
    for failure in _first_of(comparison.failures):
        say(failure, err=True)
    if store.n_found:
        say(f"Runs found in {store.folder}, and not run again: {store.n_found:,}", err=True)
    say(f"Saved {out / 'report.html'}, and the results beside it", err=True)


def _first_of(texts: list[str]) -> list[str]:
    texts = [*dict.fromkeys(texts)]
    if len(texts) <= MOST_LINES:
        return texts
    return [*texts[:MOST_LINES], f"{len(texts) - MOST_LINES:,} more are in the results."]


def _print_summary(comparison: "Comparison") -> None:
    from qfs.core.markup import Table
    from qfs.experiments.compare.tables import printed

    for part in printed(comparison):
        if isinstance(part, Table):
            print_table(part.header, part.rows, part.left)
            if part.cut:
                say(part.cut)
        else:
            say(part)
