"""Mistakes get a message, and extreme games stay within bounds."""

import tracemalloc

import gymnasium as gym
import numpy as np
import pytest

from sacrsa_gym import BayesianSpeaker, Game, as_listener, optimum, regret, success
from sacrsa_gym.envs import ENVIRONMENTS


def make(name="referential", **settings):
    return gym.make(ENVIRONMENTS[name], **settings)


@pytest.mark.parametrize(
    ("attempt", "message"),
    [
        (lambda: make().reset(seed=1.5), "seed must be a whole number"),
        (lambda: regret(make(), lambda: None), r"policy must be a function of \(observations"),
        (lambda: success(make(), lambda states, _: (states, None)), "probabilities from policy"),
        (lambda: regret(make("repeated"), np.full((2, 4, 4, 4), 0.25)), "one policy at a time"),
        (lambda: regret(make("repeated"), np.full((3, 4, 4), 0.25)), "for each partner"),
        (lambda: BayesianSpeaker(make("repeated")).predict(3), "observations must have shape"),
        (lambda: optimum(make("continuous", dimensions=1)).q([0], [0]), "observations must"),
    ],
)
def test_mistakes_are_named(attempt, message):
    with pytest.raises(ValueError, match=message):
        attempt()


def test_masks_need_a_reset():
    with pytest.raises(gym.error.ResetNeeded):
        make(truthful=True).unwrapped.action_masks()


def test_the_continuous_optimum_takes_one_pair_as_it_takes_a_batch():
    best = optimum(make("continuous", dimensions=1))
    assert best.policy(np.eye(5)[1], [0.2]) == best.policy(np.eye(5)[1:2], [[0.2]])[0]


@pytest.mark.parametrize("name", ENVIRONMENTS)
@pytest.mark.parametrize("truth", [[[1], [0]], [[1, 1, 0]]], ids=["one meaning", "one utterance"])
def test_the_smallest_games_have_held_out_listeners_and_an_optimum(name, truth):
    listener = {"kind": "population", "size": 1, "held_out": 1}
    settings = {"dimensions": 1} if name == "continuous" else {}
    env = make(name, game=Game(truth), listener=listener, split="held_out", **settings)
    env.reset(seed=0)
    assert np.isfinite(env.step(env.action_space.sample())[1])
    assert regret(env, optimum(env, 1e3).policy, 1e3) < 1e-6


def test_long_states_are_not_drawn_far_ahead():
    env = make("repeated", game=Game.random(100, 100))
    tracemalloc.start()
    for _ in range(1000):
        env.reset()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 20e6


def nested(depth):
    listener = "literal"
    for _ in range(depth):
        listener = {"kind": "noisy", "base": {"kind": "population", "members": [listener] * 2}}
    return listener


LARGE, CROWD = Game.random(200, 200), {"kind": "population", "size": 10_000}


@pytest.mark.parametrize(
    ("attempt", "message"),
    [
        (lambda: gym.make_vec("RSARepeated-v0", 10**6, game=LARGE), "Use num_envs="),
        (lambda: gym.make_vec("RSASequence-v0", 10**7, game=LARGE, max_utterances=2), "num_envs="),
        (lambda: gym.make_vec("RSAContext-v0", 10**7), "Use num_envs="),
        (lambda: optimum(make(game=LARGE), np.ones(10**5)), "fewer temperatures"),
        (lambda: regret(make(game=LARGE), np.eye(200), np.ones(10**5)), "fewer temperatures"),
        (lambda: regret(make("repeated"), np.eye(4), np.ones(10**5)), "fewer temperatures"),
        (lambda: regret(make("repeated", game=LARGE, rounds=1000), np.eye(200)), "fewer rounds"),
        (lambda: make(listener={"kind": "population", "members": [CROWD] * 100}), "fewer members"),
        (lambda: as_listener(nested(40))(LARGE), "fewer members"),
        (
            lambda: optimum(make("sequence", max_utterances=8, listener=CROWD | {"size": 400})),
            "smaller population",
        ),
    ],
)
def test_sizes_past_a_limit_are_refused_before_the_work_begins(attempt, message):
    with pytest.raises(ValueError, match=message):
        attempt()
