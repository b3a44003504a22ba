"""Soft Actor-Critic (Haarnoja et al., 2018), for discrete and for continuous actions.

Start with `algorithm.py`, which holds the losses and the update. `discrete.py` and `continuous.py`
hold the two kinds of actor and critic, and `learner.py` connects them to the replay buffer and the
training loop. `tables/` is the same algorithm on tables, where each step has a closed form.
"""

from sacrsa_agents.sac.agents import SAC, DiscreteSAC

__all__ = ["SAC", "DiscreteSAC"]
