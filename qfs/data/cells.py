"""What the text of one cell means: a gap, a number in some spelling, or a word."""

import re
import unicodedata
from collections.abc import Iterable, Sequence
from typing import NamedTuple

_GAPS = frozenset(
    {"", "?", "na", "n/a", "n.a.", "nan", "<na>", "null", "\\n"}
    | {"#n/a", "#div/0!", "#value!", "#ref!", "#num!", "#name?", "#null!"}
)
# Among words these are values: "none" and "-" are common labels.
_PLACEHOLDERS = {"none", "nil", "missing", "unknown", "n.d.", ".", "-", "--", "–", "—"}
GAPS_AMONG_NUMBERS = _GAPS | _PLACEHOLDERS

_CURRENCY = "$€£¥₹"
_CURRENCY_CODES = "USD|EUR|GBP|CHF|JPY|CNY|INR|CAD|AUD|BRL|SEK|NOK|DKK|PLN"
_NUMBER = re.compile(
    rf"(?P<sign>[+-]?)(?P<currency>[A-Z]{{1,2}}\$|[{_CURRENCY}]|(?:{_CURRENCY_CODES}) |) ?"
    r"(?P<digits>[+-]?(?:\d[\d.,'’ ]{0,400}(?<! )|[.,]\d+))(?P<exponent>[eE][+-]?\d+)?"
    rf" ?(?P<unit>[%{_CURRENCY}]|°?[^\W\d_]{{1,8}}(?:/[^\W\d_]{{1,4}})?[23]?|°)?"
)
_ACCOUNTING_NEGATIVE = re.compile(rf"([{_CURRENCY}]?) ?\(([^+\-()]+)\)|([\d.,]+)-")
_ACCOUNTING_ZERO = re.compile(rf"([{_CURRENCY}]) ?-|- ?([{_CURRENCY}])")
_SPELLINGS = {
    mark: re.compile(
        rf"[+-]?(?:\d*|[1-9]\d{{0,2}}(?:[{group}'’ ]\d{{3}})+|[1-9]\d?(?:,\d\d)+,\d{{3}})"
        rf"(?:[{mark}]\d*)?"
    )
    for mark, group in ((".", ","), (",", "."))
}


class Number(NamedTuple):
    """A cell's value under each decimal mark that fits it: ``1,234`` has two."""

    readings: dict[str, float]
    unit: str

    @property
    def is_ambiguous(self) -> bool:
        return len(set(self.readings.values())) > 1

    def value(self, decimal: str = ".") -> float:
        return self.readings.get(decimal, next(iter(self.readings.values())))


def parse_number(cell: str) -> Number | None:
    """Read a number with any decimal mark, digit grouping and unit; None if it is not one.

    >>> parse_number("1.234,5 kg")
    Number(readings={',': 1234.5}, unit='kg')
    >>> parse_number("12%").value()
    0.12
    """
    cell = unicodedata.normalize("NFKC", cell).replace("−", "-").strip()
    if cell.lower() in ("inf", "+inf", "-inf", "infinity", "+infinity", "-infinity"):
        return Number(dict.fromkeys(".,", float(cell)), "")
    if accounting := _ACCOUNTING_NEGATIVE.fullmatch(cell):
        cell = "-" + "".join(accounting.groups(""))
    elif accounting := _ACCOUNTING_ZERO.fullmatch(cell):
        cell = "0" + "".join(accounting.groups(""))
    match = _NUMBER.fullmatch(cell)
    if match is None:
        return None
    digits = match["sign"] + match["digits"]
    unit = match["currency"].strip() + (match["unit"] or "")
    readings = {}
    for mark, spelling in _SPELLINGS.items():
        if spelling.fullmatch(digits):
            plain = re.sub(rf"[^\d+\-{mark}]", "", digits).replace(mark, ".")
            if plain.count(".") <= 1:
                value = float(plain + (match["exponent"] or ""))
                readings[mark] = value / 100 if unit == "%" else value
    return Number(readings, unit) if readings else None


def is_gap(cell: str, among_numbers: bool = False) -> bool:
    return cell.lower() in (GAPS_AMONG_NUMBERS if among_numbers else _GAPS)


def tidy(cell: str) -> str:
    """Remove the differences that nobody can see: spacing, and how accents are stored."""
    return " ".join(unicodedata.normalize("NFC", cell).replace("\0", "").split())


def word_key(word: str) -> str:
    """The same key for spellings of one word, such as ``Male``, ``MALE`` and ``male.``.

    In a code of one or two letters the case can be the meaning (``Aa``, ``AA``), so it stays.
    """
    word = unicodedata.normalize("NFKC", word)
    key = word.casefold().removesuffix(".")
    return key if len(key) > 2 or key in ("no", "ok") else word


def places_among(words: Iterable[str], known: Sequence[str]) -> dict[str, int]:
    """Which of the known values each word from another file spells, where it spells one.

    >>> places_among(["MALE", "1.0", "M"], ["01", "Male"])
    {'MALE': 1, '1.0': 0}
    """

    def keys(word: str) -> list[object]:
        number = parse_number(word)
        return [word_key(word), *([(number.value(), number.unit)] if number else [])]

    places = {key: i for i, word in reversed(list(enumerate(known))) for key in keys(word)}
    return {word: places[key] for word in words for key in reversed(keys(word)) if key in places}


def name_key(name: str) -> str:
    """The same key for spellings of one column name, such as ``Body Mass`` and ``body_mass``."""
    return re.sub(r"[\s_\-()\[\]]+", "", unicodedata.normalize("NFKC", name).casefold())
