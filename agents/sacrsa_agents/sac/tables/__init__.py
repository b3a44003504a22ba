"""Soft Actor-Critic on tables, in closed form. No torch."""

from sacrsa_agents.sac.tables.learner import Tables

__all__ = ["Tables"]
