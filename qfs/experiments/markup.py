"""A table of text, as Markdown and as LaTeX. Whatever its cells hold stays text."""

import re
import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import groupby

# A tabular cannot break across pages.
MOST_ROWS_ON_A_PAGE = 40
# Past this many characters, the names' column takes what the figures leave, and wraps.
LONGEST_UNWRAPPED = 20

_MARKDOWN = re.compile(r"[\\`*_\[\]<>|~&$#!@^{}]|:(?=\S)|(?<=www)\.")
_GREEK = "αβγδεζηθικλμνξπρστυφχψωΓΔΘΛΞΠΣΦΨΩ"
_LATEX = {
    **{c: "\\" + c for c in "#$%&{}"},
    **{c: f"{{{c}}}" for c in "[]*'"},  # after a row's end, the first three would be its options
    **{c: c + r"\allowbreak{}" for c in "/="},
    "_": r"\_\allowbreak{}",
    "-": "-{}",
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "`": r"\textasciigrave{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    '"': r"\texttt{\char34}",
    "−": "$-$",
}
for _letter in _GREEK:
    _name = unicodedata.name(_letter).split()[-1].lower().replace("lamda", "lambda")
    _LATEX[_letter] = f"$\\{_name.capitalize() if _letter.isupper() else _name}$"


@dataclass(frozen=True)
class Table:
    """The first ``left`` columns name a row, and the others hold its figures.

    A row that is shorter than the header ends in a message.
    """

    header: Sequence[str]
    rows: Sequence[Sequence[str]]
    left: int = 1
    legend: str = ""

    @property
    def grouped(self) -> list[Sequence[str]]:
        """The header and rows, with all names but the last moved into headings of one cell."""
        cut = self.left - 1
        lines = [self.header[cut:]]
        for names, rows in groupby(self.rows, lambda row: row[:cut]):
            stated = [f"{k} = {name}" for k, name in zip(self.header, names, strict=False) if name]
            lines += [[", ".join(stated) or "Plain settings"]] if cut else []
            lines += [row[cut:] for row in rows]
        return lines

    def to_markdown(self) -> str:
        n = len(self.header)
        rule = [":--"] * self.left + ["--:"] * (n - self.left)
        header, *rows = (
            [*map(as_markdown, row), *[""] * (n - len(row))] for row in [self.header, *self.rows]
        )
        lines = ["| " + " | ".join(cells) + " |" for cells in [header, rule, *rows]]
        return "\n".join([*lines, "", self.legend]).rstrip() + "\n"

    def to_latex(self) -> str:
        header, *rows = lines = self.grouped
        n, is_long = len(header), len(rows) > MOST_ROWS_ON_A_PAGE
        whole = [line for line in lines if len(line) == n]
        widths = [max(map(len, column)) for column in zip(*whole, strict=True)]
        wraps = any(len(line[0]) > LONGEST_UNWRAPPED for line in lines if len(line) > 1)
        figures = rf"{0.5 * sum(widths[1:]):g}em-{2 * n - 2}\tabcolsep"
        first = rf"p{{\dimexpr\linewidth-{figures}\relax}}" if wraps else "l"

        def line(row: Sequence[str]) -> str:
            name, *cells = map(as_latex, row)
            if not cells:
                across = r"p{\linewidth}" if wraps or len(name) > 70 else "l"
                return (
                    rf"\addlinespace\multicolumn{{{n}}}{{@{{}}{across}@{{}}}}{{\emph{{{name}}}}} \\"
                )
            cells = [re.sub(r"(?<!\S)-\{\}(?=\d)", "$-$", cell) for cell in cells]
            return " & ".join([r"\raggedright " * wraps + name, *cells]) + r" \\"

        kind = "longtable" if is_long else "tabular"
        top = [
            rf"% Needs \usepackage{{booktabs{',longtable' * is_long}}}. {self.legend}".rstrip(),
            r"{\footnotesize\setlength{\tabcolsep}{4pt}%",
            rf"\begin{{{kind}}}{{@{{}}{first}{'r' * (n - 1)}@{{}}}}",
            r"\toprule",
            line(header),
            r"\midrule" + r"\endhead" * is_long,
        ]
        return "\n".join([*top, *map(line, rows), r"\bottomrule", rf"\end{{{kind}}}}}", ""])


def one_line(text: str) -> str:
    return "".join(c if c.isprintable() else " " for c in text)


def as_markdown(text: str) -> str:
    r"""
    >>> print(as_markdown("a|b <i>\n*c*"))
    a\|b \<i\> \*c\*
    """
    return _MARKDOWN.sub(r"\\\g<0>", one_line(text))


def as_latex(text: str) -> str:
    r"""
    >>> print(as_latex(r"5% \input{γ}"))
    5\% \textbackslash{}input\{$\gamma$\}
    """
    return "".join(_LATEX.get(c, c) for c in one_line(text))
