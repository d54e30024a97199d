"""The tutorial says what its code does. ``python -m tests.tutorial`` brings it up to date."""

import re

import numpy as np

import qfs
from tests.manual import BLOCK, blocks, runnable
from tests.tutorial import CELL, PAGE, rerun

TEXT = PAGE.read_text(encoding="utf-8")


def test_it_prints_its_outputs_and_draws_its_pictures(tmp_path, monkeypatch):
    monkeypatch.setenv("MPLBACKEND", "agg")
    assert len(CELL.findall(TEXT)) == len(runnable(PAGE, {"python"}))
    assert rerun(TEXT, tmp_path, {}) == TEXT

    drawn = {path.name for path in tmp_path.glob("images/*")}
    assert drawn == {path.name for path in PAGE.parent.glob("images/tutorial-*")}


def test_its_prose_quotes_the_planned_seconds():
    outputs = "".join(block.code for block in blocks(PAGE) if block.language == "text")
    one_copy, packed = re.findall(r"([\d,]+) QPU seconds", BLOCK.sub("", TEXT))
    assert re.search(rf"ibm_heron .* {one_copy.replace(',', '')}\.0\n", outputs)
    assert re.search(rf"total, at most .* {packed}\.0 ", outputs)


def test_a_wrong_output_is_noticed(tmp_path):
    page = "```python\nprint(1 + 1)\n```\n\n```text\n3\n```\n"
    assert rerun(page, tmp_path, {}) == page.replace("3", "2")


def test_the_last_bits_of_the_rows_change_no_output(tmp_path):
    code = "print(qfs.FidelityKernel()(X, backend={'shots': 1000, 'seed': 0}))"
    X = np.random.default_rng(0).random((4, 2))
    same, nudged, moved = (
        rerun(f"```python\n{code}\n```\n", tmp_path, {"qfs": qfs, "X": rows})
        for rows in (X, np.nextafter(X, 1), X + 1e-4)
    )
    assert same == nudged != moved
