"""Soft Actor-Critic (Haarnoja et al., 2018), for discrete and for continuous actions."""

from sacrsa_agents.sac.agents import SAC, DiscreteSAC

__all__ = ["SAC", "DiscreteSAC"]
