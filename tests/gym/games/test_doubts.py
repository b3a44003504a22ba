"""No numbers are dropped, and no weights pass for truth values."""

import io
import json
import zipfile

import openpyxl
import pandas as pd
import pytest
import xlsxwriter

from sacrsa_gym.games import Game, as_game

LONG = "utterance,meaning,value,{},{}\nsome,a,1,9,0\nsome,b,1,1,0\nall,b,1,1,2\n"
RATINGS = Game([[0.9, 0.4], [0, 0.8]], utterances=["wug", "dax"], meanings=["a", "b"])


@pytest.fixture
def load(tmp_path):
    def load(content, name="game.csv", **options):
        (path := tmp_path / name).write_bytes(content.encode() if type(content) is str else content)
        return Game.load(path, **options)

    return load


def test_long_form_reads_weights(load):
    game = load(LONG.format("priors", "Costs"))
    assert (game.prior.tolist(), game.costs.tolist()) == ([0.9, 0.1], [0, 2])
    assert load(LONG.format("P(m)", "x"), columns={"prior": "p(m)", "cost": "x"}) == game
    assert load(LONG.format("prior", "sd"), columns={"ignore": ["sd"]}) == game.replace(costs=None)


@pytest.mark.parametrize("heading", ["P(m)", "Cost (syllables)", "Häufigkeit", "x", "notes", ""])
def test_long_form_refuses_any_other_column_of_numbers(load, heading):
    with pytest.raises(ValueError, match=r"column 5.*has no role"):
        load(LONG.format("prior", heading))


def test_numbers_that_begin_late_or_have_gaps_are_noticed(load):
    rows = "".join(f"u{i},m,1,NA\n" for i in range(5000))
    with pytest.raises(ValueError, match="has no role"):
        load(f"utterance,meaning,value,x\n{rows}last,m,1,2\n")


@pytest.mark.parametrize(
    ("header", "columns"),
    [
        ("word,item,rating", None),
        ("Message,object_id,truth", None),
        ("said,shown,fit", {"utterance": "Said", "meaning": "shown", "value": "fit"}),
        ("meaning,utterance,fit", {"utterance": "meaning", "meaning": "utterance", "value": "fit"}),
    ],
)
def test_long_form_under_other_headings(load, tmp_path, header, columns):
    text = f"{header}\nwug,a,0.9\nwug,b,0.4\ndax,b,0.8\n"
    frame = pd.read_csv(io.StringIO(text))
    assert load(text, columns=columns) == Game.from_frame(frame, columns=columns) == RATINGS
    assert as_game({"file": str(tmp_path / "game.csv"), "columns": columns}) == RATINGS
    assert load(frame.to_json(orient="records"), "game.json", columns=columns) == RATINGS


@pytest.mark.parametrize(
    ("columns", "message"),
    [
        ({"valeu": "x"}, "Did you mean 'value'"),
        ({"value": "absent"}, r"no header with the columns \['absent'\]"),
        ({"prior": "x", "cost": "x"}, "two roles"),
        ("x", "must be a dict"),
    ],
)
def test_bad_names_for_columns(load, columns, message):
    with pytest.raises(ValueError, match=message):
        load(LONG.format("prior", "x"), columns=columns)


@pytest.mark.parametrize(
    "corner", ["object", "Referents", "state", "world", "target_id", "Objekt \\ word"]
)
def test_a_corner_that_names_meanings_transposes(load, corner):
    game = load(f"{corner},wug,dax\nthing_a,1,0\nthing_b,1,1\n")
    assert (game.utterances, game.truth.tolist()) == (("wug", "dax"), [[1, 1], [0, 1]])


def test_meanings_may_be_called_by_the_words_for_sides(load):
    assert load("word,object,state\nit,1,0\nso,,1\n").meanings == ("object", "state")
    assert load(",object,word\n1,1,0\n2,0,1\n").utterances == ("1", "2")
    assert load("utterance,object,score\nx,1,0\ny,0,1\n").meanings == ("object", "score")
    assert load("word,item,score\nx,1,1\nx,0,1\n").meanings == ("1", "0")


@pytest.mark.parametrize("corner", ["Item", "stimulus_id", "possible world", "Object type"])
def test_a_corner_that_could_be_either_side_is_refused(load, corner):
    with pytest.raises(ValueError, match="could be either"):
        load(f"{corner},a,b\nx,1,0\n")


def test_weights_melted_into_long_form_are_refused(load):
    with pytest.raises(ValueError, match="'cost' looks like a prior or costs"):
        load(RATINGS.replace(costs=[0, 1]).to_frame().stack().rename("value").to_csv())
    assert load("utterance,meaning\n'prior,a\n").utterances == ("prior",)


@pytest.mark.parametrize(
    "label", ["prior_prob", "Prior belief", "base rate", "salienceNorm", "Häufigkeit", "P(w)"]
)
def test_a_prior_under_another_name_is_refused(load, label):
    lexicon = {"some": {"a": 1, "b": 1}, "all": {"a": 0, "b": 1}, label: {"a": 0.9, "b": 0.1}}
    frame = pd.DataFrame(lexicon).rename_axis("object")
    files = {"a.csv": frame.to_csv(), "b.csv": frame.T.to_csv(), "a.json": json.dumps(lexicon)}
    for name, text in files.items():
        with pytest.raises(ValueError, match="looks like a prior or costs"):
            load(text, name)


