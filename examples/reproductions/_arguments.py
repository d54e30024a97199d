"""The command line that the reproductions share."""

import argparse
from pathlib import Path

CHECKOUT = Path(__file__).resolve().parents[2]


def parse(description, default_folder=None, needs=()):
    """``--quick``, and for a script that ``needs`` a paper's own files, the folder with them."""
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("--quick", action="store_true", help="a smaller version, in seconds")
    if needs:
        parser.add_argument("folder", nargs="?", type=Path, default=default_folder)
    arguments = parser.parse_args()
    for name in needs:
        if not (arguments.folder / name).is_file():
            parser.error(
                f"{arguments.folder / name} is missing. Name the folder that holds {name}; "
                "docs/performance.md says where the files come from."
            )
    return arguments
