"""YAML 1.2 as plain data, with limits."""

import io
import re
from pathlib import Path
from typing import Any

from ruamel.yaml import YAML, MappingNode, Node, ScalarNode, SequenceNode
from ruamel.yaml.composer import MaxDepthExceededError
from ruamel.yaml.error import MarkedYAMLError

from qfs.core.errors import InputError, TooLargeError
from qfs.core.files import decode, read_bytes

MAX_BYTES = 1 << 20
MAX_VALUES = 100_000
MAX_DEPTH = 40

_TAG = "tag:yaml.org,2002:"
# YAML has more ways to write a number, such as 010, 0x1F and .nan. Here they are text.
_NUMBERS = {"int": r"[-+]?(0|[1-9][0-9_]{0,99})", "float": r"[-+.0-9eE]+"}


def format_yaml(value: Any, compact: bool = False) -> str:
    """Keys stay in their order. ``compact`` puts each innermost list or mapping on one line."""
    yaml, text = YAML(typ="safe", pure=True), io.StringIO()
    yaml.default_flow_style = None if compact else False
    yaml.sort_base_mapping_type_on_output = False  # type: ignore[assignment]
    yaml.dump(value, text)
    return text.getvalue()


def read_yaml(path: Path) -> Any:
    text = decode(read_bytes(path, MAX_BYTES), path)
    if path.suffix.lower() == ".json":  # JSON is YAML, but for its tabs.
        text = text.replace("\t", " ")
    return parse_yaml(text, str(path))


def parse_yaml(text: str, source: str) -> Any:
    """Parse one document, refusing repeated keys and aliases that multiply without bound."""
    # Text copied from a web page has no-break spaces where YAML needs plain ones.
    text = re.sub(r"(?m)(^|:)[ \xa0]+", lambda match: match[0].replace("\xa0", " "), text)
    yaml = YAML(typ="safe", pure=True)
    yaml.max_depth = MAX_DEPTH + 1  # it counts the innermost value as a level
    try:
        if (root := yaml.compose(text)) is None:
            return None
        _check_expanded(root, source)
        return yaml.constructor.construct_document(root)
    except MaxDepthExceededError:
        raise TooLargeError(
            f"{source} nests more than {MAX_DEPTH} levels deep. Flatten it."
        ) from None
    except MarkedYAMLError as error:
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
    except Exception as error:  # tags such as `!!bool x` fail with errors of every kind
        raise InputError(f"{source} is not YAML: {error}. Remove or quote that value.") from error


def _check_expanded(root: Node, source: str) -> None:
    """Walk the document as its aliases expand it."""
    pending, values, characters = [(root, 0)], 0, 0
    while pending:
        node, depth = pending.pop()
        children = []
        if isinstance(node, MappingNode):
            _check_keys(node, source)
            children = [child for pair in node.value for child in pair]
        elif isinstance(node, SequenceNode):
            children = node.value
        else:
            _keep_as_written(node)
            characters += len(node.value)
        values += len(children)
        depth += not isinstance(node, ScalarNode)
        if values > MAX_VALUES or depth > MAX_DEPTH or characters > 8 * MAX_BYTES:
            raise TooLargeError(
                f"{source} expands past the limit of {MAX_VALUES:,} values or {MAX_DEPTH} levels. "
                "Remove the aliases (*name) that repeat other aliases or themselves."
            )
        pending += [(child, depth) for child in children]


def _keep_as_written(scalar: Node) -> None:
    """A date, or a code such as 010, names a column or a class here, and so is text."""
    kind = str(scalar.tag).removeprefix(_TAG)
    is_code = kind in _NUMBERS and not re.fullmatch(_NUMBERS[kind], scalar.value)
    if is_code or kind in ("timestamp", "value"):  # "value" is a lone =
        scalar.tag = _TAG + "str"
    # JSON writes an emoji as two escapes, which YAML would leave apart.
    scalar.value = scalar.value.encode("utf-16", "surrogatepass").decode("utf-16")


def _check_keys(mapping: MappingNode, source: str) -> None:
    lines: dict[str, int] = {}
    for key, _ in mapping.value:
        line = key.start_mark.line + 1
        if not isinstance(key, ScalarNode):
            raise InputError(f"{source}, line {line}, has a list or mapping as a key. Use a name.")
        if key.tag != _TAG + "merge":
            key.tag = _TAG + "str"  # as in JSON
        if key.value in lines:
            raise InputError(
                f"{source} sets {key.value!r} twice, on lines {lines[key.value]} and {line}. "
                "Remove one."
            )
        lines[key.value] = line
