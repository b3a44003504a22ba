"""The trials looked up in their games, and counted: how often each question got each answer.

A *scene* is the objects present and the utterances on offer. A *question* is a scene, a condition,
a task and what was shown: a meaning or an utterance. An *option* is one thing that could be picked
in answer, and a *cell* is the options that count as the same answer: the objects of one meaning,
or the members of one category.
"""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple, Self

import numpy as np
import pandas as pd

from sacrsa_agents.fitting.trials import Trials, unknown
from sacrsa_gym import checks
from sacrsa_gym.games import Game
from sacrsa_gym.probability import Bools, Floats, Ints

MOST_OPTIONS = 30_000_000
SHOWN = {"production": "meaning", "comprehension": "utterance"}
CHOSEN = {"production": "utterance", "comprehension": "meaning"}


class Scene(NamedTuple):
    """A game's number, and the indices in that game of the utterances and of each object."""

    game: int
    utterances: Sequence[int]
    objects: Sequence[int]

    def indices(self, role: str) -> Sequence[int]:
        """Those of the objects if `role` is "meaning", and else those of the utterances."""
        return self.objects if role == "meaning" else self.utterances


class Options(NamedTuple):
    """Arrays with an entry for each option, in the order of the cells.

    Attributes:
        cell, scene: Their numbers.
        is_production: Whether the choice is of the utterance, and not of the object.
        utterance, object: Their positions in the scene.
        chance: The probability that a random pick is this option.
    """

    cell: Ints
    scene: Ints
    is_production: Bools
    utterance: Ints
    object: Ints
    chance: Floats

    def where(self, chosen: Bools | Ints) -> Self:
        return self._replace(**{name: array[chosen] for name, array in self._asdict().items()})

    def of_cells(self, cells: Ints) -> Self:
        """The options of some sorted `cells`, which are numbered again from 0."""
        kept = self.where(np.isin(self.cell, cells))
        return kept._replace(cell=np.searchsorted(cells, kept.cell))

    def in_scenes(self, scenes: Ints) -> Self:
        """The options of some sorted `scenes`, which are numbered again from 0."""
        kept = self.where(np.isin(self.scene, scenes))
        return kept._replace(scene=np.searchsorted(scenes, kept.scene))


