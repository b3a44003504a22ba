"""Reference games: their definition, their files and a catalogue."""

from sacrsa_gym.games.catalogue import CATALOGUE
from sacrsa_gym.games.game import Game, GameLike, as_game

__all__ = ["CATALOGUE", "Game", "GameLike", "as_game"]
