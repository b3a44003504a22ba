"""The benchmark suite: fixed tasks, run as one sweep, and a score from 0 to 1 for each."""

from sacrsa_agents.suites.running import suite
from sacrsa_agents.suites.scores import SuiteScores

__all__ = ["SuiteScores", "suite"]
