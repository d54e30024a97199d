import datetime
import re
import unicodedata

import numpy as np
import openpyxl
import pandas as pd
import pytest

from qfs.core.errors import InputError, TooLargeError
from qfs.data import formats, read_table

CLEAN = pd.DataFrame(
    {
        "length": [round(1.25 * i - 7, 2) for i in range(24)],
        "mass": [1000 + 125 * i for i in range(24)],
        "kind": ["Adélie", "Gentoo", "Gentoo"] * 8,
    }
)
TEXT = CLEAN.to_csv(index=False, lineterminator="\n")
HEADER, BODY = TEXT.split("\n", 1)


def respelled(separator=";", **spellings):
    columns = {name: CLEAN[name].map(spell) for name, spell in spellings.items()}
    return CLEAN.assign(**columns).to_csv(index=False, sep=separator, lineterminator="\n")


def with_comma(number):
    return str(number).replace(".", ",")


def assert_clean(table):
    assert not table.problems
    assert table.frame.dropna(axis=1, how="all").to_dict("list") == CLEAN.to_dict("list")


SAME_TABLE = {
    "semicolons": respelled(";"),
    "tabs": respelled("\t"),
    "double colons": TEXT.replace(",", "::"),
    "bars": respelled("|"),
    "aligned with spaces": CLEAN.to_string(index=False),
    "space after commas": TEXT.replace(",", ", "),
    "all quoted": CLEAN.to_csv(index=False, quoting=1),
    "windows line ends": TEXT.replace("\n", "\r\n"),
    "old mac line ends": TEXT.replace("\n", "\r"),
    "byte-order mark": TEXT.encode("utf-8-sig"),
    "utf-16": respelled("\t").encode("utf-16"),
    "utf-32": TEXT.encode("utf-32"),
    "decomposed accents": unicodedata.normalize("NFD", TEXT),
    "decimal commas": respelled(length=with_comma),
    "quoted decimal commas": respelled(",", length=with_comma),
    "thousands commas": respelled(",", mass="{:,}".format),
    "thousands points": respelled(length=with_comma, mass=lambda m: f"{m:,}".replace(",", ".")),
    "thousands spaces": respelled(mass=lambda m: f"{m:,}".replace(",", "\u202f")),
    "typeset minus": TEXT.replace("-", "−").replace("é", "e\u0301"),
    "negatives in brackets": respelled(length=lambda x: f"({-x})" if x < 0 else x),
    "units": respelled(length="{} mm".format, mass="${}".format),
    "currencies": respelled(length="R$ {}".format, mass="USD {}".format),
    "accounting": respelled(length=lambda x: f" $ ({-x})" if x < 0 else f" $ {x} "),
    "title": "Penguins, measured\n\n" + TEXT,
    "padded title": "Penguins,,\n,,\n" + TEXT,
    "export details": "Exported:,2024-01-05\nRows:,24\n\n" + TEXT,
    "separator line": "sep=;\n" + respelled(),
    "group names": "Size,Size,Bird\n" + TEXT,
    "row of units": f"{HEADER}\nmm,g,\n{BODY}",
    "numpy header": "# " + TEXT,
    "empty rows": TEXT.replace("\n", "\n\n  \n,,\n"),
    "trailing separators": TEXT.replace("\n", ",\n"),
    "totals": TEXT + "Total,58500,\n",
    "statistics": TEXT + "Sum,58500,\nStd. dev.,883,\nMax,3875,\n",
    "totals without a name": TEXT + "177,58500,\n",
    "subtotals": TEXT.replace("\n3.0,", "\n-21,11500,Gentoo Total\n3.0,") + "1,2,Subtotal\n",
    "remark below": TEXT + "\nSource: field notes\n",
    "repeated header": TEXT.replace("\n3.0,", f"\n{HEADER}\n3.0,"),
    "sections": "North\n" + TEXT.replace("\n3.0,", f"\n\nSouth\n{HEADER}\n3.0,"),
    "padded sections": "North,,\n" + TEXT.replace("\n3.0,", f"\n,,\nSouth,,\n{HEADER}\n3.0,"),
    "spaces and then a tab": re.sub(r"(?m)^(.*),(.*),(.*)", r'\1   \2\t"\3"', TEXT),
    "another spelling": TEXT.replace("Gentoo", " GENTOO.", 1),
}


