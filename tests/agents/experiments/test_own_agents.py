from types import SimpleNamespace

import gymnasium as gym
import numpy as np
import pytest
from scipy import stats
from scipy.special import softmax

from sacrsa_agents import compare, sweep
from sacrsa_agents.evaluation.intervals import interquartile_mean
from sacrsa_gym import optimum, regret


class Averager:
    """Learns each word's mean reward on a single environment, and tells its policy by sampling."""

    def __init__(self, env, temperature, gamma, seed):
        self.env, self.temperature, self.rng = env, temperature, np.random.default_rng(seed)
        self.totals, self.visits = np.zeros((2, env.observation_space.n, env.action_space.n))
        self.history = {"tried": [], "remark": [], "seed": [seed]}

    def learn(self, steps):
        for action in self.rng.integers(self.env.action_space.n, size=steps):
            state, _ = self.env.reset()
            self.totals[state, action] += self.env.step(action)[1]
            self.visits[state, action] += 1
        self.history["tried"].append(self.visits.sum())
        self.history["remark"].append("not a number")

    def logits(self):
        return self.totals / np.maximum(self.visits, 1) / self.temperature

    def predict(self, observations, deterministic=False):
        logits = self.logits()[observations]
        return (logits + self.rng.gumbel(size=logits.shape)).argmax(axis=-1), None


class Telling(Averager):
    def policy_table(self):
        return softmax(self.logits(), axis=1)


class Uneven:
    """Improves steadily, and calls back at steps that depend on its seed."""

    def __init__(self, env, temperature, seed):
        self.best, self.seed, self.num_timesteps = optimum(env).policy, seed, 0

    def learn(self, steps, callback):
        while self.num_timesteps < steps:
            self.num_timesteps += 7 + 6 * self.seed
            callback(self)

    def policy_table(self):
        doubt = (0.1 + 0.2 * self.seed) / (1 + self.num_timesteps / 500)
        return (1 - doubt) * self.best + doubt / self.best.shape[1]


@pytest.fixture(scope="module")
def results():
    agents = [{"kind": Telling, "label": "Mine"}, Averager]
    return compare(listener="noisy", agents=agents, seeds=8, steps=400, evaluations=5, workers=0)


def test_learn_and_a_policy_are_enough(results):
    env = gym.make("RSAReferential-v0", listener="noisy")
    env.reset(seed=3)
    agent = Telling(env, 1.0, 1.0, 3)
    for steps in np.diff(results.seed_curves().query("setting == 0 and seed == 3")["steps"]):
        agent.learn(steps)
    assert agent.visits.sum() == 400
    assert results.runs["regret"][3] == pytest.approx(regret(env, agent))
    assert list(results.settings["speaker"]) == ["Mine", "Averager"]
    assert (results.runs["processor_seconds"] > 0).all()


def test_predict_alone_is_scored_from_samples_and_labelled(results):
    exact, sampled = results.summary()["regret"]
    assert sampled == pytest.approx(exact, abs=0.05)
    assert list(results.table()["Remark"]) == ["", "estimated from samples"]


def test_each_seed_keeps_its_curve_and_the_agents_own_metrics(results):
    curves = results.seed_curves()
    assert set(curves) == {"setting", "seed", "steps", "regret", "success", "tried"}
    trained = curves.query("steps > 0")
    assert len(trained) == 2 * 8 * 5
    assert trained["tried"].tolist() == trained["steps"].tolist()
    for name in ("regret", "success"):
        assert curves.query("steps == 400")[name].tolist() == results.runs[name].tolist()


