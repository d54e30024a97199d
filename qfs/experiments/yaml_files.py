"""YAML as plain data, with limits."""

import re
from pathlib import Path
from typing import Any

import yaml

from qfs.core.errors import InputError, TooLargeError
from qfs.core.files import decode, read_bytes

MAX_BYTES = 1 << 20
MAX_VALUES = 100_000
MAX_DEPTH = 40

_TAG = "tag:yaml.org,2002:"
# YAML 1.2's spellings. Under 1.1, `no` is false, `010` is 8 and `1e-3` is text.
_SCALARS = {
    "null": r"~|null|Null|NULL|",
    "bool": r"true|True|TRUE|false|False|FALSE",
    "int": r"[-+]?(?:0|[1-9][0-9_]{0,99})",
    "float": r"[-+]?(?:(?:\.[0-9]+|[0-9]+\.[0-9]*)(?:[eE][-+]?[0-9]+)?|[0-9]+[eE][-+]?[0-9]+)",
    "merge": r"<<",
}


class _Loader(yaml.SafeLoader):
    yaml_implicit_resolvers = {
        None: [(_TAG + tag, re.compile(rf"(?:{spelling})$")) for tag, spelling in _SCALARS.items()]
    }

    def construct_scalar(self, node: Any) -> str:
        # JSON writes an emoji as two escapes, which YAML would leave apart.
        text = str(super().construct_scalar(node))
        return text.encode("utf-16", "surrogatepass").decode("utf-16")


def read_yaml(path: Path) -> Any:
    text = decode(read_bytes(path, MAX_BYTES), path)
    if path.suffix.lower() == ".json":  # JSON is YAML, but for its tabs.
        text = text.replace("\t", " ")
    return parse_yaml(text, str(path))


def parse_yaml(text: str, source: str) -> Any:
    """Parse one document, refusing repeated keys and aliases that multiply without bound."""
    # Text copied from a web page has no-break spaces where YAML needs plain ones.
    text = re.sub(r"(?m)(^|:)[ \xa0]+", lambda match: match[0].replace("\xa0", " "), text)
    try:
        _check_nesting(text, source)
        loader = _Loader(text)
        node = loader.get_single_node()
        if node is None:
            return None
        _check_expanded(node, source)
        return loader.construct_document(node)
    except yaml.MarkedYAMLError as error:
        line = error.problem_mark.line + 1 if error.problem_mark else 1
        cure = "Indent with spaces, and put quotes around a value that holds : # or *."
        if text.lstrip().startswith("```"):
            cure = "Remove the ``` lines."
        elif "escape" in str(error.problem):
            cure = "Write a path with / or in 'single quotes'."
        elif re.search(r"(?m)^\s*//", text):
            cure = "Begin a comment with #, not //."
        raise InputError(f"{source}, line {line}, is not YAML: {error.problem}. {cure}") from error
    except InputError:
        raise
    except (yaml.YAMLError, ValueError, KeyError, AttributeError) as error:  # as from `!!int x`
        raise InputError(f"{source} is not YAML: {error}. Remove or quote that value.") from error


def _check_nesting(text: str, source: str) -> None:
    depth = 0
    for event in yaml.parse(text, _Loader):
        depth += isinstance(event, yaml.CollectionStartEvent)
        depth -= isinstance(event, yaml.CollectionEndEvent)
        if depth > MAX_DEPTH:
            raise TooLargeError(f"{source} nests more than {MAX_DEPTH} levels deep. Flatten it.")


def _check_expanded(root: yaml.Node, source: str) -> None:
    """Walk the document as its aliases expand it."""
    pending, values, characters = [(root, 0)], 0, 0
    while pending:
        node, depth = pending.pop()
        children = []
        if isinstance(node, yaml.MappingNode):
            _check_keys(node, source)
            children = [child for pair in node.value for child in pair]
        elif isinstance(node, yaml.SequenceNode):
            children = node.value
        else:
            characters += len(node.value)
        values += len(children)
        if values > MAX_VALUES or depth > MAX_DEPTH or characters > 8 * MAX_BYTES:
            raise TooLargeError(
                f"{source} expands past the limit of {MAX_VALUES:,} values or {MAX_DEPTH} levels. "
                "Remove the aliases (*name) that repeat other aliases or themselves."
            )
        pending += [(child, depth + 1) for child in children]


def _check_keys(mapping: yaml.MappingNode, source: str) -> None:
    lines: dict[str, int] = {}
    for key, _ in mapping.value:
        if not isinstance(key, yaml.ScalarNode):
            continue
        if key.tag != _TAG + "merge":
            key.tag = _TAG + "str"  # as in JSON
        line = key.start_mark.line + 1
        if key.value in lines:
            raise InputError(
                f"{source} sets {key.value!r} twice, on lines {lines[key.value]} and {line}. "
                "Remove one."
            )
        lines[key.value] = line
