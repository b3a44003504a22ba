"""`Latents`: what a speaker knows and a listener must infer, as users describe it."""

from collections.abc import Hashable, Iterable, Iterator, Mapping
from typing import Any, Self, TypeAlias

from numpy.typing import ArrayLike

from sacrsa_gym import checks
from sacrsa_gym.games import CATALOGUE, Game
from sacrsa_gym.probability import Floats
from sacrsa_gym.rsa.latent_steps import AXES, BELIEFS, LatentArrays
from sacrsa_gym.rsa.variables import (
    Labels,
    along_axes,
    answer_numbers,
    combinations,
    distribution,
    entries,
    named_labels,
    with_labels,
)

MODELS = [name for name, classic in CATALOGUE.items() if classic.latents]


class Latents(LatentArrays):
    """Variables that the speaker knows, and that the listener infers along with the meaning.

    One latent value, c, fixes them all: a lexicon, a question under discussion, a goal, and what
    the speaker can see. `Latents.cross` builds these arrays from named variables.

    Arrays follow the game's order of utterances and meanings. A pandas frame or series is matched
    to the game by its labels, and along the latent axis to those of `weights`.

    Args:
        weights: The listener's prior weight for each latent value. They are normalised.
        truth: `[latent, utterance, meaning]`, in [0, 1]. By default, the game's.
        questions: `[latent, meaning]`, the answer that each meaning gives to the question under
            discussion, as any label. The speaker wants only the answer understood. By default,
            each meaning is its own answer.
        informativeness: `[latent]`, the weight on being understood, at least 0. By default, 1.
        social: `[latent]`, the weight on the value of what the listener believes. By default, 0.
        values: `[meaning]`, how pleasant each meaning is to believe. `social` needs it.
        observation: `[latent, meaning, observation]`, the chance of each thing that the speaker
            may see. By default, the speaker sees the meaning.
        belief: How an unsure speaker weighs utterances. "expected_log", the default, takes the
            mean of the utility, and so says only what is known to be true. "sampled" takes the
            mean of exp(rationality · utility), and so may say what is merely likely.
        variables: For each named variable, its value at each latent value. By default there is
            one, "latent", which counts from 0.
        features: For each named part of a meaning, such as its price, its value at each meaning.
            They serve only to ask for posteriors by name. By default there are none.

    Example:
        >>> from sacrsa_gym import solve
        >>> game = Game([[1, 1], [0, 1]], utterances=["some", "all"])
        >>> latents = Latents([1, 1], truth=[game.truth, [[1, 0], [0, 1]]])
        >>> solve(game, latents=latents).joint[0].round(2)  # After "some": [lexicon, meaning].
        array([[0.43, 0.14],
               [0.43, 0.  ]])
    """

    variables: Labels
    features: Labels
    _labelled_arrays: Mapping[str, Any]  # As they were given, to be matched to each game.
    _labelled_features: Mapping[str, Any]

    def __init__(
        self,
        weights: ArrayLike,
        truth: ArrayLike | None = None,
        questions: Iterable[Iterable[Hashable]] | None = None,
        informativeness: ArrayLike | None = None,
        social: ArrayLike | None = None,
        values: ArrayLike | None = None,
        observation: ArrayLike | None = None,
        belief: str = "expected_log",
        *,
        variables: Mapping[str, Iterable[Hashable]] | None = None,
        features: Mapping[str, Iterable[Hashable]] | None = None,
    ) -> None:
        latent = checks.labels_of(weights.axes[0]) if hasattr(weights, "axes") else []
        informativeness = along_axes("informativeness", informativeness, latent)
        social = along_axes("social", social, latent)
        if isinstance(variables, Mapping):
            variables = {name: along_axes(name, one, latent) for name, one in variables.items()}
        questions = list(questions) if isinstance(questions, Iterator) else questions
        weights = distribution("weights", weights)
        variables = {"latent": range(len(weights))} if variables is None else variables
        vars(self).update(
            weights=weights,
            truth=_numbers("truth", truth, 0, 1),
            questions=None if questions is None else answer_numbers(questions),
            informativeness=_numbers("informativeness", informativeness, low=0),
            social=_numbers("social", social),
            values=_numbers("values", values),
            observation=_numbers("observation", observation, 0, 1),
            belief=checks.one_of("belief", belief, BELIEFS),
            variables=named_labels("variables", variables),
            features=named_labels("features", features or {}),
            _labelled_arrays=with_labels(
                {
                    "truth": truth,
                    "questions": questions,
                    "values": values,
                    "observation": observation,
                }
            ),
            _labelled_features=with_labels(features or {}),
        )
        if social is not None and values is None:
            raise ValueError("social needs values: how pleasant each meaning is to believe.")
        names = [*self.variables, *self.features, "meaning", "observation"]
        if repeated := [name for name in names if names.count(name) > 1]:
            raise ValueError(f"The name {repeated[0]!r} is taken. Rename that variable or feature.")
        self._check_shapes({})
        if self.observation is not None:
            shape, axes = self.observation.shape, "[latent, meaning, observation]"
            vars(self)["observation"] = checks.distributions(
                "observation", self.observation, shape, axes
            )
        for array in self.arrays().values():
            array.setflags(write=False)  # A solution reads them again, long after `solve`.

    @classmethod
    def cross(
        cls, variables: Mapping[str, Iterable[Hashable] | Mapping[Any, float]], **arguments: Any
    ) -> Self:
        """The latents whose values are all the combinations of some independent variables.

        Args:
            variables: For each name, a list of equally likely values, or a dict from values to
                their prior weights. The last variable changes fastest along the latent axis.
            **arguments: Those of `Latents`. Give `truth`, `questions`, `informativeness`, `social`
                and `observation` without the latent axis: either one entry for all combinations,
                or a function that returns the entry for the variables that its parameters name.

        Returns:
            `Latents` that know their variables' names.

        Example:
            >>> import numpy as np
            >>> height = np.arange(3)
            >>> Latents.cross(
            ...     {"threshold": [1, 2], "honesty": {0.5: 1, 1.0: 3}},
            ...     truth=lambda threshold: [height >= threshold, height >= 0],
            ...     informativeness=lambda honesty: honesty,
            ... )
            <Latents of 4 values: threshold, honesty>
        """
        checks.known_settings("Latents.cross", cls, arguments)
        if "weights" in arguments or not (isinstance(variables, Mapping) and variables):
            raise ValueError(
                "Latents.cross takes a dict of variables, and their weights go inside it: "
                "{'scope': ['wide', 'narrow'], 'question': {'price': 3, 'mood': 1}}."
            )
        weights, columns = combinations(variables)
        for name, given in arguments.items():
            if "latent" in AXES.get(name, ()) and given is not None:
                arguments[name] = entries(name, given, columns)
            elif callable(given):
                raise ValueError(f"{name} cannot depend on the variables. Give it directly.")
        return cls(weights, variables=columns, **arguments)

    def __repr__(self) -> str:
        return f"<Latents of {len(self.weights):,} values: {', '.join(self.variables)}>"

    def _in_order_of(self, game: Game) -> Self:
        """These latents, with all that was given with labels in the order of `game`."""
        if not (self._labelled_arrays or self._labelled_features):
            return self
        labels = {"utterance": game.utterances, "meaning": game.meanings}
        arrays, features = self.arrays(), dict(self.features)
        for name, given in self._labelled_arrays.items():
            arrays[name] = along_axes(name, given, *(labels.get(axis, ()) for axis in AXES[name]))
        for name, given in self._labelled_features.items():
            features[name] = along_axes(f"features[{name!r}]", given, game.meanings)
        return type(self)(**arrays, belief=self.belief, variables=self.variables, features=features)

    def _check_shapes(self, sizes: dict[str, int]) -> None:
        """Refuse arrays that disagree on the length of an axis, with `sizes` or with each other."""
        sizes = {"latent": len(self.weights), **sizes}
        shapes = [(name, AXES[name], array.shape) for name, array in self.arrays().items()]
        for axis, named in (("latent", self.variables), ("meaning", self.features)):
            shapes += [(repr(name), (axis,), (len(labels),)) for name, labels in named.items()]
        for name, axes, shape in shapes:
            if len(shape) == len(axes):
                sizes = dict(zip(axes, shape, strict=True)) | sizes
            wanted = tuple(sizes.get(axis, "any") for axis in axes)
            if shape != wanted:
                raise ValueError(
                    f"In the latents, {name} must have shape ({', '.join(map(str, wanted))}), "
                    f"[{', '.join(axes)}]; it has {shape}."
                )


