import json
import random
import shutil
import sqlite3
import sys
import zlib
from contextlib import closing
from functools import partial
from importlib.metadata import version
from pathlib import Path

import gymnasium as gym
import numpy as np
import pandas as pd
import pytest
from filelock import SoftFileLock

from sacrsa_agents import compare, load_results, sweep
from sacrsa_agents.experiments import running, store
from sacrsa_agents.experiments.store import claim
from sacrsa_gym import Game, normalise, optimum, solve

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
    assert set(zip(frame["listener.noise"], frame["version"], strict=True)) == {(0.25, 2)}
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
        ({"seeds": [0, 2]}, "seed 1, which this one lacks"),
        ({"agents": "rsa"}, "agent 'discrete-sac' where this one has 'rsa'"),
        ({"gamma": 0.5}, "gamma 1 where this one has 0.5"),
        ({"target": 0.1}, "target 0.01 where"),
        ({"agents": ["rsa", {"kind": "discrete-sac", "tau": 0.5}]}, "agent.tau None"),
    ],
)
def test_other_results_are_left_as_they_are(tmp_path, change, message):
    small(out=tmp_path)
    before = contents(tmp_path)
    with pytest.raises(ValueError, match=message):
        small(out=tmp_path, **change)
    assert contents(tmp_path) == before


@pytest.fixture
def done(monkeypatch):
    """The (speaker, listener, seed) of each run that is done."""
    runs = []

    def noting(job, attempt=running.attempt):
        for _, setting, seeds, _ in job.runs:
            runs.extend(
                (setting.traits.title, setting.problem.columns["listener"], s) for s in seeds
            )
        return attempt(job)

    monkeypatch.setattr(running, "attempt", noting)
    return runs


def test_more_seeds_and_settings_add_only_their_own_runs(tmp_path, done):
    keys = {"steps": 200, "workers": 0}
    sweep(listeners="noisy", agents="discrete-sac", seeds=2, out=tmp_path, **keys)
    done.clear()
    keys |= {"listeners": ["literal", "noisy"], "agents": ["rsa", "discrete-sac"], "seeds": 3}
    extended = sweep(out=tmp_path, gamma=1, **keys)
    assert len(done) == len(set(done)) == 2 * 2 * 3 - 2
    assert [seed for *setting, seed in done if setting == ["Discrete SAC", "noisy"]] == [2]
    fresh = sweep(gamma=1, **keys)
    pd.testing.assert_frame_equal(extended.settings, fresh.settings)
    pd.testing.assert_frame_equal(extended.curves, fresh.curves)
    pd.testing.assert_frame_equal(extended.seed_curves(), fresh.seed_curves())
    np.testing.assert_allclose(extended.runs["regret"], fresh.runs["regret"], atol=1e-12)
    np.testing.assert_allclose(extended.speakers[3], fresh.speakers[3])


def test_unnamed_games_and_listeners_keep_their_runs_wherever_new_ones_are_put(tmp_path, done):
    games = [Game.random(4, 3, seed=seed) for seed in range(3)]
    listeners = [lambda game, blur=blur: normalise(game.truth + blur) for blur in (0.1, 0.5)]
    keys = {"agents": "rsa-literal", "seeds": 1, "workers": 0}
    sweep(games=games[1:], listeners=listeners[1], out=tmp_path, **keys)
    done.clear()
    extended = sweep(games=games, listeners=listeners, out=tmp_path, **keys)
    assert len(done) == 3 * 2 - 2
    fresh = sweep(games=games, listeners=listeners, **keys)
    assert extended.runs["regret"].tolist() == fresh.runs["regret"].tolist()
    with pytest.raises(ValueError, match="different sweep"):
        sweep(games=games[:2], listeners=listeners, out=tmp_path, **keys)


class Leaning:
    built = []  # noqa: RUF012  What an agent logs is no part of its code.

    def __init__(self, env, temperature, seed, lean=0.0):
        self.policy_table = np.tile([lean, 0.5, 0.5 - lean], (4, 1))
        self.built.append(seed)

    def learn(self, steps):
        pass


def closure(lean):
    def make(env, temperature, seed):
        agent = Leaning(env, temperature, seed, lean)
        agent.lean = lean
        return agent

    return make


@pytest.mark.parametrize("make", [closure, lambda lean: partial(Leaning, lean=lean)])
def test_agents_that_differ_only_in_what_they_were_made_with_are_told_apart(tmp_path, make):
    small("scalar", agents=make(0.1), out=tmp_path)
    with pytest.raises(ValueError, match="has changed since they ran"):
        small("scalar", agents=make(0.2), out=tmp_path)
    agents = [make(0.2), make(0.1)]
    extended, fresh = (small("scalar", agents=agents, out=out) for out in (tmp_path, None))
    assert extended.runs["regret"].tolist() == fresh.runs["regret"].tolist()


@pytest.mark.parametrize("edit", [("0.1", "0.2"), ("pass", "return self")])
@pytest.mark.parametrize("agent", ["edited:function", "edited:method"])
def test_an_edit_to_what_a_factory_uses_is_noticed(tmp_path, monkeypatch, agent, edit):
    source = (
        "LEAN = 0.1\n"
        "class Base:\n    def learn(self, steps): pass\n"
        "class Mine(Base):\n    def policy_table(self): return [[LEAN, 0.5, 0.5 - LEAN]] * 4\n"
        "    def __init__(self): self.seeds = self.learn\n"
        "    @classmethod\n    def new(cls, env, temperature, seed): return cls()\n"
        "def function(env, temperature, seed): return Mine()\n"
        "method, seeds = Mine.new, 1\n"
    )

    def run(folder, text):
        (tmp_path / folder).mkdir()
        (tmp_path / folder / "edited.py").write_text(text)
        monkeypatch.syspath_prepend(tmp_path / folder)
        monkeypatch.delitem(sys.modules, "edited", raising=False)
        small("scalar", agents=agent, out=tmp_path / "out")

    run("first", source)
    run("second", source + "seeds = 2\n")
    with pytest.raises(ValueError, match=f"'{agent}' has changed"):
        run("third", source.replace(*edit))


