from datetime import UTC, date, datetime, time, timedelta, timezone

import numpy as np
import openpyxl
import pandas as pd
import pytest

from qfs.core.errors import InputError
from qfs.data import dates, read_table
from qfs.data.encoding import Encoding
from qfs.data.features import choose_features

MOMENTS = [datetime(2023, 12, 2, 0, 5, 30) + timedelta(days=11, hours=5) * i for i in range(30)]
DAYS = np.array([moment.replace(tzinfo=UTC).timestamp() / 86400 for moment in MOMENTS])


def fitted(table):
    """As it comes back from a saved model."""
    encoding = Encoding.fit(table, ["when"], "y", table.frame.index)
    return Encoding.model_validate_json(encoding.model_dump_json())


def numbers(table, encoding=None):
    return (encoding or fitted(table)).transform(table)[:, 0]


def day(*parts):
    return (date(*parts) - date(1970, 1, 1)).days


@pytest.fixture
def column(read):
    def column(cells, **options):
        return read("when,y\n" + "".join(f'"{cell}",1\n' for cell in cells), **options)

    return column


@pytest.mark.parametrize(
    "spelling",
    ["%Y-%m-%d", "%Y/%m/%d", "%Y. %m. %d.", "%Y年%m月%d日", "%d/%m/%Y", "%m/%d/%Y", "%d.%m.%Y"]
    + ["%d-%m-%Y", "%m/%d/%y", "%d.%m.%y", "%d %B %Y", "%B %d, %Y", "%d-%b-%y", "%d%b%Y"]
    + ["%A, %b. %dth, %Y", "%Y-%b-%d"],
)
def test_a_date_is_its_day_however_it_is_spelled(column, spelling):
    cells = [moment.strftime(spelling) for moment in MOMENTS]
    assert numbers(column(cells)).tolist() == (DAYS // 1).tolist()


@pytest.mark.parametrize(
    ("spelling", "minutes_east"),
    [
        ("%Y-%m-%dT%H:%M:%S.%fZ", 0),
        ("%Y-%m-%d %H:%M:%S UTC", 0),
        ("%m/%d/%Y %I:%M:%S %p", 0),
        ("%d.%m.%Y, %H:%M:%S", 0),
        ("%a, %d %b %Y %H:%M:%S %z", 330),
        ("%Y-%m-%d %H:%M:%S-03:30", -210),
        ("%Y-%m-%d %H:%M:%S+02", 120),
    ],
)
def test_a_time_is_a_fraction_of_its_day_in_utc(column, spelling, minutes_east):
    zone = timezone(timedelta(minutes=minutes_east))
    cells = [each.replace(tzinfo=UTC).astimezone(zone).strftime(spelling) for each in MOMENTS]
    np.testing.assert_allclose(numbers(column(cells)), DAYS, rtol=0, atol=1e-9)


def test_a_time_of_day_is_its_hour(column):
    cells = ["0:30", "12:15 AM", "12:15 p.m.", "3pm", "23:59:24", "01:00+02:00"]
    np.testing.assert_allclose(numbers(column(cells)), [0.5, 0.25, 12.25, 15, 23.99, 23])


def test_spellings_may_be_mixed_and_a_gap_is_the_median(column):
    cells = ["2024-01", "3/2/2024", "13/2/2024", "Sept 2024", "12/2024", "", "NaT", "unknown"]
    known = [(1, 1), (2, 3), (2, 13), (9, 1), (12, 1)] + [(2, 13)] * 3
    assert numbers(column(cells)).tolist() == [day(2024, *each) for each in known]


def test_the_name_of_a_zone_is_pointed_out(column):
    table = column(["2024-01-02 12:00 EST", "2024-07-02 12:00 EDT"])
    assert (numbers(table) % 1).tolist() == [0.5, 0.5]
    assert sum("time zones, which are not applied" in note for note in table.notes) == 1


def test_a_workbooks_date_cells_are_dates(tmp_path):
    book = openpyxl.Workbook()
    book.active.append(["when", "clock", "y"])
    for moment in [*MOMENTS, date(2024, 1, 2)]:
        book.active.append([moment, time(6, 45), 1])
    book.save(tmp_path / "table.xlsx")
    table = read_table(tmp_path / "table.xlsx")
    np.testing.assert_allclose(numbers(table), [*DAYS, day(2024, 1, 2)], rtol=0, atol=1e-7)
    assert set(dates.read_dates(table, "clock", "time").values) == {6.75}


@pytest.mark.parametrize("zone", [None, "UTC", "America/St_Johns"])
def test_parquets_timestamps_are_dates(tmp_path, zone):
    when = pd.Series(MOMENTS).dt.tz_localize("UTC").dt.tz_convert(zone)
    pd.DataFrame({"when": when, "y": 1}).to_parquet(tmp_path / "table.parquet")
    table = read_table(tmp_path / "table.parquet")
    np.testing.assert_allclose(numbers(table), DAYS, rtol=0, atol=1e-9)


@pytest.mark.parametrize(
    "cells",
    [
        ["1.2.10", "2.1.11"],
        ["10-19", "20-29"],
        ["may", "jun"],
        ["40-47-84", "20-00-00"],
        ["1234-01", "5678-02"],
        ["2018-19", "2019-20"],
        ["1:2", "16:9"],
        ["1", "2", "3+"],
    ],
)
def test_codes_that_resemble_dates_stay_words(column, cells):
    assert dates.kind_of(column(cells), "when") is None


def test_dates_that_all_differ_are_a_feature(column):
    table = column(MOMENTS)
    assert choose_features(table, "y", pd.Series(DAYS, table.frame.index), []) == ["when"]


@pytest.mark.parametrize(
    ("cells", "message"),
    [
        (["01/01/2024", "01/02/2024"], "line 3.*2024-02-01 or 2024-01-02.*data.date_order=dmy"),
        (["24-01-15", "23-02-16"], "line 2.*2015-01-24 or 2024-01-15.*ymd"),
        (["13/01/2024", "14/01/2024", "01/15/2024"], "line 4.*no day/month/year date"),
        (["2024-01-02"] * 9 + ["2024-02-30"], "line 11.*is not a date"),
        (["10:00"] * 9 + ["noonish"], "line 11.*is not a time of day"),
        (["13/01/85", "14/01/55"], "line 3.*century"),
    ],
)
def test_an_unclear_date_is_refused_with_its_line(column, cells, message):
    with pytest.raises(InputError, match=message):
        numbers(column(cells))


@pytest.mark.parametrize(
    ("order", "meant"), [("dmy", (2003, 2, 1)), ("mdy", (2003, 1, 2)), ("ymd", (2001, 2, 3))]
)
def test_the_user_settles_the_order(column, order, meant):
    assert numbers(column(["01/02/03"], date_order=order)).tolist() == [day(*meant)]


def test_new_rows_are_read_in_the_order_of_the_training_rows(column):
    encoding = fitted(column(["12/25/2023", "03/04/2024"]))
    new = ["01/02/2024", "2024-01-02", "2 Jan 2024"]
    assert numbers(column(new), encoding).tolist() == [day(2024, 1, 2)] * 3
    assert numbers(column([""]), encoding).tolist() == [day(2024, 1, 29)]
    with pytest.raises(InputError, match="no month/day/year date.*data.date_order=dmy"):
        numbers(column(["25/01/2024"]), encoding)
    assert numbers(column(["25/01/2024"], date_order="dmy"), encoding)[0] == day(2024, 1, 25)
    with pytest.raises(InputError, match="'45000' is not a date"):
        numbers(column([45000]), encoding)


def test_training_rows_in_iso_settle_no_order(column):
    with pytest.raises(InputError, match="could mean"):
        numbers(column(["01/02/2024"]), fitted(column(MOMENTS)))


def test_a_date_far_from_the_training_rows_is_pointed_out(column):
    encoding, table = fitted(column(["2024-01-01", "2024-01-09"])), column(["2025-01-01"])
    encoding.transform(table)
    assert "far outside the training rows' 2024-01-01 to 2024-01-09 on line 2" in table.notes[0]
