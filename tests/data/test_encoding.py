from qfs.data import encoding
from qfs.data.encoding import Encoding


def fitted(table):
    return Encoding.fit(table, table.names[:-1], "y", table.frame.index)


def test_a_rare_gap_stays_a_value_among_many_words(read):
    words = [f"word {i}" for i in range(60)] * 2 + [""]
    table = read("text,y\n" + "".join(f"{word},1\n" for word in words))
    assert fitted(table).transform(table)[-1].tolist() == [0] * 50 + [1]


def test_a_gap_that_training_never_saw_is_the_commonest_word(read):
    trained = fitted(read("text,y\nred,1\nblue,2\nblue,3\ngreen,4\n"))
    assert trained.transform(read("text,y\n,1\nblue,2\n")).tolist() == [[1, 0, 0]] * 2


def test_a_long_table_keeps_fewer_categories_and_says_so(read, monkeypatch):
    monkeypatch.setattr(encoding, "MAX_CATEGORY_CELLS", 100 * 12)
    rows = (f"word {min(i, 20)},{'ab'[i % 2]},{i}\n" for i in range(100))
    table = read("many,two,y\n" + "".join(rows))
    many, two = fitted(table).columns
    assert (len(many.categories), many.categories[0], two.categories) == (10, "word 20", ["a", "b"])
    assert "only its 10 commonest" in table.notes[-1]
