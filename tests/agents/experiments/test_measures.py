import threading

import gymnasium as gym
import numpy as np
import pytest
from scipy import stats

from sacrsa_agents import SACRSA, DiscreteSAC, compare, sweep
from sacrsa_agents.evaluation import training
from sacrsa_agents.evaluation.measures import SpeakerScorer
from sacrsa_gym import Game, normalise, optimum, regret, solve, success
from sacrsa_gym.envs import ENVIRONMENTS, register_environment
from sacrsa_gym.listeners import LISTENERS
from sacrsa_gym.signalling import SignallingGame, pair_scores


@pytest.fixture(scope="module")
def noisy():
    keys = {"temperatures": [0.5, 1], "seeds": [7, 3, 5], "steps": 1000, "target": 0.005}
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


def test_networks_train_together_too_and_each_as_if_alone():
    agent = {"kind": "discrete-sac", "net_arch": [8], "num_envs": 4}
    keys = {"agents": agent, "steps": 200, "evaluations": 2, "workers": 0}
    together = sweep(temperatures=[0.5, 1], seeds=2, **keys)
    alone = sweep(temperatures=1, seeds=[1], **keys).runs.iloc[0]
    assert set(together.runs["batch"]) == {4}
    assert together.runs["regret"][3] == pytest.approx(alone["regret"], rel=1e-3)
    assert together.runs["regret"][3] != together.seed_curves()["regret"].iloc[-3]


def test_steps_to_target_is_the_first_score_at_or_below_it():
    results = compare(listener="noisy", agents="discrete-sac", seeds=1, steps=3000, workers=0)
    curve, run = results.curves.query("metric == 'regret'"), results.runs.iloc[0]
    assert curve["steps"].iloc[0] == 0
    assert run["steps_to_target"] == curve.loc[curve["mean"] <= 0.01, "steps"].min() > 0
    assert 0 < run["seconds_to_target"] < run["seconds"]


def test_intervals_are_students(noisy):
    regrets = noisy.runs.query("setting == 1")["regret"]
    high = stats.t.interval(0.95, 2, regrets.mean(), stats.sem(regrets))[1]
    assert noisy.summary().loc[1, "regret_high"] == pytest.approx(high)
    assert noisy.curves.query("setting == 1 and metric == 'regret'")["high"].iloc[
        -1
    ] == pytest.approx(high)


def test_curves_pool_runs_that_trained_apart():
    results = compare(listener="learning", agents="discrete-sac", seeds=3, steps=200, workers=0)
    regrets, last = results.runs["regret"], results.curves.query("metric == 'regret'").iloc[-1]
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

    def slow(*arguments, measures=SpeakerScorer.measures, **keywords):
        clock[0] += 100
        return measures(*arguments, **keywords)

    monkeypatch.setattr(training.time, "perf_counter", lambda: clock[0])
    monkeypatch.setattr(training.time, "process_time", lambda: clock[0])
    monkeypatch.setattr(SpeakerScorer, "measures", slow)
    results = compare(agents="discrete-sac", seeds=1, steps=300, workers=0)
    assert clock[0] > 300
    assert results.runs.loc[0, ["seconds", "processor_seconds"]].tolist() == [0, 0]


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


@pytest.mark.parametrize(("listener", "temperature"), [("literal", 10), ("mirror", 5)])
def test_the_floor_follows_the_temperature_so_that_rsa_has_no_regret(listener, temperature):
    keys = {"listener": listener, "temperature": temperature, "seeds": 1, "workers": 0}
    results = compare("scalar", agents="rsa", **keys)
    expected = solve("scalar", 1 / temperature, None if listener == "mirror" else 1).speaker
    np.testing.assert_allclose(results.speakers[0], expected, atol=1e-6)
    assert results.runs["regret"][0] < 1e-5
    floored = {"kind": "referential", "reward_floor": -20}
    literal = "rsa" if listener == "mirror" else "rsa-literal"
    assert compare("scalar", environment=floored, agents=literal, **keys).runs["regret"][0] > 0.01


def test_an_agent_is_scored_on_its_own_objective():
    agents = [{"kind": "discrete-sac", "target_entropy": 0.3}]
    run = compare(agents=agents, seeds=1, steps=3000, workers=0).runs.iloc[0]
    env = gym.make_vec("RSAReferential-v0", num_envs=16)
    agent = DiscreteSAC(env, 1.0, 0, target_entropy=0.3).learn(3000)
    assert run["final_temperature"] == pytest.approx(agent.temperature)
    assert run["regret"] == pytest.approx(regret(env, agent), abs=1e-9)
    assert run["regret"] < regret(env, agent, temperature=1) / 10


