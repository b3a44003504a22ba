"""A reference game: what each utterance is true of, how likely each meaning is, what words cost."""

import os
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Self, TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from sacrsa_gym import checks
from sacrsa_gym.games.catalogue import CATALOGUE
from sacrsa_gym.games.display import html_table
from sacrsa_gym.games.documents import read_document, read_weights
from sacrsa_gym.games.files import read_file, read_frame
from sacrsa_gym.games.headings import names_weights
from sacrsa_gym.games.limits import check_size
from sacrsa_gym.games.saving import Arguments, wide_frame, write_game
from sacrsa_gym.probability import Floats, normalise
from sacrsa_gym.tables import names_file

if TYPE_CHECKING:
    from pandas import DataFrame

Weights: TypeAlias = ArrayLike | Mapping[Any, float]


@dataclass(frozen=True, init=False, repr=False, eq=False)
class Game:
    """An immutable reference game.

    Args:
        truth: `[utterance, meaning]`, Boolean or graded in [0, 1].
        prior: A weight for each meaning, normalised here. Uniform by default.
        costs: What each utterance costs the speaker, at least 0. Free by default.
        utterances: Distinct labels. By default a frame's own, or else u1, u2, ...
        meanings: Distinct labels. By default a frame's own, or else m1, m2, ...

    A pandas frame or series, and a dict of `prior` or `costs`, is matched to the game by its
    labels. Each argument becomes a read-only attribute of the same name.

    >>> game = Game([[1, 1], [0, 1]], prior=[3, 1], utterances=["some", "all"])
    >>> game.prior, game.meanings
    (array([0.75, 0.25]), ('m1', 'm2'))
    """

    truth: Floats
    prior: Floats
    costs: Floats
    utterances: tuple[str, ...]
    meanings: tuple[str, ...]

    def __init__(
        self,
        truth: ArrayLike,
        prior: Weights | None = None,
        costs: Weights | None = None,
        utterances: Iterable[object] | None = None,
        meanings: Iterable[object] | None = None,
    ) -> None:
        table = _truth(truth)
        rows = _labels("utterances", utterances, truth, table.shape, axis=0)
        columns = _labels("meanings", meanings, truth, table.shape, axis=1)
        if checks.is_labelled(truth):
            table = _truth(checks.by_label(truth, rows, columns, "truth"))
        prior = np.ones(len(columns)) if prior is None else prior
        costs = np.zeros(len(rows)) if costs is None else costs
        prior = _weights("prior", prior, columns, "meaning", missing=None)
        costs = _weights("costs", costs, rows, "utterance", missing=0.0)
        if not prior[table.any(axis=0)].any():
            raise ValueError(
                "prior gives no weight to any meaning that an utterance is true of. "
                "Give at least one of them a weight above 0."
            )
        vars(self).update(
            truth=_frozen(table),
            prior=_frozen(_normalised(prior)),
            costs=_frozen(costs),
            utterances=rows,
            meanings=columns,
        )

    @property
    def described_prior(self) -> Floats:
        """The prior, given that some utterance is true of the meaning.

        >>> Game([[1, 1, 0]]).described_prior
        array([0.5, 0.5, 0. ])
        """
        return normalise(self.prior * self.truth.any(axis=0))

    def replace(self, **changes: Any) -> Self:
        """A copy with some of the arguments of `Game` changed.

        >>> Game.named("scalar").replace(costs=[0, 0, 1]).costs
        array([0., 0., 1.])
        """
        checks.known_settings("game", Game, changes)
        return type(self)(**{**vars(self), **changes})

    @classmethod
    def named(cls, name: str) -> Self:
        """The game called `name` in the catalogue, which `sacrsa games` lists.

        >>> Game.named("scalar").utterances
        ('none', 'some', 'all')
        """
        return cls(**CATALOGUE[checks.one_of("game", name, CATALOGUE)].arguments)

    @classmethod
    def random(
        cls, n_utterances: int, n_meanings: int, density: float = 0.1, seed: int = 0
    ) -> Self:
        """A Boolean game in which every utterance and every meaning has a true cell.

        Args:
            n_utterances: The number of rows.
            n_meanings: The number of columns.
            density: The chance that a cell is true, 0.1 by default. Each row or column that is
                left empty then gets one true cell.
            seed: The same seed gives the same game. 0 by default.

        >>> Game.random(50, 40)
        <Game of 50 utterances × 40 meanings>
        """
        check_size(
            checks.integer("n_utterances", n_utterances, low=1),
            checks.integer("n_meanings", n_meanings, low=1),
        )
        rng = np.random.default_rng(checks.integer("seed", seed))
        truth = rng.random((n_utterances, n_meanings)) < checks.number("density", density, 0, 1)
        empty = np.flatnonzero(~truth.any(axis=1))
        truth[empty, rng.integers(n_meanings, size=len(empty))] = True
        empty = np.flatnonzero(~truth.any(axis=0))
        truth[rng.integers(n_utterances, size=len(empty)), empty] = True
        return cls(truth)

    @classmethod
    def load(
        cls,
        path: str | os.PathLike[str],
        *,
        columns: Mapping[str, Any] | None = None,
        sheet: str | None = None,
        encoding: str | None = None,
    ) -> Self:
        """The game in a CSV, TSV, xlsx or JSON file.

        Args:
            path: A table with utterances in rows and meanings in columns, its transpose, a table
                with one row for each pair (long form), or JSON.
            columns: For long form, the heading of the column that holds each "utterance",
                "meaning", "value", "prior" or "cost", and under "ignore" a list of columns to
                leave out. By default, columns are known by their headings.
            sheet: Which sheet of a workbook. By default, the only one that holds a table.
            encoding: Needed only for text that is neither Unicode nor Windows-1252.

        Raises:
            ValueError: Naming the cell, if the file has a mistake or can be read in two ways.

        >>> from pathlib import Path
        >>> _ = Path("ratings.csv").write_text("said,shown,fit\\nwug,a,0.9\\ndax,b,0.8")
        >>> names = {"utterance": "said", "meaning": "shown", "value": "fit"}
        >>> Game.load("ratings.csv", columns=names).truth
        array([[0.9, 0. ],
               [0. , 0.8]])
        """
        arguments = read_file(path, columns, sheet, encoding)
        try:
            return cls(**arguments)
        except ValueError as error:
            raise ValueError(f"{path}: {error}") from None

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write a .csv, .tsv, .xlsx or .json file at `path` that loads as an equal game.

        >>> Game.named("horn").save("horn.csv")
        >>> Game.load("horn.csv") == Game.named("horn")
        True
        """
        write_game(path, Arguments(**vars(self)))

    @classmethod
    def from_frame(cls, frame: "DataFrame", *, columns: Mapping[str, Any] | None = None) -> Self:
        """The game in a pandas frame that is laid out like a file. `columns` is as in `load`.

        >>> import pandas as pd
        >>> Game.from_frame(pd.DataFrame({"word": ["some", "all"], "few": [1, 0], "many": [1, 1]}))
        <Game of 2 utterances × 2 meanings>
        """
        return cls(**read_frame(frame, columns))

    def to_frame(self) -> "DataFrame":
        """The labelled truth table, with a prior row and a cost column unless they are default.

        >>> Game.named("scalar").to_frame().loc["some"].tolist()
        [0.0, 1.0, 1.0, 1.0]
        """
        return wide_frame(Arguments(**vars(self)))

    def to_dict(self) -> dict[str, Any]:
        """The arguments as plain lists, which JSON can hold and `game=` accepts.

        >>> Game([[1, 0]]).to_dict()["truth"]
        [[1.0, 0.0]]
        """
        return {
            name: value.tolist() if isinstance(value, np.ndarray) else list(value)
            for name, value in vars(self).items()
        }

    def __eq__(self, other: object) -> bool:
        return (
            isinstance(other, Game)
            and (self.utterances, self.meanings) == (other.utterances, other.meanings)
            and np.array_equal(self.prior, other.prior)
            and np.array_equal(self.costs, other.costs)
            and np.array_equal(self.truth, other.truth)
        )

    def __hash__(self) -> int:
        return hash((self.utterances, self.meanings))

    def __reduce__(self) -> tuple[type[Self], tuple[object, ...]]:
        return type(self), tuple(vars(self).values())  # Unpickled arrays would be writable.

    def __deepcopy__(self, memo: object) -> Self:
        return self  # Gymnasium deep-copies an environment's arguments.

    def __repr__(self) -> str:
        return f"<Game of {len(self.utterances):,} utterances × {len(self.meanings):,} meanings>"

    def _repr_html_(self) -> str:
        tables = [html_table(self.truth, self.utterances, self.meanings, "Truth")]
        if np.ptp(self.prior):
            tables.append(html_table(self.prior[None], ["prior"], self.meanings, "Prior"))
        if self.costs.any():
            tables.append(html_table(self.costs[:, None], self.utterances, ["cost"], "Costs"))
        return "".join(tables)


GameLike: TypeAlias = "Game | str | os.PathLike[str] | Mapping[str, Any] | DataFrame"


def as_game(game: GameLike) -> Game:
    """The game that a `game=` argument stands for.

    Args:
        game: A `Game`, a name from the catalogue, a path, a pandas frame, or a dict. A dict holds
            the arguments of `Game`, or a lexicon `{utterance: {meaning: value}}`, or a "file" and
            the other arguments of `Game.load`.

    >>> as_game({"some": {"few": 1, "many": 1}, "all": {"many": 1}}).meanings
    ('few', 'many')
    """
    if isinstance(game, Game):
        return game
    if isinstance(game, Mapping) and names_file(game):
        options = {key: value for key, value in game.items() if key != "file"}
        for key in options:
            checks.one_of("file setting", key, ["columns", "sheet", "encoding"])
        return Game.load(game["file"], **options)
    if isinstance(game, Mapping):
        return Game(**read_document(game))
    if isinstance(game, str) and (game in CATALOGUE or not _looks_like_path(game)):
        return Game.named(game)
    if isinstance(game, str | os.PathLike):
        return Game.load(game)
    if hasattr(game, "columns"):
        return Game.from_frame(game)
    raise ValueError(
        f"game must be a Game, a name, a path, a dict or a DataFrame, not {type(game).__name__}. "
        "For a truth table, pass Game(truth)."
    )


def _looks_like_path(text: str) -> bool:
    return "." in text or os.sep in text or os.path.isfile(text)  # noqa: PTH113


def _truth(truth: ArrayLike) -> Floats:
    if isinstance(truth, np.ndarray) and truth.ndim == 2:
        check_size(*truth.shape)  # Before a Boolean array grows eightfold.
    table = checks.numbers("truth", truth, 0, 1)
    if table.ndim != 2 or table.size == 0:
        raise ValueError(
            "truth must be a table with a row for each utterance and a column for each meaning; "
            f"its shape is {table.shape}."
        )
    check_size(*table.shape)
    if not table.any():
        raise ValueError("truth is 0 everywhere. Make at least one utterance true of a meaning.")
    return table


def _weights(
    name: str, values: Any, labels: tuple[str, ...], each: str, missing: float | None
) -> Floats:
    if isinstance(values, Mapping):
        values = read_weights(name, values, labels, missing)
    array = checks.numbers(name, checks.by_label(values, (), labels, name), low=0)
    if array.shape != (len(labels),):
        raise ValueError(
            f"{name} must have one number for each {each}, {len(labels)} in all; "
            f"its shape is {array.shape}."
        )
    return array


def _normalised(weights: Floats) -> Floats:
    if weights.max() <= 1 and abs(weights.sum() - 1) < 1e-14:
        return weights  # Dividing again would change the last digits of a saved prior.
    scaled = np.ldexp(weights, -np.frexp(weights.max())[1])  # Exact, and the sum cannot overflow.
    return scaled / scaled.sum()


def _frozen(array: Floats) -> Floats:
    """A copy that cannot be made writable, because immutable bytes hold it."""
    return np.frombuffer(array.tobytes()).reshape(array.shape)


def _labels(
    name: str, given: Iterable[object] | None, truth: Any, shape: tuple[int, ...], axis: int
) -> tuple[str, ...]:
    """The labels of one axis of `truth`: those given, or a frame's own, or else numbered ones."""
    count = shape[axis]
    if given is None:
        given = checks.labels_of(truth.axes[axis]) if hasattr(truth, "iloc") else []
        if not given:
            return tuple(f"{name[0]}{index + 1}" for index in range(count))
        if label := next(filter(names_weights, given), None):
            raise ValueError(
                f"{label!r} in truth looks like a prior or costs, which Game.from_frame reads. "
                f"If it is one of the {name}, pass {name}=."
            )
    if isinstance(given, str | bytes | set | frozenset) or not isinstance(given, Iterable):
        raise ValueError(f"{name} must be a list of labels, not {given!r}.")
    labels = tuple(map(str, given))
    if len(labels) != count:
        raise ValueError(f"{name} has {len(labels)} labels, but truth has {count} {name}.")
    seen: dict[str, int] = {}
    for index, label in enumerate(labels):
        if not label:
            raise ValueError(f"{name}[{index}] is empty. Give it a label.")
        if seen.setdefault(label, index) != index:
            raise ValueError(
                f"{name}[{index}] repeats {label!r} from {name}[{seen[label]}]. Rename one of them."
            )
    return labels
