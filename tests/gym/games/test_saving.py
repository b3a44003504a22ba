import csv
import random
import subprocess
import sys
from pathlib import Path

import numpy as np
import openpyxl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from sacrsa_gym.games import Game

ENDINGS = ["csv", "tsv", "xlsx", "json"]
STORED = Path(__file__).parents[2] / "stored"
AWKWARD = [
    *[
        "prior",
        "Prior",
        "cost",
        "costs",
        "meaning",
        "utterance",
        "value",
        "total",
        "Sum",
        "Prior:",
        "prior_prob",
        "base rate",
        "low_cost",
        "object",
        "rating",
        "#REF!",
        "P(m)",
        "cost (verb)",
        "meaning/word",
        "word",
        "notes",
        "'prior",
        "'tis",
        "#",
        "none",
        "NA",
    ],
    *[
        "=1+1",
        "-1",
        "-x",
        "@a",
        "0",
        "1",
        "007",
        "1.0",
        "0,5",
        "TRUE",
        "a;b;c;d",
        '"',
        '"a"',
        "_x0041_",
        "<r>a</r>",
        "¬∃",
        "é",
    ],
    *[" ", " the", "the ", "' a'", "a\tb", "a\nb", "a\r\nb", 'a" ,b', "\ufeff", "a\x1b[0m"],
]
LABELS = st.sampled_from(AWKWARD) | st.text(st.characters(codec="utf-8"), min_size=1, max_size=4)


@st.composite
def games(draw):
    utterances, meanings = (
        draw(st.lists(LABELS, min_size=1, max_size=4, unique=True)) for _ in "um"
    )
    rng = np.random.default_rng(draw(st.integers(0, 99)))
    truth = rng.random((len(utterances), len(meanings)))
    truth = truth.round() if draw(st.booleans()) else truth ** draw(st.sampled_from([1, 200]))
    truth[0, 0] = 1
    prior = rng.random(len(meanings)) if draw(st.booleans()) else None
    costs = (rng.random(len(utterances)) * 3).round(3) if draw(st.booleans()) else None
    return Game(truth, prior, costs, utterances, meanings)


@settings(derandomize=True, deadline=None, max_examples=50)
@given(games())
def test_every_format_gives_back_an_equal_game(tmp_path_factory, game):
    for ending in ENDINGS:
        game.save(path := tmp_path_factory.getbasetemp() / f"game.{ending}")
        assert Game.load(path) == game, ending
    assert Game.from_frame(game.to_frame()) == game


@pytest.mark.parametrize("ending", ENDINGS)
def test_all_awkward_labels_at_once(tmp_path, ending):
    game = Game(np.eye(len(AWKWARD)), utterances=AWKWARD, meanings=AWKWARD)
    game.save(path := tmp_path / f"game.{ending}")
    assert Game.load(path) == game


def test_labels_are_not_formulas(tmp_path):
    game = Game([[1]], utterances=["=1+1"], meanings=["@a"])
    game.save(tmp_path / "game.csv")
    game.save(tmp_path / "game.xlsx")
    rows = list(csv.reader((tmp_path / "game.csv").read_text().splitlines()))
    assert rows == [["utterance", "'@a"], ["'=1+1", "1"]]
    cell = openpyxl.load_workbook(tmp_path / "game.xlsx").active["A2"]
    assert (cell.value, cell.data_type) == ("=1+1", "s")


def test_a_refused_save_leaves_the_old_file(tmp_path):
    Game.named("horn").save(path := tmp_path / "game.xlsx")
    with pytest.raises(ValueError, match="16,384 columns"):
        Game(np.ones((1, 16_384))).save(path)
    with pytest.raises(ValueError, match="Choose from"):
        Game.named("horn").save(tmp_path / "game.xls")
    assert list(tmp_path.iterdir()) == [path]
    assert Game.load(path) == Game.named("horn")


@pytest.mark.parametrize("ending", ["csv", "xlsx", "json"])
def test_stored_files_still_load(ending):
    expected = Game([[1, 0.1], [0, 1]], [1, 3], [0.5, 0], ["prior", "=très"], ["0", "cost"])
    assert Game.load(STORED / f"game_v1.{ending}") == expected


@pytest.mark.parametrize("ending", ["csv", "xlsx"])
def test_stored_labels_that_resemble_weights_stay_labels(ending):
    labels = ["'word cost", "prior_prob"], ["#REF!", "word cost"]
    expected = Game([[1, 0], [0.9, 0.1]], [1, 3], [0.5, 0], *labels)
    assert Game.load(STORED / f"game_v1_labels.{ending}") == expected


@pytest.mark.parametrize("form", [*ENDINGS, "long.csv", "lexicon.json"])
def test_damaged_files_load_or_raise_value_error(tmp_path, form):
    game, path, rng = (
        Game([[1, 0.5], [0, 1]], [1, 3], [0, 1]),
        tmp_path / f"game.{form}",
        random.Random(0),
    )
    game.save(path)
    if form == "long.csv":
        game.replace(prior=None, costs=None).to_frame().stack().rename("value").to_csv(path)
    if form == "lexicon.json":
        game.replace(prior=None, costs=None).to_frame().to_json(path, orient="index")
    original, refused = path.read_bytes(), 0
    pieces = [
        b"",
        b"\0",
        b"\xff",
        b"\n",
        b"prior",
        b"1e999",
        *(bytes([c]) for c in b',;\t"[]{}-1 '),
    ]
    for _ in range(300):
        data = bytearray(original)
        for _ in range(rng.randint(1, 3)):
            start = rng.randrange(len(data))
            data[start : start + rng.choice([0, 1, 1, 9])] = rng.choice(pieces)
        path.write_bytes(data)
        try:
            Game.load(path)
        except ValueError as error:
            refused += 1
            assert path.name in str(error)  # noqa: PT017
    assert 0 < refused < 300


def test_a_small_file_loads_without_heavy_imports():
    code = (
        "import sys; from sacrsa_gym.games import Game; Game.load(sys.argv[1]);"
        "assert not {'pandas', 'scipy', 'torch'} & set(sys.modules)"
    )
    subprocess.run([sys.executable, "-c", code, STORED / "game_v1.csv"], check=True)