def test_an_edited_reference_is_noticed(tmp_path):
    def reference(lean):
        return lambda _, masks: np.tile([lean, 0.5, 0.5 - lean], (len(masks), 1))

    small("scalar", agents="rsa", reference=reference(0.1), out=tmp_path)
    small("scalar", agents="rsa", reference=reference(0.1), out=tmp_path, seeds=3)
    with pytest.raises(ValueError, match="reference '<lambda>' has changed"):
        small("scalar", agents="rsa", reference=reference(0.2), out=tmp_path, seeds=3)


def test_an_edited_agent_is_noticed_unless_it_is_being_mended(scripted):
    out, source = scripted.folder / "out", scripted.folder / "scripted.py"
    scripted.tell("fail-1")
    scripted.sweep(out=out, workers=0, seeds=2)
    source.write_text(source.read_text().replace('told("fail")', "False"))
    del sys.modules["scripted"]
    with pytest.raises(ValueError, match="agent 'scripted:Agent' has changed"):
        scripted.sweep(out=out, workers=0, seeds=3)
    assert set(scripted.sweep(out=out, workers=0, retry_failed=True).runs["error"]) == {""}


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


def test_a_lock_left_by_another_host_comes_with_the_way_to_resume(tmp_path, monkeypatch):
    monkeypatch.setattr(store, "FileLock", SoftFileLock)  # As on a file system without flock.
    (tmp_path / ".lock").write_text("12345\nanother-host\n")
    with pytest.raises(ValueError, match=r"was killed, delete .*\.lock"):
        small(out=tmp_path)
    (tmp_path / ".lock").unlink()
    assert len(small(out=tmp_path).runs) == 4


def test_the_store_is_opened_by_its_path_since_a_network_share_has_no_uri(tmp_path, monkeypatch):
    opened = []

    def noting(path, connect=sqlite3.connect, **keywords):
        opened.append((path, keywords.get("uri")))
        return connect(path, **keywords)

    monkeypatch.setattr(sqlite3, "connect", noting)
    small(out=tmp_path / "50% #1", agents="rsa")
    assert len(load_results(tmp_path / "50% #1").runs) == 2
    assert opened == [(tmp_path / "50% #1" / "runs.sqlite", None)] * 2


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
    assert results.table()["Success"].tolist() == ["0.507", "0.507"]


def test_the_stored_second_version_still_opens():
    results = load_results(STORED.with_name("results-v2"))
    assert list(results.settings["problem"]) == ["words", "words", "pair"]
    assert list(results.settings["speaker"]) == ["RSA", "Mine", "SAC-RSA"]
    env = gym.make("RSAReferential-v0", game=results.games["scalar"])
    best = optimum(env, reference=[0.2, 0.3, 0.5]).policy
    np.testing.assert_allclose(results.speakers[0], best, atol=1e-8)
    assert results.tables[2]["cross_play"].diagonal().tolist() == pytest.approx(
        results.runs["success"][4:].tolist()
    )
    last = results.seed_curves().groupby(["setting", "seed"]).last()
    assert last["success"].tolist() == results.runs["success"][2:].tolist()


def test_runs_that_the_first_version_scored_otherwise_are_not_joined(tmp_path):
    shutil.copy(STORED / "runs.sqlite", tmp_path)
    with closing(sqlite3.connect(tmp_path / "runs.sqlite")) as database, database:
        ((content,),) = database.execute("SELECT content FROM manifest")
        manifest = json.loads(zlib.decompress(content))
        manifest["settings"][1]["agent.gamma"] = 0.5
        content = zlib.compress(json.dumps(manifest).encode())
        database.execute("UPDATE manifest SET content = ?", [content])
    with pytest.raises(ValueError, match="has changed since they ran"):
        small(agents=["rsa", {"kind": "sac-rsa", "gamma": 0.5}], seeds=3, out=tmp_path)
    assert len(load_results(tmp_path).runs) == 4


def test_a_folder_of_the_first_version_extends(tmp_path, done):
    shutil.copy(STORED / "runs.sqlite", tmp_path)
    extended = small(agents=["discrete-sac", "rsa", "sac-rsa"], seeds=3, out=tmp_path)
    assert [seed for speaker, _, seed in done if speaker != "Discrete SAC"] == [2, 2]
    kept = extended.runs.query("setting > 0 and seed < 2")
    assert kept["seconds"].dropna().tolist() == load_results(STORED).runs["seconds"][2:].tolist()
    # Only the new seed has a curve of success, which is no mean over the seeds.
    metrics = set(extended.curves.query("setting == 2")["metric"])
    assert "regret" in metrics
    assert "success" not in metrics


def test_a_change_of_floor_or_of_versions_is_named(tmp_path, monkeypatch):
    keys = {"agents": "rsa", "temperatures": [1, 2], "out": tmp_path, "workers": 0}
    floored = {"kind": "referential", "reward_floor": -20}
    sweep(environments=floored, seeds=1, **keys)
    with pytest.raises(ValueError, match=r"reward_floor -20 where .* table can set it"):
        sweep(seeds=2, **keys)
    monkeypatch.setattr(running, "_versions", lambda: {"numpy": "99"})
    assert "different versions of numpy" in sweep(environments=floored, seeds=2, **keys).notes[-1]


@pytest.mark.parametrize(
    ("statement", "message"),
    [
        ("PRAGMA user_version = 3", r"version 3.*Upgrade"),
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
