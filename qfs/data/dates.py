"""Dates as days since 1970, and times of day as hours."""

from typing import Literal, NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from qfs.core.errors import InputError
from qfs.data.cells import GAPS_AMONG_NUMBERS
from qfs.data.table import DateOrder, Table

Kind = Literal["date", "time"]

_MONTH = r"(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*\.?"
_DAY = r"\d\d?(?:st|nd|rd|th)?"
_YEAR = r"(?:1[7-9]|2[01])\d\d"
_DATES = (
    rf"{_YEAR}[-/.年년] ?\d\d?[-/.月월] ?\d\d?[.日일]?",
    rf"\d\d?[-/.] ?\d\d?[-/.] ?{_YEAR}",
    r"\d\d?[-/]\d\d?[-/]\d\d|\d\d\.\d\d\.\d\d",  # 1.2.10 is a version
    rf"{_YEAR}[-/]\d\d|\d\d?[-/]{_YEAR}",
    rf"(?:{_DAY}[-/. ]*{_MONTH}|{_MONTH}[-/ ]{_DAY})[-/, ]*(?:{_YEAR}|\d\d)",
    rf"{_MONTH}[-/, ]+{_YEAR}|{_YEAR}[-/ ]{_MONTH}[-/ ]\d\d?",
)
_CELL = (
    rf"^(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*,? )?(?P<date>{'|'.join(_DATES)})?"
    r"(?:(?:^|t|,? | at )(?P<hour>[01]?\d|2[0-4])"
    r"(?::(?P<minute>[0-5]\d)(?::(?P<second>[0-5]\d(?:\.\d+)?))?)?"
    r" ?(?:(?P<half>[ap])\.?m\.?)? ?(?:z|utc|gmt)?"
    r"(?:(?P<zone_hour>[+-]\d\d?):?(?P<zone_minute>\d\d)?|(?P<zone_name>[a-z]{2,3}t))?)?$"
)
_CERTAIN_FORMATS = (
    *("%Y %m %d", "%Y %m", "%m %Y"),
    *("%d %b %Y", "%b %d %Y", "%d %b %y", "%b %d %y", "%Y %b %d", "%b %Y"),
)
_ORDERED_FORMATS: dict[DateOrder, tuple[str, ...]] = {
    "dmy": ("%d %m %Y", "%d %m %y"),
    "mdy": ("%m %d %Y", "%m %d %y"),
    "ymd": ("%y %m %d",),
}
_ORDER_NAMES = {"dmy": "day/month/year", "mdy": "month/day/year", "ymd": "year/month/day"}
_GAPS = pa.array(sorted(GAPS_AMONG_NUMBERS | {"nat"}))
# Years of two digits stand for 1969 to 2068, but the last of those are as likely birthdays.
_LAST_SHORT_DATE = np.datetime64("2039-12-31").astype(int)
_SAMPLE = 1_000
_CORRECT = "Correct the cell or empty it, or leave the column out with data.drop"


class Dates(NamedTuple):
    """``order`` is None where every date shows its own, as ``2024-01-02`` does."""

    values: pd.Series
    order: DateOrder | None