@pytest.mark.parametrize("content", SAME_TABLE.values(), ids=SAME_TABLE)
def test_a_table_reads_the_same_however_it_was_saved(read, content):
    assert_clean(read(content))


def test_utf8_that_is_mostly_digits_is_not_taken_for_another_encoding(read):
    table = read("".join(f"−{i}.5,−0.25,{i % 2}\n" for i in range(40)))
    assert table.frame["column 0"].tolist() == [-i - 0.5 for i in range(40)]


def test_a_long_file_keeps_every_row_and_its_line(read):
    table = read("Title\n" + HEADER + "\n" + BODY * 3000 + "Total,1,\n")
    assert table.frame.index.tolist() == list(range(3, 72003))
    assert table.frame["mass"].tolist() == CLEAN["mass"].tolist() * 3000


@pytest.mark.parametrize(
    ("content", "names", "rows"),
    [
        (BODY, ["column 0", "column 1", "column 2"], 24),
        ("1,5;2,5;a\n3,5;4,5;b\n", ["column 0", "column 1", "column 2"], 2),
        ("0,1,2\n" + BODY, ["0", "1", "2"], 24),
        ("900,902,label\n" + "0.5,0.7,1\n0.1,0.2,0\n" * 5, ["900", "902", "label"], 10),
        ("2019,2020,kind\n" + BODY, ["2019", "2020", "kind"], 24),
        ("7,3,label\n" + "0.5,0.7,a\n0.1,0.2,b\n" * 5, ["7", "3", "label"], 10),
        ("1,2,3\n" + "0.5,0.7,1\n0.1,0.2,0\n" * 5, ["1", "2", "3"], 10),
        ("1,2,3\n" + "2,1,3\n3,3,1\n" * 5, ["column 0", "column 1", "column 2"], 11),
        ("0.3,0.4,rare\n" + "0.5,0.7,a\n0.1,0.2,b\n" * 5, ["column 0", "column 1", "column 2"], 11),
        ("0,1,1\n1,0,1\n1,1,0\n0,0,0\n", ["column 0", "column 1", "column 2"], 4),
        ("colour,edible\nred,no\nwhite,yes\nred,yes\n", ["colour", "edible"], 3),
        ("red,no\nwhite,yes\nred,yes\nwhite,no\n", ["column 0", "column 1"], 4),
        ("x,y\n1.5,2\n", ["x", "y"], 1),
        ("x\n1.5\n2.5\n", ["x"], 2),
        ('"x" "y"\n"1" 0.5 "a"\n"2" 0.7 "b"\n', ["column 0", "x", "y"], 2),
        ("x,x,y\n1,2,3\n4,5,6\n", ["x", "x (column 1)", "y"], 2),
        ("a,b,c,d\nx,,,\ny,1,2,3\nx,4,5,6\ny,7,8,9\n", ["a", "b", "c", "d"], 4),
    ],
)
def test_the_header_is_told_from_the_data(read, content, names, rows):
    table = read(content)
    assert (table.names, len(table.frame)) == (names, rows)


def test_the_user_overrules_the_header(read):
    assert read("7,3\n1,2\n", header=True).names == ["7", "3"]
    assert len(read("a,b\nc,d\n", header=False).frame) == 2


def test_gaps_among_numbers_can_be_labels_among_words(read):
    table = read("x,sign,region\n1,+,EU\n?,-,NA\n-,none,AS\nN/A,?,EU\n2,+,EU\n")
    assert table.frame["x"].isna().tolist() == [False, True, True, True, False]
    assert table.frame["sign"].dropna().tolist() == ["+", "-", "none", "+"]
    assert table.frame["region"].tolist() == ["EU", "NA", "AS", "EU", "EU"]


def test_na_among_regions_is_a_region(read):
    table = read("x,region\n1,NA\n2,EMEA\n3,APAC\n")
    assert table.frame["region"].tolist() == ["NA", "EMEA", "APAC"]


def test_rows_that_only_resemble_totals_are_data(read):
    rows = "name,x,part\nAnn,1,Knee\nBo,2,Knee total\nCy,3,Knee total\nMax,4,Total hip\n"
    assert read(rows).frame["x"].tolist() == [1, 2, 3, 4]


@pytest.mark.parametrize(
    ("cells", "message"),
    [
        (["12k", "900"], "line 3.*lacks the k"),
        (["12%", "15"], "line 3.*lacks the %"),
        (["987", "1.234"], "line 3.*1234 or 1.234"),
    ],
)
def test_a_column_on_two_possible_scales_is_refused(read, cells, message):
    with pytest.raises(InputError, match=message):
        read("x;y\n" + "".join(f"{cell};a\n" for cell in cells)).values("x")


