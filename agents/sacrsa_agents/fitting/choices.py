"""Trials held against their games, and tallied.

A scene is the objects present and the utterances on offer. A question is a scene, a condition, a
task and what was shown: a meaning or an utterance. An option is one thing that could be picked
in answer, and a cell is the options that count as the same answer: the objects of one meaning,
or the members of one category.
"""

from collections import Counter
from collections.abc import Mapping, Sequence
from typing import NamedTuple, Self

import numpy as np
import pandas as pd

from sacrsa_agents.fitting.lexica import Lexica
from sacrsa_agents.fitting.trials import Trials, unknown
from sacrsa_gym import checks
from sacrsa_gym.probability import Bools, Floats, Ints

MOST_OPTIONS = 30_000_000


class Scene(NamedTuple):
    """A lexicon's number, and places among its game's utterances and meanings."""

    lexicon: int
    utterances: Sequence[int]
    objects: Sequence[int]


class Options(NamedTuple):
    """For each option: its cell, its scene, whether the utterance is the choice, the places in
    the scene of the utterance and the object, and its chance under a random pick.
    """

    cell: Ints
    scene: Ints
    produced: Bools
    utterance: Ints
    object: Ints
    chance: Floats

    def where(self, chosen: Bools | Ints) -> Self:
        return self._replace(**{name: array[chosen] for name, array in self._asdict().items()})

    def among(self, cells: Ints) -> Self:
        """The options of some sorted `cells`, which are numbered again from 0."""
        kept = self.where(np.isin(self.cell, cells))
        return kept._replace(cell=np.searchsorted(cells, kept.cell))

    def within(self, scenes: Ints) -> Self:
        """The options of some sorted `scenes`, which are numbered again from 0."""
        kept = self.where(np.isin(self.scene, scenes))
        return kept._replace(scene=np.searchsorted(scenes, kept.scene))


