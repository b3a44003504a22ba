"""The trials' labels, looked up in their games. What is not there is named by its cell."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd

from sacrsa_agents.fitting.trials import Trials, unknown
from sacrsa_gym.games import Game
from sacrsa_gym.probability import Ints


class Scene(NamedTuple):
    """A lexicon's number, and places among its game's utterances and meanings."""

    lexicon: int
    utterances: Sequence[int]
    objects: Sequence[int]

    def labels(self, games: Sequence[Game], role: str) -> list[str]:
        """The labels of its objects if `role` is "meaning", and else of its utterances."""
        game = games[self.lexicon]
        if role == "meaning":
            return [game.meanings[place] for place in self.objects]
        return [game.utterances[place] for place in self.utterances]


class Lookup:
    """Finds the labels of `trials` in `games`, which has one game for each lexicon."""

    def __init__(self, trials: Trials, games: Sequence[Game]) -> None:
        self._trials, self._games = trials, games
        self._places: dict[tuple[int, str], dict[str, int]] = {}

    def scenes(self, rows: pd.DataFrame) -> tuple[Ints, list[Scene]]:
        """Each row's place among the distinct scenes. The order within a scene does not matter."""
        written = ["lexicon", "alternatives", "scene"]
        scenes: dict[Scene, int] = {}
        numbers = []
        for row, lexicon, offered, present in rows[written].drop_duplicates().itertuples():
            utterances = self._listed(row, lexicon, "utterance", offered)
            if offered:
                utterances = tuple(dict.fromkeys(utterances))
            scene = Scene(lexicon, utterances, self._listed(row, lexicon, "meaning", present))
            numbers.append(scenes.setdefault(scene, len(scenes)))
        return np.array(numbers)[rows.groupby(written, sort=False).ngroup()], list(scenes)

    def shown(self, row: int, scene: Scene, role: str, label: str) -> int:
        """The place in its scene of what a person was shown."""
        places = self._places[scene.lexicon, role]
        present = scene.objects if role == "meaning" else scene.utterances
        if label not in places:
            problem = unknown(role, label, places) if label else "the cell is blank. Write a label."
            raise self._trials.error(row, role, problem)
        if places[label] not in present:
            listed = "|".join(scene.labels(self._games, role))
            raise self._trials.error(row, role, f"{label!r} is not in this trial's {listed[:200]}.")
        return present.index(places[label])

    def unknown_answer(self, rows: pd.DataFrame, scenes: Sequence[Scene]) -> ValueError:
        """The error for `rows`, whose answers were not on offer."""
        first = rows.iloc[0]
        role = "utterance" if first["task"] == "production" else "meaning"
        offered = dict.fromkeys(scenes[first["scene"]].labels(self._games, role))
        problem = unknown(role, first["answer"], offered) if first["answer"] else "it is blank."
        return self._trials.error(
            int(rows.index[0]),
            role,
            f"{problem} Rows with an answer that was not on offer: {len(rows):,}. "
            "To leave them out and count them, give skip_unknown=True, or --skip-unknown.",
        )

    def _listed(self, row: int, lexicon: int, role: str, cell: str) -> Sequence[int]:
        """The places of the labels in a cell such as `a|b|b`, or of all labels if it is blank."""
        if (lexicon, role) not in self._places:
            labels = getattr(self._games[lexicon], f"{role}s")
            self._places[lexicon, role] = {label: place for place, label in enumerate(labels)}
        places = self._places[lexicon, role]
        if not cell:
            return range(len(places))
        labels = [label.strip() for label in cell.split("|")]
        for label in labels:
            if label not in places and label not in ("", "NA"):  # Fewer distractors than columns.
                present = "scene" if "scene" in self._trials.names else "distractors"
                column = present if role == "meaning" else "alternatives"
                raise self._trials.error(
                    row,
                    column,
                    f"{unknown(role, label, places)} A list is written a|b|c. If the column is no "
                    f"list of {role}s, say so with {column}=None among the columns.",
                    label,
                )
        return tuple(sorted(places[label] for label in labels if label in places))