class Tally:
    """The questions that people were asked, and how often they gave each answer.

    Args:
        trials: The trials, as text.
        games: Their games.
        game_of_trial: Each trial's index in `games`.
        categories: The category of each answer that has one.
        skip_unknown: Whether to leave out answers that were not on offer, or to refuse them.

    Attributes:
        scenes: The distinct scenes.
        questions: A row for each distinct question.
        options: Every option of every question.
        observed: The cells that someone chose. Only these enter the likelihood.
        counts: How many chose each of them.
        rows: The trials that count, with the position of each in `observed` as its `cell`.
        left_out: How many choices of each unknown answer were left out.
        unused: The columns of the trials that play no role.
    """

    def __init__(
        self,
        trials: Trials,
        games: Sequence[Game],
        game_of_trial: Ints,
        categories: Mapping[str, str],
        skip_unknown: bool,
    ) -> None:
        self._games, self.unused = games, trials.unused
        self._index = [
            {"meaning": _numbered(game.meanings), "utterance": _numbered(game.utterances)}
            for game in games
        ]
        self._has = trials.frame[["scene", "alternatives"]].ne("").any()
        labels = {label for game in games for label in (*game.utterances, *game.meanings)}
        for label in categories.keys() - labels:
            raise ValueError(f"categories: {unknown('answer', label, sorted(labels))}")

        rows = trials.frame.copy()
        is_production = rows["task"] == "production"
        rows["shown"] = rows["meaning"].where(is_production, rows["utterance"])
        rows["answer"] = rows["utterance"].where(is_production, rows["meaning"])
        rows["category"] = [categories.get(answer, answer) for answer in rows["answer"].tolist()]
        rows["scene"], self.scenes = self._read_scenes(trials, game_of_trial)
        asked = ["game", "condition", "scene", "task", "shown"]
        rows["question"] = rows.groupby(asked, sort=False).ngroup()
        self.questions = rows.drop_duplicates("question")[asked]
        self.options, self._cells = self._list_options(trials, categories)

        cell = self._cells.get_indexer(pd.MultiIndex.from_frame(rows[["question", "category"]]))
        not_offered = rows[cell < 0]
        if len(not_offered) and not skip_unknown:
            raise self._unknown_answer(trials, not_offered)
        left_out = not_offered.groupby("answer")["count"].sum()
        self.left_out = {str(answer): count for answer, count in left_out.items()}
        is_counted = (cell >= 0) & (rows["count"] > 0).to_numpy()
        if not is_counted.any():
            raise ValueError(f"No answer in {trials.table.source} is one that the game offers.")
        self.observed, cell = np.unique(cell[is_counted], return_inverse=True)
        self.rows = rows[is_counted].assign(cell=cell)
        self.counts: Floats = np.bincount(cell, self.rows["count"]).astype(float)

    def cells(self) -> pd.DataFrame:
        """A row for each cell, in words, with its `count` and its question's `total`."""
        questions = self.questions[["game", "condition"]].copy()
        for column, role in (("scene", "meaning"), ("alternatives", "utterance")):
            if self._has[column]:
                written = ["|".join(self._labels(scene, role)) for scene in self.scenes]
                questions[column] = np.array(written, dtype=object)[self.questions["scene"]]
        questions["task"] = self.questions["task"]

        question, answer = (self._cells.get_level_values(level).to_numpy() for level in (0, 1))
        is_production = (questions["task"] == "production").to_numpy()[question]
        shown = self.questions["shown"].to_numpy()[question]
        count = np.bincount(self.observed, self.counts, minlength=len(question))
        table = questions.take(question).reset_index(drop=True)
        return table.assign(
            meaning=np.where(is_production, shown, answer),
            utterance=np.where(is_production, answer, shown),
            count=count,
            total=np.bincount(question, count)[question],
        )

    def _read_scenes(self, trials: Trials, game_of_trial: Ints) -> tuple[Ints, list[Scene]]:
        """Each trial's number among the distinct scenes, and those scenes."""
        written = trials.frame[["alternatives", "scene"]].assign(game=game_of_trial)
        scenes: dict[Scene, int] = {}
        numbers = []
        for row, offered, present, game in written.drop_duplicates().itertuples():
            utterances = _listed(trials, row, "utterance", offered, self._index[game]["utterance"])
            objects = _listed(trials, row, "meaning", present, self._index[game]["meaning"])
            numbers.append(scenes.setdefault(Scene(game, utterances, objects), len(scenes)))
        return np.array(numbers)[written.groupby([*written], sort=False).ngroup()], list(scenes)

    def _list_options(
        self, trials: Trials, categories: Mapping[str, str]
    ) -> tuple[Options, pd.MultiIndex]:
        """The options, and each cell's question and answer."""
        scene = self.questions["scene"].to_numpy()
        is_production = (self.questions["task"] == "production").to_numpy()
        asked = self.questions[["scene", "task", "shown"]].itertuples()
        shown = np.array([self._position_of_shown(trials, *question) for question in asked])
        shapes = np.array([(len(one.utterances), len(one.objects)) for one in self.scenes])
        sizes = np.where(is_production, *shapes[scene].T)
        checks.cells(
            f"The {sizes.sum():,} possible answers to these {len(sizes):,} questions",
            sizes.sum(),
            "List the utterances on offer in an 'alternatives' column, or fit the data in parts.",
            MOST_OPTIONS,
        )
        labels = [
            categories.get(label, label)
            for number, task in zip(scene, self.questions["task"], strict=True)
            for label in self._labels(self.scenes[number], CHOSEN[task])
        ]
        answer, answers = pd.factorize(np.array(labels, dtype=object))
        question = np.repeat(np.arange(len(sizes)), sizes)
        picked = np.arange(len(question)) - (sizes.cumsum() - sizes)[question]
        pairs, cell = np.unique(question * len(answers) + answer, return_inverse=True)
        levels: Any = range(len(sizes)), answers
        codes: Any = np.divmod(pairs, len(answers))
        cells = pd.MultiIndex(levels, codes)

        is_production, shown = is_production[question], shown[question]
        options = Options(
            cell=cell,
            scene=scene[question],
            is_production=is_production,
            utterance=np.where(is_production, picked, shown),
            object=np.where(is_production, shown, picked),
            chance=1 / sizes[question],
        )
        return options.where(cell.argsort(kind="stable")), cells

    def _labels(self, scene: Scene, role: str) -> list[str]:
        game = self._games[scene.game]
        labels = game.meanings if role == "meaning" else game.utterances
        return [labels[index] for index in scene.indices(role)]

    def _position_of_shown(
        self, trials: Trials, row: int, number: int, task: str, label: str
    ) -> int:
        """Where in the scene of that `number` is the `label` that a person was shown."""
        scene, role = self.scenes[number], SHOWN[task]
        index = self._index[scene.game][role]
        if label not in index:
            problem = unknown(role, label, index) if label else "the cell is blank. Write a label."
            raise trials.error(row, role, problem)
        if index[label] not in scene.indices(role):
            present = "|".join(self._labels(scene, role))
            raise trials.error(row, role, f"{label!r} is not in this trial's {present[:200]}.")
        return scene.indices(role).index(index[label])

    def _unknown_answer(self, trials: Trials, rows: pd.DataFrame) -> ValueError:
        """The error for `rows`, whose answers were not on offer."""
        scene, task, answer = rows.iloc[0][["scene", "task", "answer"]]
        offered = dict.fromkeys(self._labels(self.scenes[scene], CHOSEN[task]))
        problem = unknown(CHOSEN[task], answer, offered) if answer else "it is blank."
        return trials.error(
            int(rows.index[0]),
            CHOSEN[task],
            f"{problem} Rows with an answer that was not on offer: {len(rows):,}. "
            "To leave them out and count them, give skip_unknown=True, or --skip-unknown.",
        )


def _listed(trials: Trials, row: int, role: str, text: str, index: dict[str, int]) -> Sequence[int]:
    """The sorted indices of the labels in a text such as `a|b|b`, or of all labels if it is blank.

    A meaning that is listed twice is two objects, but an utterance is on offer only once.
    """
    if not text:
        return range(len(index))
    labels = [label.strip() for label in text.split("|")]
    for label in labels:
        if label not in index and label not in ("", "NA"):  # Fewer distractors than columns.
            objects = "scene" if "scene" in trials.headings else "distractors"
            column = objects if role == "meaning" else "alternatives"
            problem = (
                f"{unknown(role, label, index)} A list is written a|b|c. If the column is no "
                f"list of {role}s, say so with {column}=None among the columns."
            )
            raise trials.error(row, column, problem, label)
    indices = [index[label] for label in labels if label in index]
    return tuple(sorted(indices if role == "meaning" else set(indices)))


def _numbered(labels: Sequence[str]) -> dict[str, int]:
    return {label: index for index, label in enumerate(labels)}
