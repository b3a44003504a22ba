"""Trials tallied into cells, and resampled for the bootstrap."""

from collections.abc import Mapping

import numpy as np
import pandas as pd
from scipy.sparse import coo_array

from sacrsa_gym.games import Game
from sacrsa_gym.probability import Floats

MOST_GAMES = 1_000
MOST_CELLS = 2_000_000


class Choices:
    """A question is what people were shown: a game, a condition, a task and a meaning or an
    utterance. A cell is one answer to a question.

    Attributes:
        scenes: The distinct games, once each condition has its prior.
        cells: Every answer to every question that was asked, with its `count`, the question's
            `total`, and the columns that `Model` reads.
        observed: The cells that someone chose. Only these enter the likelihood.
    """

    def __init__(self, trials: pd.DataFrame, games: Mapping[tuple[str, str], Game]) -> None:
        trials = trials[trials["count"] > 0]
        produced = trials["task"] == "production"
        trials = trials.assign(
            shown=trials["m"].where(produced, trials["u"]),
            chosen=trials["u"].where(produced, trials["m"]),
        )
        groups = trials.groupby(["game", "condition", "task", "shown"], sort=False)
        self.scenes, self.cells = _cells(groups["count"].sum().rename("total").reset_index(), games)

        first_cells = np.flatnonzero(self.cells["chosen"] == 0)
        cell = first_cells[groups.ngroup()] + trials["chosen"].to_numpy()
        self.cells["count"] = np.bincount(cell, trials["count"], len(self.cells))
        self.observed = self.cells[self.cells["count"] > 0]
        self.counts: Floats = self.observed["count"].to_numpy()

        self._by_participant = None
        if "participant" in trials and trials["participant"].nunique() > 1:
            places = pd.factorize(trials["participant"])[0], np.unique(cell, return_inverse=True)[1]
            self._by_participant = coo_array((trials["count"].to_numpy(), places)).tocsr()

    @property
    def participants(self) -> int:
        """How many participants are resampled; 0 if single choices are."""
        return 0 if self._by_participant is None else self._by_participant.shape[0]

    def resample(self, rng: np.random.Generator, size: int) -> Floats:
        """Counts [size, observed cell], from as many participants or choices drawn again."""
        if self._by_participant is not None:
            people = self.participants
            return rng.multinomial(people, np.full(people, 1 / people), size) @ self._by_participant
        total = self.counts.sum()
        return rng.multinomial(round(total), self.counts / total, size) * (total / round(total))


def _cells(
    questions: pd.DataFrame, games: Mapping[tuple[str, str], Game]
) -> tuple[list[Game], pd.DataFrame]:
    pairs = list(zip(questions["game"], questions["condition"], strict=True))
    scene_of: dict[Game, int] = {}
    numbers = {p: scene_of.setdefault(games[p], len(scene_of)) for p in dict.fromkeys(pairs)}
    scenes, scene = list(scene_of), np.array([numbers[pair] for pair in pairs])
    shapes = np.array([game.truth.shape for game in scenes])
    produced = (questions["task"] == "production").to_numpy()
    options = np.where(produced, *shapes[scene].T)
    if len(scenes) > MOST_GAMES or max(shapes.prod(axis=1).sum(), options.sum()) > MOST_CELLS:
        raise ValueError(
            f"These data hold {len(scenes):,} pairs of a game and a prior, with "
            f"{shapes.prod(axis=1).sum():,} truth values and {options.sum():,} possible answers. "
            f"A fit takes at most {MOST_GAMES:,} pairs and {MOST_CELLS:,} values or answers. "
            "Pool some conditions, or fit the data in parts."
        )

    questions = questions.assign(scene=scene, produced=produced, options=options)
    cells = questions.loc[questions.index.repeat(options)]
    cells = cells.assign(chosen=cells.groupby(level=0).cumcount()).reset_index(drop=True)
    cells["u"] = cells["chosen"].where(cells["produced"], cells["shown"])
    cells["m"] = cells["shown"].where(cells["produced"], cells["chosen"])
    for role, index, sizes in zip(("utterance", "meaning"), "um", shapes.T, strict=True):
        labels = np.array([x for game in scenes for x in getattr(game, f"{role}s")], dtype=object)
        cells[role] = labels[(sizes.cumsum() - sizes)[cells["scene"]] + cells[index]]
    return scenes, cells
