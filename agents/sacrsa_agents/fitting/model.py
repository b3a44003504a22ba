"""The user's model, whatever its form, as a function from parameter values to a list of games."""

import copy
import inspect
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import Any, NamedTuple, Self, TypeAlias

import numpy as np

from sacrsa_agents.fitting.parameters import DEFAULTS, ParameterSpace, Values
from sacrsa_agents.fitting.priors import Priors, priors_of
from sacrsa_agents.fitting.trials import Trials
from sacrsa_gym import checks
from sacrsa_gym.games import Game, GameLike, as_game
from sacrsa_gym.probability import Floats
from sacrsa_gym.rsa import solve
from sacrsa_gym.rsa.incremental import with_word_costs
from sacrsa_gym.rsa.latents import as_latents

ModelLike: TypeAlias = "GameLike | Mapping[str, GameLike] | Callable[..., Any]"
Arguments: TypeAlias = Mapping[str, inspect.Parameter]

CONVENTIONS = ("prior_in", "objective", "semantics")
LABELS = ("game", "condition")  # The columns of the trials that a model can take as arguments.


class ModelGame(NamedTuple):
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


class UserModel:
    """Gives a `ModelGame` for each game in the trials, and for each condition if those differ.

    Args:
        model, priors: As in `fit`.
        trials: The trials that the games are for.
        space: The parameters of the fit.
        variant: The arguments of `solve` that `fit` was given.

    Attributes:
        parameters: The names of the parameters that the model takes.
        game_of_trial: Each trial's index in a list of the games.
        examples: The games in the middle of the ranges. Their labels hold at every value.
        literal_conventions: For a baseline, the conventions that replace RSA's. Else it is empty.
    """

    def __init__(
        self,
        model: ModelLike,
        priors: "Priors | None",
        trials: Trials,
        space: ParameterSpace,
        variant: Mapping[str, Any],
    ) -> None:
        self._function, self._variant = _as_function(model, trials), variant
        self.literal_conventions: Mapping[str, str] = {}
        arguments = inspect.signature(self._function).parameters
        self.parameters = _parameters_taken(arguments, [*space.parameters], callable(model))
        columns = _labels_taken(arguments, trials)

        # Trials share a game if they agree in these columns.
        keys = [*LABELS] if "condition" in columns or priors is not None else ["game"]
        self.game_of_trial = np.array(trials.frame.groupby(keys, sort=False).ngroup())
        first_trials = trials.frame.drop_duplicates(keys)
        labels = {column: trials.as_given(column) for column in columns}
        # For each game, the arguments besides the parameters, such as (("condition", "calm"),).
        self._labels = [tuple((x, labels[x][row]) for x in columns) for row in first_trials.index]

        self._middle = space.values(space.scatter(1))[0]
        self._priors: Sequence[Floats | None] = [None] * len(first_trials)
        self.examples = self._games_at(self._middle)
        _check_variants(self.examples)
        if priors is not None:
            games = [example.game for example in self.examples]
            self._priors = priors_of(priors, trials, first_trials["condition"], games)
            self.examples = self._games_at(self._middle)

    def __call__(self, values: Values) -> list[list[ModelGame]]:
        """The games at each of the `values`."""
        self._check_unchanged()
        games = [self._games_at(at_point) for at_point in values]
        for at_point in games:
            for (game, *_), (first, *_) in zip(at_point, self.examples, strict=True):
                if (game.utterances, game.meanings) != (first.utterances, first.meanings):
                    raise ValueError(
                        "The model's utterances or meanings change with "
                        f"{', '.join(self.parameters)}. "
                        "Return the same labels, in the same order, at every value."
                    )
        return games

    @property
    def sets_rationality(self) -> bool:
        """Whether the model returns a rationality for every game, in place of the fit's."""
        is_returned = all("rationality" in example.variant for example in self.examples)
        return is_returned and "rationality" not in self.parameters

    def cost_spread(self, space: ParameterSpace) -> tuple[float, bool]:
        """How far apart the costs of a game lie at most, and whether the parameters move them."""
        games = self(space.values(space.scatter(3))) if self.parameters else [self.examples]
        costs = [np.hstack([x.game.costs - x.game.costs.min() for x in at]) for at in games]
        return float(np.max(costs)), bool(np.ptp(costs, axis=0).any())

    def literal(self, conventions: Mapping[str, str]) -> Self:
        """The model of a baseline with these conventions."""
        self._check_unchanged()
        literal = copy.copy(self)
        literal.literal_conventions = conventions
        literal.examples = literal._games_at(self._middle)
        return literal

    def _check_unchanged(self) -> None:
        """A fit calls the model again long after it was made, when its variables may have moved."""
        for now, then in zip(self._games_at(self._middle), self.examples, strict=True):
            if not all(map(np.array_equal, _numbers(now), _numbers(then))):
                raise ValueError(
                    "The model gave another game than before, at the same values. It must not be "
                    "random, nor read a variable that has changed since the fit, such as a loop's. "
                    "Bind such a variable with functools.partial."
                )

    def _games_at(self, values: np.void) -> list[ModelGame]:
        """The games at one point. Conditions that differ only in their prior share one call."""
        numbers = {name: float(values[name]) for name in self.parameters}
        made = {x: self._call(numbers | dict(x)) for x in dict.fromkeys(self._labels)}
        return [
            made[labels] if prior is None else made[labels]._replace(prior=prior)
            for labels, prior in zip(self._labels, self._priors, strict=True)
        ]

    def _call(self, arguments: dict[str, Any]) -> ModelGame:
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
        if self.literal_conventions:
            kept = {name: variant[name] for name in ("channel", "latents") if name in variant}
            variant = {**kept, **self.literal_conventions}
        return ModelGame(game, game.prior, variant)


