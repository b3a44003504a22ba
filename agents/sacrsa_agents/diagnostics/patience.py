"""Tell a slow agent from a wrong one: with more training, only the slow one's error goes."""

import math
from collections.abc import Iterator, Sequence
from typing import Any

from sacrsa_agents.diagnostics.diagnosis import Finding
from sacrsa_agents.diagnostics.forks import ForkEnv
from sacrsa_agents.diagnostics.ladder import TOLERANCE, Rung
from sacrsa_agents.diagnostics.subject import Subject
from sacrsa_agents.evaluation.plugin import SAMPLES, learn_more

FEWEST_DOUBLINGS, MOST_DOUBLINGS = 2, 4


class Trial:
    """An agent on some rungs of `env`, and its log-odds on each after every round of training."""

    def __init__(self, subject: Subject, agent: Any, env: ForkEnv) -> None:
        self._subject, self._agent, self._env = subject, agent, env
        self._rungs = [subject.rungs[name] for name in env.forks if name in subject.rungs]
        self._readings: list[dict[str, float]] = []
        self.steps = 0

    def train(self, steps: int) -> None:
        """One round."""
        learn_more(self._agent, steps)
        self.steps += steps
        names = [rung.name for rung in self._rungs]
        self._readings.append({n: self._subject.log_odds(self._agent, self._env, n) for n in names})

    def misses(self) -> list[str]:
        """The rungs that the agent would fail now."""
        return [rung.name for rung in self._rungs if not rung.admits(self._readings[-1][rung.name])]

    def findings(self, names: Sequence[str]) -> Iterator[Finding]:
        """Double the training until these rungs pass or the agent settles, and judge them."""
        while set(names) & set(self.misses()) and len(self._readings) <= MOST_DOUBLINGS:
            if len(self._readings) > FEWEST_DOUBLINGS and self._has_settled():
                break
            self.train(self.steps)
        return (self._finding(self._subject.rungs[name]) for name in names)

    def _has_settled(self) -> bool:
        before, now = self._readings[-2:]
        if abs(now.get("reward", math.inf)) < TOLERANCE:
            return False  # It may still be warming up.
        off = [rung.name for rung in self._rungs if abs(now[rung.name] - rung.exact) > TOLERANCE]
        return all(abs(now[name] - before[name]) < _noise(now[name]) for name in off)

    def _finding(self, rung: Rung) -> Finding:
        series = [reading[rung.name] for reading in self._readings]
        detail = f"log-odds {series[-1]:+.2f}, exact {rung.exact:+.2f}"
        if len(series) > 1:
            detail += f", after {self.steps:,} steps"
        if rung.admits(series[-1]):
            return Finding(rung.name, "passed", detail)
        errors = [abs(log_odds - rung.exact) for log_odds in series[-3:]]
        is_improving = errors[0] > errors[1] > errors[2] and errors[0] - errors[2] > _noise(
            series[-1]
        )
        if is_improving and not self._has_settled():
            cause = "The agent is slow, and was still improving. Allow more steps."
            return Finding(rung.name, "slow", detail, cause)
        cause = rung.too_left if series[-1] < rung.band[0] else rung.too_right
        return Finding(rung.name, "failed", detail, cause)


def _noise(log_odds: float) -> float:
    """A change too small to count: four standard errors of sampled log-odds."""
    return 4 * 2 * math.cosh(log_odds / 2) / math.sqrt(SAMPLES)
