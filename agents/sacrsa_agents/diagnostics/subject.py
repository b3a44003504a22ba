"""The agent under test: how it is built, and how its choices are measured."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from sacrsa_agents.diagnostics import ladder
from sacrsa_agents.diagnostics.forks import CELLS, ForkEnv
from sacrsa_agents.evaluation import plugin
from sacrsa_agents.evaluation.plugin import SAMPLES
from sacrsa_gym.policies import probability_function
from sacrsa_gym.probability import Floats, choose


@dataclass
class Subject:
    """A factory and the spaces that it is tested in. `steps` grows if its agent is slow."""

    factory: Callable[..., Any]
    steps: int
    seed: int
    actions: str
    observations: str

    @cached_property
    def gamma(self) -> float:
        """An agent that takes no discount must have none, as in a sweep."""
        return ladder.GAMMA if plugin.takes_keyword(self.factory, "gamma") else 1.0

    @cached_property
    def rungs(self) -> dict[str, ladder.Rung]:
        return ladder.rungs(self.gamma)

    def env(self, names: Sequence[str]) -> ForkEnv:
        """An environment that holds the rungs with these names."""
        forks, starts = ladder.layout([self.rungs[name] for name in names])
        return ForkEnv(forks, starts, self.actions, self.observations)

    def build(self, env: object, reference: object = None) -> Any:
        objective: Any = {"temperature": ladder.TEMPERATURE, "gamma": self.gamma}
        return plugin.build_agent(
            self.factory, env, seed=self.seed, reference=reference, **objective
        )

    def sample(self, agent: Any, env: ForkEnv, state: str) -> Floats:
        """Actions that the agent takes in `state`, as points."""
        observation, mask = env.observe(state), env.mask(state)
        if hasattr(agent, "predict"):
            actions = plugin.sample_actions(agent, [observation], [mask] if env.discrete else None)
            return env.points(actions, SAMPLES)
        quantiles = (np.arange(SAMPLES) + 0.5) / SAMPLES
        if env.discrete:
            rows = probability_function(agent, env)(np.array([observation]), mask[None])
            return CELLS[choose(rows, quantiles)]
        points = np.random.default_rng(0).uniform(-1, 1, (10 * SAMPLES, CELLS.shape[1]))
        log_density = agent.log_density(np.repeat([observation], len(points), axis=0), points)
        totals = np.exp(log_density - np.max(log_density)).cumsum()
        return points[np.searchsorted(totals, quantiles * totals[-1])]

    def log_odds(self, agent: Any, env: ForkEnv, state: str) -> float:
        """The log-odds that the agent goes right."""
        rights = np.count_nonzero(self.sample(agent, env, state)[:, 0] > 0)
        return math.log((rights + 0.5) / (SAMPLES - rights + 0.5))

    def strays(self, agent: Any, env: ForkEnv) -> int:
        """How many of its sampled actions are masked, in the state that allows only one."""
        return int((self.sample(agent, env, "narrow") != CELLS[0]).any(axis=1).sum())
