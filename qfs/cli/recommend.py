"""``qfs recommend``."""

import time
from contextlib import AbstractContextManager
from enum import StrEnum
from itertools import zip_longest
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from qfs.cli import options
from qfs.cli.plan import consent
from qfs.cli.terminal import note, print_json, print_table, say
from qfs.core.errors import InputError

if TYPE_CHECKING:
    from qfs.recommend import Recommender, TreeStore

Method = StrEnum("Method", "popularity svd inspired emulation quantum")

_FLAGS = {"n_samples": "--samples", "phase_bits": "--phase-bits", "backend": "A backend"}

ColumnFlag = Annotated[str | None, typer.Option(help="A name, or a number from 0.")]


def recommend(
    table: Annotated[
        Path, typer.Argument(metavar="TABLE", help="A user, an item and a rating on each row.")
    ],
    user: Annotated[str | None, typer.Option(help="The id of the user.")] = None,
    method: Annotated[
        list[Method] | None,
        typer.Option(help="Repeat it to compare. Else svd, or quantum if a backend is set."),
    ] = None,
    top: Annotated[int, typer.Option(min=1, help="How many items.")] = 10,
    evaluate: Annotated[
        bool, typer.Option("--evaluate", help="Report each method's leave-one-out hit rate.")
    ] = False,
    rank: Annotated[int | None, typer.Option(help="How many singular values to keep.")] = None,
    threshold: Annotated[float | None, typer.Option(help="Or the smallest one to keep.")] = None,
    samples: Annotated[int | None, typer.Option(help="Rows that `inspired` samples.")] = None,
    phase_bits: Annotated[int | None, typer.Option(help="For `quantum` and `emulation`.")] = None,
    user_column: ColumnFlag = None,
    item_column: ColumnFlag = None,
    rating_column: ColumnFlag = None,
    implicit: Annotated[
        bool, typer.Option("--implicit", help="There are no ratings: each row counts as 1.")
    ] = False,
    encoding: options.Encoding = None,
    backend: options.Backend = None,
    shots: options.Shots = None,
    seed: Annotated[int, typer.Option(min=0, help="Seeds the split, samples and shots.")] = 0,
    settings: options.Set = None,
    yes: options.Yes = False,
    as_json: options.Json = False,
) -> None:
    """Recommend items for a user, by a quantum circuit, its classical twin or plain SVD."""
    from qfs.experiments.ratings import read_ratings

    if evaluate == (user is not None):
        raise InputError("Give either --user ID, for that user's items, or --evaluate.")
    named = next(iter(options.parse_backends(backend)), None)
    refusal = "Here --set takes {allowed}: not {key}."
    device, reading = options.backend_and_reading(named, table, encoding, shots, settings, refusal)
    given = {"rank": rank, "threshold": threshold, "n_samples": samples, "phase_bits": phase_bits}
    usual = ["popularity", "svd", "inspired", "emulation"] if evaluate else ["svd"]
    if device is not None:
        usual = [*usual, "quantum"] if evaluate else ["quantum"]
    models = _models([str(name) for name in method or usual], given | {"backend": device}, seed)
    columns = {"user": user_column, "item": item_column, "rating": rating_column}
    store = read_ratings(table, columns, implicit, **reading)
    note(*store.notes)
    store.notes.clear()
    summary: dict[str, Any] = {
        "n_users": store.shape[0],
        "n_items": store.shape[1],
        "n_ratings": store.n_ratings,
    }
    if user is None:
        summary |= _evaluate(models, store, top, seed, yes)
    else:
        summary |= _recommend(models, store, _user_id(store, user), top, yes)
    if as_json:
        print_json(summary)
    elif evaluate:
        _print_hit_rates(summary)
    else:
        _print_items(summary["results"])


def _models(names: list[str], given: dict[str, Any], seed: int) -> list["Recommender"]:
    from qfs.recommend import METHODS

    models = [METHODS[name]().set_params(random_state=seed) for name in dict.fromkeys(names)]
    for key, value in given.items():
        if value is None:
            continue
        suited = [name for name, cls in METHODS.items() if key in cls().get_params(deep=False)]
        if not (takers := [model for model in models if model.method in suited]):
            flag = _FLAGS.get(key, f"--{key}")
            raise InputError(
                f"{flag} applies only to --method {' or '.join(suited)}. Choose that, or omit it."
            )
        for model in takers:
            model.set_params(**{key: value})
    return models


