"""The user's model, whatever its form, as one function from numbers to a list of lexica."""

import copy
import inspect
from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple, Self, TypeAlias

import numpy as np

from sacrsa_agents.fitting.priors import Priors, priors_of
from sacrsa_agents.fitting.signature import as_function, parameters_of, roles_of
from sacrsa_agents.fitting.trials import Trials
from sacrsa_gym import checks
from sacrsa_gym.games import Game, GameLike
from sacrsa_gym.probability import Floats
from sacrsa_gym.rsa import solve
from sacrsa_gym.rsa.incremental import with_word_costs
from sacrsa_gym.rsa.latents import as_latents

ModelLike: TypeAlias = "GameLike | Mapping[str, GameLike] | Callable[..., Any]"

CONVENTIONS = ("prior_in", "objective", "semantics")


class Lexicon(NamedTuple):
    """A game, the prior to use in it, and further arguments of `solve`, such as its latents."""

    game: Game
    prior: Floats
    variant: Mapping[str, Any]

    @property
    def conventions(self) -> dict[str, Any]:
        return {name: self.variant[name] for name in CONVENTIONS if name in self.variant}

    @property
    def is_plain(self) -> bool:
        """Whether the variant holds no arrays of its own, so that any scenes can share a batch."""
        return self.variant.keys() <= {*CONVENTIONS, "rationality"}

    @property
    def latent_values(self) -> int:
        return len(self.variant["latents"].weights) if "latents" in self.variant else 1


class Lexica:
    """A lexicon for each game in the trials, and for each condition if conditions differ.

    Args:
        model, priors: As in `fit`.
        trials: The trials that the lexica are for.
        example: A possible value of each parameter.
        variant: The arguments of `solve` that `fit` was given.

    Attributes:
        names: The parameters that the model takes.
        of_trial: Each trial's place among the lexica.
        examples: The lexica at `example`. Their labels hold at every value.
    """

    def __init__(
        self,
        model: ModelLike,
        priors: "Priors | None",
        trials: Trials,
        example: Mapping[str, float],
        variant: Mapping[str, Any],
    ) -> None:
        self._function = as_function(model, trials)
        self._variant, self._example = variant, example
        self._literal_conventions: Mapping[str, str] = {}
        arguments = inspect.signature(self._function).parameters
        self.names = parameters_of(arguments, example, is_function=callable(model))
        roles = roles_of(arguments, trials)

        differ = ["game", "condition"] if "condition" in roles or priors is not None else ["game"]
        self.of_trial = trials.frame.groupby(differ, sort=False).ngroup().to_numpy()
        firsts = trials.frame.drop_duplicates(differ).to_dict("records")
        self._calls = [
            tuple((x, trials.as_given(first[x]) if x == "condition" else first[x]) for x in roles)
            for first in firsts
        ]
        self._priors: Sequence[Floats | None] = [None] * len(firsts)
        self.examples = self._build(example)
        game, _, first_variant = self.examples[0]
        checks.known_settings("fit or solve", solve, first_variant)
        solve(game, **first_variant)  # It refuses what it cannot solve, in its own words.
        if priors is not None:
            games = [(f["condition"], x.game) for f, x in zip(firsts, self.examples, strict=True)]
            self._priors = priors_of(priors, trials, games)
            self.examples = self._build(example)

    def __call__(self, values: Floats) -> list[list[Lexicon]]:
        """The lexica at each row of `values` [point, parameter], in the order of `names`."""
        self._check_unchanged()
        lexica = [self._build(dict(zip(self.names, row, strict=True))) for row in values.tolist()]
        for at_point in lexica:
            for (game, *_), (first, *_) in zip(at_point, self.examples, strict=True):
                if (game.utterances, game.meanings) != (first.utterances, first.meanings):
                    raise ValueError(
                        f"The model's utterances or meanings change with {', '.join(self.names)}. "
                        "Return the same labels, in the same order, at every value."
                    )
        return lexica

    def literal(self, conventions: Mapping[str, str]) -> Self:
        """The lexica of a baseline with these conventions."""
        self._check_unchanged()
        literal = copy.copy(self)
        literal._literal_conventions = conventions
        literal.examples = literal._build(self._example)
        return literal

    @property
    def is_literal(self) -> bool:
        """Whether these are a baseline's."""
        return bool(self._literal_conventions)

    def _check_unchanged(self) -> None:
        """A fit calls the model again long after it was made, when its variables may have moved."""
        for now, then in zip(self._build(self._example), self.examples, strict=True):
            if not all(map(np.array_equal, _numbers(now), _numbers(then))):
                raise ValueError(
                    "The model gave another game than before, at the same values. It must not be "
                    "random, nor read a variable that has changed since the fit, such as a loop's. "
                    "Bind such a variable with functools.partial."
                )

    def _build(self, values: Mapping[str, float]) -> list[Lexicon]:
        numbers = {name: values[name] for name in self.names}
        built = {call: self._one(numbers | dict(call)) for call in dict.fromkeys(self._calls)}
        return [
            built[call] if prior is None else built[call]._replace(prior=prior)
            for call, prior in zip(self._calls, self._priors, strict=True)
        ]

    def _one(self, arguments: dict[str, Any]) -> Lexicon:
        try:
            with np.errstate(all="ignore"):  # `Game` refuses what is not finite.
                made = self._function(**arguments)
        except (ValueError, ArithmeticError, LookupError) as error:
            call = ", ".join(f"{name}={value!r}" for name, value in arguments.items())
            reason = str(error) if isinstance(error, ValueError) else f"{error!r}."
            raise ValueError(
                f"model({call}) failed: {reason} "
                "It must give a game at every value in the ranges, their ends included."
            ) from error
        game, extra = made if isinstance(made, tuple) and len(made) == 2 else (made, {})
        if not isinstance(game, Game):
            raise ValueError(
                "The model must return a Game, or a Game and its Latents, "
                f"not {type(game).__name__}. For a truth table, return Game(truth)."
            )
        extra = extra if isinstance(extra, Mapping) else {"latents": extra}
        if extra.keys() & {"depth", "cost_weight"}:
            raise ValueError(
                "Give depth and cost_weight to fit. The model can scale its own costs."
            )
        given = {**self._variant, **extra}
        variant = {name: x for name, x in given.items() if x is not None and x is not False}
        if "latents" in variant:
            variant["latents"] = as_latents(variant["latents"], game)
        if "word_costs" in variant:
            game = with_word_costs(game, variant["word_costs"])
        if "rationality" in variant:
            checks.number("The model's rationality", variant["rationality"], low=0)
        if self.is_literal:
            kept = {name: variant[name] for name in ("channel", "latents") if name in variant}
            variant = {**kept, **self._literal_conventions}
        return Lexicon(game, game.prior, variant)


def _numbers(lexicon: Lexicon) -> list[Any]:
    variant = dict(lexicon.variant)
    latents = vars(variant.pop("latents")).values() if "latents" in variant else ()
    arrays = [x for x in latents if isinstance(x, np.ndarray)]
    return [lexicon.game.truth, lexicon.game.costs, lexicon.prior, *variant.values(), *arrays]
