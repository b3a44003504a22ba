"""What `fit` returns."""

import html
from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from sacrsa_agents.fitting import profiles, subsets, summary, uncertainty
from sacrsa_agents.fitting.bootstrap import bootstrap
from sacrsa_agents.fitting.posterior import PosteriorError, WeightedDraws, sample
from sacrsa_agents.fitting.problem import FitProblem
from sacrsa_agents.fitting.search import NEGLIGIBLE, find_peaks
from sacrsa_agents.fitting.space import CONVERGED, Space
from sacrsa_gym import checks
from sacrsa_gym.probability import log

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

    def __init__(self, problem: FitProblem) -> None:
        self._problem = problem
        self._surface, self._peaks = find_peaks(problem.surface())
        self._best = self._surface.space.values(self._peaks.best().points)
        self.estimates: dict[str, float] = self._frame(self._best).to_dict("records")[0]  # type: ignore[assignment]
        chances = self._surface.likelihood(self._surface.space.names, self._best)[0]
        if np.isnan(chances).any():
            raise ValueError(
                "RSA cannot be solved precisely, or does not converge, wherever it was tried. "
                "Give a smaller depth, or a wider range of rationality."
            )
        self.log_likelihood = float(problem.choices.counts @ log(chances))

    @cached_property
    def literal(self) -> "LiteralFit":
        """The baseline to compare with, fitted to the same choices."""
        forms = map(LiteralFit, self._problem.baselines())  # The choice is by AIC, but never -inf.
        return max(forms, key=lambda x: x._peaks.heights.max() - len(x._surface.space.free))

    @cached_property
    def resamples(self) -> pd.DataFrame:
        """The estimates from each bootstrap resample, with a column for each parameter."""
        rows, size, seed = self._problem.choices.rows, self._problem.resamples, self._problem.seed
        return self._frame(bootstrap(self._surface, self._peaks, rows, size, seed))

    @cached_property
    def intervals(self) -> dict[str, tuple[float, float]]:
        """A 95% interval for each free parameter. It is empty if there are no resamples."""
        if self.resamples.empty:
            return {}
        tail = uncertainty.tail(self.trials["participant"].nunique())
        intervals = {}
        for axis in self._surface.space.free:
            name = self._surface.space.names[axis]
            ends = np.quantile(self.resamples[name], [tail, 1 - tail], method="inverted_cdf")
            is_open = name in self.unidentified
            intervals[name] = uncertainty.interval(self._surface, self._peaks, axis, ends, is_open)
        return intervals

    @cached_property
    def unidentified(self) -> tuple[str, ...]:
        """The parameters whose estimate is one of many that fit equally well."""
        is_open = profiles.unidentified(self._surface, self._peaks)[0]
        names = zip(self._surface.space.names, is_open, strict=True)
        return tuple(name for name, open_ in names if open_ or name in self._problem.moot)

    @property
    def fixed(self) -> tuple[str, ...]:
        """The parameters that were not fitted."""
        space = self._surface.space
        fitted = [*(space.names[axis] for axis in space.free), *self._problem.moot]
        return tuple(name for name in self.estimates if name not in fitted)

    @cached_property
    def n_parameters(self) -> int:
        """How many free parameters bear on the predictions, the depth among them."""
        return len(self._surface.space.free) - len(uncertainty.idle(self._surface))

    @property
    def aic(self) -> float:
        """Akaike's criterion, 2 · n_parameters − 2 · log_likelihood. Lower is better."""
        return 2 * self.n_parameters - 2 * self.log_likelihood

    @property
    def trials(self) -> pd.DataFrame:
        """The rows that count: `participant`, `task`, what was `shown`, the answer's `category`
        and the `count`.
        """
        return self._problem.choices.rows[["participant", "task", "shown", "category", "count"]]

    @property
    def left_out(self) -> dict[str, float]:
        """How many choices of each unknown answer `skip_unknown` left out."""
        return self._problem.choices.left_out

    @cached_property
    def cells(self) -> pd.DataFrame:
        """A row for each possible answer to each question asked.

        It has `game`, `condition`, any `scene` and `alternatives`, `task`, `meaning`, `utterance`,
        `count`, the question's `total`, and the answer's share among `people`, under the `model`
        and under the `literal` baseline.
        """
        cells = self._problem.choices.cells()
        people = cells["count"] / cells["total"]
        cells = cells.assign(people=people, model=self._chances, literal=self.literal._chances)
        return cells[cells["total"] > 0].reset_index(drop=True)

    @cached_property
    def pooled(self) -> pd.DataFrame:
        """`cells` pooled over each condition's questions, with a row for each task and `answer`."""
        return summary.pooled(self.cells)

    @property
    def is_pooled(self) -> bool:
        """Whether conditions span several scenes, so that `table` and `plot_fit` pool them."""
        scenes = self._problem.choices.questions.groupby("condition")["scene"].nunique()
        return "" not in scenes and bool(scenes.max() > 1)

    @property
    def correlation(self) -> float | None:
        """Pearson's r of the model and people over `cells`, or None if one is constant."""
        return summary.correlation(self.cells["model"], self.cells["people"])

    @property
    def pooled_correlation(self) -> float | None:
        """Pearson's r of the model and people over `pooled`, or None if one is constant."""
        return summary.correlation(self.pooled["model"], self.pooled["people"])

    @cached_property
    def notes(self) -> tuple[str, ...]:
        """Sentences that a reader needs in order to read the numbers rightly."""
        remarks = uncertainty.remarks(self._surface, self._peaks, self.unidentified)
        return (*self._problem.notes(), *summary.impossible(self.cells), *remarks)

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
        seed = self._problem.seed if seed is None else checks.integer("seed", seed)
        if self.log_likelihood == -np.inf:
            raise PosteriorError(f"There is no posterior. {summary.impossible(self.cells)[0]}")
        space, unbounded = self._closed
        for name in unbounded:
            raise PosteriorError(
                f"These data set no limit to {name}, so its posterior would reach as far as its "
                f"prior does. Give it a range, as in {name}=(0, 20)."
            )
        weighted = self._sample(max(FEWEST_DRAWS, draws / 4), seed)
        free = [space.parameters[axis] for axis in space.free]
        frame = self._frame(space.values(weighted.draws(draws, np.random.default_rng(seed))))
        frame = frame[[parameter.name for parameter in free]]
        frame.attrs = {
            "ranges": {parameter.name: (parameter.low, parameter.high) for parameter in free},
            "log_marginal_likelihood": weighted.log_marginal_likelihood,
            "effective_size": weighted.effective_size,
        }
        return frame

    @cached_property
    def log_marginal_likelihood(self) -> float:
        """The logarithm of the likelihood's mean over the ranges, sampled as by `posterior`."""
        if self.log_likelihood == -np.inf:
            return self.log_likelihood
        return self._sample(FEWEST_DRAWS, self._problem.seed).log_marginal_likelihood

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
        return subsets.held_out(self._surface, self._peaks, self._problem.choices.rows, folds, seed)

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
        rows = self._problem.choices.rows
        if (rows["participant"] == "").all():
            raise ValueError(
                "The data have no 'participant' column. Add one, or map it, as in participant=id."
            )
        return self._shown(subsets.each_participant(self._problem.surface(), rows))

    def table(self) -> pd.DataFrame:
        """The fit beside the literal baseline, as `print` and `sacrsa fit` show it.

        Returns:
            A data frame of text, with the columns "RSA", "95% interval" and "Literal".
        """
        literal, rows = self.literal, {}
        unused = {*uncertainty.idle(literal._surface), *literal._problem.moot, "rationality"}
        baseline = {k: f"{value:.3g}" for k, value in literal.estimates.items() if k not in unused}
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
        """
        names = "estimates", "intervals", "unidentified", "fixed", "left_out", "notes"
        scores = "log_likelihood", "correlation", "pooled_correlation"
        literal = {name: getattr(self.literal, name) for name in scores}
        return summary.finite(
            {name: getattr(self, name) for name in (*names, *scores)}
            | {"literal": self.literal.estimates | literal}
        ) | {"cells": self.cells.to_dict("records")}

    def __repr__(self) -> str:
        return "\n".join([self.table().to_string(), *self.notes])

    def _repr_html_(self) -> str:
        return self.table().to_html() + "".join(f"<p>{html.escape(n)}</p>" for n in self.notes)

    @cached_property
    def _closed(self) -> tuple[Space, list[str]]:
        return profiles.closed(self._surface, self._peaks)

    def _sample(self, effective_size: float, seed: int) -> WeightedDraws:
        space, peaks = self._closed[0], self._peaks.distinct(3)
        likely = peaks.points[peaks.behind() < 2 * NEGLIGIBLE]
        starts = space.points(self._surface.space.values(likely))
        return sample(replace(self._surface, space=space), starts, effective_size, seed)

    @cached_property
    def _chances(self) -> np.ndarray:
        return self._problem.of_every_cell()(self._surface.space.names, self._best)[0]

    def _frame(self, values: np.ndarray) -> pd.DataFrame:
        return self._shown(pd.DataFrame(values, columns=self._surface.space.names))

    def _shown(self, frame: pd.DataFrame) -> pd.DataFrame:
        """A frame of parameters, without those that the model sets itself, and whole depths."""
        frame = frame.drop(columns=list(self._problem.hidden))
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
