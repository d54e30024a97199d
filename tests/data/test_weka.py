import gzip

import pytest

from qfs.core.errors import InputError

ARFF = """% Measured in spring, summer, and autumn

@RELATION field notes
@attribute 'body mass' REAL
@ATTRIBUTE\tcount\tinteger [0, 9]
@attribute seen date "yyyy-MM-dd HH:mm"
@attribute site {10, 20}  % codes
@attribute kind{'Adélie, young',Gentoo}
@data
1.234,2.5,"2024-01-02 10:00",20,Gentoo
% a comment, between, the, rows, here
?, 3, ?, 10, 'Adélie, young'
{0 5.678, 2 '2024-01-03 11:00'}
"""


@pytest.mark.parametrize(
    "content",
    [ARFF, ARFF.replace("\n", "\r\n"), ARFF.encode("utf-16"), gzip.compress(ARFF.encode())],
    ids=["plain", "windows", "utf-16", "compressed"],
)
def test_dense_and_sparse_rows_keep_their_values_and_lines(read, content):
    table = read(content)
    assert table.frame.index.tolist() == [10, 12, 13]
    assert table.frame.fillna(-1).to_dict("list") == {
        "body mass": [1.234, -1, 5.678],
        "count": [2.5, 3, 0],
        "seen": ["2024-01-02 10:00", -1, "2024-01-03 11:00"],
        "site": ["20", "10", "10"],
        "kind": ["Gentoo", "Adélie, young", "Adélie, young"],
    }


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        (",20,", ",", "line 10: the row does not match"),
        (",20,", ",30,", "line 10: a value is not among"),
        ("?, 3", "?, '3", "line 12: this is not valid ARFF"),
        ("seen", "count", "line 6: an earlier attribute"),
        ("REAL", "relational", "line 4: an attribute takes"),
        ("{10, 20}", "{" + "a," * 200 + "b c}", "line 7: .* holds a space"),
        ("@data", "", "line 13: this is not valid ARFF"),
    ],
)
def test_a_faulty_file_is_refused_with_its_line(read, old, new, message):
    with pytest.raises(InputError, match=message):
        read(ARFF.replace(old, new))