LatentsLike: TypeAlias = Latents | str | Mapping[str, Any]


def as_latents(latents: LatentsLike, game: Game) -> Latents:
    """The latents that a catalogue name or a dict of arguments stands for, checked on `game`."""
    if isinstance(latents, str):
        classic = CATALOGUE[checks.one_of("model with latents", latents, MODELS)]
        if latents not in models_for(game):
            raise ValueError(
                f"The latents {latents!r} need the utterances and meanings of the game "
                f"{latents!r}, in its order. For another game, build your own with Latents.cross."
            )
        latents = Latents.cross(**classic.latents)
    elif isinstance(latents, Mapping):
        checks.known_settings("latents", Latents, latents)
        if "weights" not in latents:
            raise ValueError("A dict of latents needs 'weights', one for each latent value.")
        latents = Latents(**latents)
    elif not isinstance(latents, Latents):
        raise ValueError(
            f"latents must be Latents, a dict of its arguments or a name, not {latents!r:.60}."
        )
    latents = latents._in_order_of(game)
    latents._check_shapes({"utterance": len(game.utterances), "meaning": len(game.meanings)})
    checks.cells("The game with its latents", latents.cells(*game.truth.shape), "Use fewer values.")
    if latents.truth is not None and not (latents.weights @ (latents.truth @ game.prior)).any():
        raise ValueError("No lexicon in the latents describes a meaning that the prior allows.")
    return latents


def models_for(game: Game) -> list[str]:
    """The catalogue's models with latents that have the labels of `game`."""
    labels = game.utterances, game.meanings
    games = {name: Game.named(name) for name in MODELS}
    return [name for name, own in games.items() if (own.utterances, own.meanings) == labels]


def _numbers(
    name: str, given: ArrayLike | None, low: float = -1e100, high: float = 1e100
) -> Floats | None:
    return None if given is None else checks.numbers(name, given, low, high).copy()
