"""Time and samples until an agent's exact regret falls to a target."""

import time
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import gymnasium as gym
from threadpoolctl import threadpool_limits

from sacrsa_gym import Game, regret


@dataclass(frozen=True)
class Problem:
    """An environment, the regret to reach there, and the most seconds that a run may take."""

    env_id: str
    arguments: dict[str, Any]
    target: float
    cap: float
    copies: int = 256

    def train_envs(self) -> Any:
        return gym.make_vec(self.env_id, num_envs=self.copies, **self.arguments)

    def judge(self) -> Any:
        """A separate environment that scores policies, on held-out data if there is any."""
        env = gym.make(self.env_id, **self.arguments)
        if env.metadata["has_held_out"]:
            return gym.make(self.env_id, split="held_out", **self.arguments)
        return env


@dataclass(frozen=True)
class Finish:
    seconds: float
    samples: int
    regret: float
    arrived: bool


def _referential(game: Any, listener: str, cap: float) -> Problem:
    return Problem("RSAReferential-v0", {"game": game, "listener": listener}, 0.01, cap)


PROBLEMS = {
    f"{name}, {listener}": _referential(game, listener, cap)
    for name, game, cap in [
        ("example", "example", 2.0),
        ("50×40", Game.random(50, 40), 5.0),
        ("200×200", Game.random(200, 200), 45.0),
    ]
    for listener in ("literal", "noisy")
} | {"context": Problem("RSAContext-v0", {}, 0.05, 20.0)}


def race(make: Callable[[Any], Any], problem: Problem, cap: float | None = None) -> Finish:
    """Build an agent with `make(envs)` and train it until it arrives or runs out of time.

    The clock is CPU time, on one thread. It runs while the agent is built and trained, and stops
    while it is scored, which happens after a round once the samples have grown by 3%.
    """
    envs, judge, cap = problem.train_envs(), problem.judge(), cap or problem.cap
    finish = Finish(0.0, 0, float("inf"), False)

    def go_on(agent: Any) -> bool:
        nonlocal finish, started
        paused = time.process_time()
        out_of_time = paused - started > cap
        if out_of_time or agent.num_timesteps >= 1.03 * finish.samples:
            lost = float(regret(judge, agent))
            finish = Finish(paused - started, agent.num_timesteps, lost, lost <= problem.target)
            started += time.process_time() - paused
        return not (finish.arrived or out_of_time)

    with threadpool_limits(1):
        started = time.process_time()
        make(envs).learn(10**12, callback=go_on)
    return finish


def warm_up(make: Callable[[Any], Any], problem: Problem) -> None:
    """Pay for the imports that the first update of a process triggers, before any clock runs."""
    make(problem.train_envs()).learn(1_000)
