import random

import numpy as np
import pytest

from sacrsa_agents import compare, sweep
from sacrsa_agents.evaluation.names import Names
from sacrsa_agents.evaluation.training import Setting
from sacrsa_agents.experiments.manifest import manifest_of
from sacrsa_agents.experiments.running import jobs_of
from sacrsa_agents.experiments.specification import Specification, read_keys, try_agents
from sacrsa_gym import Game


def plan(**keys):
    specification = Specification(**{"agents": "rsa", **keys})
    settings = specification.settings(Names())
    return settings, manifest_of(specification, settings)


def test_each_makes_one_table_for_each_combination_at_any_depth():
    listener = {
        "kind": "noisy",
        "noise": {"each": [0.1, 0.2]},
        "base": {"kind": "population", "size": {"each": range(1, 4)}},
    }
    rows = plan(listeners=["literal", listener], temperatures=np.array([1, 2]))[1]["settings"]
    found = [(r.get("listener.noise"), r.get("listener.base.size"), r["temperature"]) for r in rows]
    expected = [(noise, size, t) for noise in (0.1, 0.2) for size in (1, 2, 3) for t in (1, 2)]
    assert found == [(None, None, 1), (None, None, 2), *expected]
    assert len({row["problem"] for row in rows}) == len(rows)


def test_a_list_inside_a_table_is_one_value():
    settings, _ = plan(agents={"kind": "ppo", "net_arch": [8, 8], "n_epochs": {"each": [1, 2]}})
    assert [one.speaker.arguments["net_arch"] for one in settings] == [[8, 8], [8, 8]]


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"seed": 3}, "Did you mean 'seeds'"),
        ({"rationality": [1, 2]}, "temperature: 1 / rationality"),
        ({"games": "exampel"}, "Did you mean 'example'"),
        ({"games": {"kind": "random", "n_utterance": 3}}, "Did you mean 'n_utterances'"),
        ({"games": {"kind": "random", "n_utterances": 3}}, "missing .* 'n_meanings'"),
        ({"environments": "sequnce"}, "Did you mean 'sequence'"),
        ({"environments": {"kind": "referential", "rewrd": "log"}}, "Did you mean 'reward'"),
        ({"environments": {"kind": "referential", "game": "scalar"}}, "give it apart"),
        ({"listeners": ["literal", "noisey"]}, "Did you mean 'noisy'"),
        ({"listeners": {"kind": "noisy", "base": "pragmatc"}}, "Did you mean 'pragmatic'"),
        ({"listeners": {"kind": "noisy", "nois": 0.1}}, "Did you mean 'noise'"),
        ({"listeners": {"kind": "noisy", "noise": [0.1, 0.2]}}, r"write \{each"),
        ({"listeners": {"kind": "noisy", "noise": {"each": [0.1, 7]}}}, "noise=7"),
        ({"listeners": {"kind": "noisy", "noise": {"each": 0.1}}}, "each must be a list"),
        ({"agents": "discrete_sac"}, "Did you mean 'discrete-sac'"),
        ({"agents": {"kind": "ppo", "learnig_rate": 0.1}}, "Did you mean 'learning_rate'"),
        ({"agents": {"kind": "discrete-sac", "tau": {"each": [1, 0.5, 9]}}}, "tau=9"),
        ({"agents": {"kind": "rsa", "depth": 2}}, "takes no settings"),
        ({"agents": {"kind": "dqn", "seed": 2}}, "for all agents"),
        ({"agents": {"tau": 1}}, "needs a 'kind'"),
        ({"agents": ["rsa", "sb3-sac"]}, "sb3-sac does not fit the referential"),
        ({"agents": []}, "agents is empty"),
        ({"temperatures": [1, -1]}, "at least 0"),
        ({"temperatures": 0, "environments": "continuous", "agents": "sac"}, "continuous actions"),
        ({"gamma": 2}, "from 0 to 1"),
        ({"reference": [0.5, 0.5]}, "In reference="),
        ({"problems": [{"gam": "scalar"}]}, "Did you mean 'game'"),
        ({"problems": ["scalar"]}, "must be a table"),
        ({"agents": [{"kind": k, "label": "A"} for k in ("rsa", "ppo")]}, "label of its own"),
        ({"temperatures": [1, 1.0]}, "repeats"),
        ({"seeds": [1, 1]}, "repeats"),
        ({"steps": 0.5}, "whole number"),
        ({"temperatures": range(1, 10**9)}, "limit is 100,000"),
        ({"agents": {"kind": "ppo", **{k: {"each": range(99)} for k in "abcdef"}}}, "limit is"),
        ({"temperatures": range(1, 1000), "seeds": 100_000}, "limit is 20,000,000"),
        ({"workers": 2, "scheduler": "no://address"}, "not both"),
    ],
)
def test_mistakes_are_named_before_anything_is_written(tmp_path, keys, message):
    with pytest.raises(ValueError, match=message):
        sweep(out=tmp_path / "out", **{"agents": "rsa", **keys})
    assert not (tmp_path / "out").exists()