@pytest.mark.parametrize(
    ("label", "cost"),
    [
        ("utterance_cost", 1),
        ("productionCost", 1),
        ("word cost", 1),
        ("Effort", 0.5),
        ("Speaker costs", 1),
        ("wordcost", 1),
    ],
)
def test_costs_under_another_name_are_refused(load, label, cost):
    with pytest.raises(ValueError, match=r"column 4 .*looks like a prior or costs"):
        load(f"utterance,a,b,{label}\nsome,1,1,0\nall,0,1,{cost}\n")


@pytest.mark.parametrize(
    "text",
    [
        "utterance,a,b,size_cost,colour_cost\nsome,1,1,0,0.5\nall,0,1,0.3,0\n",
        "utterance,a,b\nsome,1,1\nall,0,1\nprior_exp1,0.3,0.7\nprior_exp2,0.6,0.4\n",
        '"utterance","a","word cost"\r\n"some",1,0.5\r\n"all",0,1\r\n',  # From R on Windows.
        '"utterance","a","utterance cost"\r\n"some",1,0\r\n"all",0,1\r\n',
    ],
)
def test_further_ways_to_write_weights_are_refused(load, text):
    with pytest.raises(ValueError, match="looks like a prior or costs"):
        load(text)


def test_weights_beside_a_lexicon_or_above_a_header_are_refused(load):
    with pytest.raises(ValueError, match="'prior' looks like a prior"):
        as_game({"some": {"a": 1, "b": 1}, "prior": {"a": 9, "b": 1}, "costs": {"some": 2}})
    with pytest.raises(ValueError, match=r"row 1, .*above the header"):
        load("prior,0.9,0.1\nutterance,meaning,value\nx,a,1\nx,b,1\n")


def test_labels_that_only_resemble_weights(load, tmp_path):
    assert load("u,low_cost,high_cost\nprior art,1,0\nweight,1,1\n").truth.shape == (2, 2)
    assert load("word,rain,dry\nno chance,0.1,0.9\nhigh price,0.8,0.2\n").truth.shape == (2, 2)
    game = load("utterance / meaning,a,length\nsome,1,1\nbase rate,0.9,0.1\n")
    assert game.utterances == ("some", "base rate")
    for ending in ("csv", "tsv", "xlsx"):
        game.save(path := tmp_path / f"saved.{ending}")
        assert Game.load(path) == game


def written(change):
    """A workbook from XlsxWriter, which pandas uses, and which stores 0 for a formula."""
    with xlsxwriter.Workbook(file := io.BytesIO(), {"in_memory": True}) as book:
        sheet = book.add_worksheet()
        for row, cells in enumerate([["utterance", "a", "b"], ["x", 1, 0], ["y"]]):
            sheet.write_row(row, 0, cells)
        change(sheet)
    return file.getvalue()


def recalculated(data):
    """The workbook without its request to be calculated, as a spreadsheet program saves it."""
    source = zipfile.ZipFile(io.BytesIO(data))
    with zipfile.ZipFile(file := io.BytesIO(), "w") as target:
        for name in source.namelist():
            target.writestr(name, source.read(name).replace(b'fullCalcOnLoad="1"', b""))
    return file.getvalue()


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda sheet: sheet.write("B3", "=LEN(A2)/4"), "cell B3: .*never been calculated"),
        (lambda sheet: sheet.write_array_formula("B3:C3", "{=B2:C2}"), "cell B3: .*calculated"),
        (lambda sheet: sheet.write("A3", "#REF!"), "row 3, column 1 .*spreadsheet's error"),
        (lambda sheet: sheet.write("A2", "Err:502"), "row 2, column 1 .*spreadsheet's error"),
        (lambda sheet: sheet.write("C1", "#NAME?"), "row 1, column 3 .*spreadsheet's error"),
        (lambda sheet: sheet.write("XFD5000", 1), "cell XFD5000 lies far"),
        (lambda sheet: sheet.write("B1048576", " "), "cell B1048576 lies far"),
    ],
)
def test_workbook_cells_without_a_value_are_named(load, change, message):
    with pytest.raises(ValueError, match=message):
        load(written(change))


def test_formulas_need_a_stored_value(load):
    book = recalculated(written(lambda sheet: sheet.write_formula("B3", "=1/4", None, 0.25)))
    assert load(book).truth.tolist() == [[1, 0], [0.25, 0]]
    book = recalculated(written(lambda sheet: sheet.write_formula("A3", "=Z!A1", None, "#REF!")))
    with pytest.raises(ValueError, match="spreadsheet's error"):
        load(book)
    book = openpyxl.load_workbook(io.BytesIO(written(lambda sheet: None)))
    book.active["B3"] = openpyxl.worksheet.formula.ArrayFormula("B3:C3", "=B2:C2")
    book.save(file := io.BytesIO())
    with pytest.raises(ValueError, match="cell B3"):
        load(recalculated(file.getvalue()))


def test_merged_cells_hold_their_value(load):
    assert load(written(lambda sheet: sheet.merge_range("B3:C3", 1))).truth[1].tolist() == [1, 1]
    RATINGS.to_frame().stack().rename("value").to_excel(file := io.BytesIO(), startrow=2)
    book = openpyxl.load_workbook(file)
    book.active["A1"] = "A title"
    book.active.merge_cells("A1:C1")
    book.save(file := io.BytesIO())
    assert load(file.getvalue()) == RATINGS


def test_only_the_named_columns_that_are_absent_are_reported(load):
    with pytest.raises(ValueError, match=r"with the columns \['sd'\]\."):
        load(LONG.format("prior", "x"), columns={"cost": "x", "ignore": "sd"})
