"""Reference games, exact RSA, listeners, and Gymnasium environments with known optima."""

from sacrsa_gym.envs import Optimum, optimum, regret, success
from sacrsa_gym.envs.bayesian import BayesianSpeaker
from sacrsa_gym.games import Game
from sacrsa_gym.listeners import as_listener, register_listener
from sacrsa_gym.probability import normalise
from sacrsa_gym.rsa import ConvergenceError, PrecisionError, Solution, solve

__all__ = [
    "BayesianSpeaker",
    "ConvergenceError",
    "Game",
    "Optimum",
    "PrecisionError",
    "Solution",
    "as_listener",
    "normalise",
    "optimum",
    "register_listener",
    "regret",
    "solve",
    "success",
]