def _as_function(model: Any, trials: Trials) -> Callable[..., Any]:
    """The model as a function, which it is not yet if it is one game or games by name."""
    if callable(model):
        return model
    if not isinstance(model, Mapping) or not model or model.keys() & {"truth", "file"}:
        return partial(_only_game, as_game(model))
    games = {str(name): as_game(game) for name, game in model.items()}
    if "game" in trials.headings:
        trials.check("game", trials.frame["game"], games)
    elif len(games) == 1:
        return partial(_only_game, *games.values())
    return partial(_named_game, games)


def _only_game(only: Game) -> Game:  # A lambda would keep a fit from being pickled.
    return only


def _named_game(games: Mapping[str, Game], game: str) -> Game:
    return games[game]


def _parameters_taken(arguments: Arguments, names: list[str], is_function: bool) -> list[str]:
    """The parameters that go to the model. RSA's own four go only if it names them."""
    own = [name for name in names if name not in DEFAULTS]
    takes_any = any(argument.kind is argument.VAR_KEYWORD for argument in arguments.values())
    for name in own:
        if not is_function:
            raise ValueError(f"{name!r} is free, so the model must be a function that takes it.")
        if name in LABELS:
            raise ValueError(f"{name!r} is a column of the trials. Call the parameter otherwise.")
        if not takes_any:
            checks.one_of("argument of the model", name, arguments)
    for name, argument in arguments.items():
        is_needed = argument.default is argument.empty and argument.kind is not argument.VAR_KEYWORD
        if is_needed and name not in (*names, *LABELS):
            raise ValueError(
                f"The model takes {name!r}. Give it a range, as in free={{{name!r}: (0, 1)}}."
            )
    return [name for name in names if name in own or name in arguments]


def _labels_taken(arguments: Arguments, trials: Trials) -> list[str]:
    """The columns whose label goes to the model. An argument with a default needs no column."""
    source, named = trials.table.source, [role for role in LABELS if role in arguments]
    for role in named:
        if role not in trials.headings and arguments[role].default is inspect.Parameter.empty:
            raise ValueError(
                f"{source} has no {role!r} column to say which {role} each row belongs to. "
                f"Add one, or map it, as in {role}=NAME."
            )
    if "game" not in named and (games := trials.frame["game"].nunique()) > 1:
        raise ValueError(
            f"{source} names {games} games in its {trials.headings['game'][0]!r} column, but one "
            "game was given. Give each game under its name, or a model with the argument `game`."
        )
    return [role for role in named if role in trials.headings]


def _check_variants(examples: list[ModelGame]) -> None:
    """Solve one game of each variant, so that `solve` refuses a bad argument in its own words."""
    by_variant = {(*x.variant, str(x.conventions)): x for x in reversed(examples)}
    for game, _, variant in by_variant.values():
        checks.known_settings("fit or solve", solve, variant)
        solve(game, **variant)


def _numbers(made: ModelGame) -> list[Any]:
    """All that the predictions depend on."""
    variant = dict(made.variant)
    latents = vars(variant.pop("latents")).values() if "latents" in variant else ()
    arrays = [field for field in latents if isinstance(field, np.ndarray)]
    return [made.game.truth, made.game.costs, made.prior, *variant.values(), *arrays]
