"""The rules of the signalling game: the exchange of `sacrsa_gym.exchange`, with both seats open."""

import math
from collections.abc import Sequence
from itertools import product
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from sacrsa_gym import checks
from sacrsa_gym.games import Game, GameLike, as_game
from sacrsa_gym.probability import Bools, Floats, Ints, normalise
from sacrsa_gym.signalling.messages import Messages
from sacrsa_gym.signalling.splits import Split, hold_out

MOST_MEANINGS = 1_000_000
MOST_DISTRACTORS = 1_000


class SignallingGame:
    """A speaker sees a meaning and sends a message. A listener hears it and guesses the meaning.

    Both are paid 1 for a right guess, less the message's cost. `signalling_v0` offers this game to
    PettingZoo, and `Exchanges` plays it in batches. `SACRSA` and `pair_scores` take it as it is.

    Args:
        attributes: How many values each attribute of a meaning has; by default (10, 10).
        symbols: How many symbols there are; by default 19. They are numbered from 1.
        length: The most symbols in a message; by default 2.
        variable_length: Whether a 0 may end a message early. By default it may not.
        symbol_cost: What each symbol of a message costs; by default 0.
        prior: A weight for each meaning, flat or in the shape of `attributes`; by default equal.
            A series or a frame whose labels are the attributes' values is matched by them.
        held_out: The share of the meanings that training never shows; by default 0.
        split_seed: Chooses the held-out meanings; by default 0.
        noise: The chance that a symbol is replaced by any symbol at random; by default 0.
        distractors: With the default, 0, the listener names the meaning. Otherwise it picks the
            meaning out among this many others, each drawn from the prior.
        game: A `Game`, or its name or file, in place of the arguments from `attributes` to
            `held_out`. Its meanings are then one attribute, a message is the index of one
            utterance, and its lexicon is where `SACRSA` starts both sides.

    Attributes:
        meanings: `[meaning, attribute]`: the values of every meaning, from 0.
        messages: The `Messages`; `messages.all` lists them and `messages.spell` writes one.
        prior: The chance of each meaning, held out or not.
        lexicon: The `Game` that was given as `game`, or None.
        held_out: Whether each meaning is held out.
        training: The `Split` that exchanges are drawn from; `training.prior` has their chances.
        test: The `Split` of the held-out meanings, or None if there are none.

    >>> game = SignallingGame(attributes=(3, 4), symbols=5, length=2, held_out=0.25)
    >>> game.meanings.shape, game.messages.count, int(game.held_out.sum())
    ((12, 2), 25, 3)
    >>> game.messages.spell([1, 5])
    'a e'
    """

    def __init__(
        self,
        attributes: Sequence[int] | None = None,
        symbols: int | None = None,
        length: int | None = None,
        *,
        variable_length: bool = False,
        symbol_cost: float = 0.0,
        prior: ArrayLike | None = None,
        held_out: float = 0.0,
        split_seed: int = 0,
        noise: float = 0.0,
        distractors: int = 0,
        game: "GameLike | None" = None,
    ) -> None:
        self.lexicon = None if game is None else as_game(game)
        if self.lexicon is None:
            self.attributes = _attributes((10, 10) if attributes is None else attributes)
            self.prior = _prior(prior, self.attributes)
            symbols, length = 19 if symbols is None else symbols, 2 if length is None else length
            self.messages = Messages.of_symbols(
                symbols, length, variable_length, symbol_cost, noise
            )
        else:
            is_given = [one is not None for one in (attributes, symbols, length, prior)]
            if any(is_given) or variable_length or symbol_cost or held_out:
                raise ValueError(
                    "game brings its own meanings, prior, utterances and costs. Leave out "
                    "attributes, symbols, length, variable_length, symbol_cost, prior and held_out."
                )
            self.attributes = (len(self.lexicon.meanings),)
            self.prior = self.lexicon.described_prior
            self.messages = Messages.of_game(self.lexicon, noise)
        self.meanings: Ints = np.argwhere(np.ones(self.attributes, dtype=bool))

        share = checks.number("held_out", held_out, 0, 1)
        split_seed = checks.integer("split_seed", split_seed)
        self.held_out = hold_out(share, self.prior, self.attributes, split_seed)
        seen, unseen = normalise(self.prior * ~self.held_out), normalise(self.prior * self.held_out)
        self.distractors = checks.integer("distractors", distractors, 0, MOST_DISTRACTORS)
        if self.distractors and seen.max() > 1 - 1e-9:
            raise ValueError("distractors need two or more meanings that can come up in training.")
        self.training = Split(seen, seen, self.distractors)
        self.test = Split(unseen, self.prior, self.distractors) if share else None

        # A choice among a few candidates needs little information, so babbling costs less there.
        temperature = 0.1 if self.distractors else 0.5
        self.metadata = {"players": 2, "temperature": temperature, "default_steps": 50_000}

    def __repr__(self) -> str:
        size = f"{len(self.meanings):,} meanings × {self.messages.count:,} messages"
        return f"<SignallingGame of {size}>"

    def meaning_labels(self) -> tuple[str, ...]:
        """A name for each meaning: the `Game`'s, or else its values with commas between."""
        if self.lexicon is not None:
            return self.lexicon.meanings
        return tuple(",".join(map(str, values)) for values in self.meanings.tolist())

    def as_game(self) -> Game:
        """The training meanings and the messages, as `game=` for a single-agent environment.

        Every message is true of every meaning, so a speaker must learn what its listener takes
        each to mean. A game that was given as `game=` is returned as it is.

        >>> SignallingGame(attributes=(2, 2), symbols=2).as_game().utterances
        ('a a', 'a b', 'b a', 'b b')
        """
        if self.lexicon is not None:
            return self.lexicon
        messages = self.messages.all
        truth = np.broadcast_to(True, (len(messages), len(self.meanings)))
        costs, utterances = self.messages.cost(messages), map(self.messages.spell, messages)
        return Game(truth, self.training.prior, costs, utterances, self.meaning_labels())

    def form(self) -> dict[str, Any]:
        """What two games must share for a language of one to be a language of the other."""
        return {
            "attributes": list(self.attributes),
            "symbols": list(self.lexicon.utterances) if self.lexicon else len(self.messages.words),
            "length": self.messages.length,
            "variable_length": self.messages.variable_length,
            "meanings": list(self.lexicon.meanings) if self.lexicon else len(self.meanings),
        }

    def check_form(self, form: dict[str, Any]) -> None:
        """Refuse a pair that learned in a game of another `form`."""
        for name, own in self.form().items():
            if form[name] != own:
                raise ValueError(
                    f"The pair learned with {name} {form[name]!r:.200}, but env has {own!r:.200}. "
                    "Use the game that it learned in."
                )

    def check_unseen(self, held_out: Bools) -> None:
        """Refuse a pair, by what was held out from it, if it saw what this game holds out."""
        if (self.held_out & ~held_out).any():
            raise ValueError(
                "The pair was trained on meanings that env holds out. Use the held_out and "
                "split_seed that it learned with."
            )