def test_compare_points_to_sweep_for_several_problems():
    with pytest.raises(ValueError, match="call sweep"):
        compare(games=["example", "scalar"])


def test_agents_are_tried_for_each_value_and_not_for_each_combination(monkeypatch):
    built = []
    monkeypatch.setattr(Setting, "build", lambda self, *_, seed: built.append(self))
    axes = {name: {"each": range(1, 11)} for name in ("train_freq", "gradient_steps", "tau")}
    settings, _ = plan(agents={"kind": "discrete-sac", **axes})
    try_agents(settings)
    assert len(settings) == 1000
    assert len(built) == 1 + 3 * 9


@pytest.mark.parametrize(
    ("keys", "sizes"),
    [
        ({"seeds": 500, "temperatures": [0.25, 0.5, 1]}, [1000, 500]),
        ({"seeds": 2, "temperatures": [1, 2, 3, 4]}, [2, 2, 4]),  # Each job has one floor.
        ({"seeds": 2, "gamma": [0.5, 1]}, [2, 2]),
        ({"seeds": 3, "listeners": "learning"}, [1, 1, 1]),
        ({"seeds": 2, "agents": "ppo"}, [1, 1]),
        ({"seeds": 5000, "temperatures": [0.5, 1], "agents": "rsa"}, [10_000]),
    ],
)
def test_runs_share_a_job_only_when_the_agent_can_train_them_apart(keys, sizes):
    jobs = jobs_of(*plan(**{"agents": "discrete-sac", **keys}))
    assert [sum(len(run.seeds) for run in job.runs) for job in jobs] == sizes


def test_a_small_budget_is_not_spread_over_many_copies():
    agents = ["ppo", {"kind": "ppo", "num_envs": 100}]
    settings, _ = plan(agents=agents, steps=[100, 2048, 50_000])
    assert [one.copies for one in settings] == [16, 100, 32, 100, settings[0].traits.copies, 100]


def test_problems_need_not_be_a_cross_product():
    problems = [
        {"name": "small", "game": Game.random(3, 2), "steps": 50, "gamma": 0.5},
        {"name": "large", "game": Game.random(5, 4), "listener": "noisy", "temperature": 0.1},
        {"environment": "sequence", "temperature": [2, 3], "agents": "optimum"},
    ]
    keys = {"agents": "discrete-sac", "steps": 70, "temperatures": [0.5, 1]}
    settings, manifest = plan(problems=problems, **keys)
    assert [(row["problem"], row["game"], row["budget"]) for row in manifest["settings"]] == [
        ("small, temperature=0.5", "game", 50),
        ("small, temperature=1", "game", 50),
        ("large", "game #2", 70),
        ("temperature=2", "example", 0),
        ("temperature=3", "example", 0),
    ]
    assert [setting.problem.gamma for setting in settings] == [0.5, 0.5, 1, 1, 1]


def test_by_default_only_agents_that_take_a_reference_meet_one():
    settings, _ = plan(games="scalar", reference=[0.2, 0.3, 0.5], agents=None)
    assert [one.speaker.name for one in settings] == ["rsa", "discrete-sac", "ppo", "a2c", "dqn"]


