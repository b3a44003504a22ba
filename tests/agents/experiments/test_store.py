import json
import random
import shutil
import sqlite3
from contextlib import closing
from importlib.metadata import version
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from sacrsa_agents import compare, load_results
from sacrsa_agents.experiments.store import claim
from sacrsa_gym import Game, solve

STORED = Path(__file__).parents[2] / "stored" / "results-v1"


def small(game="example", **keys):
    defaults = {"agents": ["rsa", "discrete-sac"], "seeds": 2, "steps": 64, "workers": 0}
    return compare(game, **defaults | keys)


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir()}


def test_results_open_with_one_pandas_call_and_say_how_they_were_made(tmp_path):
    results = small(listener={"kind": "noisy", "noise": 0.25}, seeds=[4, 9], out=tmp_path)
    frame = pd.read_csv(tmp_path / "results.csv")
    assert frame["regret"].tolist() == pytest.approx(results.runs["regret"].tolist())
    assert frame["seed"].tolist() == [4, 9, 4, 9]
    assert set(zip(frame["listener.noise"], frame["version"], strict=True)) == {(0.25, 1)}
    described = json.loads((tmp_path / "sweep.json").read_text())
    assert described["packages"]["numpy"] == version("numpy")
    assert load_results(tmp_path).games == {"example": Game.named("example")}


def test_a_name_that_looks_like_a_formula_stays_text(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Game.named("scalar").save("=1+1.csv")
    small("=1+1.csv", out="out")
    assert set(pd.read_csv("out/results.csv")["game"]) == {"'=1+1.csv"}


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"game": "scalar"}, "game 'example' where this one has 'scalar'"),
        ({"steps": 65}, "budget 64 where this one has 65"),
        ({"seeds": 3}, "2 seeds and this one has 3"),
        ({"seeds": [0, 2]}, "differ in seeds"),
        ({"agents": "rsa"}, "2 settings and this one has 1"),
        ({"agents": ["rsa", {"kind": "discrete-sac", "tau": 0.5}]}, "agent.tau None"),
    ],
)
def test_other_results_are_left_as_they_are(tmp_path, change, message):
    small(out=tmp_path)
    before = contents(tmp_path)
    with pytest.raises(ValueError, match=message):
        small(out=tmp_path, **change)
    assert contents(tmp_path) == before


def test_an_edited_game_or_listener_is_noticed(tmp_path):
    game, ears, out = tmp_path / "game.csv", tmp_path / "ears.csv", tmp_path / "out"
    game.write_text(",a,b\nx,1,1\ny,0,1\n")
    ears.write_text(",a,b\nx,0.5,0.5\ny,0,1\n")
    small(game, listener=ears, out=out)
    game.write_text(";a;b\nx;1;1\ny;;1\n")
    small(game, listener=ears, out=out)  # The same game, saved another way.
    ears.write_text(",a,b\nx,0.6,0.4\ny,0,1\n")
    with pytest.raises(ValueError, match=r"ears\.csv' has changed"):
        small(game, listener=ears, out=out)
    game.write_text(",a,b\nx,1,0\ny,0,1\n")
    with pytest.raises(ValueError, match=r"game\.csv' has changed"):
        small(game, listener=ears, out=out)


def test_other_files_are_kept_and_never_replaced(tmp_path):
    (tmp_path / "notes.txt").write_text("mine")
    (tmp_path / "results.csv").write_text("mine too")
    with pytest.raises(ValueError, match=r"already holds results\.csv"):
        small(out=tmp_path)
    assert contents(tmp_path) == {"notes.txt": b"mine", "results.csv": b"mine too"}
    (tmp_path / "results.csv").unlink()
    small(out=tmp_path)
    assert (tmp_path / "notes.txt").read_text() == "mine"


def test_a_folder_takes_one_sweep_at_a_time(tmp_path):
    with claim(tmp_path), pytest.raises(ValueError, match="Another sweep is running"):
        small(out=tmp_path)
    assert len(small(out=tmp_path).runs) == 4


@pytest.mark.parametrize("out", ["file", "file/below"])
def test_a_folder_that_cannot_be_written_is_named(tmp_path, out):
    (tmp_path / "file").touch()
    with pytest.raises(ValueError, match="Cannot write results in"):
        small(out=tmp_path / out)


def test_the_stored_first_version_still_opens():
    results = load_results(STORED)
    assert list(results.settings["speaker"]) == ["RSA", "SAC-RSA"]
    assert results.runs["seed"].tolist() == [0, 1, 0, 1]
    np.testing.assert_allclose(
        results.speakers[0], solve(results.games["example"]).speaker, atol=1e-8
    )
    assert {"regret", "actor_loss"} <= set(results.curves["metric"])


@pytest.mark.parametrize(
    ("statement", "message"),
    [
        ("PRAGMA user_version = 2", r"version 2.*Upgrade"),
        ("DROP TABLE games", "not a sweep's store"),
        ("UPDATE records SET arrays = substr(arrays, 1, 50)", "damaged"),
        ("UPDATE records SET setting = setting + 9", "damaged"),
    ],
)
def test_a_newer_or_damaged_store_gets_a_clear_error(tmp_path, statement, message):
    shutil.copy(STORED / "runs.sqlite", tmp_path)
    with closing(sqlite3.connect(tmp_path / "runs.sqlite")) as database, database:
        database.execute(statement)
    with pytest.raises(ValueError, match=message):
        load_results(tmp_path)


def test_any_store_opens_or_is_refused(tmp_path):
    whole, rng, outcomes = (STORED / "runs.sqlite").read_bytes(), random.Random(0), set()
    used = [place for place, byte in enumerate(whole) if byte]
    for _ in range(150):
        damaged = bytearray(whole[: rng.choice([len(whole)] * 9 + [rng.randrange(len(whole))])])
        for place in rng.sample(used, rng.choice([1, 1, 20])):
            damaged[place : place + 1] = rng.randbytes(1)
        (tmp_path / "runs.sqlite").write_bytes(damaged)
        try:
            load_results(tmp_path).summary()
            outcomes.add("opened")
        except ValueError:
            outcomes.add("refused")
    assert outcomes == {"opened", "refused"}
