"""Reference games, exact RSA, listeners, and Gymnasium environments with known optima."""

from sacrsa_gym.envs import Optimum, harmless_floor, optimum, regret, success
from sacrsa_gym.envs.bayesian import BayesianSpeaker
from sacrsa_gym.envs.sentence import sentence_policy
from sacrsa_gym.games import Game
from sacrsa_gym.grammar import grammar_game
from sacrsa_gym.listeners import as_listener, register_listener
from sacrsa_gym.probability import normalise
from sacrsa_gym.rsa import (
    ConvergenceError,
    IncrementalSolution,
    Latents,
    LatentSolution,
    PrecisionError,
    Solution,
    solve,
)
from sacrsa_gym.signalling import (
    PairScores,
    SignallingGame,
    cross_play,
    language_measures,
    pair_scores,
)

__all__ = [
    "BayesianSpeaker",
    "ConvergenceError",
    "Game",
    "IncrementalSolution",
    "LatentSolution",
    "Latents",
    "Optimum",
    "PairScores",
    "PrecisionError",
    "SignallingGame",
    "Solution",
    "as_listener",
    "cross_play",
    "grammar_game",
    "harmless_floor",
    "language_measures",
    "normalise",
    "optimum",
    "pair_scores",
    "register_listener",
    "regret",
    "sentence_policy",
    "solve",
    "success",
]
