"""What `solve` returns when it is given latents: the listener's beliefs about them too."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from sacrsa_gym import checks
from sacrsa_gym.probability import Floats
from sacrsa_gym.rsa import steps
from sacrsa_gym.rsa.accelerators.batch import RecursionBatch
from sacrsa_gym.rsa.accelerators.precision import PrecisionError, float64_suffices
from sacrsa_gym.rsa.latent_steps import LatentArrays, joint_listener, weighted
from sacrsa_gym.rsa.latents import Latents
from sacrsa_gym.rsa.logspace import exp, log, log_sum
from sacrsa_gym.rsa.solution import Solution
from sacrsa_gym.rsa.variables import Labels

if TYPE_CHECKING:
    from pandas import DataFrame, Index

MOST_FACTOR = 1e6  # The second speaker is plain float64.


@dataclass(frozen=True, eq=False, repr=False)
class LatentSolution(Solution):
    """A `Solution` with latents. Its `speaker` and `listener` are averaged over them.

    What follows belongs to the listener at depth 1, who is the one to reason about the latents.
    Each array starts with the axes of `rationality`, and is computed on first use.

    Attributes:
        latents: The `Latents`.

    Example:
        >>> from sacrsa_gym import solve
        >>> rsa = solve("scope", latents="scope")
        >>> rsa.joint.shape  # [utterance, latent, meaning]
        (2, 6, 4)
        >>> rsa.posterior("scope").round(2).loc["every not"].to_dict()
        {'surface': 0.38, 'inverse': 0.62}
    """

    latents: Latents

    @cached_property
    def joint(self) -> Floats:
        """L1(c,m|u), `[utterance, latent, meaning]`. What is never said is heard as the prior."""
        prior = self.latents.weights[:, None] * self._prior
        return _or_prior(exp(self._log_joint), prior)

    @cached_property
    def latent_speaker(self) -> Floats:
        """S1(u|o,c), `[latent, observation, utterance]`. The observation may be the meaning.

        A row is 0 where the observation cannot occur, or where nothing can be said.
        """
        return exp(self._log_speaker)

    def posterior(self, *names: str) -> "DataFrame":
        """The listener's beliefs about some variables, after each utterance.

        Args:
            *names: Any of the latents' variables and features, and "meaning". If the latents
                have an `observation`, that name may go with the variables. Several names give
                their joint distribution.

        Returns:
            A data frame with a row for each utterance and a column for each value. For an array
            of rationalities, the rows are labelled by rationality and cost weight too.

        Example:
            >>> from sacrsa_gym import solve
            >>> rsa = solve("hyperbole", latents="hyperbole")
            >>> rsa.posterior("mood").round(2).loc["10000"].to_dict()
            {'calm': 0.05, 'upset': 0.95}
        """
        joint, last_axis = self.joint, {"meaning": self.game.meanings, **self.latents.features}
        if "observation" in names and self.latents.observation is not None:
            joint = self._joint_with_observation(self.latents.observation)
            last_axis = {"observation": tuple(range(joint.shape[-1]))}
        known = [*self.latents.variables, *last_axis]
        if not names:
            raise ValueError(f"Name at least one variable, from: {', '.join(known)}.")
        for name in names:
            checks.one_of("variable", name, known)
        table = _marginal(joint, names, self.latents.variables, last_axis)
        return table.set_axis(self._row_labels())

    def second_speaker(
        self,
        rationality: float | None = None,
        *,
        informativeness: float = 1.0,
        social: float = 0.0,
        presentation: float = 0.0,
        cost_weight: float | None = None,
    ) -> Floats:
        """The speaker who addresses this listener, and may care how it comes across.

            S2(u|m,c) ∝ exp(rationality · (informativeness · log L1(m|u)
                                           + social · Σ_n L1(n|u) · values(n)
                                           + presentation · log L1(c|u) − cost_weight · cost(u)))

        Args:
            rationality: At least 0. By default, the first speaker's.
            informativeness: The weight on being understood, at least 0. By default, 1.
            social: The weight on the value of what the listener believes. By default, 0.
            presentation: The weight on seeming to have the latent value c, at least 0.
                By default, 0, and then the speaker is the same for each c.
            cost_weight: A factor on the game's costs. By default, the first speaker's.

        Returns:
            `[latent, meaning, utterance]`. A row is 0 where nothing can be said.

        Example:
            >>> from sacrsa_gym import solve
            >>> rsa = solve("scope", latents="scope")
            >>> rsa.second_speaker()[0, :, 1].round(2)  # "Every not", for 0 to 3 red apples.
            array([0.76, 0.5 , 0.5 , 0.13])
        """
        recursion = self._recursion
        if rationality is not None:
            rationality = checks.number("rationality", rationality, 0, MOST_FACTOR)
            recursion = replace(recursion, rationality=rationality)
        if cost_weight is not None:
            cost_weight = checks.number("cost_weight", cost_weight, -MOST_FACTOR, MOST_FACTOR)
            recursion = replace(recursion, cost_weight=cost_weight)
        if checks.number("social", social) and self.latents.values is None:
            raise ValueError("social needs latents that have values, one for each meaning.")
        informativeness = checks.number("informativeness", informativeness, low=0)
        presentation = checks.number("presentation", presentation, low=0)

        log_joint = np.moveaxis(self._log_joint, -2, -3)  # [..., c, u, m]
        about_meaning, about_latent = log_sum(log_joint, axis=-3), log_sum(log_joint, axis=-1)
        goals = LatentArrays(  # The first speaker's, with one latent value.
            weights=np.ones(1),
            informativeness=np.full(1, informativeness),
            social=np.full(1, social),
            values=self.latents.values,
        )
        utility = goals.utility(about_meaning) + weighted(presentation, about_latent)
        utility = recursion.mean_over_noise(utility, recursion.lexicon)
        costs = recursion.weighted_costs()[..., None, :]
        return exp(steps.speaker(utility, np.asarray(recursion.rationality)[..., None], costs))

    @cached_property
    def _log_speaker(self) -> Floats:
        if self.depth != 1:
            raise ValueError(
                f"Only the listener at depth 1 reasons about the latents, and this solution is at "
                f"depth {self.depth:,}. Solve with depth=1 to ask about them."
            )
        if not float64_suffices(RecursionBatch.of(self._recursion), depth=1):
            raise PrecisionError(
                "Rationality times utility is so large that rounding could break ties between "
                "latent values. Keep rationality times the largest cost below 10,000,000."
            )
        return self._recursion.latent_speaker()

    @cached_property
    def _log_joint(self) -> Floats:
        likelihood = self.latents.likelihood(self._log_speaker)
        return joint_listener(self._recursion.heard(likelihood), self.game.prior)

    def _joint_with_observation(self, observation: Floats) -> Floats:
        """L1(c,o|u), `[..., utterance, latent, observation]`."""
        prior = self.latents.weights[:, None] * (self.game.prior @ observation)
        likelihood = self._recursion.heard(self._log_speaker) + log(prior)[..., None]
        return _or_prior(exp(joint_listener(likelihood, np.ones(prior.shape[-1]))), prior)

    def _row_labels(self) -> "Index[Any]":
        import pandas as pd

        utterances, cost_weight = self.game.utterances, self._recursion.cost_weight
        if not np.ndim(self.rationality):
            return pd.Index(utterances, name="utterance")
        points = {"rationality": self.rationality}
        if np.ptp(cost_weight):
            points["cost_weight"] = cost_weight
        levels = [np.repeat(values, len(utterances)).tolist() for values in points.values()]
        return pd.MultiIndex.from_arrays(
            [*levels, utterances * np.size(self.rationality)], names=[*points, "utterance"]
        )


def _marginal(
    joint: Floats, names: Sequence[str], by_latent: Labels, by_last: Labels
) -> "DataFrame":
    """`joint[..., latent, last]`, summed into one column for each value of the named variables."""
    import pandas as pd

    # Number each variable's values in the order given, and sum the cells that share their numbers.
    numbers, values = [], []
    for name in names:
        codes, distinct = pd.Series({**by_latent, **by_last}[name]).factorize(use_na_sentinel=False)
        along_axis = codes if name in by_last else codes[:, None]
        numbers.append(np.broadcast_to(along_axis, joint.shape[-2:]).ravel())
        values.append(pd.Index(distinct, name=name))
    by_cell = pd.DataFrame(joint.reshape(-1, len(numbers[0])).T)
    table = by_cell.groupby(numbers).sum().T
    levels = [
        distinct.take(table.columns.get_level_values(level).to_numpy())
        for level, distinct in enumerate(values)
    ]
    table.columns = pd.MultiIndex.from_arrays(levels) if len(names) > 1 else levels[0]
    return table


def _or_prior(joint: Floats, prior: Floats) -> Floats:
    return np.where(joint.any(axis=(-2, -1), keepdims=True), joint, prior)