def test_gamma_and_a_reference_reach_both_the_agent_and_its_score():
    objective = {"gamma": 0.5, "reference": [0.1, 0.1, 0.2, 0.6]}
    options = {"max_utterances": 2}
    keys = {"agents": ["optimum", "discrete-sac"], "seeds": 1, "steps": 3000, "workers": 0}
    runs = compare("scalar", environment={"kind": "sequence", **options}, **keys, **objective).runs
    env = gym.make("RSASequence-v0", game="scalar", **options)
    assert regret(env, optimum(env).policy, **objective) > 0.1
    assert runs["regret"].max() < 0.01
    assert runs["success"][0] == pytest.approx(success(env, optimum(env, **objective).policy))


def test_at_temperature_zero_everyone_is_scored_on_reward():
    keys = {"agents": ["rsa", "discrete-sac"], "seeds": 1, "steps": 500, "workers": 0}
    results = sweep(games="scalar", temperatures=[0, 1], **keys)
    rewards = np.log(np.maximum(solve("scalar", depth=0).listener.T, np.exp(-20)))
    lost = rewards.max(axis=1) - (results.speakers[1] * rewards).sum(axis=1)
    assert results.runs["regret"][:2].tolist() == pytest.approx([0, lost.mean()], abs=1e-9)
    assert lost.mean() < 1e-3


@pytest.mark.parametrize("listener", ["mirror", "learning"])
def test_two_who_babble_have_not_reached_the_target(listener):
    keys = {"listener": listener, "agents": "sac-rsa", "seeds": 2, "steps": 300, "workers": 0}
    babbling = compare(Game(np.ones((4, 4))), **keys)
    assert babbling.seed_curves().query("steps == 0")["regret"].max() < 1e-9
    assert babbling.table().loc[0, "Remark"] == "babbling (2/2)"
    assert np.isinf(babbling.runs["steps_to_target"]).all()
    assert np.isfinite(
        compare(**keys | {"steps": 20_000 if listener == "learning" else 50}).runs[
            "steps_to_target"
        ]
    ).all()


def test_pairs_are_held_to_accuracy_and_keep_their_languages():
    game = {"kind": "signalling", "attributes": (3, 3), "symbols": 6, "held_out": 0.2}
    results = sweep(environments=game, temperatures=[None, 50], seeds=2, steps=10_000, workers=0)
    env = SignallingGame(attributes=(3, 3), symbols=6, held_out=0.2)
    pair = SACRSA(env, np.repeat([env.metadata["temperature"], 50], 2), [0, 1, 0, 1]).learn(10_000)
    np.testing.assert_allclose(results.runs["success"], pair_scores(env, pair).success)
    np.testing.assert_array_equal(results.tables[1]["language"], pair.language()[2])
    np.testing.assert_allclose(
        results.tables[0]["cross_play"].diagonal(), results.runs["success"][:2]
    )
    assert np.isfinite(results.runs["steps_to_target"]).tolist() == [True, True, False, False]


def test_an_environment_that_is_registered_takes_part(tmp_path, monkeypatch):
    (tmp_path / "mine.py").write_text(
        "from sacrsa_gym.envs.referential import Referential\n"
        "class Mine(Referential):\n"
        "    default_steps, notes = 1234, ('Mind the gap.',)\n"
    )
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setitem(ENVIRONMENTS, "mine", "")
    monkeypatch.setattr(gym.envs.registration, "registry", dict(gym.registry))
    register_environment("mine", "Mine-v0", "mine:Mine")
    results = compare(environment="mine", agents=["rsa", "discrete-sac"], seeds=1, workers=0)
    assert results.runs["regret"].max() < 0.01
    assert results.settings["budget"][1] == 1234
    assert "Mind the gap." in results.notes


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
    results = sweep(
        games="scope", listeners=list(LISTENERS), agents=agents, seeds=1, steps=40, workers=0
    )
    assert set(results.runs["error"]) == {""}
    assert results.runs[["regret", "distance", "success"]].notna().all(axis=None)


@pytest.mark.parametrize(
    ("environment", "speakers"),
    [
        ("referential", "rsa sac-rsa discrete-sac ppo a2c dqn"),
        ("sequence", "optimum discrete-sac ppo a2c dqn"),
        ({"kind": "sequence", "observation": "one_hot"}, "optimum discrete-sac ppo a2c dqn"),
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
