"""The columns and rows of an ARFF file."""

import re
from collections.abc import Iterator
from pathlib import Path

import arff

from qfs.core.errors import InputError
from qfs.data.formats import Row, check_size, lines_of

_START = re.compile(r"(?:\s|%[^\r\n]*+)*+@relation\s", re.IGNORECASE)
_WORD = r"""(?:'(?:\\.|[^'\\])*+'|"(?:\\.|[^"\\])*+"|[^\s,'"{}]++)"""
_ATTRIBUTE = re.compile(
    rf"@attribute\s+(?P<name>{_WORD})\s*+"
    rf"(?:(?P<values>\{{\s*+{_WORD}(?:\s*+,\s*+{_WORD})*+\s*+\}})|numeric|real|integer|string|date)",
    re.IGNORECASE,
)
_CAUSES: dict[type, str] = {
    arff.BadAttributeName: "an earlier attribute has this name. Rename one",
    arff.BadDataFormat: "the row does not match the attributes. Give each a value, or a ?",
    arff.BadNominalValue: "a value is not among those of its @attribute. Add it there",
}


def is_arff(text: str) -> bool:
    return _START.match(text) is not None


def arff_rows(text: str, path: Path) -> tuple[list[str], set[int], Iterator[Row]]:
    """Return the attributes' names, the places of the nominal ones, and the rows as text."""
    line = 0

    def lines() -> Iterator[str]:
        nonlocal line
        for line, content in enumerate(map(str.strip, lines_of(text)), 1):
            yield _declaration(content, path, line) if content.startswith("@") else content

    def refusal(error: Exception) -> InputError:
        cause = _CAUSES.get(type(error), "this is not valid ARFF. Check its commas and quotes")
        return InputError(f"{path}, line {line}: {cause}.")

    def rows() -> Iterator[Row]:
        try:
            for values in parsed["data"]:
                yield Row(line, [value or "" for value in values])
        except (arff.ArffException, ValueError) as error:
            raise refusal(error) from None

    try:
        parsed = arff.load(lines(), return_type=arff.DENSE_GEN)
    except arff.ArffException as error:
        raise refusal(error) from None
    names, types = zip(*parsed["attributes"], strict=True)
    # A sparse row takes a few bytes for any number of cells.
    check_size(path, text.count("\n") - line, len(names))
    return list(names), {i for i, kind in enumerate(types) if kind != "STRING"}, rows()


def _declaration(content: str, path: Path, line: int) -> str:
    """The form that the parser takes: it knows no dates or tabs, and stalls on a faulty list.

    Numbers are declared as text, to be read like those of any other file.
    """
    if content.lower().startswith("@relation"):
        return "@relation table"
    if not content.lower().startswith("@attribute"):
        return content
    if not (match := _ATTRIBUTE.match(content)):
        raise InputError(
            f"{path}, line {line}: an attribute takes a name and then numeric, string, date, or "
            "values in braces. Put quotes around a name or a value that holds a space."
        )
    name = match["name"].strip("'\"")
    return f"@attribute '{name}' {match['values'] or 'string'}"
