"""RSASentence-v0: steps beside Gymnasium's vector CartPole, and exact scores of a large game."""

from collections.abc import Callable, Iterator
from functools import partial

import gymnasium as gym
import numpy as np
from benchmarks.environments import COPIES, replay, vector
from benchmarks.harness import Row, in_turns

from sacrsa_gym import Game, grammar_game, normalise, optimum, regret

STEPS = 500
FIVE_FEATURES = {name: [f"{name}{value}" for value in range(10)] for name in "abcde"}


def speaking(game: Game) -> Callable[[], None]:
    """Random words that keep to the tree, so that episodes have their full length."""
    envs, rng = gym.make_vec("RSASentence-v0", COPIES, game=game), np.random.default_rng(0)
    infos, actions = envs.reset(seed=0)[1], []
    for _ in range(STEPS):
        masks = infos["action_mask"]
        actions.append((masks * rng.random(masks.shape)).argmax(axis=1))
        infos = envs.step(actions[-1])[-1]
    return partial(replay, envs, actions)


def rows() -> Iterator[Row]:
    large = grammar_game(FIVE_FEATURES, objects=200, optional=False)
    for name, game in ("48 sentences", grammar_game()), ("100,000 sentences", large):
        ours, peer = in_turns(speaking(game), vector("CartPole-v1", STEPS), repeats=9)
        yield Row(f"1,024 copies, {name}", ours, "CartPole", peer, 1, COPIES * STEPS, "steps")

    env = gym.make("RSASentence-v0", game=large)
    best, babble = in_turns(
        lambda: optimum(env), lambda: regret(env, lambda _, masks: normalise(masks)), repeats=3
    )
    yield Row("The optimum of 100,000 sentences × 200 meanings", best)
    yield Row("The regret of a policy function there", babble)