def game_of(env: Any) -> SignallingGame | None:
    """The signalling game that `env` plays, or None if it is another kind of environment."""
    inner = getattr(env, "unwrapped", env)
    game = getattr(inner, "rules", inner)
    if not isinstance(game, SignallingGame):
        return None
    while env is not inner:
        # PettingZoo's own wrappers check calls or change the form of the API, and nothing else.
        if not type(env).__module__.startswith("pettingzoo.utils."):
            raise ValueError(
                f"The wrapper {type(env).__name__} may change the game, and SACRSA and the scores "
                "work from the game's own rules. Pass env.unwrapped."
            )
        env = env.aec_env if "aec_env" in vars(env) else env.env
    return game


def required_game(env: Any) -> SignallingGame:
    """The signalling game that `env` plays. Any other kind of environment is refused."""
    game = game_of(env)
    if game is None:
        raise ValueError(
            f"env must be a signalling game, such as signalling_v0.parallel_env(); got {env!r}. "
            "A single-agent environment is scored by regret and success."
        )
    return game


def _attributes(attributes: Any) -> tuple[int, ...]:
    if np.ndim(attributes) != 1 or not 0 < len(attributes) <= 20:
        raise ValueError(
            "attributes must list how many values each of 1 to 20 attributes has, such as "
            f"(10, 10); got {attributes!r}."
        )
    sizes = tuple(checks.integer("Each of attributes", size, 1) for size in attributes)
    checks.cells("The meanings", math.prod(sizes), "Use fewer attributes or values.", MOST_MEANINGS)
    return sizes


def _prior(prior: Any, attributes: tuple[int, ...]) -> Floats:
    if checks.is_labelled(prior):
        values = [[*map(str, range(size))] for size in attributes]
        flat = [",".join(meaning) for meaning in product(*values)]
        columns = values[-1] if np.ndim(prior) > 1 else flat
        prior = checks.by_label(prior, values[0], columns, "prior")
    weights = np.ones(attributes) if prior is None else checks.numbers("prior", prior, 0, 1e300)
    if weights.shape not in (attributes, (math.prod(attributes),)) or not weights.any():
        raise ValueError(
            f"prior must have a weight for each meaning, not all 0, in the shape {attributes} or "
            f"({math.prod(attributes)},); its shape is {weights.shape}."
        )
    return normalise(weights.ravel())
