"""The probability of each answer, at many values of the parameters at once.

P(answer) = (1 − lapse) · RSA(answer) + lapse · (its share of the options)
"""

from collections import defaultdict
from collections.abc import Hashable, Iterator, Sequence
from itertools import product
from typing import Self

import numpy as np

from sacrsa_agents.fitting.model import UserModel
from sacrsa_agents.fitting.parameters import Values
from sacrsa_agents.fitting.scenes import GameArrays, Scenes, solve_scenes
from sacrsa_agents.fitting.tally import Options, Scene
from sacrsa_gym.probability import Bools, Floats, Ints

IN_MEMORY = 1_000_000  # Numbers in one array.
IN_CACHE = 50_000  # Truth values that are solved at once.


class Predictions:
    """The model's probability for each cell of `options`.

    Attributes:
        size: How many truth values are solved for one point, which is a measure of the work.
    """

    def __init__(self, model: UserModel, scenes: Sequence[Scene], options: Options) -> None:
        self.model, self.scenes, self.options = model, scenes, options
        self._chance = np.bincount(options.cell, options.chance)
        self._example = GameArrays([model.examples])
        self._latent_values = max(example.latent_values for example in model.examples)
        self._group_scenes(self._example.truth[:, 0] > 0)

    def of_cells(self, cells: Ints) -> Self:
        """The predictions of some sorted `cells` alone."""
        return type(self)(self.model, self.scenes, self.options.of_cells(cells))

    def __call__(self, values: Values) -> Floats:
        """Probabilities [point, cell]. They are NaN where `solve` would raise an error."""
        # Many points share a solution: all resamples start from the same, and lapses come after.
        names = [x for x in values.dtype.names or () if x != "lapse" or x in self.model.parameters]
        _, firsts, solution = np.unique(values[names], return_index=True, return_inverse=True)
        game_size = len(self._example.truth) * self._latent_values if self.model.parameters else 1
        solved = [self._rsa(values[firsts[batch]]) for batch in batches(len(firsts), game_size)]
        rsa = np.hstack(solved).T[solution]
        lapse = values["lapse"][:, None]
        return (1 - lapse) * rsa + lapse * self._chance

    def _rsa(self, values: Values) -> Floats:
        """Probabilities [cell, point], without lapses. It may overwrite `values`."""
        arrays, versions = self._example, np.zeros(len(values), dtype=int)
        if self.model.parameters:  # Points that differ only in RSA's own share a call of the model.
            distinct, versions = np.unique(values[self.model.parameters], return_inverse=True)
            arrays = GameArrays(self.model(distinct))
            if arrays.truth[~self._can_be_true].any():
                self._group_scenes(self._can_be_true | arrays.truth.any(axis=1))
        if "cost_weight" in self.model.parameters:  # The model has weighed its costs already.
            values["cost_weight"] = 1

        is_baseline = bool(self.model.literal_conventions)
        probabilities = np.zeros((len(self._chance), len(values)))
        for depth, (scenes, options) in product(np.unique(values["depth"]), self._groups):
            at_depth = np.flatnonzero(values["depth"] == depth)
            for batch in batches(len(at_depth), self._size_of(scenes), IN_CACHE):
                points = at_depth[batch]
                tables = solve_scenes(scenes, arrays, versions[points], values[points], is_baseline)
                cells, sums = _read_off(options, *tables)
                probabilities[cells[:, None], points] = sums
        return probabilities

    def _group_scenes(self, can_be_true: Bools) -> None:
        """Sort the scenes into groups of one shape and variant, each with the options it decides.

        `can_be_true` marks the entries of the truth tables that have been seen above 0.
        """
        self._can_be_true = can_be_true
        alike: dict[Hashable, list[int]] = defaultdict(list)
        for number in np.unique(self.options.scene).tolist():
            game, utterances, objects = self.scenes[number]
            example = self.model.examples[game]
            variant = tuple(example.conventions.items()) if example.is_plain else game
            alike[variant, len(utterances), len(objects)].append(number)
        self._groups: list[tuple[Scenes, Options]] = []
        for numbers in alike.values():
            scenes = Scenes(*map(np.array, zip(*(self.scenes[n] for n in numbers), strict=True)))
            self._groups += self._trimmed(scenes, self.options.in_scenes(np.array(numbers)))
        self.size = sum(self._size_of(scenes) for scenes, _ in self._groups)

    def _trimmed(self, scenes: Scenes, options: Options) -> Iterator[tuple[Scenes, Options]]:
        """Smaller groups, without the utterances that are true of nothing in a scene and not heard.

        In a large lexicon these are most utterances. They are never said, and so change nothing.
        """
        example = self.model.examples[scenes.game[0]]
        is_kept: Bools = np.ones(scenes.utterances.shape, dtype=bool)
        if example.is_plain and example.variant.get("semantics") != "exponential":
            is_kept = self._can_be_true[self._example.entries(scenes)[0]].max(axis=0).T
            heard = options.where(~options.is_production)
            is_kept[heard.scene, heard.utterance] = True
            options = options.where(is_kept[options.scene, options.utterance])
            positions = is_kept.cumsum(axis=1) - 1
            options = options._replace(utterance=positions[options.scene, options.utterance])

        lengths = is_kept.sum(axis=1)
        for length in np.unique(lengths[lengths > 0]).tolist():
            alike = np.flatnonzero(lengths == length)
            scene_size = length * scenes.objects.shape[1] * example.latent_values
            for batch in batches(len(alike), scene_size, IN_CACHE):
                some = alike[batch]
                kept = scenes.utterances[some][is_kept[some]].reshape(-1, length)
                yield Scenes(scenes.game[some], kept, scenes.objects[some]), options.in_scenes(some)

    def _size_of(self, scenes: Scenes) -> int:
        return scenes.utterances.shape[1] * scenes.objects.size * self._latent_values


def _read_off(options: Options, speaker: Floats, listener: Floats) -> tuple[Ints, Floats]:
    """The options' cells, and their probabilities [cell, point] in the scenes' two tables."""
    cell, scene, is_production, utterance, object_, _ = options
    picked = np.empty((len(cell), len(speaker)))
    for table, rows in ((speaker.mT, is_production), (listener, ~is_production)):
        picked[rows] = table.T[object_[rows], utterance[rows], scene[rows]]
    starts = np.flatnonzero(np.diff(cell, prepend=-1))
    return cell[starts], np.add.reduceat(picked, starts) if len(starts) < len(cell) else picked


def batches(count: int, width: int, most: int = IN_MEMORY) -> Iterator[slice]:
    """Slices of `count` rows of `width` numbers, each with at `most` so many numbers or one row."""
    size = max(1, most // max(width, 1))
    return (slice(start, min(start + size, count)) for start in range(0, count, size))
