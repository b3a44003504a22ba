"""The tables that go with the trials: their headings, their sheets, and the errors about them."""

import json
import re

import pandas as pd
import pytest

from sacrsa_agents import fit
from sacrsa_agents.cli import main

FIXED = {"rationality": 1, "depth": 1, "lapse": 0.1, "resamples": 0, "task": "production"}
COLUMNS = {"condition": "Season", "utterance": "Word"}
TRIALS = pd.DataFrame({"Season": ["été", "hiver"], "meaning": "blue square", "Word": "blue"})
PRIORS = {"été": [1, 8, 1], "hiver": [3, 2, 1]}
CATEGORIES = {"blue": "colour", "green": "colour"}


@pytest.fixture
def tables(shapes):
    priors = pd.DataFrame(PRIORS, index=shapes.meanings).T.rename_axis("condition")
    return {
        "trials": TRIALS,
        "model": shapes.to_frame().reset_index(),
        "priors": priors.reset_index(),
        "categories": pd.DataFrame(CATEGORIES.items(), columns=["answer", "category"]),
    }


@pytest.fixture
def expected(shapes):
    return fit(TRIALS, shapes, columns=COLUMNS, priors=PRIORS, categories=CATEGORIES, **FIXED)


@pytest.fixture
def workbook(tables, tmp_path):
    """All the tables in one file, with the sheet that is asked for first."""

    def write(first):
        with pd.ExcelWriter(tmp_path / "study.xlsx") as book:
            for name in dict.fromkeys([first, *tables]):
                tables[name].to_excel(book, sheet_name=name, index=False)
        return str(tmp_path / "study.xlsx")

    return write


def run(capsys, *arguments):
    with pytest.raises(SystemExit):
        main(list(arguments))
    return "".join(capsys.readouterr())


@pytest.mark.parametrize("headings", [{}, {"condition": "Season", "answer": "Word"}])
def test_a_column_goes_by_its_role_or_by_its_heading_in_the_trials(tables, expected, headings):
    renamed = {name: table.rename(columns=headings) for name, table in tables.items()}
    assert fit(**renamed, columns=COLUMNS, **FIXED).cells.equals(expected.cells)


@pytest.mark.parametrize(
    ("name", "heading", "message"),
    [
        ("priors", "condition", "no 'season' or 'condition' column. Row 1 has .'x', 'blue square'"),
        ("categories", "category", "no 'category' column. Row 1 has .'answer', 'x'"),
    ],
)
def test_an_error_names_its_table_and_quotes_the_header(tables, name, heading, message):
    tables[name] = tables[name].rename(columns={heading: "x"})
    with pytest.raises(ValueError, match=f"^{name}: The frame has {message}.*rename a column.$"):
        fit(**tables, columns=COLUMNS, **FIXED)


@pytest.mark.parametrize("name", ["trials", "model", "priors", "categories"])
@pytest.mark.parametrize("setting", ["sheet", "encoding"])
def test_the_advice_works_in_python(tables, workbook, expected, file, name, setting):
    noted = tables[name].assign(notes="заметка").to_csv(index=False).replace("été", "leto")
    path = workbook(name) if setting == "sheet" else file(noted, encoding="cp1251")
    if setting == "encoding":
        tables = {name: table.replace("été", "leto") for name, table in tables.items()}
    with pytest.raises(ValueError, match=setting) as error:
        fit(**tables | {name: path}, columns=COLUMNS, **FIXED)
    advised = json.loads(re.search("({.*?}) in Python", str(error.value))[1])
    result = fit(**tables | {name: advised}, columns=COLUMNS, **FIXED)
    assert result.log_likelihood == expected.log_likelihood


def test_the_advice_works_in_commands(capsys, workbook, tables, shapes, expected):
    tables["trials"] = TRIALS.assign(game="study")
    tables["channel"] = pd.DataFrame(0.25, shapes.utterances, shapes.utterances).reset_index()
    path = workbook("model")
    advised = re.search("{file=.*?}", run(capsys, "solve", path))[0]
    sheet = {name: advised.replace('"model"', f'"{name}"') for name in tables}

    solved = json.loads(run(capsys, "solve", advised, "--channel", sheet["channel"], "--json"))
    assert solved["listener"] == [pytest.approx([1 / 3] * 3)] * 4  # Noise alone says nothing.
    options = [f"--{name}={value}" for name, value in FIXED.items()]
    options += [f"--column={role}={name}" for role, name in COLUMNS.items()]
    options += [f"--{name}={sheet[name]}" for name in ("priors", "categories")]
    fitted = json.loads(run(capsys, "fit", sheet["trials"], advised, *options, "--json"))
    assert fitted["log_likelihood"] == pytest.approx(expected.log_likelihood)


@pytest.mark.parametrize(
    ("settings", "message"),
    [({"sheets": "priors"}, "Did you mean 'sheet'"), ({"sheet": "model"}, "sheet 'model'. has no")],
)
def test_bad_file_settings_are_named(tables, workbook, settings, message):
    priors = {"file": workbook("priors"), **settings}
    with pytest.raises(ValueError, match=f"^priors: .*{message}"):
        fit(**tables | {"priors": priors}, columns=COLUMNS, **FIXED)


def test_an_answer_may_be_called_file(shapes):
    game = shapes.replace(utterances=["file", "sheet", "square", "circle"])
    trials = pd.DataFrame({"meaning": ["blue square"], "utterance": "file"})
    result = fit(trials, game, categories={"file": "paper", "sheet": "paper"}, **FIXED)
    assert set(result.cells["utterance"]) == {"paper", "square", "circle"}
