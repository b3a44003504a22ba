import threading

import gymnasium as gym
import numpy as np
import pytest
from scipy import stats

from sacrsa_agents import DiscreteSAC, compare, sweep
from sacrsa_agents.experiments import training
from sacrsa_agents.experiments.scoring import Judge
from sacrsa_gym import Game, normalise, regret, solve
from sacrsa_gym.listeners import LISTENERS


@pytest.fixture(scope="module")
def noisy():
    keys = {"temperatures": [0.5, 2], "seeds": [7, 3, 5], "steps": 1000, "target": 0.005}
    return sweep(listeners="noisy", agents=["rsa", "discrete-sac"], workers=0, **keys)


def test_a_batched_run_has_the_numbers_of_an_agent_trained_alone(noisy):
    runs = noisy.frame().query("agent == 'discrete-sac'")
    assert set(runs["batch"]) == {6}
    for run in runs.itertuples():
        env = gym.make_vec("RSAReferential-v0", num_envs=16, listener="noisy")
        table = DiscreteSAC(env, run.temperature, run.seed).learn(1000).policy_table()
        assert run.regret == pytest.approx(regret(env, table, run.temperature), abs=1e-12)
        if run.seed == 7:
            np.testing.assert_allclose(noisy.speakers[run.setting], table, atol=1e-12)


def test_steps_to_target_is_the_first_score_at_or_below_it():
    results = compare(listener="noisy", agents="discrete-sac", seeds=1, steps=3000, workers=0)
    curve, run = results.curves, results.runs.iloc[0]
    assert curve["steps"].iloc[0] == 0
    assert run["steps_to_target"] == curve.loc[curve["mean"] <= 0.01, "steps"].min() > 0
    assert 0 < run["seconds_to_target"] < run["seconds"]


def test_intervals_are_students(noisy):
    regrets = noisy.runs.query("setting == 1")["regret"]
    high = stats.t.interval(0.95, 2, regrets.mean(), stats.sem(regrets))[1]
    assert noisy.summary().loc[1, "regret_high"] == pytest.approx(high)
    assert noisy.curves.query("setting == 1")["high"].iloc[-1] == pytest.approx(high)


def test_curves_pool_runs_that_trained_apart():
    results = compare(listener="learning", agents="discrete-sac", seeds=3, steps=200, workers=0)
    regrets, last = results.runs["regret"], results.curves.iloc[-1]
    assert last["mean"] == pytest.approx(regrets.mean())
    assert last["high"] == pytest.approx(
        stats.t.interval(0.95, 2, regrets.mean(), stats.sem(regrets))[1]
    )


def test_a_seed_that_misses_the_target_is_not_left_out_of_the_median():
    results = compare(listener="noisy", agents="discrete-sac", steps=64, target=0, workers=0)
    assert results.summary().loc[0, ["reached", "steps_to_target"]].tolist() == [0, np.inf]
    assert results.table().loc[0, "Steps to 0"] == "> 64"


def test_scoring_is_not_training_time(monkeypatch):
    clock = [0.0]

    def slow(*arguments, regrets=Judge.regrets):
        clock[0] += 100
        return regrets(*arguments)

    monkeypatch.setattr(training.time, "perf_counter", lambda: clock[0])
    monkeypatch.setattr(Judge, "regrets", slow)
    results = compare(agents="discrete-sac", seeds=1, steps=300, workers=0)
    assert clock[0] > 300
    assert results.runs.loc[0, "seconds"] == 0


@pytest.mark.parametrize(
    ("listener", "arguments"),
    [
        ("literal", {"depth": 1}),
        ({"kind": "pragmatic", "depth": 2, "rationality": 0.5}, {"depth": 3}),
        ({"kind": "noisy", "noise": 0.2}, {"channel": 0.8 * np.eye(5) + 0.04}),
        ("mirror", {"depth": None}),
    ],
)
def test_rsa_is_the_speaker_that_solve_gives_for_the_listener(listener, arguments):
    no_floor = {"kind": "referential", "reward_floor": -200}
    keys = {"agents": ["rsa", "rsa-literal"], "seeds": 1, "workers": 0}
    results = compare(environment=no_floor, listener=listener, temperature=2, **keys)
    expected, literal = solve("example", 0.5, **arguments).speaker, solve("example", 0.5).speaker
    np.testing.assert_allclose(results.speakers[0], expected, atol=1e-9)
    assert results.runs["regret"][0] == pytest.approx(0, abs=1e-9)
    distance = np.abs(literal - expected).sum() / 2 / 4
    assert results.runs["distance"][1] == pytest.approx(distance, abs=1e-9)


