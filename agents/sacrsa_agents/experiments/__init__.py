"""Sweeps over games, environments, listeners, agents and seeds, and their stored results."""

from sacrsa_agents.experiments.results import Results

__all__ = ["Results"]
