import json

import pytest
from typer.testing import CliRunner

from qfs.cli import app
from qfs.experiments.ratings import read_ratings
from tests.recommend.cases import WORKED

ROWS = [
    (user + 1, 10 * (item + 1), rating)
    for user, row in enumerate(WORKED.tolist())
    for item, rating in enumerate(row)
    if rating
]


def written(header="userId,movieId,rating", line="{},{},{}", rows=ROWS):
    return "\n".join([header, *(line.format(*row) for row in rows), ""]).lstrip()


@pytest.fixture
def run(tmp_path):
    def invoke(flags, text=None):
        (tmp_path / "ratings.csv").write_text(text or written())
        return CliRunner().invoke(app, ["recommend", str(tmp_path / "ratings.csv"), *flags.split()])

    return invoke


def test_methods_side_by_side(run):
    methods = ["quantum", "emulation", "inspired", "svd", "popularity"]
    result = run("--user 5 --rank 1 --phase-bits 3 --json --method " + " --method ".join(methods))
    found = json.loads(result.stdout)
    assert found["items"] == [10, 40]
    assert {each["method"]: each["items"] for each in found["results"]} == dict.fromkeys(
        methods, [10, 40]
    )
    assert "classical emulation" in found["results"][1]["label"]


def test_a_backend_means_the_circuit(run, batches):
    result = run("--user 5 --threshold 1.5 --phase-bits 3 --shots 2000 --top 1")
    assert result.stdout.split()[-2:] == ["1", "10"]
    assert "quantum circuit, rank 1, 9 qubits" in result.stderr
    assert [batch.shots for batch in batches] == [2000]


@pytest.mark.parametrize(
    ("text", "flags", "items"),
    [
        (written("Stars;Film;Customer ID", "{2};{1};{0}").replace(".", ","), "", [40, 10]),
        (written("", "{}\t{}\t{}\t881250949"), "", [40, 10]),
        (written(line="{}.0,{}.0,{}"), "", [40, 10]),
        (written(line="{},00{},{}"), "", ["0040", "0010"]),
        (
            written("who,what,x,y", "{},{},7,{}"),
            "--user-column who --item-column 1 --rating-column y",
            [40, 10],
        ),
        (written(rows=[(5, 20, 99), *ROWS, (5, 10, "")]), "", [40, 10]),
        (
            written("user,item,rating,date", "{},{},{},2024-05-02") + "5,20,99,2023-12-01",
            "",
            [40, 10],
        ),
        (written("", "{}::{}::{}::978300760"), "", [40, 10]),
        (written("", "{}\t{}\t881250949\t{}"), "", [40, 10]),
        (written("", "{},{},{},9e8") + "5,20,99,8e8", "", [40, 10]),
        (written("reviewerID,asin,overall,unixReviewTime", "{},{},{},7"), "", [40, 10]),
        (written("user_id:token,anime_id:token,x,rating:float", "{},{},7,{}"), "", [40, 10]),
    ],
    ids=[
        "german",
        "no header",
        "float ids",
        "padded ids",
        "flags",
        "repeat and gap",
        "dated repeat",
        "double colons",
        "time before rating",
        "dated repeat without header",
        "amazon",
        "typed names",
    ],
)
def test_tables_as_people_save_them(run, text, flags, items):
    assert json.loads(run(f"--user 5 --rank 2 --json {flags}", text).stdout)["items"] == items


def test_a_list_of_purchases_needs_no_ratings(run):
    result = run("--user cy --json", "user,item\nann,tea\nann,jam\nbo,tea\nbo,jam\ncy,tea\n")
    assert json.loads(result.stdout)["items"] == ["jam"]
    assert "rating of 1" in result.stderr


@pytest.mark.parametrize(
    ("header", "line", "flags"),
    [
        ("", "{},{}", ""),
        ("", "{0},{1},88125{1}00", ""),
        ("", "{},{},2024-05-02", ""),
        ("", "{},{},{}", "--implicit"),
        ("user,item,created_at", "{0},{1},{1}", ""),
        ("user,item,session_id", "{0},{1},{1}", ""),
        ("user,item,price", "{0},{1},{1}", "--implicit"),
        ("user,item,rating", "{},{},{}", "--implicit"),
        ("user,item,rating", "{},{},TRUE", ""),
    ],
)
def test_only_a_rating_is_taken_for_one(tmp_path, header, line, flags):
    (tmp_path / "ratings.csv").write_text(written(header, line))
    store = read_ratings(tmp_path / "ratings.csv", {}, implicit=bool(flags))
    assert store.to_matrix().toarray().tolist() == (WORKED > 0).tolist()