class Choices:
    """The questions that people were asked, and how often they gave each answer.

    Args:
        trials: The trials, as text.
        lexica: Their games.
        categories: The category of each answer that has one.
        skip_unknown: Whether to leave out answers that were not on offer, or to refuse them.

    Attributes:
        scenes: The distinct scenes.
        options: Every option of every question.
        observed: The cells that someone chose. Only these enter the likelihood.
        counts: How many chose each of them.
        rows: The trials that count, with the place of each in `observed` as its `cell`.
        left_out: How many choices of each unknown answer were left out.
        unused: The columns of the trials that play no role.
    """

    def __init__(
        self, trials: Trials, lexica: Lexica, categories: Mapping[str, str], skip_unknown: bool
    ) -> None:
        self._trials, self._games = trials, [lexicon.game for lexicon in lexica.examples]
        self._places: dict[tuple[int, str], dict[str, int]] = {}
        self.unused = trials.unused
        labels = {x for game in self._games for x in (*game.utterances, *game.meanings)}
        for label in categories.keys() - labels:
            raise ValueError(f"categories: {unknown('answer', label, sorted(labels))}")
        rows = trials.frame.assign(lexicon=lexica.of_trial)
        produced = rows["task"] == "production"
        rows["shown"] = rows["meaning"].where(produced, rows["utterance"])
        rows["answer"] = rows["utterance"].where(produced, rows["meaning"])
        rows["scene"], self.scenes = self._find_scenes(rows)

        asked = ["game", "condition", "scene", "task", "shown"]
        rows["question"] = rows.groupby(asked, sort=False).ngroup()
        self.questions = rows.drop_duplicates("question")[[*asked, "lexicon"]]
        self._list_options(categories)

        rows["category"] = [categories.get(answer, answer) for answer in rows["answer"].tolist()]
        numbers = self._answers.get_indexer(pd.Index(rows["category"]))
        keys = rows["question"].to_numpy() * len(self._answers) + numbers
        cells = np.searchsorted(self._keys, keys).clip(max=len(self._keys) - 1)
        is_known = (numbers >= 0) & (self._keys[cells] == keys)
        if not (is_known.all() or skip_unknown):
            raise self._unknown_answer(rows[~is_known])
        self.left_out = rows[~is_known].groupby("answer")["count"].sum().to_dict()

        counted = is_known & (rows["count"] > 0).to_numpy()
        if not counted.any():
            raise ValueError(f"No answer in {trials.table.source} is one that the game offers.")
        self.observed, cell = np.unique(cells[counted], return_inverse=True)
        self.rows = rows[counted].assign(cell=cell)
        self.counts: Floats = np.bincount(cell, self.rows["count"]).astype(float)

    def cells(self) -> pd.DataFrame:
        """A row for each cell, in words, with its `count` and its question's `total`."""
        question, answer = np.divmod(self._keys, len(self._answers))
        questions = self.questions.reset_index(drop=True)
        scenes = questions["scene"].to_numpy()
        table = questions[["game", "condition"]].copy()
        for column, role in (("scene", "meaning"), ("alternatives", "utterance")):
            if self._trials.frame[column].ne("").any():
                names = ["|".join(self._labels(scene, role)) for scene in self.scenes]
                table[column] = np.array(names, dtype=object)[scenes]
        table = table.assign(task=questions["task"]).take(question).reset_index(drop=True)
        produced = (questions["task"] == "production").to_numpy()[question]
        shown, said = questions["shown"].to_numpy()[question], self._answers.to_numpy()[answer]
        count = np.zeros(len(table))
        count[self.observed] = self.counts
        return table.assign(
            meaning=np.where(produced, shown, said),
            utterance=np.where(produced, said, shown),
            count=count,
            total=np.bincount(question, count)[question],
        )

    def _find_scenes(self, rows: pd.DataFrame) -> tuple[Ints, list[Scene]]:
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
                column = "scene" if role == "meaning" else "alternatives"
                raise self._trials.error(
                    row,
                    column,
                    f"{unknown(role, label, places)} A list is written a|b|c. If the column is no "
                    f"list of {role}s, say so with {self._role_of(column)}=None among the columns.",
                )
        return tuple(sorted(places[label] for label in labels if label in places))

    def _role_of(self, column: str) -> str:
        return column if column in self._trials.names else "distractors"

    def _labels(self, scene: Scene, role: str) -> list[str]:
        game = self._games[scene.lexicon]
        if role == "meaning":
            return [game.meanings[place] for place in scene.objects]
        return [game.utterances[place] for place in scene.utterances]

    def _list_options(self, categories: Mapping[str, str]) -> None:
        """Set `options`, the distinct `_answers`, and the sorted `_keys` of the cells."""
        answers: dict[str, int] = {}
        known: dict[tuple[int, bool, Sequence[int]], Ints] = {}
        offers, places = [], []
        for row, number, task, shown in self.questions[["scene", "task", "shown"]].itertuples():
            scene, produced = self.scenes[number], task == "production"
            key = scene.lexicon, produced, scene.utterances if produced else scene.objects
            if key not in known:
                labels = self._labels(scene, "utterance" if produced else "meaning")
                grouped = (categories.get(label, label) for label in labels)
                known[key] = np.array([answers.setdefault(x, len(answers)) for x in grouped], int)
            offers.append(known[key])
            places.append(self._shown(row, scene, "meaning" if produced else "utterance", shown))
        sizes = np.array([len(offer) for offer in offers])
        checks.cells(
            f"The {sizes.sum():,} possible answers to these {len(sizes):,} questions",
            sizes.sum(),
            "List the utterances on offer in an 'alternatives' column, or fit the data in parts.",
            MOST_OPTIONS,
        )
        question = np.repeat(np.arange(len(sizes)), sizes)
        picked = np.arange(len(question)) - (sizes.cumsum() - sizes)[question]
        shown = np.array(places)[question]
        spoke = (self.questions["task"] == "production").to_numpy()[question]
        self._answers = pd.Index(list(answers), dtype=object)
        keys = question * len(answers) + np.concatenate(offers)
        self._keys, cell = np.unique(keys, return_inverse=True)
        self.options = Options(
            cell,
            self.questions["scene"].to_numpy()[question],
            spoke,
            np.where(spoke, picked, shown),
            np.where(spoke, shown, picked),
            1 / sizes[question],
        )

    def _shown(self, row: int, scene: Scene, role: str, label: str) -> int:
        """The place in its scene of what a person was shown."""
        places = self._places[scene.lexicon, role]
        present = scene.objects if role == "meaning" else scene.utterances
        if label not in places:
            problem = unknown(role, label, places) if label else "the cell is blank. Write a label."
            raise self._trials.error(row, role, problem)
        if places[label] not in present:
            listed = "|".join(self._labels(scene, role))
            raise self._trials.error(row, role, f"{label!r} is not in this trial's {listed[:200]}.")
        return present.index(places[label])

    def _unknown_answer(self, rows: pd.DataFrame) -> ValueError:
        first = rows.iloc[0]
        role = "utterance" if first["task"] == "production" else "meaning"
        offered = Counter(self._labels(self.scenes[first["scene"]], role))
        problem = unknown(role, first["answer"], offered) if first["answer"] else "it is blank."
        return self._trials.error(
            int(rows.index[0]),
            role,
            f"{problem} Rows with an answer that was not on offer: {len(rows):,}. "
            "To leave them out and count them, give skip_unknown=True, or --skip-unknown.",
        )
