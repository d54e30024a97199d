"""``qfs snapshot``."""

from pathlib import Path
from typing import Annotated

import typer

from qfs.cli.terminal import print_table, say
from qfs.core.errors import InputError


def snapshot(
    name: Annotated[
        str, typer.Argument(help="A backend's name, a profile, or a vendor's JSON record.")
    ],
    out: Annotated[Path, typer.Option("--out", help="The file to write.")],
    settings: Annotated[
        list[str] | None,
        typer.Option("--set", metavar="backend.options.KEY=VALUE", help="Choose an account."),
    ] = None,
) -> None:
    """Write a device's description to a file, which `noise` takes. Sends no job."""
    from qfs.backends import Device
    from qfs.backends.device_files import is_path
    from qfs.execution import BackendSettings
    from qfs.experiments.config.loading import apply_change, parse_change
    from qfs.experiments.report.devices import device_table

    if is_path(name) and Path(name).expanduser().resolve() == out.resolve():
        raise InputError(f"--out would replace {name}, which is being read. Name another file.")
    raw = {"backends": [{"name": name}]}
    for key, value in map(parse_change, settings or ()):
        if not key.startswith(("backend.options", "backend.timeout")):
            raise InputError(f"--set takes backend.options.KEY or backend.timeout, not {key}.")
        apply_change(raw, key, value)
    device = Device.of(BackendSettings.of(raw["backends"][0]) if settings else name)
    device.save(out)
    header, *rows = device_table([device])
    print_table(header, rows)
    say(f"Saved {out}", err=True)
