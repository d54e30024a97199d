"""The manual stays true: its Python runs, its links lead somewhere, and CI runs its shell."""

import re
import sys
from types import ModuleType

import pytest

from qfs.core import registry
from tests.manual import (
    BLOCK,
    MANUAL,
    PAGES,
    ROOT,
    SHELLS,
    blocks,
    commands,
    is_run_by_ci_itself,
    run_shell,
    runnable,
)

# tests/test_tutorial.py runs the tutorial, and checks what it prints.
WITH_PYTHON = [page for page in PAGES if runnable(page, {"python"}) and page.name != "tutorial.md"]
OTHER_LANGUAGES = {"python", "yaml", "toml", "json", "qasm", "text"}
COMMAND = re.compile(r"^(\$ |(qfs|pip|python3?|pytest|dask) [\w.-])", re.MULTILINE)


@pytest.mark.parametrize("page", WITH_PYTHON, ids=lambda page: page.name)
def test_the_python_runs(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("MPLBACKEND", "agg")
    monkeypatch.setattr(registry, "_registry", None)  # what a page registers goes with it
    module = ModuleType("manual")
    monkeypatch.setitem(sys.modules, "manual", module)
    for block in runnable(page, {"python"}):
        if "import torch" in block.code:
            pytest.importorskip("torch", reason="torch is not installed")
        # Blank lines in front make a traceback name the page's own line.
        exec(compile("\n" * (block.line - 1) + block.code, page, "exec"), vars(module))


@pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))
def test_no_command_escapes_ci_without_a_reason(page):
    text, found = page.read_text(encoding="utf-8"), blocks(page)
    assert len(re.findall("```|~~~", text)) == 2 * len(found), "a fence was not understood"
    marks = re.findall(r"(?<!`)<!--\s*not.run", text, re.IGNORECASE)
    assert len(marks) == sum(bool(block.not_run) for block in found), "no reason, or no block"
    for block in found:
        if block.language in SHELLS:
            assert commands(block).strip(), f"line {block.line} holds no command"
        else:
            assert block.language in OTHER_LANGUAGES, f"line {block.line}"
            assert not COMMAND.search(block.code), f"line {block.line} is shell"


@pytest.mark.parametrize(
    "block",
    [
        "```sh\nfalse\ntrue\n```",
        "```sh\ntrue\nfalse\n```",
        "```bash\nfalse && true\ntrue\n```",
        "```\nfalse | true\n```",
        "```console\n$ true\noutput\n$ false\n```",
        "1. In a list:\n   ```sh\n   false\n   ```",
        "```sh\necho braket:local failed: why\n```",
    ],
)
def test_a_failing_shell_block_stops_the_run_unless_it_is_marked(block, tmp_path):
    page = tmp_path / "page.md"
    page.write_text(f"{block}\n\n```console\n$ touch ran\noutput\n```\n")
    with pytest.raises(SystemExit, match=r"page.md, line \d failed"):
        run_shell(page, tmp_path)
    page.write_text(re.sub(" *```", r"<!-- not run: why -->\n\g<0>", page.read_text(), count=1))
    run_shell(page, tmp_path)
    assert (tmp_path / "ran").exists()


def anchors(page):
    prose = BLOCK.sub("", page.read_text(encoding="utf-8"))
    headings = re.findall(r"^#+ (.+)", prose, re.MULTILINE)
    return [re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings]


@pytest.mark.parametrize("page", MANUAL, ids=lambda page: page.name)
def test_links_and_named_scripts_exist(page):
    text = page.read_text(encoding="utf-8")
    prose = re.sub(r"(?s)```.*?```|`.*?`", "", text)
    for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", prose):
        target = page.parent / path if path else page
        assert target.exists(), path
        assert not anchor or anchors(target).count(anchor) == 1, f"{path}#{anchor}"
    for path in re.findall(r"\b(?:tests|examples)/[\w/-]+\.(?:py|yaml)", text):
        assert (ROOT / path).exists() or "new-plugin" in text, path


def test_the_readme_lists_every_page():
    readme = MANUAL[0].read_text(encoding="utf-8")
    assert [page.name for page in MANUAL[1:] if f"(docs/{page.name})" not in readme] == []


def test_the_pages_that_code_and_examples_name_exist():
    for folder in ("qfs", "plugins", "examples"):
        for path in (ROOT / folder).rglob("*"):
            if path.suffix in {".py", ".in", ".md", ".yaml"}:
                for page in re.findall(r"\bdocs/[\w-]+\.md", path.read_text(encoding="utf-8")):
                    assert (ROOT / page).exists(), f"{path} names {page}"


def test_ci_runs_the_readmes_test_command():
    [block] = [block for block in runnable(MANUAL[0], SHELLS) if "pytest" in block.code]
    assert is_run_by_ci_itself(block)
