"""``qfs schema``."""

from qfs.cli.terminal import print_json


def schema() -> None:
    """Print the JSON Schema of a config file, for an editor to check and complete it."""
    from qfs.experiments.config import config_schema

    print_json(config_schema())
