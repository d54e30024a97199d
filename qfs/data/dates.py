"""Dates as days since 1970, and times or durations as numbers of their first unit."""

from typing import Literal, NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from qfs.core.errors import InputError
from qfs.data.cells import GAPS_AMONG_NUMBERS
from qfs.data.table import DateOrder, Table

Kind = Literal["date", "time"]
Clock = Literal["0:00", "0:00:00"]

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
    r"(?:(?:^|t|,? | at )(?P<hour>\d{1,3})"
    r"(?::(?P<minute>[0-5]\d(?:\.\d+)?)(?::(?P<second>[0-5]\d(?:\.\d+)?))?)?"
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
_OR_AS_TEXT = "or train with the column in data.text"


class Dates(NamedTuple):
    """``order`` and ``clock`` are None where no cell needs them: ``2024-01-02``, ``3pm``."""

    values: pd.Series
    order: DateOrder | None
    clock: Clock | None


def kind_of(table: Table, name: str) -> Kind | None:
    """Whether a column is dates or times: all of it, or so plainly that the rest are typos."""
    if table.is_numeric(name) or name in table.nominal:
        return None
    words = table.frame[name].dropna()
    parts = _Parts(table, name, words.iloc[:: 1 + len(words) // _SAMPLE])
    kind: Kind = "time" if parts.is_time.sum() > parts.has("date").sum() else "date"
    n_filled = parts.is_filled.sum()
    if (parts.is_time | parts.has("date")).sum() <= n_filled / 2:
        return None
    if parts.are_unmistakable(kind).sum() >= 0.8 * n_filled:
        return kind
    # Seasons (2011-12), ratios (1:20) and codes (12-10-08) pass, until one of them does not.
    parts = _Parts(table, name, words) if len(words) >= _SAMPLE else parts
    if kind == "time":
        readings = [parts.times(parts.choose_clock())]
    else:
        readings = [parts.days(order) for order in _ORDERED_FORMATS]
    odd = min((parts.is_filled & np.isnan(each) for each in readings), key=np.sum)
    if not odd.any():
        return kind
    table.note_once(
        f"The column {name!r} resembles {kind}s, but {words[odd].iloc[0][:60]!r} on line "
        f"{words.index[odd][0]} does not fit, so it is text. For {kind}s, write all cells alike."
    )
    return None


def read_dates(
    table: Table, name: str, kind: Kind, order: DateOrder | None = None, clock: Clock | None = None
) -> Dates:
    """A column as numbers, in UTC where it states an offset.

    ``order`` and ``clock`` are the training table's. An order that the user or file states wins.
    """
    parts = _Parts(table, name, table.words(name))
    if kind == "time":
        clock = clock or parts.choose_clock()
        values = parts.times(clock)
        reason = f"is not a time like {clock or '0:00'}. Correct it or empty it, {_OR_AS_TEXT}"
        parts.refuse(parts.is_filled & np.isnan(values), reason)
    else:
        order = table.date_order or table.declared_orders.get(name) or order or parts.choose_order()
        values = parts.checked_days(order or "dmy") + parts.hours() / 24
    if parts.has("zone_name").any():
        table.note_once(
            f"The column {name!r} names time zones, which are not applied. Offsets (+02:00) are."
        )
    return Dates(pd.Series(values, table.frame.index), order, clock)


def spell(value: float, kind: Kind) -> str:
    """
    >>> spell(19724.5, "date"), spell(13.5, "time")
    ('2024-01-02', '13:30')
    """
    if kind == "time":
        return "-" * int(value < 0) + "{:02}:{:02}".format(*divmod(round(60 * abs(value)), 60))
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
        # Only a duration goes past 24.
        latest = np.select(
            [self._is("half", "a"), self._is("half", "p"), self.has("date")], [12, 23, 24], np.inf
        )
        self.is_in_range = self._numbers("hour") <= latest
        is_clock = self.has("minute") | self.has("half")
        self.is_time = is_clock & self.is_in_range & ~self.has("date")

    def has(self, name: str) -> np.ndarray:
        return ~self._is(name, "")

    def _is(self, name: str, text: str) -> np.ndarray:
        return np.asarray(pc.equal(self._field(name), text))

    def _field(self, name: str) -> pa.Array:
        return pc.struct_field(self.fields, name).fill_null("")

    def _numbers(self, name: str) -> np.ndarray:
        return np.asarray(pc.if_else(self.has(name), self._field(name), "0").cast(pa.float64()))

    def hours(self) -> np.ndarray:
        hour, zone = self._numbers("hour"), self._numbers("zone_hour")
        hour = np.where(self.has("half"), hour % 12 + 12 * self._is("half", "p"), hour)
        offset = zone + np.copysign(self._numbers("zone_minute") / 60, zone)
        return hour + self._numbers("minute") / 60 + self._numbers("second") / 3600 - offset

    def times(self, clock: Clock | None) -> np.ndarray:
        """Beside 1:02:10, 59:30 may be minutes or hours, so a column keeps to one clock."""
        fits = self.is_time.copy()
        for other, cells in self._clocks().items():
            if other != clock:
                fits &= ~cells
        return np.where(fits, self.hours(), np.nan)

    def _clocks(self) -> dict[Clock, np.ndarray]:
        # A spreadsheet saves 25:42 as 25:42:00, which therefore goes with either.
        is_bare = self.is_time & ~self.has("half") & ~self.has("zone_hour")
        return {
            "0:00": is_bare & ~self.has("second"),
            "0:00:00": is_bare & (self._numbers("second") > 0),
        }

    def choose_clock(self) -> Clock | None:
        counts = {clock: cells.sum() for clock, cells in self._clocks().items() if cells.any()}
        return max(counts, key=counts.__getitem__, default=None)

    def days(self, order: DateOrder) -> np.ndarray:
        ordered = _parse(self.plain, _ORDERED_FORMATS[order])
        days = np.where(np.isnan(self.certain), ordered, self.certain)[self.codes]
        return np.where(self.is_in_range, days, np.nan)

    def are_unmistakable(self, kind: Kind) -> np.ndarray:
        """Times with AM or PM; dates with a month's name, or a day and a year of four digits."""
        if kind == "time":
            return self.is_time & self.has("half")
        is_full = self.plain.str.contains(r"[a-z]|^\d{4} \d+ \d|\d \d+ \d{4}$").to_numpy(bool)
        return is_full[self.codes] & ~(np.isnan(self.days("dmy")) & np.isnan(self.days("mdy")))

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
                    f"--set data.date_order={best} ({_ORDER_NAMES[best]}) or {rival}, "
                    + _OR_AS_TEXT,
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
            self.refuse(bad, f"is not a date. Correct it or empty it, {_OR_AS_TEXT}")
        is_short = ~self.written.str.contains(r"\d{4}").to_numpy(bool)[self.codes]
        unsure = is_short & (days > _LAST_SHORT_DATE)
        self.refuse(unsure, f"could be in either century. Write years in full, {_OR_AS_TEXT}")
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
