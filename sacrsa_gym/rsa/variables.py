"""Named variables and their labels, turned into the arrays that `Latents` holds."""

import inspect
import itertools
import math
from collections.abc import Hashable, Iterable, Iterator, Mapping, Sequence
from copy import deepcopy
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from sacrsa_gym import checks
from sacrsa_gym.probability import Floats, Ints, normalise

MOST_COMBINATIONS = 1_000_000

Labels = Mapping[str, tuple[Hashable, ...]]
"""For each name, its value at each place along some axis."""


def combinations(variables: Mapping[str, Any]) -> tuple[Floats, Labels]:
    """The prior of each combination of the variables' values, and each variable's value in it."""
    for name, given in variables.items():
        if hasattr(given, "iloc") and checks.labels_of(given.index):
            raise ValueError(
                f"variables[{name!r}] has labels and values. Pass its .to_dict() if it gives each "
                "label a weight, or its .tolist() if it lists the variable's values."
            )
    lists = {name: list(x) if isinstance(x, Mapping) else x for name, x in variables.items()}
    domains = named_labels("variables", lists)
    if math.prod(map(len, domains.values())) > MOST_COMBINATIONS:
        raise ValueError(
            f"The variables have over {MOST_COMBINATIONS:,} combinations. Use coarser grids."
        )
    weights = np.ones(1)
    for (name, given), domain in zip(variables.items(), domains.values(), strict=True):
        own = list(given.values()) if isinstance(given, Mapping) else [1] * len(domain)
        weights = np.outer(weights, distribution(f"The weights of {name!r}", own)).ravel()
    columns = zip(*itertools.product(*domains.values()), strict=True)
    return weights, dict(zip(domains, columns, strict=True))


def entries(argument: str, given: Any, variables: Labels) -> list[Any]:
    """An entry for each combination: `given` itself, or what that function returns for it.

    The function takes the variables that its parameters name, and is called once for each
    distinct choice of those.
    """
    function = given if callable(given) else lambda: given
    names = [
        checks.one_of(f"variable of the {argument} function", name, variables)
        for name, parameter in inspect.signature(function).parameters.items()
        if name in variables or parameter.default is parameter.empty
    ]
    count = len(next(iter(variables.values())))
    choices = [tuple(variables[name][latent] for name in names) for latent in range(count)]
    results = {}
    for choice in dict.fromkeys(choices):
        result = function(**dict(zip(names, choice, strict=True)))
        results[choice] = list(result) if isinstance(result, Iterator) else result  # Such as a zip.
        if len(results) == 1:  # The first entry shows how large they all are.
            cells = count * np.array(results[choice], dtype=object).size
            checks.cells(f"The latents' {argument}", cells, "Use coarser grids.")
    return [results[choice] for choice in choices]


def with_labels(given: Mapping[str, Any]) -> dict[str, Any]:
    """Copies of those entries that are pandas frames or series, or lists that hold any."""
    return {str(name): deepcopy(one) for name, one in given.items() if _holds_pandas(one)}


def _holds_pandas(given: Any) -> bool:
    if isinstance(given, list | tuple):
        return any(_holds_pandas(part) for part in given if isinstance(part, Iterable))
    return hasattr(given, "iloc")


def along_axes(name: str, given: Any, *axes: Sequence[str]) -> Any:
    """`given`, with each frame or series inside it in the order of the labels of its `axes`."""
    if isinstance(given, list | tuple) and len(axes) > 1:
        return [along_axes(name, part, *axes[1:]) for part in given]
    return checks.by_label(given, axes[-2] if len(axes) > 1 else (), axes[-1], name)


def distribution(name: str, given: ArrayLike) -> Floats:
    """A list of weights, normalised."""
    weights = checks.numbers(name, given, low=0)
    if weights.ndim != 1 or not weights.any():
        raise ValueError(f"{name} must be a list of numbers, at least one of them above 0.")
    return normalise(weights / weights.max())


def named_labels(argument: str, given: Mapping[str, Any]) -> Labels:
    """A dict from names to lists of labels, checked."""
    if not isinstance(given, Mapping):
        raise ValueError(f"{argument} must be a dict from names to lists, not {given!r:.60}.")
    return {str(name): _label_list(f"{argument}[{name!r}]", one) for name, one in given.items()}


def _label_list(name: str, given: Any) -> tuple[Hashable, ...]:
    if isinstance(given, str | set | frozenset | Mapping) or not isinstance(given, Iterable):
        raise ValueError(f"{name} must be a list of labels, not {given!r:.60}.")
    labels = given.tolist() if isinstance(given, np.ndarray) else given
    labels = tuple(tuple(label) if isinstance(label, list) else label for label in labels)
    try:
        hash(labels)
    except TypeError:
        raise ValueError(f"{name} must hold numbers, words or tuples of them.") from None
    if any(label != label for label in labels):
        raise ValueError(f"{name} has a missing value, NaN. Give it a label.")
    return labels


def answer_numbers(questions: Iterable[Iterable[Hashable]]) -> Ints:
    """Each row's answers, numbered in the order in which they first appear."""
    rows = []
    for index, answers in enumerate(questions if isinstance(questions, Iterable) else [questions]):
        numbers: dict[Hashable, int] = {}
        labels = _label_list(f"questions[{index}]", answers)
        rows.append([numbers.setdefault(answer, len(numbers)) for answer in labels])
    return checks.numbers("questions", rows).astype(np.int64)
