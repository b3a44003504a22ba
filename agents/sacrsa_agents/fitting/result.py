"""What `fit` returns."""

import html
import math
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from sacrsa_agents.fitting import cross_validation, notes, profile_likelihood
from sacrsa_agents.fitting.baseline import literal_forms
from sacrsa_agents.fitting.importance_sampling import PosteriorError
from sacrsa_agents.fitting.intervals import bootstrap, intervals
from sacrsa_agents.fitting.likelihood import Likelihood
from sacrsa_agents.fitting.model import UserModel
from sacrsa_agents.fitting.multistart import find_maxima
from sacrsa_agents.fitting.parameters import CONVERGED, ParameterSpace, Values
from sacrsa_agents.fitting.participants import fit_each_participant
from sacrsa_agents.fitting.posterior import Posterior
from sacrsa_agents.fitting.predictions import Predictions
from sacrsa_agents.fitting.tally import Tally
from sacrsa_gym import checks
from sacrsa_gym.probability import Floats, log

FEWEST_DRAWS, MOST_DRAWS = 1_000, 100_000


class Fit:
    """RSA fitted to people's choices. All but the first two attributes are computed on first use.

    Attributes:
        estimates: The value of each parameter, fixed ones too, at the greatest likelihood.
        log_likelihood: Σ count · log probability, in nats; -inf if a choice was impossible.

    Example:
        >>> from sacrsa_agents import fit
        >>> heard = pd.DataFrame({"meaning": ["blue_square", "blue_circle"], "count": [40, 10]})
        >>> heard = heard.assign(utterance="blue", task="comprehension")
        >>> result = fit(heard, "frank_goodman", depth=1, lapse=0)
        >>> round(result.log_likelihood - result.literal.log_likelihood, 1)
        9.6
    """

    def __init__(
        self, tally: Tally, model: UserModel, space: ParameterSpace, resamples: int, seed: int
    ) -> None:
        self._tally, self._model, self._space = tally, model, space
        self._n_resamples, self._seed = resamples, seed
        predictions = Predictions(model, tally.scenes, tally.options.of_cells(tally.observed))
        self._likelihood = Likelihood(predictions, space, tally.counts[None])
        self._maxima = find_maxima(self._likelihood)
        self._best = space.values(self._maxima.best().points)
        (estimates,) = self._frame(self._best).to_dict("records")
        self.estimates: dict[str, float] = {str(name): x for name, x in estimates.items()}
        probabilities = predictions(self._best)[0]
        if np.isnan(probabilities).any():
            raise ValueError(
                "RSA cannot be solved precisely, or does not converge, wherever it was tried. "
                "Give a smaller depth, or a wider range of rationality."
            )
        self.log_likelihood = float(tally.counts @ log(probabilities))

    @cached_property
    def literal(self) -> "LiteralFit":
        """The baseline to compare with, fitted to the same choices."""
        fits = [
            LiteralFit(self._tally, model, space, self._n_resamples, self._seed)
            for model, space in literal_forms(self._model, self._space)
        ]
        # The choice is by AIC, on the search's log-likelihoods, which are never -inf.
        return max(fits, key=lambda one: one._maxima.log_likelihoods.max() - len(one._space.free))

    @cached_property
    def resamples(self) -> pd.DataFrame:
        """The estimates from each bootstrap resample, with a column for each parameter."""
        rows, size = self._tally.rows, self._n_resamples
        return self._frame(bootstrap(self._likelihood, self._maxima, rows, size, self._seed))

    @cached_property
    def intervals(self) -> dict[str, tuple[float, float]]:
        """A 95% interval for each free parameter. It is empty if there are no resamples."""
        if self.resamples.empty:
            return {}
        people = self.trials["participant"].nunique()
        return intervals(self._likelihood, self._maxima, self.resamples, people, self.unidentified)

    @cached_property
    def unidentified(self) -> tuple[str, ...]:
        """The parameters whose estimate is one of many that fit equally well."""
        tied = profile_likelihood.unidentified(self._likelihood, self._maxima)[0]
        return tuple(x for x in self.estimates if x in tied or self._space[x].has_no_effect)

    @property
    def fixed(self) -> tuple[str, ...]:
        """The parameters that were not fitted."""
        parameters = (self._space[name] for name in self.estimates)
        return tuple(one.name for one in parameters if not (one.is_free or one.has_no_effect))

    @cached_property
    def n_parameters(self) -> int:
        """How many free parameters bear on the predictions, the depth among them."""
        return len(self._space.free) - len(profile_likelihood.without_effect(self._likelihood))

    @property
    def aic(self) -> float:
        """Akaike's criterion, 2 · n_parameters − 2 · log_likelihood. Lower is better."""
        return 2 * self.n_parameters - 2 * self.log_likelihood

    @property
    def trials(self) -> pd.DataFrame:
        """The rows that count: `participant`, `task`, what was `shown`, the answer's `category`
        and the `count`.
        """
        return self._tally.rows[["participant", "task", "shown", "category", "count"]]

    @property
    def left_out(self) -> dict[str, float]:
        """How many choices of each unknown answer `skip_unknown` left out."""
        return self._tally.left_out

    @cached_property
    def cells(self) -> pd.DataFrame:
        """A row for each possible answer to each question asked.

        It has `game`, `condition`, any `scene` and `alternatives`, `task`, `meaning`, `utterance`,
        `count`, the question's `total`, and the answer's share among `people`, under the `model`
        and under the `literal` baseline.
        """
        cells = self._tally.cells()
        cells["people"] = cells["count"] / cells["total"]
        cells["model"], cells["literal"] = self._probabilities, self.literal._probabilities
        return cells[cells["total"] > 0].reset_index(drop=True)

    @cached_property
    def pooled(self) -> pd.DataFrame:
        """`cells` pooled over each condition's questions, with a row for each task and `answer`."""
        cells, shares = self.cells, ["people", "model", "literal"]
        answer = cells["utterance"].where(cells["task"] == "production", cells["meaning"])
        expected = cells[shares].mul(cells["total"], axis=0).assign(count=cells["count"])
        keys = [cells["condition"], cells["task"], answer.rename("answer")]
        sums = expected.groupby(keys, sort=False).sum()
        total = sums.groupby(["condition", "task"])["count"].transform("sum")
        pooled = sums[["count"]].assign(total=total).join(sums[shares].div(total, axis=0))
        return pooled.reset_index()

    @property
    def is_pooled(self) -> bool:
        """Whether conditions span several scenes, so that `table` and `plot_fit` pool them."""
        scenes = self._tally.questions.groupby("condition")["scene"].nunique()
        return "" not in scenes and bool(scenes.max() > 1)

    @property
    def correlation(self) -> float | None:
        """Pearson's r of the model and people over `cells`, or None if one is constant."""
        return _correlation(self.cells)

    @property
    def pooled_correlation(self) -> float | None:
        """Pearson's r of the model and people over `pooled`, or None if one is constant."""
        return _correlation(self.pooled)

    @cached_property
    def notes(self) -> tuple[str, ...]:
        """Sentences that a reader needs in order to read the numbers rightly."""
        return (
            *notes.on_the_data(self._tally, self._n_resamples),
            *notes.on_impossible_choices(self.cells),
            *notes.on_the_estimates(self._likelihood, self._maxima, self.unidentified),
        )

    def posterior(self, draws: int = 4_000, seed: int | None = None) -> pd.DataFrame:
        """Draws from the posterior, under a prior that is flat within each parameter's range.

        Args:
            draws: How many rows to give, 4,000 by default. They are worth at least a quarter as
                many independent draws, and never fewer than 1,000.
            seed: By default, the fit's.

        Returns:
            A data frame with a column for each free parameter. Its `attrs` have the prior's
            `ranges`, the `log_marginal_likelihood` and the `effective_size`.

        Raises:
            PosteriorError: Independent runs disagree, some choice is impossible everywhere, or
                neither a range nor the data set a limit to a parameter.

        Example:
            >>> from sacrsa_agents import fit
            >>> heard = pd.DataFrame({"meaning": ["blue_square", "blue_circle"], "count": [40, 10]})
            >>> heard = heard.assign(utterance="blue", task="comprehension")
            >>> result = fit(heard, "frank_goodman", depth=1, lapse=0)
            >>> result.posterior().shape
            (4000, 1)
        """
        draws = checks.count("draws", draws, 1, MOST_DRAWS)
        seed = self._seed if seed is None else checks.integer("seed", seed)
        if self.log_likelihood == -np.inf:
            (reason,) = notes.on_impossible_choices(self.cells)
            raise PosteriorError(f"There is no posterior. {reason}")
        for name in self._posterior.unbounded:
            raise PosteriorError(
                f"These data set no limit to {name}, so its posterior would reach as far as its "
                f"prior does. Give it a range, as in {name}=(0, 20)."
            )
        weighted = self._posterior.sample(max(FEWEST_DRAWS, draws / 4), seed)
        space = self._posterior.space
        values = space.values(weighted.draws(draws, np.random.default_rng(seed)))
        frame = self._frame(values)[[parameter.name for parameter in space.free]]
        frame.attrs = {
            "ranges": {parameter.name: (parameter.low, parameter.high) for parameter in space.free},
            "log_marginal_likelihood": weighted.log_marginal_likelihood,
            "effective_size": weighted.effective_size,
        }
        return frame

    @cached_property
    def log_marginal_likelihood(self) -> float:
        """The logarithm of the likelihood's mean over the ranges, sampled as by `posterior`."""
        if self.log_likelihood == -np.inf:
            return self.log_likelihood
        return self._posterior.sample(FEWEST_DRAWS, self._seed).log_marginal_likelihood

    def held_out(self, folds: int = 10, seed: int = 0) -> float:
        """The log-likelihood of every choice, each under a fit that did not see it.

        Args:
            folds: How many parts the choices are dealt into, 10 by default. A participant's
                choices stay together.
            seed: The seed of the deal, 0 by default.

        Returns:
            The sum in nats, which is -inf if a fit gave probability 0 to a choice held out.

        Example:
            >>> from sacrsa_agents import fit
            >>> heard = pd.DataFrame({"meaning": ["blue_square", "blue_circle"], "count": [40, 10]})
            >>> heard = heard.assign(utterance="blue", task="comprehension")
            >>> result = fit(heard, "frank_goodman", depth=1, lapse=0)
            >>> result.held_out() < result.log_likelihood
            True
        """
        folds, seed = checks.integer("folds", folds, 2, 1_000), checks.integer("seed", seed)
        rows = self._tally.rows
        return cross_validation.held_out(self._likelihood, self._maxima, rows, folds, seed)

    def by_participant(self) -> pd.DataFrame:
        """The same model fitted to each participant alone, with the depth that suits each.

        Returns:
            A data frame with a row for each participant: the estimates, `log_likelihood`, the
            number of `choices`, and the names of any parameters that are `unidentified`.

        Example:
            >>> from sacrsa_agents import fit
            >>> heard = pd.DataFrame(
            ...     {"meaning": ["blue_square", "blue_circle"] * 2, "count": [9, 1, 7, 3]}
            ... ).assign(participant=list("aabb"), utterance="blue", task="comprehension")
            >>> people = fit(heard, "frank_goodman", depth=1, lapse=0).by_participant()
            >>> people["rationality"].round(1).to_dict()
            {'a': 4.1, 'b': 1.9}
        """
        rows = self._tally.rows
        if (rows["participant"] == "").all():
            raise ValueError(
                "The data have no 'participant' column. Add one, or map it, as in participant=id."
            )
        return self._frame(fit_each_participant(self._likelihood, rows))

    def table(self) -> pd.DataFrame:
        """The fit beside the literal baseline, as `print` and `sacrsa fit` show it.

        Returns:
            A data frame of text, with the columns "RSA", "95% interval" and "Literal".

        Example:
            >>> from sacrsa_agents import fit
            >>> heard = pd.DataFrame({"meaning": ["blue_square", "blue_circle"], "count": [40, 10]})
            >>> heard = heard.assign(utterance="blue", task="comprehension")
            >>> fit(heard, "frank_goodman", depth=1, lapse=0).table().loc["depth"].tolist()
            ['1', 'fixed', '0']
        """
        literal, rows = self.literal, {}
        unused = {"rationality", *profile_likelihood.without_effect(literal._likelihood)}
        baseline = {
            name: f"{value:.3g}"
            for name, value in literal.estimates.items()
            if name not in unused and not literal._space[name].has_no_effect
        }
        for name, value in self.estimates.items():
            estimate = "not identified" if name in self.unidentified else f"{value:.3g}"
            interval = "fixed" if name in self.fixed else ""
            if name in self.intervals:
                interval = "{:.3g} to {:.3g}".format(*self.intervals[name])
            rows[name] = [estimate, interval, baseline.get(name, "")]
        styles = {"log_likelihood": ",.2f", "correlation": ".3f"}
        if self.is_pooled:
            styles["pooled_correlation"] = ".3f"
        for name, style in styles.items():
            both = getattr(self, name), getattr(literal, name)
            ours, theirs = ("undefined" if x is None else format(x, style) for x in both)
            rows[name] = [ours, "", theirs]
        return pd.DataFrame.from_dict(rows, "index", columns=["RSA", "95% interval", "Literal"])

    def to_dict(self) -> dict[str, Any]:
        """The estimates, scores, cells and notes, as `sacrsa fit --json` prints them.

        Returns:
            A dict that JSON can hold. What is infinite becomes None.

        Example:
            >>> from sacrsa_agents import fit
            >>> heard = pd.DataFrame({"meaning": ["blue_square", "blue_circle"], "count": [40, 10]})
            >>> heard = heard.assign(utterance="blue", task="comprehension")
            >>> fit(heard, "frank_goodman", depth=1, lapse=0).to_dict()["fixed"]
            ('depth', 'lapse')
        """
        names = "estimates", "intervals", "unidentified", "fixed", "left_out", "notes"
        scores = "log_likelihood", "correlation", "pooled_correlation"
        ours = {name: getattr(self, name) for name in (*names, *scores)}
        literal = self.literal.estimates | {name: getattr(self.literal, name) for name in scores}
        return _finite(ours | {"literal": literal}) | {"cells": self.cells.to_dict("records")}

    def __repr__(self) -> str:
        return "\n".join([self.table().to_string(), *self.notes])

    def _repr_html_(self) -> str:
        return self.table().to_html() + "".join(f"<p>{html.escape(n)}</p>" for n in self.notes)

    @cached_property
    def _posterior(self) -> Posterior:
        return Posterior(self._likelihood, self._maxima)

    @cached_property
    def _probabilities(self) -> Floats:
        """Those of every possible answer, whether or not someone gave it."""
        return Predictions(self._model, self._tally.scenes, self._tally.options)(self._best)[0]

    def _frame(self, values: Values | pd.DataFrame) -> pd.DataFrame:
        """Parameters for users: with whole depths, and no rationality if the model sets it."""
        frame = pd.DataFrame(values)
        if self._model.sets_rationality:
            frame = frame.drop(columns="rationality")
        return frame if CONVERGED in frame["depth"].to_numpy() else frame.astype({"depth": int})


class LiteralFit(Fit):
    """The literal model: all that RSA was given, and no reasoning about the other side.

        L(m|u) ∝ truth(u,m) · P(m)        S(u|m) ∝ truth(u,m) · exp(−cost_weight · cost(u))

    The model's own parameters and the lapse rate are fitted afresh, in the same ranges. It takes
    RSA's `prior_in` and `semantics` only where it fits better with them than with their defaults.
    """

    @property
    def literal(self) -> "LiteralFit":
        """The baseline itself."""
        return self

    @property
    def lapse(self) -> float:
        """The baseline's own lapse rate."""
        return self.estimates["lapse"]


def _correlation(cells: pd.DataFrame) -> float | None:
    model, people = cells["model"].to_numpy(), cells["people"].to_numpy()
    varies = min(np.ptp(model), np.ptp(people)) > 1e-9
    return float(np.corrcoef(model, people)[0, 1]) if varies else None


def _finite(value: Any) -> Any:
    """`value` with None for what is infinite, which JSON cannot hold."""
    if isinstance(value, dict):
        return {name: _finite(entry) for name, entry in value.items()}
    return None if isinstance(value, float) and math.isinf(value) else value