def test_a_stated_decimal_mark_outranks_another_column(read):
    table = read("x;version\n1.234;2.5\n987;3.5\n", decimal=",")
    assert table.frame.to_dict("list") == {"x": [1234, 987], "version": [2.5, 3.5]}


def test_a_sheet_of_a_text_file_is_refused(read):
    with pytest.raises(InputError, match="no workbook"):
        read(TEXT, sheet="Birds")


def test_short_codes_keep_their_case_and_ids_their_zeros(read):
    table = read("id,gene\n007,Aa\n7,AA\n8,aa\n")
    assert table.frame["gene"].tolist() == ["Aa", "AA", "aa"]
    assert table.words("id").tolist() == ["007", "7", "8"]


@pytest.mark.parametrize(
    ("cell", "reason"), [("about 3", "is not a number"), ("inf", "is infinite")]
)
def test_a_bad_cell_is_refused_only_when_its_column_is_used(read, cell, reason):
    table = read(TEXT.replace("\n3.0,", f"\n{cell},"))
    assert len(table.values("mass")) == 24
    with pytest.raises(InputError, match=f"line 10, column 'length': '{cell}' {reason}"):
        table.values("length")


def test_mixed_units_are_refused(read):
    table = read(respelled(mass="{} g".format).replace("1125 g", "1.1 kg"))
    with pytest.raises(InputError, match="line 3.*not in g"):
        table.values("mass")


def test_a_number_with_two_readings_needs_the_decimal_mark(read):
    content = "x\ty\n1,234\ta\n5,678\tb\n"
    with pytest.raises(InputError, match="1.234 or 1234.*data.decimal"):
        read(content).values("x")
    assert read(content, decimal=",").values("x").tolist() == [1.234, 5.678]
    assert read(content, decimal=".").values("x").tolist() == [1234, 5678]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "is empty"),
        (HEADER + "\n", "no rows of data"),
        (TEXT.replace("\n3.0,", "\n3,0,"), "line 10: found 4 values"),
        (TEXT.replace("\n3.0,", "\n"), "line 10: found 2 values"),
        (TEXT + "1.5", "line 26: found 1 values"),
        (TEXT.replace("2000,", '2000,"'), "line 10: a quoted value"),
        (b"\x89PNG\r\n\x1a\n\x00\x81\x8d\x90", "line 1: the byte 0x89 is not utf-8"),
        (b"PK\x03\x04 cut short", "Excel workbook"),
        (b"PAR1\x00 cut short", "damaged Parquet"),
        (b"\x1f\x8b\x08\x00", "cannot be unpacked"),
        (TEXT.encode("utf-16-le").replace(b"\xe9", b"e"), "--encoding utf-16-le"),
    ],
    ids=range(11),
)
def test_a_broken_file_is_refused_with_the_cause(read, content, message):
    with pytest.raises(InputError, match=message):
        read(content)


def test_a_missing_file_or_a_folder_is_refused(tmp_path):
    for path in (tmp_path / "absent.csv", tmp_path):
        with pytest.raises(InputError, match="Cannot read"):
            read_table(path)


def test_sizes_past_the_limits_are_refused(read, monkeypatch):
    with pytest.raises(TooLargeError, match="columns"):
        read("1," * 30_000 + "1\n" + "2," * 30_000 + "2\n")
    monkeypatch.setattr(formats, "MAX_BYTES", 100)
    with pytest.raises(TooLargeError, match="over the limit"):
        read(TEXT)


def test_parquet_keeps_its_values_and_drops_the_pandas_index(tmp_path):
    CLEAN.set_axis(np.arange(24) ** 2).to_parquet(tmp_path / "table.parquet")
    assert_clean(read_table(tmp_path / "table.parquet"))


def test_a_named_parquet_index_comes_first_and_nested_columns_are_passed_over(tmp_path):
    CLEAN.assign(tags=[[1, 2]] * 24).set_index("length").to_parquet(tmp_path / "table.parquet")
    table = read_table(tmp_path / "table.parquet")
    assert_clean(table)
    assert table.names == ["length", "mass", "kind", "tags"]
    assert "'tags' holds list" in table.notes[0]


