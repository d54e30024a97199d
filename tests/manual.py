"""Finds the manual's code blocks, and runs its shell blocks as a reader would.

``python -m tests.manual`` lists the pages with shell to run. ``python -m tests.manual PAGE COPY``
runs that page's blocks in COPY, a copy of the checkout.
"""

import re
import subprocess
import sys
import textwrap
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).parents[1]
MANUAL = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
PAGES = [*MANUAL, *sorted(ROOT.glob("examples/*/README.md"))]
SHELLS = {"sh", "bash", "console", ""}  # so a block cannot get by through naming no language
BLOCK = re.compile(
    r"^(?: *<!-- not run: (?P<reason>\S.*) -->\n)?"
    r" *```(?P<language>.*)\n(?P<code>(?s:.*?))^ *```$",
    re.MULTILINE,
)
# `set -e` lets a failure pass on the left of `&&`.
STOP_AT_ANY_FAILURE = "set -o pipefail; trap '[ $? = 0 ] || exit 1' DEBUG\n"
# `qfs compare` succeeds as long as one backend does, and says this of the others.
FAILED_BACKEND = " failed: "


@dataclass(frozen=True)
class Block:
    language: str
    code: str
    line: int
    not_run: str | None


def blocks(page):
    text = page.read_text(encoding="utf-8")
    return [
        Block(
            found["language"],
            textwrap.dedent(found["code"]),
            text.count("\n", 0, found.start("code")) + 1,
            found["reason"],
        )
        for found in BLOCK.finditer(text)
    ]


def runnable(page, languages):
    return [block for block in blocks(page) if block.language in languages and not block.not_run]


def is_run_by_ci_itself(block):
    return block.code.strip() + " || exit 1\n" in (ROOT / ".ci" / "run").read_text()


def commands(block):
    if block.language == "console":  # its other lines are output
        return "".join(re.findall(r"^\$ ((?:.*\\\n)*.*\n)", block.code, re.MULTILINE))
    return block.code


def run_shell(page, folder):
    """Run each of the page's shell blocks in a new shell, and exit at the first that fails."""
    for block in runnable(page, SHELLS):
        if is_run_by_ci_itself(block):
            continue
        where = f"{page.name}, line {block.line}"
        print(f"-- {where}\n{commands(block)}", end="", flush=True)
        done = subprocess.run(
            ["bash", "-c", STOP_AT_ANY_FAILURE + commands(block)],
            cwd=folder,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            encoding="utf-8",
        )
        if done.returncode or FAILED_BACKEND in done.stdout:
            sys.exit(f"{done.stdout}\nThe block at {where} failed.")


if __name__ == "__main__":
    if sys.argv[1:]:
        page, copy = map(Path, sys.argv[1:])
        # The manual's commands are typed at the top of the checkout, and an example's beside it.
        run_shell(ROOT / page, copy if ROOT / page in MANUAL else copy / page.parent)
    else:
        print(*(page.relative_to(ROOT) for page in PAGES if runnable(page, SHELLS)), sep="\n")
