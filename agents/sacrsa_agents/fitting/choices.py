"""Trials held against their games, and tallied.

A scene is the objects present and the utterances on offer. A question is a scene, a condition, a
task and what was shown: a meaning or an utterance. An option is one thing that could be picked
in answer, and a cell is the options that count as the same answer: the objects of one meaning,
or the members of one category.
"""

from collections.abc import Mapping, Sequence
from typing import NamedTuple, Self

import numpy as np
import pandas as pd

from sacrsa_agents.fitting.lexica import Lexica
from sacrsa_agents.fitting.lookup import Lookup
from sacrsa_agents.fitting.trials import Trials, unknown
from sacrsa_gym import checks
from sacrsa_gym.probability import Bools, Floats, Ints

MOST_OPTIONS = 30_000_000
LISTS = {"scene": "meaning", "alternatives": "utterance"}  # What each such column lists.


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
        questions: A row for each distinct question.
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
        self._games = [lexicon.game for lexicon in lexica.examples]
        self._lists = {x: role for x, role in LISTS.items() if trials.frame[x].ne("").any()}
        lookup = Lookup(trials, self._games)
        self.unused = trials.unused
        labels = {x for game in self._games for x in (*game.utterances, *game.meanings)}
        for label in categories.keys() - labels:
            raise ValueError(f"categories: {unknown('answer', label, sorted(labels))}")
        rows = trials.frame.assign(lexicon=lexica.of_trial)
        produced = rows["task"] == "production"
        rows["shown"] = rows["meaning"].where(produced, rows["utterance"])
        rows["answer"] = rows["utterance"].where(produced, rows["meaning"])
        rows["scene"], self.scenes = lookup.scenes(rows)

        asked = ["game", "condition", "scene", "task", "shown"]
        rows["question"] = rows.groupby(asked, sort=False).ngroup()
        self.questions = rows.drop_duplicates("question")[[*asked, "lexicon"]]
        self._list_options(lookup, categories)

        rows["category"] = [categories.get(answer, answer) for answer in rows["answer"].tolist()]
        numbers = self._answers.get_indexer(pd.Index(rows["category"]))
        keys = rows["question"].to_numpy() * len(self._answers) + numbers
        cells = np.searchsorted(self._keys, keys).clip(max=len(self._keys) - 1)
        is_known = (numbers >= 0) & (self._keys[cells] == keys)
        if not (is_known.all() or skip_unknown):
            raise lookup.unknown_answer(rows[~is_known], self.scenes)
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
        for column, role in self._lists.items():
            names = ["|".join(scene.labels(self._games, role)) for scene in self.scenes]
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

    def _list_options(self, lookup: Lookup, categories: Mapping[str, str]) -> None:
        """Set `options`, the distinct `_answers`, and the sorted `_keys` of the cells."""
        answers: dict[str, int] = {}
        known: dict[tuple[int, bool, Sequence[int]], Ints] = {}
        offers, places = [], []
        for row, number, task, shown in self.questions[["scene", "task", "shown"]].itertuples():
            scene, produced = self.scenes[number], task == "production"
            key = scene.lexicon, produced, scene.utterances if produced else scene.objects
            if key not in known:
                labels = scene.labels(self._games, "utterance" if produced else "meaning")
                grouped = (categories.get(label, label) for label in labels)
                known[key] = np.array([answers.setdefault(x, len(answers)) for x in grouped], int)
            offers.append(known[key])
            places.append(lookup.shown(row, scene, "meaning" if produced else "utterance", shown))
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