def test_in_the_demo_the_assumed_speaker_falls_short(request):
    hidden, _ = read_keys(request.config.rootpath / "scripts/demo.toml")["problems"]
    agents = hidden["agents"][:3]
    told, assumed, learner = sweep(problems=hidden | {"agents": agents}, workers=0).summary().regret
    assert told <= learner < 0.01 < 0.1 < assumed


def test_a_device_goes_to_the_agents_that_take_one():
    settings, _ = plan(agents=["rsa", "discrete-sac", "ppo"], device="cuda")
    assert [one.speaker.arguments for one in settings] == [{}, {"device": "cuda"}, {}]


@pytest.mark.parametrize("form", ["'{}'", "{{file = '{}', encoding = 'cp1251'}}"])
def test_paths_start_from_the_sweep_file(tmp_path, form):
    (tmp_path / "game.csv").write_text(",a,b\nx,1,1\ny,0,1\n")
    (tmp_path / "ears.csv").write_text(",b,a\ny,0.75,0.25\nx,0.5,0.5\n")
    game, ears = form.format("game.csv"), form.format("ears.csv")
    (tmp_path / "s.toml").write_text(
        f"games = {game}\nagents = 'rsa'\nlisteners = {{kind='population', members=[{ears}]}}"
    )
    results = sweep(tmp_path / "s.toml", workers=0)
    np.testing.assert_allclose(results.listeners[0], [[0.5, 0.5], [0.25, 0.75]])


@pytest.mark.parametrize("line", ["listeners = 'trap:f'", "agents = {kind = 'trap:f'}"])
def test_a_file_imports_nothing_by_itself(tmp_path, monkeypatch, line):
    monkeypatch.syspath_prepend(tmp_path)
    (tmp_path / "trap.py").write_text(f"open({str(tmp_path / 'ran')!r}, 'w').close()")
    (tmp_path / "s.toml").write_text(line)
    with pytest.raises(ValueError, match="--import trap"):
        sweep(tmp_path / "s.toml")
    assert not (tmp_path / "ran").exists()


def test_a_newer_file_asks_for_an_upgrade(tmp_path):
    (tmp_path / "s.toml").write_text("version = 2")
    with pytest.raises(ValueError, match=r"version 2.*Upgrade"):
        sweep(tmp_path / "s.toml")


def test_any_file_runs_or_is_refused(tmp_path):
    values = ["1", "-1", "0.5", "nan", "true", "'rsa'", "'noisy'", "''", "'a.csv'", '"\\u0000."']
    values += ["[]", "[1, 2]", "[[1]]", "{}", "{kind = 1}", "{kind = []}", "1979-05-27", "[" * 600]
    names = ["kind", "each", "noise", "base", "members", "steps", "reward", "truth", "num_envs"]
    keys = [*Specification.__dataclass_fields__, "version", "out", "file"]
    kinds = ["noisy", "population", "rsa", "discrete-sac", "referential", "random"]
    rng, outcomes = random.Random(0), set()
    for _ in range(400):
        value = rng.choice(values)
        if rng.random() < 0.6:
            kind = rng.choice(["", *(f"kind = '{kind}', " for kind in kinds)])
            value = f"{{{kind}{rng.choice(names)} = {value}}}"
        lines = {"agents": "'rsa'", "seeds": "1", "steps": "40", rng.choice(keys): value}
        (tmp_path / "s.toml").write_text("\n".join(f"{k} = {v}" for k, v in lines.items()))
        try:
            outcomes.add(set(sweep(tmp_path / "s.toml", workers=0).runs["error"]) == {""})
        except ValueError:
            outcomes.add("refused")
    assert outcomes == {True, "refused"}


def test_a_version_1_file_still_runs(request):
    runs = sweep(request.config.rootpath / "tests/stored/sweep_v1.toml", workers=0).runs
    assert len(runs) == 2 * 2 * 2 * 2 * 2  # Games, noises, agents, temperatures, seeds.
    assert set(runs["seed"]) == {3, 7}
    assert runs["regret"].notna().all()
