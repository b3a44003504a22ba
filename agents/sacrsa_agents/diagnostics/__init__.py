"""A correctness test for any maximum-entropy agent."""

from sacrsa_agents.diagnostics.check import check_agent
from sacrsa_agents.diagnostics.diagnosis import Diagnosis, Finding

__all__ = ["Diagnosis", "Finding", "check_agent"]
