"""Soft Actor-Critic on tables, in closed form. No torch."""

from sacrsa_agents.sac.tables.learner import TableLearner

__all__ = ["TableLearner"]
