"""SAC-RSA: the speaker as an actor and the listener as its critic, with one loss between them."""

from sacrsa_agents.sac_rsa.agent import SACRSA
from sacrsa_agents.sac_rsa.model import Actor, Critic, loss
from sacrsa_agents.sac_rsa.pair import Pair, PairSettings

__all__ = ["SACRSA", "Actor", "Critic", "Pair", "PairSettings", "loss"]
