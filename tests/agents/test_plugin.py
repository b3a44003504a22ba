from types import SimpleNamespace

import gymnasium as gym
import numpy as np
import pytest
from scipy.stats import norm

from sacrsa_agents.evaluation import plugin
from sacrsa_agents.evaluation.plugin import build_agent, is_sampled, policy_of
from sacrsa_gym import optimum, regret
from sacrsa_gym.probability import choose


def test_choices_are_counted_where_there_is_only_predict():
    env, rng = gym.make("RSAReferential-v0", game="scalar"), np.random.default_rng(0)
    table = optimum(env).policy
    agent = SimpleNamespace(
        predict=lambda seen, deterministic: (choose(table[seen], rng.random(len(seen))), None)
    )
    assert is_sampled(agent)
    assert regret(env, policy_of(agent, env)) < 1e-3


def test_a_squashed_gaussian_is_fitted_and_other_shapes_are_refused():
    env, rng = gym.make("RSAContinuous-v0"), np.random.default_rng(0)

    def scored(draw):
        def predict(seen, deterministic):
            return draw((len(seen), *env.action_space.shape)), None

        return regret(env, policy_of(SimpleNamespace(predict=predict), env))

    def exact(_, actions):
        return (norm.logpdf(np.arctanh(actions), 0.2, 0.5) - np.log1p(-(actions**2))).sum(-1)

    estimate = scored(lambda shape: np.tanh(rng.normal(0.2, 0.5, shape)))
    assert estimate == pytest.approx(regret(env, exact), rel=0.05)
    with pytest.raises(ValueError, match="no squashed Gaussian"):
        scored(lambda shape: rng.choice([-0.5, 0.5], shape))


@pytest.mark.parametrize("objective", [{"gamma": 0.5}, {"reference": [0.5, 0.5]}])
def test_a_factory_must_take_the_whole_objective(objective):
    with pytest.raises(ValueError, match=f"must take {next(iter(objective))}="):
        build_agent(lambda env, temperature, seed: None, None, temperature=1, seed=0, **objective)


def test_a_factory_that_requires_a_reference_is_told_that_there_is_none():
    def make(env, temperature, seed, reference):
        return SimpleNamespace(learn=None, predict=None, reference=reference)

    assert build_agent(make, None, temperature=1, seed=0).reference is None


def sampler(policy, counts):
    rng = np.random.default_rng(0)

    def predict(seen, deterministic, action_masks):
        counts.append(len(seen))
        return choose(policy(seen, action_masks), rng.random(len(seen))), None

    return SimpleNamespace(predict=predict)


@pytest.mark.parametrize("name", ["RSARepeated-v0", "RSASentence-v0", "RSAContext-v0"])
def test_many_states_get_few_samples_each_and_no_bias_from_that(name):
    def uniform(_, masks):
        return masks / masks.sum(axis=1, keepdims=True)

    env, counts = gym.make(name, reward="probability", reward_floor=-1), []
    counted = policy_of(sampler(uniform, counts), env)
    estimate = counted.without_bias(lambda policy: regret(env, policy))
    assert estimate == pytest.approx(regret(env, uniform), abs=0.025)
    assert sum(counts) < 6_000_000


def test_too_many_states_to_sample_are_refused(monkeypatch):
    monkeypatch.setattr(plugin, "MOST_SAMPLED_STATES", 100)
    with pytest.raises(ValueError, match="action_probabilities"):
        policy_of(sampler(None, []), gym.make("RSARepeated-v0"))
