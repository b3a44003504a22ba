import csv
import os

import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from sacrsa_gym.tables import atomic_write, files, read_columns, write_csv
from sacrsa_gym.tables.labels import protect, restore


@pytest.fixture
def trials(tmp_path):
    def trials(text):
        (path := tmp_path / "trials.csv").write_text(text, "utf-8")
        return read_columns(path, ("utterance", "word"), "count")

    return trials


def test_columns_below_a_title(trials):
    columns = trials("Word counts, May\n\n Word ;Count;Group\nNA;1,5\n\n007 ;2;b\n")
    assert columns.names == ["utterance", "count", "group"]
    assert columns.lines == [4, 6]
    assert columns.labels("utterance") == ["NA", "007"]
    assert columns.labels("group", blank="a") == ["a", "b"]
    assert columns.numbers("count").tolist() == [1.5, 2]
    with pytest.raises(
        ValueError, match=r"trials.csv, row 6, column 2 \('count'\): 2 is too large"
    ):
        columns.numbers("count", high=1.5)
    with pytest.raises(ValueError, match=r"row 4, column 3 .*blank"):
        columns.labels("group")


def test_row_names_from_r(trials):
    assert trials('"word" "count"\n"1" "a b" 3\n"2" "c" 4\n').labels("utterance") == ["a b", "c"]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("word,n\na,1\n", r"has no 'count' column. Row 1 has \['word', 'n'\]"),
        ("Title\na,b\n1,2\n", "no 'utterance' or 'word' column, and no 'count' column. Row 2"),
        (",a,b\nx,1,2\n", r"Row 1 has \['a', 'b'\]"),
        ("a,b,c,d\ncount,n\n1,2\n", "has no 'utterance' or 'word' column. Row 2"),
        ("word,count\na,1,5\n", "row 2, column 3: the row is longer"),
        ("word,count,count\na,1,2\n", "row 1, column 3: 'count' is repeated"),
        ("word;count\na;1.234\n", "decimal or thousands"),
        ("word\tcount\na\t1.234\nb\t0,5\n", "decimal or thousands"),
    ],
)
def test_bad_columns(trials, text, message):
    with pytest.raises(ValueError, match=message):
        trials(text).numbers("count")


def test_frames_are_read_like_files():
    columns = read_columns(pd.DataFrame({"Word": [7.0, None], "count": [1, None]}), "word")
    assert columns.labels("word", blank="-") == ["7", "-"]
    assert columns.numbers("count", blank=0).tolist() == [1, 0]


def test_files_past_the_size_limit(trials, monkeypatch):
    monkeypatch.setattr(files, "MAX_BYTES", 5)
    with pytest.raises(ValueError, match="too large"):
        trials("word,count\n")


@settings(derandomize=True, deadline=None, max_examples=300)
@given(st.text("'= \t-+@1a", max_size=5))
def test_protected_labels_come_back_and_are_never_formulas(label):
    cell = protect(label, "a".__eq__)
    assert restore(f" {cell} ", "a".__eq__) == label
    assert not cell.startswith(("=", "+", "@", "\t", "-a", "-="))
    assert cell != "a"


@settings(derandomize=True, deadline=None, max_examples=100)
@given(st.text(st.characters(codec="utf-8"), min_size=1))
def test_utf8_is_never_taken_for_something_else(text):
    data = f"word\n{text}".encode()
    assert files.decode(data, "file", None) == data.decode()


def test_write_csv(tmp_path):
    write_csv(path := tmp_path / "new" / "a.csv", [["=1+1", "a;=b", -1.5, None, float("nan")]])
    assert list(csv.reader([path.read_text()])) == [["'=1+1", "a;=b", "-1.5", "", ""]]
    assert '"a;=b"' in path.read_text()


def test_an_interrupted_write_changes_nothing(tmp_path):
    (path := tmp_path / "a.txt").write_text("old")

    def write():
        with atomic_write(path) as temporary:
            temporary.write_text("new")
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        write()
    assert [file.read_text() for file in tmp_path.iterdir()] == ["old"]
    with pytest.raises(ValueError, match="Cannot write"), atomic_write(path / "below"):
        pass


@pytest.mark.skipif(not hasattr(os, "mkfifo"), reason="needs named pipes")
def test_only_an_ordinary_file_is_replaced(tmp_path):
    os.mkfifo(pipe := tmp_path / "pipe")
    with pytest.raises(ValueError, match="not an ordinary file"):
        write_csv(pipe, [["a"]])
    assert pipe.is_fifo()


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("a.json", '[{"Word": "NA", "scene": ["a", "b"]}, {"count": 2, "Word": 7}]'),
        ("a.json", '{"v": 1, "trials": [{"word": "NA", "scene": "a|b"}, {"word": 7, "count": 2}]}'),
        (
            "a.jsonl",
            '{"word": "NA", "scene": "a|b", "count": null}\r\n\r\n{"word": 7, "count": 2}\n',
        ),
    ],
)
def test_json_records_are_read_like_rows(tmp_path, name, text):
    (path := tmp_path / name).write_bytes(text.encode())
    columns = read_columns(path, "word")
    assert columns.labels("word") == ["NA", "7"]
    assert columns.labels("scene", blank="-") == ["a|b", "-"]
    assert columns.numbers("count", blank=1).tolist() == [1, 2]
    with pytest.raises(ValueError, match=r"row 1, column 3 \('count'\): the cell is blank"):
        columns.numbers("count")


@pytest.mark.parametrize(
    ("text", "message"),
    [('{"word": {"0": "a"}}', "list of records"), ('{"word": 1}\n{"word": 2}', r"\.jsonl")],
)
def test_other_json_is_refused(tmp_path, text, message):
    (path := tmp_path / "a.json").write_text(text)
    with pytest.raises(ValueError, match=message):
        read_columns(path, "word")


@pytest.mark.parametrize("delimiter", ",;\t")
@pytest.mark.parametrize("title", ["", "Study 1 | pilot\n\n"])
@pytest.mark.parametrize("last", ["1|2|3|4|5", "1"])
def test_bars_within_cells_are_not_the_delimiter(trials, delimiter, title, last):
    text = f"word,count\n1|2|3|4|5,1\n5|4|3|2|1,2\n{last},3\n".replace(",", delimiter)
    assert trials(title + text).labels("utterance") == ["1|2|3|4|5", "5|4|3|2|1", last]


@pytest.mark.parametrize("delimiter", ",;\t|")
@pytest.mark.parametrize("title", ["", "Counts for the pilot study, draft\n"])
def test_spaces_and_decimal_commas_are_not_the_delimiter(trials, delimiter, title):
    half = "0.5" if delimiter == "," else "0,5"
    rows = [("word", "count"), ("a small blue ball", half), ("it's a big red one", half)]
    columns = trials(title + "".join(delimiter.join(row) + "\n" for row in rows))
    assert columns.labels("utterance") == ["a small blue ball", "it's a big red one"]
    assert columns.numbers("count").tolist() == [0.5, 0.5]


def test_json_lines_end_in_any_way_and_errors_name_the_line(tmp_path):
    (path := tmp_path / "a.jsonl").write_bytes(b'{"word": "a"} \r{"word": "b"}\n')
    assert read_columns(path, "word").labels("word") == ["a", "b"]
    path.write_bytes(b'{"word": "a"}\n\n{"word": b}\n')
    with pytest.raises(ValueError, match="line 3, column 10"):
        read_columns(path, "word")


def test_bars_may_be_the_delimiter(trials):
    assert trials("May, June\nword|count\na|1,5\nb|2\n").numbers("count").tolist() == [1.5, 2]
