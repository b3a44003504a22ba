"""A small grammar: games whose utterances are noun phrases, built from objects' features."""

import itertools
import math
from collections.abc import Mapping, Sequence

import numpy as np

from sacrsa_gym import checks
from sacrsa_gym.games import Game

FEATURES = {
    "size": ("small", "medium", "large"),
    "colour": ("red", "green", "blue"),
    "shape": ("circle", "square", "star"),
}


def grammar_game(
    features: Mapping[str, Sequence[str]] = FEATURES,
    objects: int | Sequence[str] | None = None,
    word_cost: float = 0.0,
    optional: bool = True,
    seed: int = 0,
) -> Game:
    """A game in which phrases such as "small red star" describe objects.

    An object has one value of each feature. A phrase names values in the order of the features,
    and is true of the objects that have them all.

    Args:
        features: Each feature's values, which are single words. The last feature is the noun.
            By default there are three sizes, three colours and three shapes.
        objects: The objects that exist: a list of their full descriptions, or how many to draw.
            By default, every combination of values.
        word_cost: What each word adds to a phrase's cost. Default 0.
        optional: Whether a phrase may leave out any word but the noun. Default True.
        seed: Seeds the drawing of objects. Default 0.

    Returns:
        A `Game` whose utterances are all phrases, and whose meanings are the objects.

    Example:
        >>> game = grammar_game({"colour": ["red", "blue"], "thing": ["hat", "dress"]})
        >>> game.utterances
        ('hat', 'dress', 'red hat', 'red dress', 'blue hat', 'blue dress')
        >>> game.truth[0].tolist(), game.meanings
        ([1.0, 0.0, 1.0, 0.0], ('red hat', 'red dress', 'blue hat', 'blue dress'))
    """
    values = _values(features)
    unsaid = [""] if checks.flag("optional", optional) else []
    slots = [*([*unsaid, *one] for one in values[:-1]), values[-1]]
    fix = "Use fewer features, values or objects."
    checks.cells("The phrases", math.prod(map(len, slots)), fix, limit=1_000_000)
    things = _objects(values, objects, checks.integer("seed", seed))
    checks.cells("The game", math.prod(map(len, slots)) * len(things), fix)

    truth = np.ones((1, len(things)), dtype=bool)
    for slot, own in zip(slots, np.array(things).T, strict=True):
        fits = np.array([(own == word) | (not word) for word in slot])
        truth = (truth[:, None] & fits).reshape(-1, len(things))
    phrases = [list(filter(None, words)) for words in itertools.product(*slots)]
    return Game(
        truth,
        costs=checks.number("word_cost", word_cost, low=0) * np.array(list(map(len, phrases))),
        utterances=map(" ".join, phrases),
        meanings=map(" ".join, things),
    )


def _values(features: Mapping[str, Sequence[str]]) -> list[list[str]]:
    if not isinstance(features, Mapping) or not features:
        raise ValueError('features must be a dict such as {"colour": ["red", "blue"]}.')
    seen: dict[str, str] = {}
    for feature, words in features.items():
        if not isinstance(words, list | tuple) or not words:
            raise ValueError(f"features[{feature!r}] must be a list of words, not {words!r}.")
        for word in words:
            if not isinstance(word, str) or word.split() != [word]:
                raise ValueError(f"features[{feature!r}] has {word!r}, which is not one word.")
            if word in seen:
                raise ValueError(f"{word!r} is a value of {seen[word]!r} already. Rename one.")
            seen[word] = feature
    return [list(words) for words in features.values()]


def _objects(
    values: list[list[str]], objects: int | Sequence[str] | None, seed: int
) -> list[tuple[str, ...]]:
    possible = list(itertools.product(*values))
    if objects is None:
        return possible
    if isinstance(objects, list | tuple) and objects:
        names = [" ".join(str(one).split()) for one in objects]
        places = checks.positions("object", names, map(" ".join, possible), "the features")
    else:
        count = checks.integer("objects (or else a list of them)", objects, 1, len(possible))
        places = sorted(np.random.default_rng(seed).permutation(len(possible))[:count])
    return [possible[place] for place in places]
