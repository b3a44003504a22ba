"""The chance of each answer, at many values of the parameters at once.

P(answer) = (1 − lapse) · RSA(answer) + lapse · (its share of the options)
"""

from collections import defaultdict
from collections.abc import Hashable, Iterator, Sequence
from itertools import product
from typing import NamedTuple, Self

import numpy as np

from sacrsa_agents.fitting.choices import Options
from sacrsa_agents.fitting.lexica import Lexica
from sacrsa_agents.fitting.lookup import Scene
from sacrsa_agents.fitting.scenes import Scenes, Stack, tables
from sacrsa_agents.fitting.space import COST_WEIGHT, DEPTH, LAPSE, batches
from sacrsa_gym.probability import Bools, Floats, Ints, log
from sacrsa_gym.rsa import steps

IN_CACHE = 50_000  # Truth values that are solved at once.


class Part(NamedTuple):
    """Scenes that are solved together, and the options that read their tables."""

    scenes: Scenes
    options: Options

    @property
    def size(self) -> int:
        return len(self.scenes.utterances) * self.scenes.objects.size

    def read(self, speaker: Floats, listener: Floats) -> tuple[Ints, Floats]:
        """The options' cells, and their probabilities [cell, point] in the scenes' `tables`."""
        cell, scene, produced, utterance, object_, _ = self.options
        shape = len(self.scenes.lexicon), len(speaker) // len(self.scenes.lexicon)
        picked = np.empty((len(cell), shape[1]))
        for table, rows in ((speaker.mT, produced), (listener, ~produced)):
            by_scene = table.reshape(*shape, *table.shape[1:])
            picked[rows] = by_scene[scene[rows], :, utterance[rows], object_[rows]]
        starts = np.flatnonzero(np.diff(cell, prepend=-1))
        return cell[starts], np.add.reduceat(picked, starts) if len(starts) < len(cell) else picked


class Likelihood:
    """The model's probability for each cell of `options`.

    Attributes:
        size: How many truth values one point takes, which is a measure of the work.
    """

    def __init__(self, lexica: Lexica, scenes: Sequence[Scene], options: Options) -> None:
        self.lexica, self.scenes, self.options = lexica, scenes, options
        self._chance = np.bincount(options.cell, options.chance)
        self._example = Stack([lexica.examples])
        self._latent_values = max(lexicon.latent_values for lexicon in lexica.examples)
        self._plan(self._example.truth.max(axis=1) > 0)

    def among(self, cells: Ints) -> Self:
        """The likelihood of some sorted `cells` alone."""
        return type(self)(self.lexica, self.scenes, self.options.among(cells))

    def __call__(self, names: Sequence[str], values: Floats) -> Floats:
        """Probabilities [point, cell] from `values` [point, parameter] of the `names`.

        They are NaN where `solve` would raise an error.
        """
        # Points that differ only in their lapse share one solution.
        order = [*(names.index(name) for name in self.lexica.names), *range(LAPSE)]
        _, firsts, back = np.unique(
            values[:, order], axis=0, return_index=True, return_inverse=True
        )
        stacked = len(self._example.truth) * self._latent_values if self.lexica.names else 1
        parts = batches(len(firsts), max(stacked, len(self._chance)))
        rsa = np.hstack([self._rsa(names, values[firsts[part]]) for part in parts])
        lapse = values[:, [LAPSE]]
        return (1 - lapse) * rsa.T[back.ravel()] + lapse * self._chance

    def _rsa(self, names: Sequence[str], values: Floats) -> Floats:
        """Probabilities [cell, point], without lapses."""
        stack, places = self._example, np.zeros(len(values), dtype=int)
        if self.lexica.names:
            own = values[:, [names.index(name) for name in self.lexica.names]]
            distinct, places = np.unique(own, axis=0, return_inverse=True)
            stack, places = Stack(self.lexica(distinct)), places.ravel()
            if stack.truth[~self._support].any():
                self._plan(self._support | stack.truth.any(axis=1))

        if "cost_weight" in self.lexica.names:  # The model has weighed its costs already.
            values = np.where(np.arange(values.shape[1]) == COST_WEIGHT, 1.0, values)

        chances = np.zeros((len(self._chance), len(values)))
        for depth, part in product(np.unique(values[:, DEPTH]), self._parts):
            at_depth = np.flatnonzero(values[:, DEPTH] == depth)
            for batch in batches(len(at_depth), part.size * self._latent_values, IN_CACHE):
                points = at_depth[batch]
                speaker, listener, costs = tables(
                    part.scenes, stack, places[points], values[points]
                )
                if self.lexica.is_literal:  # This speaker minds the costs, as RSA's does.
                    speaker = np.exp(steps.speaker(log(speaker).mT, 1.0, costs))
                cells, sums = part.read(speaker, listener)
                chances[cells[:, None], points] = sums
        return chances

    def _plan(self, support: Bools) -> None:
        """Sort the scenes by shape. `support` marks the truth values that can be above 0."""
        self._support = support
        options = self.options.where(self.options.cell.argsort(kind="stable"))
        groups: dict[Hashable, list[int]] = defaultdict(list)
        for number in np.unique(options.scene).tolist():
            lexicon, utterances, objects = self.scenes[number]
            example = self.lexica.examples[lexicon]
            kind = tuple(example.conventions.items()) if example.is_plain else lexicon
            groups[kind, len(utterances), len(objects)].append(number)
        self._parts = [
            part
            for numbers in groups.values()
            for part in self._trimmed(np.array(numbers), options.within(np.array(numbers)))
        ]
        self.size = sum(part.size for part in self._parts) * self._latent_values

    def _trimmed(self, numbers: Ints, options: Options) -> Iterator[Part]:
        """Scenes of one shape, without the utterances that are true of nothing in them.

        In a large lexicon these are most utterances. They are never said, and so change nothing.
        """
        fields = zip(*(self.scenes[number] for number in numbers), strict=True)
        lexicon, utterances, objects = (np.array(field).T for field in fields)
        first = self.lexica.examples[lexicon[0]]
        kept = np.ones(utterances.shape, dtype=bool)
        if first.is_plain and first.variant.get("semantics") != "exponential":
            entries = self._example.entries(Scenes(lexicon, utterances, objects))[0]
            kept = self._support[entries].max(axis=1)
            kept[options.utterance[~options.produced], options.scene[~options.produced]] = True
            options = options.where(kept[options.utterance, options.scene])
            places = kept.cumsum(axis=0) - 1
            options = options._replace(utterance=places[options.utterance, options.scene])

        lengths = kept.sum(axis=0)
        for length in np.unique(lengths[lengths > 0]).tolist():
            alike = np.flatnonzero(lengths == length)
            for batch in batches(len(alike), length * len(objects) * first.latent_values, IN_CACHE):
                some = alike[batch]
                said = utterances.T[some][kept.T[some]].reshape(-1, length).T
                yield Part(Scenes(lexicon[some], said, objects[:, some]), options.within(some))
