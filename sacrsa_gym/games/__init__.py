"""Reference games: their definition, their files and a catalogue."""

from sacrsa_gym.games.game import Game, GameLike, as_game

__all__ = ["Game", "GameLike", "as_game"]
