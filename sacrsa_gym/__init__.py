"""Reference games, exact RSA, listeners, and Gymnasium environments with known optima."""

from sacrsa_gym.games import Game

__all__ = ["Game"]
