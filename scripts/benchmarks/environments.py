"""Environment steps a second, beside Gymnasium's own environments."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import gymnasium as gym
from benchmarks.harness import Row, in_turns

from sacrsa_gym import Game

STEPS, COPIES, VECTOR_STEPS = 50_000, 1024, 1_000


def single(env_id: str, steps: int = STEPS, **settings: Any) -> Callable[[], None]:
    """Random steps, with a reset whenever an episode ends."""
    env = gym.make(env_id, **settings)
    env.action_space.seed(0)
    actions = [env.action_space.sample() for _ in range(1_000)] * (steps // 1_000)

    def run() -> None:
        env.reset(seed=0)
        for action in actions:
            _, _, terminated, truncated, _ = env.step(action)
            if terminated or truncated:
                env.reset()

    return run


def vector(env_id: str, steps: int = VECTOR_STEPS, **settings: Any) -> Callable[[], None]:
    envs = gym.make_vec(env_id, COPIES, **settings)
    envs.action_space.seed(0)
    actions = [envs.action_space.sample() for _ in range(20)] * (steps // 20)
    return partial(replay, envs, actions)


def replay(envs: Any, actions: list[Any]) -> None:
    """Take the actions, from the same start each time."""
    envs.reset(seed=0)
    for action in actions:
        envs.step(action)


def rows() -> Iterator[Row]:
    for name, game in (("example", "example"), ("200×200", Game.random(200, 200, seed=1))):
        ours, peer = in_turns(
            single("RSAReferential-v0", game=game), single("FrozenLake-v1"), repeats=9
        )
        note = "We reset after every step; FrozenLake about every eighth"
        yield Row(
            f"One environment, {name}", ours, "FrozenLake", peer, 2, STEPS, "steps", note=note
        )
        ours, peer = in_turns(
            vector("RSAReferential-v0", game=game), vector("CartPole-v1"), repeats=9
        )
        note = "CartPole's reset steps count for it"
        yield Row(
            f"1,024 copies, {name}",
            ours,
            "CartPole",
            peer,
            2,
            COPIES * VECTOR_STEPS,
            "steps",
            note=note,
        )