def test_a_cell_merged_down_a_column_belongs_to_each_row(tmp_path):
    CLEAN.set_index(["kind", "mass"]).to_excel(tmp_path / "table.xlsx", startrow=1, startcol=2)
    assert_clean(read_table(tmp_path / "table.xlsx"))


def test_a_dash_in_the_accounting_format_is_zero(read):
    assert read("x;y\n $ -   ;a\n $ 2.50 ;b\n").values("x").tolist() == [0, 2.5]


def test_a_workbook_is_read_from_its_largest_sheet(tmp_path):
    path = tmp_path / "table.xlsx"
    with pd.ExcelWriter(path) as writer:
        pd.DataFrame({"note": ["see the next sheet"]}).to_excel(writer, sheet_name="Notes")
        CLEAN.to_excel(writer, sheet_name="Birds", index=False, startrow=2, startcol=1)
    table = read_table(path)
    assert_clean(table)
    assert table.frame.index[0] == 4
    assert "note" in read_table(path, sheet="Notes").names
    with pytest.raises(InputError, match="no sheet 'Fish'"):
        read_table(path, sheet="Fish")


def test_a_stored_number_is_never_read_as_thousands(tmp_path):
    book = openpyxl.Workbook()
    day = datetime.date(2024, 1, 2)
    for row in (["stored", "typed", "day"], [1.234, "2,5", day], [5.678, "3,5", day]):
        book.active.append(row)
    book.save(tmp_path / "table.xlsx")
    assert read_table(tmp_path / "table.xlsx").frame.to_dict("list") == {
        "stored": [1.234, 5.678],
        "typed": [2.5, 3.5],
        "day": ["2024-01-02"] * 2,
    }


def test_a_stray_cell_far_away_is_refused_before_the_sheet_is_filled(tmp_path):
    book = openpyxl.Workbook()
    book.active["A1"], book.active["XFD1048576"] = 1, 2
    book.save(tmp_path / "table.xlsx")
    with pytest.raises(TooLargeError, match="1,048,576 rows by 16,384 columns"):
        read_table(tmp_path / "table.xlsx")


@pytest.mark.parametrize(
    ("encoding", "word"), [("cp1252", "Adélie"), ("cp1251", "здоров"), ("euc-kr", "정상")]
)
def test_text_that_is_not_utf8_needs_its_encoding(read, encoding, word):
    content = TEXT.replace("Adélie", word).encode(encoding)
    with pytest.raises(InputError, match="line 2: the byte .* --encoding cp1252"):
        read(content)
    assert read(content, encoding=encoding).frame["kind"].iloc[0] == word


@pytest.mark.parametrize("end", ["\n", "\r\n", "\r"])
def test_one_stray_byte_is_refused_with_its_line(read, end):
    content = (TEXT.replace("\n", end)).encode() + b"1,2,caf\xe9"
    with pytest.raises(InputError, match="line 26: the byte 0xE9"):
        read(content)


def test_a_byte_order_mark_outranks_the_stated_encoding(read):
    assert_clean(read(TEXT.encode("utf-8-sig"), encoding="cp1252"))


@pytest.mark.parametrize("name", ["ansi-ish", "base64", ""])
def test_an_unknown_encoding_is_refused(read, name):
    with pytest.raises(InputError, match="not an encoding"):
        read(TEXT, encoding=name)


def test_spaces_inside_the_cells_of_a_tsv_do_not_split_them(read):
    table = read("review\tstars\n" + "got 2  3 days late\t1\nall 5  5 were fine, thanks\t5\n" * 3)
    assert table.frame["stars"].tolist() == [1, 5] * 3


def test_columns_are_found_by_name_or_number(read):
    table = read(TEXT)
    assert {table.find(column) for column in ("kind", " KIND", 2, "2", -1)} == {"kind"}
    with pytest.raises(InputError, match="Did you mean 'length'"):
        table.find("lenght")
    with pytest.raises(InputError, match="from 0 to 2"):
        table.find(3)


@pytest.mark.parametrize(
    ("usual", "last", "expected"),
    [
        ("1.234", "0.5", 1.234),
        ("1,234", "0,5", 1.234),
        ("1.234", "1.234,5", 1234),
        ("?", "2", np.nan),
    ],
)
def test_the_last_cell_of_a_long_column_settles_how_it_is_read(read, usual, last, expected):
    table = read("a;b\n" + f"{usual};x\n" * 600 + f"{last};y\n", header=True)
    assert table.values("a").iloc[0] == pytest.approx(expected, nan_ok=True)
