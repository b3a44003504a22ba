"""`fit`: from a table of choices and a model to estimates."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from sacrsa_agents.fitting.categories import Categories, read_categories
from sacrsa_agents.fitting.columns import ColumnNames
from sacrsa_agents.fitting.model import ModelLike, UserModel
from sacrsa_agents.fitting.parameters import FREE, ParameterSpace, Range, as_parameter, for_costs
from sacrsa_agents.fitting.priors import Priors
from sacrsa_agents.fitting.result import Fit
from sacrsa_agents.fitting.tally import Tally
from sacrsa_agents.fitting.trials import Trials
from sacrsa_gym import checks
from sacrsa_gym.tables import TableLike

MOST_RESAMPLES = 100_000
MOST_FREE = 50


def fit(
    trials: TableLike,
    model: ModelLike,
    *,
    free: Mapping[str, Range] | None = None,
    rationality: Range = FREE,
    depth: Range | None = FREE,
    cost_weight: Range = FREE,
    lapse: Range = FREE,
    task: str | None = None,
    columns: ColumnNames | None = None,
    priors: "Priors | None" = None,
    categories: "Categories | None" = None,
    skip_unknown: bool = False,
    resamples: int = 1_000,
    seed: int = 0,
    sheet: str | None = None,
    encoding: str | None = None,
    **variant: Any,
) -> Fit:
    """Fit RSA to people's choices by maximum likelihood.

    For every parameter, a number fixes it and (low, high) fits it in that range. In place of any
    file's path, a dict such as {"file": "study.xlsx", "sheet": "priors"} gives its "sheet" or its
    "encoding".

    Args:
        trials: A DataFrame, or a CSV, TSV, xlsx or JSON file. It has the columns
            `meaning` and `utterance`, and any of `task`, `count`, `participant`, `condition`,
            `game`, `alternatives`, and `scene` or else `target` and distractors.
        model: A game, a game for each name in the `game` column, or a function
            from the `free` parameters to a `Game`. A function that takes `condition` or `game`
            is called for each label in that column. Beside the game, it may return `Latents` or
            a dict of arguments for `solve`, the rationality among them.
        free: A range for each parameter of the function. By default there are none.
        rationality: By default "free", which sets no upper limit.
        depth: By default "free", which is 1 to 5, and deeper while that matters. None is the
            limit, as in `solve`.
        cost_weight: A factor on the costs. By default "free", with either sign, but 1 if the
            function's parameters move the costs.
        lapse: The chance that a person picks at random. By default "free", from 0 to 1.
        task: "production" or "comprehension". By default, the `task` column says which.
        columns: Other headings for the columns, as in {"utterance": "word"}, with None for a
            column that the data lack. By default each goes by its own name.
        priors: Weights over meanings for each condition, as a mapping or as a table with a
            `condition` column and a column for each meaning. By default, each game's own.
        categories: Answers that count as one, as {answer: category} or as a table with those two
            columns. By default each answer stands alone.
        skip_unknown: Whether to leave out and count the answers that were not on offer, such as
            "other". By default they are refused.
        resamples: The size of the bootstrap, 1,000 by default.
        seed: The seed of the bootstrap and the posterior, 0 by default.
        sheet: The sheet of the trials, if a workbook has several.
        encoding: The encoding of the trials, if it is neither Unicode nor Windows-1252.
        **variant: Any other arguments of `solve`, such as `prior_in`, `semantics` or `latents`.

    Returns:
        A `Fit`, with `estimates`, `intervals`, the `literal` baseline and `posterior()`.

    Example:
        >>> import pandas as pd
        >>> from sacrsa_gym import Game
        >>> def model(size):
        ...     truth = [[size, 1 - size], [1 - size, size]]
        ...     return Game(truth, utterances=["big", "small"], meanings=["tree", "bush"])
        >>> said = pd.DataFrame({"meaning": "tree", "utterance": ["big", "small"], "count": [9, 1]})
        >>> fixed = {"rationality": 2, "depth": 1, "lapse": 0}
        >>> result = fit(said, model, free={"size": (0.5, 1)}, task="production", **fixed)
        >>> round(result.estimates["size"], 3)
        0.75
    """
    resamples = checks.integer("resamples", resamples, 0, MOST_RESAMPLES)
    seed, skip_unknown = checks.integer("seed", seed), checks.flag("skip_unknown", skip_unknown)
    own = {"rationality": rationality, "depth": depth, "cost_weight": cost_weight, "lapse": lapse}
    space = _parameter_space(own, {} if free is None else free)

    table = Trials(trials, columns or {}, task, sheet, encoding)
    user_model = UserModel(model, priors, table, space, variant)
    games = [example.game for example in user_model.examples]
    category_of = read_categories(categories, table)
    tally = Tally(table, games, user_model.game_of_trial, category_of, skip_unknown)
    return Fit(tally, user_model, _suited(space, user_model), resamples, seed)


def _parameter_space(own: Mapping[str, Range | None], free: Mapping[str, Range]) -> ParameterSpace:
    """RSA's own parameters and then the model's. `free` may give a range to either."""
    if not isinstance(free, Mapping):
        raise ValueError(f"free gives each name a range, as in {{'size': (0, 1)}}; not {free!r}.")
    if len(free) > MOST_FREE:
        raise ValueError(f"free has {len(free):,} parameters, and a fit takes at most {MOST_FREE}.")
    for name in free.keys() & own.keys():
        if not isinstance(own[name], str):
            raise ValueError(f"{name} is given twice. Leave it out of free.")
    return ParameterSpace(as_parameter(name, given) for name, given in {**own, **free}.items())


def _suited(space: ParameterSpace, model: UserModel) -> ParameterSpace:
    """The space with RSA's own parameters suited to what the model turns out to be."""
    rationality, depth, weight = space["rationality"], space["depth"], space["cost_weight"]
    spread, do_costs_move = model.cost_spread(space)
    if model.sets_rationality:
        if not rationality.is_open:
            raise ValueError("The model returns its own rationality, so do not give fit one.")
        rationality = rationality.fixed_at(1)
    if depth.is_open and model.examples[0].variant.get("incremental"):
        depth = depth.fixed_at(1)
    if "cost_weight" not in model.parameters:
        if weight.is_open and do_costs_move:
            weight = weight.fixed_at(1)  # It would only trade against the model's own.
        elif weight.is_free and not spread:
            nearest_to_1 = min(max(1.0, weight.low), weight.high)
            weight = replace(weight.fixed_at(nearest_to_1), has_no_effect=True)
        weight = for_costs(weight, spread)
    return space.replacing(rationality, depth, weight)
