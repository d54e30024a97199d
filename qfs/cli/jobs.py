"""``qfs jobs``: the journal of remote jobs, and what has been spent."""

import json
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Annotated

import typer

from qfs.cli import options
from qfs.cli.terminal import note, print_json, print_table, say
from qfs.core.errors import BackendError, InputError, QfsError
from qfs.core.validation import suggestion

if TYPE_CHECKING:
    from qfs.execution.journal import JobRecord
    from qfs.execution.remote.tracking import Tracker

app = typer.Typer(help="List, fetch or cancel remote jobs, and see what has been spent.")

Ids = Annotated[
    list[str] | None, typer.Argument(metavar="JOB...", help="The provider's ids, or qfs's tags.")
]
_SHOWN = ("tag", "handle", "backend", "state", "circuits", "shots", "created", "sent", "reason")


@app.callback(invoke_without_command=True)
def _jobs(context: typer.Context, as_json: options.Json = False) -> None:
    if context.invoked_subcommand is None:
        list_jobs(as_json)


@app.command("list")
def list_jobs(as_json: options.Json = False) -> None:
    """Show the journal, without asking any provider. This is the default."""
    from qfs.execution.cost import amount
    from qfs.execution.journal import Journal

    journal = Journal()
    with journal.open() as records:
        entries = records.jobs()
        accounts = {name: records.spending(name) for name in records.accounts()}
    if as_json:
        jobs = [{key: getattr(entry, key) for key in _SHOWN} for entry in entries]
        print_json({"journal": str(journal.path), "jobs": jobs, "accounts": accounts})
        return
    _print_jobs(entries)
    for name, spent in accounts.items():
        known = [amount(unit, value) for unit, value in spent.items() if value is not None]
        say(f"Spent from {name}: {', '.join(known)}")
    say(f"Journal: {journal.path}", err=True)


@app.command()
def fetch(ids: Ids = None) -> None:
    """Store the results of jobs that have finished: of all, unless some are named."""

    def poll(tracker: "Tracker", entry: "JobRecord") -> None:
        if (entry := tracker.locate(entry)).state == "queued":
            tracker.poll(entry)
        tracker.settle(only=entry.tag)

    _on_each(_chosen(ids), poll)


@app.command()
def cancel(
    ids: Ids = None,
    everything: Annotated[bool, typer.Option("--all", help="Every unfinished job.")] = False,
) -> None:
    """Stop jobs. One that has finished is fetched instead."""
    if bool(ids) == everything:
        raise InputError("Name the jobs to cancel, or give --all.")
    after = _on_each([e for e in _chosen(ids) if e.is_open], lambda t, entry: t.cancel(entry))
    for entry in after:
        if entry.is_open:
            note(f"{entry.label} has not stopped yet. `qfs jobs fetch` follows it.")


@app.command()
def forget(ids: Ids = None) -> None:
    """Delete jobs and their results from the journal, so that a run sends them again."""
    from qfs.execution.journal import Journal

    if not ids:
        raise InputError("Name the jobs to forget. `qfs jobs` lists them.")
    entries = _chosen(ids)
    with Journal().open(writing=True) as records:
        for entry in entries:
            records.forget(entry.tag)
    note(*(f"{e.label} may still run at the provider." for e in entries if e.is_open))
    say(f"Forgot {len(entries)} job(s). What they cost stays counted.")


@app.command()
def reset(account: Annotated[str, typer.Argument(help="A budget's name, or a device's.")]) -> None:
    """Count an account's spending from zero again. Results stay."""
    from qfs.execution.journal import Journal

    with Journal().open(writing=True) as records:
        known = records.accounts()
        account = account if account in known else account.lower()  # as a device's is stored
        if account not in known:
            hint = suggestion(account, known) if known else ""
            raise InputError(f"Nothing has been spent from {account!r}. {hint}".strip())
        records.reset(account)
    say(f"The account {account} starts from zero.")


def _chosen(ids: Sequence[str] | None) -> list["JobRecord"]:
    """The named jobs, or with no names all that are unfinished or still await their bill."""
    from qfs.execution.journal import Journal

    with Journal().open() as records:
        entries, unsettled = records.jobs(), records.unsettled()
    if not ids:
        return [entry for entry in entries if entry.is_open] + unsettled
    known = {name: entry for entry in entries for name in (entry.tag, entry.handle)}
    if unknown := [name for name in ids if name not in known]:
        raise InputError(f"The journal has no job {unknown[0]!r}. `qfs jobs` lists them.")
    return [known[name] for name in dict.fromkeys(ids)]


def _on_each(
    entries: list["JobRecord"], act: Callable[["Tracker", "JobRecord"], None]
) -> list["JobRecord"]:
    """Gives the jobs as they then stand. A device out of reach does not hold up the others."""
    from qfs.execution import BackendSettings
    from qfs.execution.journal import Journal
    from qfs.execution.opening import opened
    from qfs.execution.remote.tracking import Tracker

    journal, errors = Journal(), []
    by_device: dict[tuple[str, str], list[JobRecord]] = {}
    for entry in filter(lambda e: e.is_open or (e.handle and not e.settled), entries):
        by_device.setdefault((entry.backend, json.dumps(entry.options)), []).append(entry)
    for (name, _), waiting in by_device.items():
        try:
            device = BackendSettings(name=name, options=waiting[0].options)
            tracker = Tracker(opened(device, needs_budget=False), journal)
        except QfsError as error:
            errors.append(str(error))
            continue
        for entry in waiting:
            try:
                act(tracker, entry)
            except QfsError as error:
                errors.append(str(error))
    with journal.open() as records:
        _print_jobs(after := records.jobs(entry.tag for entry in entries))
    if errors:
        raise BackendError(" ".join(list(dict.fromkeys(errors))[:3]))
    return after


def _print_jobs(entries: Sequence["JobRecord"]) -> None:
    from qfs.execution.journal import when

    if not entries:
        say("No jobs.")
        return
    rows = [
        [e.label, e.backend, when(e.created), e.state, e.reason or "", e.circuits, e.shots]
        for e in entries
    ]
    print_table(["job", "backend", "made", "state", "problem", "circuits", "shots"], rows, left=5)
