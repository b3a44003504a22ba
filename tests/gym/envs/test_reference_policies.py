"""Reward − temperature · KL(policy ‖ reference), against closed forms and sums over messages."""

import gymnasium as gym
import numpy as np
import pytest
from scipy.special import rel_entr

from sacrsa_gym import BayesianSpeaker, Game, normalise, optimum, regret, solve
from sacrsa_gym.policies import probability_function

ID = "RSAReferential-v0"


def rows(shape, seed=0, zeros=0.0):
    weights = np.random.default_rng(seed).random(shape)
    return normalise(weights * (weights >= zeros * weights.max(axis=-1, keepdims=True)))


def test_a_reference_is_an_utterance_prior(game):
    reference = np.array([0.1, 0.4, 0.2, 0.25, 0.05])
    as_costs = game.replace(costs=game.costs - 0.5 * np.log(reference))
    best = optimum(gym.make(ID, game=game), 0.5, reference=reference)
    np.testing.assert_allclose(best.policy, solve(as_costs, 2).speaker, atol=1e-9)


@pytest.mark.parametrize("temperature", [0, 0.3, 5])
def test_regret_is_the_objective_written_out(game, temperature):
    env = gym.make(ID, game=game, listener="noisy")
    reference = rows((4, 5), zeros=0.4)
    policy, q = normalise(rows((4, 5), 1) * reference), optimum(env).q
    value = (policy * q - temperature * rel_entr(policy, reference)).sum(axis=1)
    if temperature:
        best = temperature * np.log((reference * np.exp(q / temperature)).sum(axis=1))
    else:
        best = np.where(reference > 0, q, -np.inf).max(axis=1)
    lost = regret(env, policy, temperature, reference=reference)
    assert lost == pytest.approx(game.prior @ (best - value))
    assert regret(env, rows((4, 5)), temperature, reference=reference) == np.inf


def test_mass_that_the_mask_removes_is_not_renormalised():
    env = gym.make(ID, game=Game(np.eye(2)), truthful=True)
    assert optimum(env, 2, reference=[0.5, 0.5]).value == pytest.approx(2 * np.log(0.5))
    with pytest.raises(ValueError, match="no policy has a finite value"):
        optimum(env, reference=[1, 0])


def test_at_temperature_0_the_reference_settles_ties():
    best = optimum(gym.make(ID, game=Game([[1], [1], [0]])), 0, reference=[0.1, 0.3, 0.6])
    np.testing.assert_allclose(best.policy, [[0.25, 0.75, 0]])


@pytest.mark.parametrize("truthful", [False, True])
@pytest.mark.parametrize("seed", range(3))
def test_the_sequence_optimum_is_a_sum_over_messages(game, truthful, seed):
    env = gym.make("RSASequence-v0", game=game, truthful=truthful)
    reference = rows((31 * 4, 6), seed, zeros=0.5)
    reference[:4] = 1 / 6  # Later states may be dead ends, which the optimum must avoid.

    def total(said, message, meaning):
        belief = normalise(game.prior * game.truth[said].prod(axis=0))[meaning]
        ending = max(belief, np.exp(-20)) * np.exp(-(game.costs[said] + 0.5).sum())
        if len(said) == 3:
            return ending
        *words, stop = reference[message * 4 + meaning]
        return stop * ending + sum(
            chance * total([*said, word], message * 5 + word + 1, meaning)
            for word, chance in enumerate(words)
            if game.truth[word, meaning] or not truthful
        )

    best = optimum(env, reference=reference)
    assert best.value == pytest.approx(game.prior @ np.log([total([], 0, m) for m in range(4)]))
    assert regret(env, best.policy, reference=reference) < 1e-12
    assert regret(env, rows(reference.shape), reference=reference) == np.inf


@pytest.mark.parametrize(
    ("name", "settings"),
    [
        ("Referential", {"observation": "one_hot"}),
        ("Sequence", {"observation": "one_hot"}),
        ("Context", {"split": "held_out"}),
        ("Repeated", {"rounds": 3}),
    ],
)
def test_a_function_serves_as_reference_everywhere(game, name, settings, make_vec, play):
    envs = make_vec(name, 20_000, game=game, listener="noisy", reward="probability", **settings)
    table = rows((4, envs.single_action_space.n))

    def reference(observations, masks):
        return table[observations[:, :4].argmax(axis=1)]

    best = optimum(envs, 0.5, 0.9, reference)
    assert regret(envs, best.policy, 0.5, 0.9, reference) < 1e-12
    # The reference itself pays no KL, so its value is its plain return.
    own = best.value - regret(envs, reference, 0.5, 0.9, reference)
    assert play(envs, reference, 0, 0.9)[0].mean() == pytest.approx(own, abs=0.02)


@pytest.mark.parametrize("name", ["Referential", "Sentence", "Repeated"])
def test_a_reference_of_several_runs_is_refused(name):
    def two_runs(observations, masks):
        return normalise([masks, masks])

    with pytest.raises(ValueError, match="one policy, and not 2"):
        regret(gym.make(f"RSA{name}-v0"), two_runs, reference=two_runs)


def test_a_reference_that_reads_the_history_has_regrets_but_no_optimal_table():
    env = gym.make("RSARepeated-v0", rounds=3)
    reference = BayesianSpeaker(env)
    assert (
        0
        < regret(env, reference, 100, reference=reference)
        < regret(env, reference, 1, 1, reference)
    )
    with pytest.raises(ValueError, match="depends on the rounds played"):
        optimum(env, reference=reference)


@pytest.mark.parametrize("observation", ["index", "one_hot"])
def test_every_form_of_policy_becomes_the_same_function(observation):
    class Tabled:
        def policy_table(self):
            return table

    envs = gym.make_vec(ID, 6, observation=observation)
    table, seen = np.tile(rows(5), (4, 1)), envs.reset(seed=0)[0]
    for policy in (table, table[0], Tabled(), lambda _, masks: masks * table[0]):
        np.testing.assert_allclose(probability_function(policy, envs)(seen), table[[0] * 6])
    meanings = seen if seen.ndim == 1 else seen.argmax(axis=1)
    np.testing.assert_allclose(
        probability_function(rows((4, 5)), envs)(seen), rows((4, 5))[meanings]
    )
    with pytest.raises(ValueError, match="reference can be a table only"):
        probability_function(table, gym.make("RSARepeated-v0"), "reference")
