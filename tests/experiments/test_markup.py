import re
import string

from markdown_it import MarkdownIt

from qfs.core.markup import Table

TEXTS = [
    string.punctuation,
    r"\input{secret} 50% $x_1^2$ -- ~",
    "[a](b.html) ![c](d.png) <b>e</b> `f` &amp; <http://127.0.0.1> ~~g~~",
    "* a\\|b\\",
]


def test_markdown_shows_each_cell_as_it_is():
    table = Table(["a|b", "Score"], [[text, "-0.5"] for text in TEXTS] + [["two\nlines"]])
    tokens = MarkdownIt().enable(["table", "strikethrough"]).parse(table.to_markdown())
    cells = [token.children for token in tokens if token.type == "inline"]
    assert {part.type for cell in cells for part in cell} == {"text"}
    assert [cell[0].content for cell in cells[::2]] == ["a|b", *TEXTS, "two lines"]


def test_latex_holds_no_command_of_the_users():
    text = Table(["key", "Backend", "Lead"], [[each, each, "-0.5"] for each in TEXTS], 2).to_latex()
    body = text.split("\n", 2)[2]  # after our own comments
    assert r"\input" not in body and not re.search(r"(?<!\\)[%#_^~]", body)
    assert body.count("& $-$0.5 \\\\\n") == len(TEXTS) == len(re.findall(r"(?<!\\)&", body)) - 1
    assert not re.search(r"^[\[*]", body, re.M)  # which the end of the row before would take


def test_a_long_table_breaks_across_pages():
    kinds = [Table(["a"], [["b"]] * n).to_latex().split("\n")[2] for n in (40, 41)]
    assert kinds == [r"\begin{tabular}{@{}l@{}}", r"\begin{longtable}{@{}l@{}}"]