def test_every_learner_meets_converged_rsa_in_the_mirror_below_rationality_one():
    agents = [{"kind": "sac-rsa", "steps": 50}, "discrete-sac"]
    results = compare(
        listener="mirror", temperature=2, agents=agents, steps=3000, seeds=1, workers=0
    )
    one_level = (
        np.abs(solve("example", 0.5).speaker - solve("example", 0.5, None).speaker).sum() / 8
    )
    assert (results.runs["distance"] < one_level / 5).all()
    assert {"actor_loss", "critic_loss", "entropy"} <= set(results.curves["metric"])
    np.testing.assert_allclose(
        results.listeners[0], solve("example", 0.5, None).listener, atol=1e-4
    )


def test_vocabulary_is_the_perplexity_of_the_words_used():
    game = Game(np.eye(3), prior=[2, 1, 1])
    run = compare(game, agents="rsa", seeds=1, workers=0).runs.iloc[0]
    assert run["vocabulary"] == pytest.approx(2**1.5)
    assert run["success"] == pytest.approx(1)


def test_held_out_regret_is_against_the_held_out_members():
    listener = {"kind": "population", "members": ["literal", "pragmatic"], "held_out": 1}
    run = compare(listener=listener, agents="rsa", seeds=1, workers=0).runs.iloc[0]
    other = gym.make("RSAReferential-v0", listener="pragmatic")
    assert run["held_out_regret"] == pytest.approx(regret(other, solve("example").speaker))
    assert run["held_out_regret"] > 0.001


def test_every_listener_takes_part():
    agents = ["rsa", "sac-rsa", "discrete-sac"]
    results = sweep(listeners=list(LISTENERS), agents=agents, seeds=1, steps=40, workers=0)
    assert set(results.runs["error"]) == {""}
    assert results.runs[["regret", "distance", "success"]].notna().all(axis=None)


@pytest.mark.parametrize(
    ("environment", "speakers"),
    [
        ("referential", "rsa sac-rsa discrete-sac ppo a2c dqn"),
        ("sequence", "optimum discrete-sac ppo a2c dqn"),
        ({"kind": "context", "distractors": 2}, "optimum discrete-sac ppo a2c dqn"),
        ({"kind": "continuous", "dimensions": 1}, "optimum best-gaussian sac sb3-sac"),
        ({"kind": "repeated", "rounds": 2}, "upper-bound bayesian discrete-sac ppo a2c dqn"),
    ],
)
def test_each_environment_has_the_speakers_that_fit_it(environment, speakers):
    keys = {"seeds": 1, "steps": 16, "evaluations": 1, "workers": 0}
    runs = compare("example", environment=environment, **keys).frame()
    assert list(runs["agent"]) == speakers.split()
    assert set(runs["error"]) == {""}
    assert runs["regret"][0] == pytest.approx(0, abs=1e-6)
    assert runs["regret"].notna().all()
    assert runs["held_out_regret"].notna().any() == (runs["environment"][0] == "context")


def test_agents_train_undiscounted_unless_told_otherwise():
    gammas = []

    def make(env, temperature, seed, gamma=0.99):
        gammas.append(gamma)
        return DiscreteSAC(env, temperature, seed, gamma=gamma)

    compare(agents=[make, {"kind": make, "gamma": 0.5}], seeds=1, steps=16, workers=0)
    assert gammas[-2:] == [1.0, 0.5]


def test_workers_get_games_and_listeners_that_exist_only_here(monkeypatch, assert_same_numbers):
    lock, asked = threading.Lock(), []  # A lock cannot be pickled.

    def blurry(game, blur=0.5):
        with lock:
            asked.append(blur)
        return normalise(game.truth + blur)

    monkeypatch.setitem(LISTENERS, "blurry", blurry)
    nested = {"kind": "noisy", "base": {"kind": "blurry", "blur": 0.25}}
    keys = {
        "games": Game.random(4, 3, density=0.5),
        "listeners": ["blurry", nested, lambda game: blurry(game, 1), lambda game: blurry(game, 2)],
        "agents": ["rsa", "discrete-sac"],
        "steps": 100,
    }
    results = sweep(workers=2, **keys)
    assert asked == [0.5, 0.25, 1, 2]
    assert set(results.runs["error"]) == {""}
    assert results.settings["problem"].nunique() == 4
    assert_same_numbers(results, sweep(workers=0, **keys))
