"""One agent on some rungs: how it is built, trained and measured, and whether it is slow or wrong.

With more training, only a slow agent's error goes away.
"""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from gymnasium.vector import AutoresetMode, SyncVectorEnv

from sacrsa_agents.diagnostics import ladder
from sacrsa_agents.diagnostics.diagnosis import Finding
from sacrsa_agents.diagnostics.forks import CELLS, ForkEnv
from sacrsa_agents.evaluation import plugin
from sacrsa_agents.evaluation.plugin import SAMPLES
from sacrsa_gym.policies import probability_function
from sacrsa_gym.probability import Floats, choose

FEWEST_DOUBLINGS, MOST_DOUBLINGS = 2, 4


@dataclass
class Subject:
    """A factory and the spaces that it is tested in. `steps` grows if its agent is slow."""

    factory: Callable[..., Any]
    steps: int
    seed: int
    actions: str
    observations: str


class Trial:
    """A new agent, in an environment that holds the rungs with these `names`.

    With `autoreset`, the agent trains on a vector of two such environments.
    """

    def __init__(
        self,
        subject: Subject,
        names: Sequence[str],
        autoreset: AutoresetMode | None = None,
        with_reference: bool = False,
    ) -> None:
        # An agent that takes no discount must have none, as in a sweep.
        gamma = ladder.GAMMA if plugin.takes_keyword(subject.factory, "gamma") else 1.0
        rungs = ladder.rungs(gamma)
        self._rungs = {name: rungs[name] for name in names}
        forks, starts = ladder.layout(list(self._rungs.values()))

        def new_env() -> ForkEnv:
            return ForkEnv(forks, starts, subject.actions, subject.observations)

        self.env = new_env()
        self.agent = plugin.build_agent(
            subject.factory,
            SyncVectorEnv([new_env] * 2, autoreset_mode=autoreset) if autoreset else self.env,
            temperature=ladder.TEMPERATURE,
            seed=subject.seed,
            gamma=gamma,
            reference=self.env.reference if with_reference else None,
        )
        self.steps = 0
        self._log_odds: list[dict[str, float]] = []  # On each rung, after each round.

    def train(self, steps: float) -> "Trial":
        """One round of training, and then a measurement on each rung."""
        plugin.learn_more(self.agent, round(steps))
        self.steps += round(steps)
        rights = {name: np.count_nonzero(self.sample(name)[:, 0] > 0) for name in self._rungs}
        self._log_odds.append(
            {name: math.log((n + 0.5) / (SAMPLES - n + 0.5)) for name, n in rights.items()}
        )
        return self

    def sample(self, state: str) -> Floats:
        """Actions that the agent takes in `state`, as points of the cube."""
        agent, env = self.agent, self.env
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

    def masked_samples(self) -> int:
        """How many of its sampled actions are masked, in the state that allows only one."""
        return int((self.sample("narrow") != CELLS[0]).any(axis=1).sum())

    def misses(self) -> list[str]:
        """The rungs that the agent would fail now."""
        now = self._log_odds[-1]
        return [name for name, rung in self._rungs.items() if not rung.admits(now[name])]

    def findings(self, names: Sequence[str]) -> list[Finding]:
        """Double the training until these rungs pass or the agent settles, and judge them."""
        while set(names) & set(self.misses()) and len(self._log_odds) <= MOST_DOUBLINGS:
            if len(self._log_odds) > FEWEST_DOUBLINGS and self._has_settled():
                break
            self.train(self.steps)
        return [self._finding(self._rungs[name]) for name in names]

    def _has_settled(self) -> bool:
        before, now = self._log_odds[-2:]
        if abs(now.get("reward", math.inf)) < ladder.TOLERANCE:
            return False  # It may still be warming up.
        return all(
            abs(now[name] - before[name]) < _noise(now[name])
            for name, rung in self._rungs.items()
            if abs(now[name] - rung.exact) > ladder.TOLERANCE
        )

    def _finding(self, rung: ladder.Rung) -> Finding:
        series = [log_odds[rung.name] for log_odds in self._log_odds]
        now = series[-1]
        detail = f"log-odds {now:+.2f}, exact {rung.exact:+.2f}"
        if len(series) > 1:
            detail += f", after {self.steps:,} steps"
        if rung.admits(now):
            return Finding(rung.name, "passed", detail)
        first, second, last = (abs(log_odds - rung.exact) for log_odds in series[-3:])
        if first > second > last and first - last > _noise(now) and not self._has_settled():
            cause = "The agent is slow, and was still improving. Allow more steps."
            return Finding(rung.name, "slow", detail, cause)
        cause = rung.too_left if now < rung.exact else rung.too_right
        return Finding(rung.name, "failed", detail, cause)


def _noise(log_odds: float) -> float:
    """A change too small to count: four standard errors of sampled log-odds."""
    return 4 * 2 * math.cosh(log_odds / 2) / math.sqrt(SAMPLES)
