"""The signalling game, in which both sides learn, with exact scores and measures of a language."""

from sacrsa_gym.signalling.batch import Exchanges
from sacrsa_gym.signalling.game import SignallingGame
from sacrsa_gym.signalling.measures import LanguageMeasures, language_measures
from sacrsa_gym.signalling.scores import PairScores, cross_play, pair_scores

__all__ = [
    "Exchanges",
    "LanguageMeasures",
    "PairScores",
    "SignallingGame",
    "cross_play",
    "language_measures",
    "pair_scores",
]