def _user_id(store: "TreeStore", typed: str) -> int | str:
    typed = typed.strip()
    is_number = typed.removeprefix("-").isdecimal() and len(typed) < 20
    return int(typed) if is_number and isinstance(store.users[0], int) else typed


def _approved(
    models: list["Recommender"], store: "TreeStore", users: list[Any], yes: bool
) -> AbstractContextManager[None]:
    """Open the device for the one method that needs it, and have any cost agreed to."""
    from qfs.analysis.planning import approved_together
    from qfs.execution import Executor
    from qfs.recommend import QuantumRecommender

    workloads, asking = [], consent(yes)
    for model in models:
        if isinstance(model, QuantumRecommender):
            model.backend = executor = Executor(model.backend, ask=asking.ask)
            if executor.guard is not None:
                workloads.append(model.workload(store, None, users))
    return approved_together(workloads, asking)


def _recommend(
    models: list["Recommender"], store: "TreeStore", user: Any, top: int, yes: bool
) -> dict[str, Any]:
    store.users.position(user)  # An unknown user is refused before any work.
    results = []
    with _approved(models, store, [user], yes):
        for model in models:
            items = model.fit(store).recommend(user, top)
            results.append(_described(model) | {"items": items})
            if len(items) < top:
                note(
                    f"{model.method} finds only {len(items)} item(s) that this user has not rated."
                )
    return {"user": user, "items": results[0]["items"], "results": results}


def _evaluate(
    models: list["Recommender"], store: "TreeStore", top: int, seed: int, yes: bool
) -> dict[str, Any]:
    from qfs.recommend import hit_rate, leave_one_out

    training, held_out = leave_one_out(store, seed)
    results, refusals = [], {}
    with _approved(models, training, list(held_out), yes):
        for model in models:
            started = time.perf_counter()
            try:
                rate = hit_rate(model.fit(training), held_out, top)
            except InputError as error:
                refusals[model.method] = error
                continue
            seconds = time.perf_counter() - started
            results.append(_described(model) | {"hit_rate": rate, "seconds": seconds})
    if refusals and all(result["method"] == "popularity" for result in results):
        raise next(iter(refusals.values()))  # Nothing is left to compare.
    note(*(f"Left out {method}: {error}" for method, error in refusals.items()))
    return {"items": None, "top": top, "n_tested": len(held_out), "results": results}


def _described(model: "Recommender") -> dict[str, Any]:
    """What ran. Its notes are printed."""
    note(*(f"{model.method}: {text}" for text in model.notes_))
    return model.summary()


def _summary(result: dict[str, Any]) -> str:
    text = result["label"] + (f", rank {result['rank']}" if result["rank"] else "")
    if "qubits" in result:
        text += f", {result['qubits']} qubits, {result['two_qubit_gates']:,} two-qubit gates"
    return text


def _print_items(results: list[dict[str, Any]]) -> None:
    for result in results:
        say(f"{result['method']}: {_summary(result)}", err=True)
    rows = zip_longest(*(result["items"] for result in results), fillvalue="")
    print_table(
        ["", *(result["method"] for result in results)],
        [[place, *row] for place, row in enumerate(rows, start=1)],
        left=1 + len(results),
    )


def _print_hit_rates(summary: dict[str, Any]) -> None:
    count, top = summary["n_tested"], summary["top"]
    say(f"Left out a rating of each of {count:,} users. A hit ranks it in the top {top}.\n")
    rows = []
    for result in summary["results"]:
        rate = result["hit_rate"]
        error = (rate * (1 - rate) / count) ** 0.5
        figures = f"{rate:.3f}", f"{error:.3f}", f"{result['seconds']:.1f}"
        rows.append([result["method"], _summary(result), *figures])
    print_table(["method", "", "hit rate", "standard error", "seconds"], rows, left=2)
