"""SAC-RSA on the signalling game, where the speaker and the listener both learn from samples."""

from sacrsa_agents.sac_rsa.pair.agent import Pair
from sacrsa_agents.sac_rsa.pair.players import TrainedListener, TrainedSpeaker
from sacrsa_agents.sac_rsa.pair.settings import PairSettings

__all__ = ["Pair", "PairSettings", "TrainedListener", "TrainedSpeaker"]