def kind_of(table: Table, name: str) -> Kind | None:
    """Whether most of a column is dates, or times of day."""
    if table.is_numeric(name):
        return None
    words = table.frame[name].dropna()
    parts = _Parts(table, name, words.iloc[:: 1 + len(words) // _SAMPLE])
    if not parts.is_filled.any():
        return None
    # Codes such as 12-34-56 only look like dates.
    readings = [parts.days(order) for order in _ORDERED_FORMATS]
    shares = {"date": ~np.isnan(readings).all(axis=0), "time": parts.is_time}
    kinds: tuple[Kind, ...] = ("date", "time")
    return next((kind for kind in kinds if shares[kind][parts.is_filled].mean() >= 0.8), None)


def read_dates(table: Table, name: str, kind: Kind, order: DateOrder | None = None) -> Dates:
    """A column as numbers, in UTC where it states an offset.

    ``order`` is that of the training table. One that the user states wins.
    """
    parts = _Parts(table, name, table.words(name))
    hours = parts.hours()
    if kind == "time":
        parts.refuse(parts.is_filled & ~parts.is_time, "is not a time of day. " + _CORRECT)
        values, order = np.where(parts.is_time, hours % 24, np.nan), None
    else:
        order = table.date_order or order or parts.choose_order()
        values = parts.checked_days(order or "dmy") + hours / 24
    note = f"The column {name!r} names time zones, which are not applied. Offsets (+02:00) are."
    if parts.has("zone_name").any() and note not in table.notes:
        table.notes.append(note)
    return Dates(pd.Series(values, table.frame.index), order)


def spell(value: float, kind: Kind) -> str:
    """
    >>> spell(19724.5, "date"), spell(13.5, "time")
    ('2024-01-02', '13:30')
    """
    if kind == "time":
        return "{:02}:{:02}".format(*divmod(round(60 * value), 60))
    return str(np.datetime64(int(value // 1), "D"))


class _Parts:
    """A column's cells, each cut into a date, a time and a zone."""

    def __init__(self, table: Table, name: str, words: pd.Series) -> None:
        self.table, self.name, self.words = table, name, words
        cells = pc.utf8_lower(pa.array(self.words, pa.string(), from_pandas=True)).fill_null("")
        self.is_filled = ~np.asarray(pc.is_in(cells, _GAPS))
        self.fields = pc.extract_regex(cells, _CELL)
        # A long column has few days, so each is parsed once.
        self.codes, written = pd.factorize(np.asarray(self._field("date")))
        self.written = pd.Series(written, dtype=object)
        plain = self.written.str.replace(r"(?<=\d)(st|nd|rd|th)", "", regex=True)
        self.plain = plain.str.findall(r"\d+|(?<![a-z])[a-z]{3}").str.join(" ")
        self.certain = _parse(self.plain, _CERTAIN_FORMATS)
        self.is_time = (self.has("minute") | self.has("half")) & ~self.has("date")

    def has(self, name: str) -> np.ndarray:
        return np.asarray(pc.not_equal(self._field(name), ""))

    def _field(self, name: str) -> pa.Array:
        return pc.struct_field(self.fields, name).fill_null("")

    def _numbers(self, name: str) -> np.ndarray:
        return np.asarray(pc.if_else(self.has(name), self._field(name), "0").cast(pa.float64()))

    def hours(self) -> np.ndarray:
        hour, zone = self._numbers("hour"), self._numbers("zone_hour")
        is_afternoon = np.asarray(pc.equal(self._field("half"), "p"))
        hour = np.where(self.has("half"), hour % 12 + 12 * is_afternoon, hour)
        offset = zone + np.copysign(self._numbers("zone_minute") / 60, zone)
        return hour + self._numbers("minute") / 60 + self._numbers("second") / 3600 - offset

    def days(self, order: DateOrder) -> np.ndarray:
        ordered = _parse(self.plain, _ORDERED_FORMATS[order])
        return np.where(np.isnan(self.certain), ordered, self.certain)[self.codes]

    def choose_order(self) -> DateOrder | None:
        """The one order in which the most cells are dates, or None if it makes no difference."""
        is_open = np.isnan(self.certain)
        orders: list[DateOrder] = ["dmy", "mdy"]
        if self.written[is_open].str.fullmatch(r"(\d\d-\d\d-\d\d)?").all():
            orders.append("ymd")
        readings = {order: self.days(order) for order in orders}
        counts = {o: (~np.isnan(days[is_open[self.codes]])).sum() for o, days in readings.items()}
        best, *rivals = (order for order in orders if counts[order] == max(counts.values()))
        for rival in rivals:
            if (differs := np.abs(readings[best] - readings[rival]) > 0).any():
                one, other = (spell(readings[o][differs][0], "date") for o in (best, rival))
                self.refuse(
                    differs,
                    f"could mean {one} or {other}, and no other date in the column tells. Give "
                    f"--set data.date_order={best} ({_ORDER_NAMES[best]}) or {rival}",
                )
        return None if rivals else best

    def checked_days(self, order: DateOrder) -> np.ndarray:
        days = self.days(order)
        if (bad := self.is_filled & np.isnan(days)).any():
            first = bad.argmax()
            fitting = [other for other in _ORDERED_FORMATS if not np.isnan(self.days(other)[first])]
            if fitting:
                self.refuse(
                    bad,
                    f"is no {_ORDER_NAMES[order]} date, as the column's are taken to be. Correct "
                    f"it or, if all are like it, give --set data.date_order={fitting[0]}",
                )
            self.refuse(bad, "is not a date. " + _CORRECT)
        is_short = ~self.written.str.contains(r"\d{4}").to_numpy(bool)[self.codes]
        unsure = is_short & (days > _LAST_SHORT_DATE)
        self.refuse(unsure, "could be in either century. Write the years in four digits")
        return days

    def refuse(self, bad: np.ndarray, reason: str) -> None:
        if bad.any():
            line, word = self.words.index[bad][0], self.words[bad].iloc[0]
            raise InputError(
                f"{self.table.source}, line {line}, column {self.name!r}: {word[:60]!r} {reason}."
            )


def _parse(dates: pd.Series, formats: tuple[str, ...]) -> np.ndarray:
    """Days since 1970, by the first format that fits."""
    days = np.full(len(dates), np.nan)
    for each in formats:
        parsed = pd.to_datetime(dates, format=each, errors="coerce").to_numpy("datetime64[D]")
        days = np.where(np.isnan(days) & ~np.isnat(parsed), parsed.astype(float), days)
    return days
