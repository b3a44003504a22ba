"""All that a fit is given: the choices, the model and the ranges."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from sacrsa_agents.fitting.choices import Choices
from sacrsa_agents.fitting.lexica import Lexica
from sacrsa_agents.fitting.likelihood import Likelihood
from sacrsa_agents.fitting.space import COST_WEIGHT, FREE, Parameter, Space
from sacrsa_agents.fitting.surface import Surface


@dataclass(frozen=True)
class FitProblem:
    """A model to fit.

    Attributes:
        resamples, seed: Those of the bootstrap.
        moot: The parameters that were left free, but are held since they can change nothing.
    """

    choices: Choices
    lexica: Lexica
    space: Space
    resamples: int
    seed: int
    moot: tuple[str, ...] = ()

    def settled(self) -> Self:
        """The problem, with RSA's own parameters suited to what the model turns out to be."""
        rationality, depth, cost_weight = self.space.parameters[: COST_WEIGHT + 1]
        variant, moot = self.lexica.examples[0].variant, []
        spread, are_costs_free = self._costs()
        if self.hidden and not rationality.usual:
            raise ValueError("The model returns its own rationality, so do not give fit one.")
        if self.hidden:
            rationality = rationality.at(1)
        if depth.usual and variant.get("incremental"):
            depth = depth.at(1)
        if "cost_weight" not in self.lexica.names:
            if cost_weight.usual and are_costs_free:
                cost_weight = cost_weight.at(1)  # It would only trade against the model's own.
            elif not spread and cost_weight.low < cost_weight.high:
                cost_weight = cost_weight.at(float(np.clip(1, cost_weight.low, cost_weight.high)))
                moot.append("cost_weight")
            cost_weight = cost_weight.in_units(1 / (spread or 1))
        space = self.space.with_(rationality, depth, cost_weight)
        return replace(self, space=space, moot=tuple(moot))

    def baselines(self) -> list[Self]:
        """The forms of the literal model, so that RSA cannot win by a convention or a cost alone.

        Each of `prior_in` and `semantics` is both as RSA has it and as by default. The cost weight
        has any size, with the signs that RSA's may. If the model moves the costs, it is also 1.
        """
        rationality, depth, cost_weight = self.space.parameters[: COST_WEIGHT + 1]
        spread, are_costs_free = self._costs()
        weights = [cost_weight]
        if spread and "cost_weight" not in self.lexica.names:
            free = Parameter.given("cost_weight", FREE).in_units(1 / spread).signed_as(cost_weight)
            weights = [free.at(1), free] if are_costs_free else [free]
        given = {"prior_in": "all", "semantics": "direct"} | self.lexica.examples[0].conventions
        return [
            replace(
                self,
                lexica=self.lexica.literal({"prior_in": prior_in, "semantics": semantics}),
                space=self.space.with_(rationality.at(1), depth.at(0), weight),
            )
            for prior_in in dict.fromkeys(["all", given["prior_in"]])
            for semantics in dict.fromkeys(["direct", given["semantics"]])
            for weight in weights
        ]

    @property
    def hidden(self) -> tuple[str, ...]:
        """RSA's parameters that the model sets itself."""
        is_set = all("rationality" in lexicon.variant for lexicon in self.lexica.examples)
        return ("rationality",) if is_set and "rationality" not in self.lexica.names else ()

    def surface(self) -> Surface:
        """The log-likelihood of the choices."""
        choices = self.choices
        likelihood = Likelihood(
            self.lexica, choices.scenes, choices.options.among(choices.observed)
        )
        return Surface(likelihood, self.space, choices.counts[None])

    def of_every_cell(self) -> Likelihood:
        """The chance of every possible answer, whether or not someone gave it."""
        return Likelihood(self.lexica, self.choices.scenes, self.choices.options)

    def notes(self) -> list[str]:
        """Sentences on what was read, and what was not."""
        choices = self.choices
        questions, people = (choices.rows[x].nunique() for x in ("question", "participant"))
        notes = [f"Choices: {choices.counts.sum():,.10g}. Distinct questions: {questions:,}."]
        if self.resamples:
            unit = f"the {people:,} participants" if people > 1 else "the choices"
            notes[0] += f" Intervals come from {self.resamples:,} resamples of {unit}."
        if choices.unused:
            notes.append(f"Columns not used: {', '.join(choices.unused)}.")
        if choices.left_out:
            answers = sorted(choices.left_out.items(), key=lambda pair: -pair[1])
            listed = ", ".join(f"{answer!r} ({count:,.10g})" for answer, count in answers[:8])
            notes.append(
                f"Left out as unknown answers: {sum(choices.left_out.values()):,.10g} choices. "
                f"Most often: {listed}."
            )
        if self.moot:
            notes.append("These data do not identify cost_weight: all utterances cost the same.")
        return notes

    def _costs(self) -> tuple[float, bool]:
        """How far apart costs lie, and whether the model's parameters move them."""
        values = self.space.values(self.space.scatter(3))
        columns = [self.space.names.index(name) for name in self.lexica.names]
        lexica = self.lexica(values[:, columns]) if columns else [self.lexica.examples]
        costs = np.array(
            [np.hstack([x.game.costs - x.game.costs.min() for x in at]) for at in lexica]
        )
        return float(costs.max()), bool(np.ptp(costs, axis=0).any())
