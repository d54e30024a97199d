"""Runs the tutorial's blocks as a notebook runs its cells.

A text block after a cell holds what the cell prints and warns of. An image after that is the value
of its last line. ``python -m tests.tutorial`` writes both anew.

Seeds come from a hash of the prepared rows, whose last bits depend on the processor. Here the rows
are rounded for that hash, so that every machine draws the same shots and prints the same digits.
"""

import ast
import io
import re
import textwrap
import warnings
from contextlib import redirect_stdout
from unittest import mock

import numpy as np
from matplotlib import pyplot

from qfs.core.digest import digest
from qfs.execution.identity import rounded
from tests.manual import ROOT

PAGE = ROOT / "docs" / "tutorial.md"
WIDTH = 86  # a notebook wraps long outputs, and the page would hide their ends
CELL = re.compile(
    r"(?<!-->\n)^```python\n(?P<code>(?s:.*?))^```\n"
    r"(?:\n```text\n(?P<output>(?s:.*?))^```\n)?"
    r"(?:\n!\[.*\]\((?P<image>.*)\)\n)?",
    re.MULTILINE,
)


def run_cell(code, names):
    """What the code prints, and the value of its last line if that is an expression."""
    *statements, last = ast.parse(code).body
    if not isinstance(last, ast.Expr):
        statements, last = [*statements, last], ast.parse("None").body[0]
    with redirect_stdout(io.StringIO()) as printed, warnings.catch_warnings():
        warnings.simplefilter("always", UserWarning)
        warnings.showwarning = lambda message, kind, *_: print(f"{kind.__name__}: {message}")
        exec(compile(ast.Module(statements, []), "<cell>", "exec"), names)
        value = eval(compile(ast.Expression(last.value), "<cell>", "eval"), names)
    lines = printed.getvalue().splitlines()
    return "".join(textwrap.fill(line, WIDTH) + "\n" for line in lines), value


def rounded_digest(*parts):
    return digest(*(rounded(p) if isinstance(p, np.ndarray) else p for p in parts))


@mock.patch("qfs.circuits.batch.digest", rounded_digest)
def rerun(text, folder, names):
    """The page with the outputs of this run. Its images are written under ``folder``."""

    def with_output(cell):
        output, value = run_cell(cell["code"], names)
        parts = [f"```python\n{cell['code']}```\n"]
        if output:
            parts.append(f"```text\n{output}```\n")
        if cell["image"]:
            (path := folder / cell["image"]).parent.mkdir(exist_ok=True)
            if path.suffix == ".svg":
                value.save(path)
            else:
                value.figure.savefig(path, dpi=100)
            pyplot.close("all")
            parts.append(cell[0].splitlines(keepends=True)[-1])
        return "\n".join(parts)

    return CELL.sub(with_output, text)


if __name__ == "__main__":
    PAGE.write_text(rerun(PAGE.read_text(encoding="utf-8"), PAGE.parent, {}), encoding="utf-8")