def test_the_interquartile_mean_and_its_interval_are_scipys(results):
    regrets, row = results.runs["regret"][:8], results.summary().loc[0]
    assert row["regret_iqm"] == pytest.approx(stats.trim_mean(regrets, 0.25))
    assert row["regret_iqm_low"] < row["regret_iqm"] < row["regret_iqm_high"]
    values = np.random.default_rng(0).exponential(size=30)
    interval = stats.bootstrap(
        [values],
        lambda sample, axis: stats.trim_mean(sample, 0.25, axis),
        method="percentile",
        random_state=np.random.default_rng(1),
    ).confidence_interval
    assert interquartile_mean(values)[1:] == pytest.approx(interval, rel=0.05)


def test_seeds_that_call_back_at_different_steps_give_a_mean_over_all_of_them():
    results = compare(agents=Uneven, seeds=4, steps=2000, workers=0)
    mean = results.curves.query("metric == 'regret'").set_index("steps")["mean"]
    each = results.seed_curves().pivot(index="steps", columns="seed", values="regret")
    assert each.isna().any(axis=None)
    np.testing.assert_allclose(mean, each.ffill().mean(axis=1))
    assert mean.is_monotonic_decreasing


def test_an_agent_that_cannot_take_a_problem_stops_the_sweep_unless_told_not_to():
    problems = [{}, {"reference": [0.2, 0.3, 0.5]}]
    keys = {"games": "scalar", "agents": Telling, "seeds": 1, "steps": 40, "workers": 0}
    with pytest.raises(ValueError, match=r"Telling: .* must take reference="):
        sweep(problems=problems, **keys)
    errors = sweep(problems=problems, check_first=False, **keys).runs["error"]
    assert ["reference" in error for error in errors] == [False, True]


def test_a_temperature_in_the_agents_table_counts_though_the_agent_does_not_show_it():
    def make(env, temperature, seed):
        return SimpleNamespace(learn=id, policy_table=optimum(env, temperature).policy)

    agent = {"kind": make, "temperature": 0.25}
    run = compare(agents=agent, seeds=1, evaluations=1, workers=0).runs.iloc[0]
    assert run[["final_temperature", "regret"]].tolist() == pytest.approx([0.25, 0])


def test_a_stable_baselines_model_is_scored_at_the_temperature_that_it_tunes():
    from stable_baselines3 import SAC

    def make(env, temperature, seed):
        return SAC("MlpPolicy", env, ent_coef="auto_0.3", buffer_size=100, seed=seed)

    keys = {"seeds": 1, "steps": 10, "evaluations": 1, "workers": 0}
    runs = compare(environment={"kind": "continuous", "dimensions": 1}, agents=make, **keys).runs
    assert runs["final_temperature"][0] == pytest.approx(0.3)


class Rollouts(Telling):
    """Trains in whole rollouts of 100 steps, as PPO does."""

    def __init__(self, env, temperature, seed, rounding):
        super().__init__(env, temperature, 1.0, seed)
        self.rounding = rounding

    def learn(self, steps):
        super().learn(100 * int(self.rounding(steps / 100)))


class Counting(Rollouts):
    num_timesteps = property(lambda self: int(self.visits.sum()))


@pytest.mark.parametrize("kind", [Rollouts, Counting])
@pytest.mark.parametrize("rounding", [np.floor, np.ceil])
def test_an_agent_that_trains_in_whole_rollouts_gets_its_budget_and_no_more(kind, rounding):
    results = compare(agents={"kind": kind, "rounding": rounding}, seeds=1, steps=2000, workers=0)
    curve = results.seed_curves()
    assert curve["tried"].iloc[-1] == results.runs["steps"][0] == 2000
    assert (curve["tried"].fillna(0) <= curve["steps"]).all()


def test_a_plain_stable_baselines_model_trains_on_between_scores():
    from stable_baselines3 import A2C

    def make(env, temperature, gamma, seed):
        return A2C("MlpPolicy", env, n_steps=8, ent_coef=temperature, gamma=gamma, seed=seed)

    results = compare(agents=make, seeds=1, steps=128, evaluations=3, workers=0)
    assert results.seed_curves()["steps"].tolist() == [0, 32, 64, 128]
    assert results.runs["sampled"][0] == 0
