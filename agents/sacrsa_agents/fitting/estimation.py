"""`fit`: from a table of choices to estimates, intervals and a baseline."""

from collections.abc import Mapping

import numpy as np
import pandas as pd

from sacrsa_agents.fitting.choices import Choices
from sacrsa_agents.fitting.model import COST_WEIGHT, DEPTH, LAPSE, PARAMETERS, RATIONALITY, Model
from sacrsa_agents.fitting.priors import Priors, games_by_condition
from sacrsa_agents.fitting.result import Baseline, Fit
from sacrsa_agents.fitting.search import Search
from sacrsa_agents.fitting.space import Range, Space
from sacrsa_agents.fitting.trials import UNNAMED, column_names, read_trials
from sacrsa_agents.fitting.uncertainty import assess, bootstrap
from sacrsa_gym import checks
from sacrsa_gym.games import Game, GameLike, as_game
from sacrsa_gym.probability import Floats, log
from sacrsa_gym.tables import TableLike

MOST_RESAMPLES = 100_000


def fit(
    data: TableLike,
    games: "GameLike | Mapping[str, GameLike]",
    *,
    task: str | None = None,
    columns: Mapping[str, str] | None = None,
    priors: "Priors | None" = None,
    rationality: Range = (0, 20),
    depth: Range = (1, 5),
    cost_weight: Range = (0, 10),
    lapse: Range = (0, 1),
    prior_in: str = "all",
    resamples: int = 1_000,
    seed: int = 0,
    sheet: str | None = None,
    encoding: str | None = None,
) -> Fit:
    """Fit RSA to people's choices by maximum likelihood.

    Args:
        data: A DataFrame or a table file with the columns `meaning` and `utterance`, and any of
            `task`, `count` (otherwise a row is one trial), `game`, `condition` and `participant`.
        games: One game, or a game for each name in the `game` column.
        task: "production" or "comprehension", for data without a `task` column.
        columns: Other names for the columns, as in {"utterance": "query"}.
        priors: Weights over meanings for each condition, as a mapping or as a table with a
            `condition` column and a column for each meaning. Otherwise each game's own prior.
        rationality, depth, cost_weight, lapse: A number fixes the parameter, and (low, high)
            fits it in that range. With probability `lapse`, a person picks at random.
        prior_in: As in `solve`.
        resamples: The size of the bootstrap, over participants if the data name them.
        seed: The seed of the bootstrap.
        sheet, encoding: For the data file, as in `Game.load`.
    """
    resamples = checks.integer("resamples", resamples, 0, MOST_RESAMPLES)
    seed = checks.integer("seed", seed)
    named, columns = _named(games), columns or {}
    trials = read_trials(data, named, columns, task, sheet, encoding)
    conditions = games_by_condition(trials, named, priors, column_names(columns)["condition"])
    choices = Choices(trials, conditions)

    ranges = dict(zip(PARAMETERS, (rationality, depth, cost_weight, lapse), strict=True))
    space = Space.of(ranges, choices.scenes)
    notes = []
    has_costs = any(np.ptp(game.costs) for game in choices.scenes)
    if not has_costs and space.low[COST_WEIGHT] < space.high[COST_WEIGHT]:
        space = space.fixing(COST_WEIGHT, np.clip(1, space.low, space.high)[COST_WEIGHT])
        notes.append("These data do not identify cost_weight: all utterances cost the same.")
    unidentified = ["cost_weight"] if notes else []

    search = Search(Model(choices.scenes, choices.observed, prior_in), space)
    survey = search.survey(choices.counts)
    literal_space = space.fixing(DEPTH, 0).fixing(RATIONALITY, 1).fixing(COST_WEIGHT, 1)
    literal_survey = Search(search.model, literal_space).survey(choices.counts)
    best = space.parameters(survey.points[0])
    literal = literal_space.parameters(literal_survey.points[0])
    estimates = bootstrap(search, survey, choices, resamples, seed)
    uncertainty = assess(space, survey, estimates)
    unidentified += uncertainty.unidentified

    cells = choices.cells[["game", "condition", "task", "meaning", "utterance", "count", "total"]]
    predictions = Model(choices.scenes, choices.cells, prior_in)(np.array([best, literal]))
    cells = cells.assign(
        people=cells["count"] / cells["total"], model=predictions[0], literal=predictions[1]
    )
    held = [name for axis, name in enumerate(PARAMETERS) if space.low[axis] == space.high[axis]]
    return Fit(
        dict(zip(PARAMETERS, best.tolist(), strict=True)) | {"depth": int(best[DEPTH])},
        uncertainty.intervals,
        tuple(name for name in PARAMETERS if name in unidentified),
        *_scores(cells, "model"),
        literal=Baseline(float(literal[LAPSE]), *_scores(cells, "literal")),
        cells=cells,
        resamples=pd.DataFrame(estimates, columns=list(PARAMETERS)).astype({"depth": int}),
        fixed=tuple(name for name in held if name not in unidentified),
        notes=(_size(choices, resamples), *_impossible(cells), *notes, *uncertainty.notes),
    )


def _named(games: "GameLike | Mapping[str, GameLike]") -> dict[str, Game]:
    if isinstance(games, Mapping) and games and "truth" not in games:
        return {str(name): as_game(game) for name, game in games.items()}
    return {UNNAMED: as_game(games)}


def _scores(cells: pd.DataFrame, column: str) -> tuple[float, float | None]:
    """The log-likelihood of a column of probabilities, and its correlation with people's shares."""
    model: Floats = cells[column].to_numpy()
    people, counts = cells["people"].to_numpy(), cells["count"].to_numpy()
    varies = min(np.ptp(model), np.ptp(people)) > 1e-9
    log_likelihood = float(counts[counts > 0] @ log(model[counts > 0]))
    return log_likelihood, float(np.corrcoef(model, people)[0, 1]) if varies else None


def _size(choices: Choices, resamples: int) -> str:
    questions = (choices.cells["chosen"] == 0).sum()
    text = f"Choices: {choices.counts.sum():,.10g}. Distinct questions: {questions:,}."
    if (choices.counts == 1).all():
        text += " No answer occurs twice: if a column holds counts, map it with count=NAME."
    unit = f"the {choices.participants:,} participants" if choices.participants else "the choices"
    return f"{text} Intervals come from {resamples:,} resamples of {unit}." if resamples else text


def _impossible(cells: pd.DataFrame) -> list[str]:
    impossible = cells[(cells["count"] > 0) & (cells["model"] == 0)]
    if impossible.empty:
        return []
    first = impossible.iloc[0]
    return [
        f"The model gives probability 0 to {impossible['count'].sum():,.10g} of the choices, such "
        f"as {first['utterance']!r} with {first['meaning']!r} in {first['task']}. So the "
        "log-likelihood is -inf, and the estimates rest on the other choices. "
        "Leave lapse free to account for them."
    ]
