"""A table as plain text, HTML, Markdown and LaTeX. Whatever its cells hold stays text."""

import html
import re
import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import groupby

from qfs.core.secrets import redacted

# A tabular cannot break across pages.
MOST_ROWS_ON_A_PAGE = 40
# Past this many characters, the names' column takes what the figures leave, and wraps.
LONGEST_UNWRAPPED = 20
# A label or a vendor's error may be of any length.
LONGEST_IN_HTML = 1500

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

    A row that is shorter than the header ends in a message. Text and HTML leave out a header
    that is all blank.
    """

    header: Sequence[str]
    rows: Sequence[Sequence[str]]
    left: int = 1
    legend: str = ""
    cut: str = ""  # says so if rows are left out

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

    def first_rows(self, most: int, rest: str = "") -> "Table":
        """``rest`` says where the others are."""
        if len(self.rows) <= most:
            return self
        said = f"These are the first {most:,} of {len(self.rows):,} rows{rest and '; '}{rest}."
        return replace(self, rows=self.rows[:most], cut=said)

    def to_text(self) -> str:
        """Without the legend."""
        lines = [[*map(one_line, row)] for row in [self.header, *self.rows] if any(row)]
        n = len(self.header)
        aligned = [line if len(line) == n else line[:-1] for line in lines]
        widths = [max((len(row[at]) for row in aligned if row[at:]), default=0) for at in range(n)]
        specs = [f"{'<' if at < self.left else '>'}{width}" for at, width in enumerate(widths)]
        text = "\n".join("  ".join(map(format, line, specs)).rstrip() for line in lines)
        return f"{text}\n{self.cut}" if self.cut else text

    def to_html(self) -> str:
        n = len(self.header)

        def line(tag: str, row: Sequence[str]) -> str:
            words = ' style="text-align:left;white-space:normal"'
            styles = [words] * self.left + [""] * (n - self.left)
            if len(row) < n:
                styles[len(row) - 1] = f'{words} colspan="{n - len(row) + 1}"'
            cells = (f"<{tag}{s}>{as_html(c)}</{tag}>" for s, c in zip(styles, row, strict=False))
            return f"<tr>{''.join(cells)}</tr>"

        head = f"<thead>{line('th', self.header)}</thead>" if any(self.header) else ""
        body = "".join(line("td", row) for row in self.rows)
        legend = f"<div><small>{as_html(f'{self.cut} {self.legend}'.strip())}</small></div>"
        return (
            '<div style="overflow-x:auto;overflow-wrap:normal;margin:.6em 0">'
            '<table class="dataframe" style="margin:0;text-align:right;table-layout:auto">'
            f'{head}<tbody style="white-space:nowrap">{body}</tbody></table>{legend}</div>'
        )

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


def printable(text: str) -> str:
    """Text from a file must not move the cursor, recolour the terminal or reverse a line."""
    return re.sub(r"[\x00-\x09\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]", " ", text)


def one_line(text: str) -> str:
    return "".join(c if c.isprintable() else " " for c in text)


def as_html(text: str) -> str:
    """An element's content. No typesetter pairs dollar signs or backslashes across elements.

    >>> as_html("<b>$5")
    '&lt;b&gt;<span>$</span>5'
    """
    text = one_line(redacted(text))
    if len(text) > LONGEST_IN_HTML:
        text = text[:LONGEST_IN_HTML] + "…"
    return re.sub(r"[$\\]", r"<span>\g<0></span>", html.escape(text))


def html_block(content: str) -> str:
    """The outermost element of a display. Its classes keep MathJax 2 and 3 out."""
    classes = "tex2jax_ignore mathjax_ignore"
    return f'<div class="{classes}" style="overflow-wrap:anywhere">{content}</div>'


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