def test_a_first_row_of_rare_ids_is_no_header(tmp_path):
    rows = [("ann", "tea"), *((f"u{k}", f"i{k}") for k in range(300)), ("bo", "tea")]
    (tmp_path / "ratings.csv").write_text(written("", "{},{}", rows))
    assert read_ratings(tmp_path / "ratings.csv", {}).n_ratings == len(rows)


def test_a_method_that_refuses_does_not_end_the_evaluation(run):
    result = run("--evaluate --json", written(rows=[*ROWS, (3, 20, -1), (3, 30, -1)]))
    assert len(json.loads(result.stdout)["results"]) == 3
    assert "Left out emulation" in result.stderr


def test_evaluation(run, shared_data):
    text = (shared_data / "ratings/movielens_top200.csv").read_text()
    result = run("--evaluate --method popularity --method svd --method quantum", text)
    assert "0.192" in result.stdout and "0.493" in result.stdout
    assert "Left out quantum" in result.stderr


def test_evaluation_covers_every_classical_method(run):
    results = json.loads(run("--evaluate --top 4 --json").stdout)["results"]
    assert [each["method"] for each in results] == ["popularity", "svd", "inspired", "emulation"]


@pytest.mark.parametrize(
    ("flags", "text", "cause"),
    [
        ("", written(), "--user ID"),
        ("--user 9", written(), "Unknown user 9. The 5 known ones run from 1 to 5"),
        ("--user 6", written(rows=[*ROWS, (6, 10, 0)]), "no ratings other than 0"),
        ("--user 5 --threshold 9", written(), "above every singular value"),
        ("--user 5 --samples 9", written(), "only to --method inspired"),
        ("--user 5 --method svd --shots 9", written(), "only to --method quantum"),
        ("--user 5", written(rows=[*ROWS, ("", 10, 1)]), "line 13: 'userId' is empty"),
        ("--user 5", written(rows=[*ROWS, (5, 10, "good")]), "line 13"),
        ("--user 5", written("user,a,b,c", "{},{},{},1"), "--item-column and --rating-column"),
        ("--user 5", written("user,item,price"), "--rating-column. If there are no ratings"),
        ("--user 5", written("Note,Film,Kunde", "{2},{1},{0}"), "--user-column and --rating"),
        ("--user 5", written("", "{0},{2},{1}"), "not clear which"),
        ("--user 5", written("", rows=[(k // 9, k % 2, k) for k in range(54)]), "not clear which"),
        ("--user 0", written("", "{},{},{},{}", WORKED.tolist()), "a row for each rating"),
        ("--user 5", written(rows=[*ROWS, ("NA", 10, 1)]), "line 13: 'userId' is empty"),
        ("--user 5", written(rows=[*ROWS, (5, "9.78E+12", 1)]), "line 13: 'movieId' was rounded"),
        ("--evaluate --threshold 9", written(), "above every singular value"),
        ("--evaluate", written(rows=ROWS[:1]), "No user has two ratings"),
    ],
)
def test_mistakes(run, flags, text, cause):
    result = run(flags, text)
    assert result.exit_code == 2
    assert cause in result.stderr


def test_ids_differ_only_in_what_can_be_seen(tmp_path):
    users = ["Jos\u00e9", "Jose\u0301", "Li Wei", "Li\u00a0Wei", "Li Wei\0", "aBc", "abc"]
    rows = [(user, item, 3) for item, user in enumerate(users)]
    (tmp_path / "ratings.csv").write_text(written(rows=rows), encoding="utf-8")
    store = read_ratings(tmp_path / "ratings.csv", {})
    assert list(store.users) == ["Jos\u00e9", "Li Wei", "aBc", "abc"]
    assert any("'abc', which count as other ids" in note for note in store.notes)
