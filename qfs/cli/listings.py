"""``qfs backends`` and ``qfs schema``, which list what is installed."""

from dataclasses import asdict
from typing import Annotated

import typer

from qfs.cli import options
from qfs.cli.terminal import print_json, print_table, say
from qfs.core.errors import InputError

_ANSWERS = {True: "yes", False: "no", None: ""}


def backends(
    containing: Annotated[
        str, typer.Argument(metavar="[TEXT]", help="List only the names that hold this.")
    ] = "",
    as_json: options.Json = False,
) -> None:
    """List the devices and what they can do, and why any is unavailable."""
    from qfs.experiments.devices import list_devices

    devices = list_devices(containing)
    if not devices:
        raise InputError(f"No backend's name holds {containing!r}. `qfs backends` lists them all.")
    if as_json:
        print_json({"backends": [asdict(device) for device in devices]})
        return
    print_table(
        ["Backend", "Kind", "Qubits", "Exact", "Shots", "States", "Takes noise"],
        [
            [d.name, d.kind, d.qubits or ""]
            + [_ANSWERS[can] for can in (d.exact, d.shots, d.states, d.takes_noise)]
            for d in devices
        ],
        left=2,
    )
    for device in devices:
        if device.problem:
            say(f"\n{device.name}: {device.problem}")


def schema() -> None:
    """Print the JSON Schema of a config file, for an editor to check and complete it."""
    from qfs.experiments.config.schema import config_schema

    print_json(config_schema())
