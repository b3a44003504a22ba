"""Argument checks whose messages name the argument, the place and the fix."""

import difflib
import inspect
import math
from collections.abc import Callable, Collection, Iterable, Sequence
from numbers import Integral, Real
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from sacrsa_gym.probability import Floats

MOST_CELLS = 50_000_000


def one_of(name: str, value: object, choices: Collection[str]) -> str:
    """`value` if it is among `choices`; otherwise an error that suggests the nearest."""
    if isinstance(value, str) and value in choices:
        return value
    raise ValueError(
        f"Unknown {name} {value!r}.{_nearest(value, choices)} "
        f"Choose from: {', '.join(choices) or 'nothing'}."
    )


def known_settings(owner: str, function: Callable[..., object], names: Iterable[str]) -> None:
    """Refuse any of `names` that `function` does not take."""
    parameters = inspect.signature(function).parameters
    if all(parameter.kind is not parameter.VAR_KEYWORD for parameter in parameters.values()):
        for name in names:
            one_of(f"{owner} setting", name, parameters)


def takes(function: Callable[..., object], count: int) -> bool:
    """Whether `function` can be called with that many arguments."""
    try:
        inspect.signature(function, follow_wrapped=False).bind(*range(count))
    except TypeError:
        return False
    except ValueError:
        pass  # A compiled function may have no signature.
    return True


def callable_with(name: str, function: Callable[..., object], *arguments: str) -> None:
    """Refuse a function that cannot be called with these arguments."""
    if not takes(function, len(arguments)):
        raise ValueError(
            f"{name} must be a function of ({', '.join(arguments)}), which {function!r} is not."
        )


def cells(what: str, count: float, fix: str, limit: int = MOST_CELLS) -> None:
    """Refuse tables that would not fit in memory, before they are built."""
    if count > limit:
        raise ValueError(f"{what} would pass the limit of {limit:,} cells. {fix}")


def positions(name: str, wanted: Iterable[str], labels: Iterable[str], where: str) -> list[int]:
    """The index in `labels` of each wanted label."""
    index = {label: place for place, label in enumerate(labels)}
    try:
        return [index[label] for label in wanted]
    except KeyError as error:
        label = error.args[0]
        raise ValueError(
            f"The {name} {label!r} is not in {where}.{_nearest(label, index)}"
        ) from None


def is_labelled(table: Any) -> bool:
    """Whether `table` is a pandas frame or series, or a list that holds one."""
    parts = table if isinstance(table, list | tuple) else [table]
    return any(hasattr(part, "iloc") for part in parts)


def labels_of(index: Any) -> list[str]:
    """The labels of a pandas axis as text. The default numbering 0, 1, ... counts as none."""
    if type(index).__name__ == "RangeIndex" and (index.start, index.step) == (0, 1):
        return []
    return [",".join(map(str, one)) if isinstance(one, tuple) else str(one) for one in index]


def by_label(
    table: Any, rows: Sequence[str], columns: Sequence[str], name: str = "The table"
) -> Any:
    """A frame, or each in a list, in the order of these labels. A series counts as one row.

    An axis that has none of the labels stays as it is, to be read by position, and so does
    anything but pandas. An axis that has only some of them is refused.
    """
    if not is_labelled(table):
        return table
    if isinstance(table, list | tuple):
        return [by_label(part, rows, columns, name) for part in table]
    for axis, labels in enumerate(map(labels_of, table.axes)):
        wanted, other = (columns, rows) if axis == table.ndim - 1 else (rows, columns)
        if not labels or labels == list(wanted):
            continue
        if sorted(labels) == sorted(set(wanted)) == sorted(wanted):
            table = table.take(positions("label", wanted, labels, name), axis=axis)
        elif wanted and sorted(labels) == sorted(other):
            raise ValueError(
                f"{name} needs a row for {rows[0]!r} and a column for {columns[0]!r}, and so on. "
                "Its labels run the other way: transpose it."
            )
        elif set(map(_loosely, labels)) & set(map(_loosely, wanted)):
            raise ValueError(
                f"{name} {_mismatch(labels, wanted)} "
                "Correct its labels, or pass its .to_numpy() to have it read by position."
            )
    return table


def number(name: str, value: Any, low: float = -math.inf, high: float = math.inf) -> float:
    """A finite number in [low, high]."""
    is_number = isinstance(value, Real) and not isinstance(value, bool)
    too_large = 2**1023 if isinstance(value, int) else math.inf
    if not (is_number and abs(value) < too_large and low <= value <= high):
        raise ValueError(f"{name} must be a finite number{_between(low, high)}, not {value!r}.")
    return float(value)


def integer(name: str, value: Any, low: float = 0, high: float = math.inf) -> int:
    """A whole number in [low, high]."""
    is_whole = isinstance(value, Integral) and not isinstance(value, bool)
    if not (is_whole and low <= value <= high):
        raise ValueError(f"{name} must be a whole number{_between(low, high)}, not {value!r}.")
    return int(value)


def count(name: str, value: Any, low: float = 0, high: float = math.inf) -> int:
    """A whole number in [low, high], which may be written as 1e5."""
    is_whole_float = isinstance(value, float) and value.is_integer()
    return integer(name, int(value) if is_whole_float else value, low, high)


def flag(name: str, value: object) -> bool:
    """True or False. The text "false" would otherwise count as true."""
    if not isinstance(value, bool | np.bool_):
        raise ValueError(f"{name} must be true or false, not {value!r}.")
    return bool(value)


def floats(name: str, values: Any) -> Floats:
    """A float64 array, which may share memory with `values`."""
    if hasattr(values, "detach"):  # A torch tensor, with a gradient or not, on any device.
        values = values.detach().cpu().double()
    try:
        return np.asarray(values, dtype=np.float64)
    except (TypeError, ValueError, OverflowError, RuntimeError) as error:
        raise ValueError(f"{name} must hold only numbers, in rows of one length: {error}") from None


def numbers(name: str, values: ArrayLike, low: float = -math.inf, high: float = math.inf) -> Floats:
    """A float64 array of finite numbers in [low, high]. It may share memory with `values`."""
    array = floats(name, values)
    good = np.isfinite(array) & (array >= low) & (array <= high)
    if not good.all():
        place = np.unravel_index(good.argmin(), array.shape)
        raise ValueError(
            f"{_cell(name, place)} is {array[place]:g}; "
            f"it must be a finite number{_between(low, high)}."
        )
    return array


def rows(name: str, values: ArrayLike, width: int) -> Floats:
    """One row of `width` numbers, or a batch of such rows."""
    array = numbers(name, values)
    if array.ndim > 2 or array.shape[-1:] != (width,):
        raise ValueError(f"{name} must have shape ({width},) or (n, {width}), not {array.shape}.")
    return array


def distributions(name: str, values: ArrayLike, shape: tuple[int, ...], axes: str) -> Floats:
    """Rows that each sum to 1, in an array that ends in `shape`. `axes` names that shape."""
    array = numbers(name, values, low=0)
    if array.shape[-len(shape) :] != shape:
        raise ValueError(f"{name} must have shape {shape}, {axes}; it has {array.shape}.")
    totals = array.sum(axis=-1, keepdims=True)
    wrong = np.abs(totals - 1) > 1e-3  # Admits float32 and rounded tables.
    if wrong.any():
        place = np.unravel_index(wrong.argmax(), totals.shape)
        raise ValueError(
            f"{_cell(name, place[:-1])} sums to {totals[place]:g}; "
            f"each row of {axes} must sum to 1."
        )
    return array / totals


def _cell(name: str, place: tuple[Any, ...]) -> str:
    return f"{name}[{', '.join(map(str, place))}]" if place else name


def _loosely(label: str) -> str:
    """The same text for "Not_all " and "not all", and for 1.0 and 1."""
    return "".join(filter(str.isalnum, label.casefold().removesuffix(".0"))) or label


def _mismatch(labels: Sequence[str], wanted: Sequence[str]) -> str:
    if unknown := sorted(set(labels) - set(wanted)):
        return f"has the unknown label {unknown[0]!r}.{_nearest(unknown[0], wanted)}"
    if missing := sorted(set(wanted) - set(labels)):
        return f"lacks the label {missing[0]!r}."
    return "cannot be matched, because a label is repeated."


def _nearest(value: object, choices: Iterable[str]) -> str:
    by_lower_case = {choice.lower(): choice for choice in choices}
    nearest = difflib.get_close_matches(str(value).lower(), by_lower_case, n=1)
    return f" Did you mean {by_lower_case[nearest[0]]!r}?" if nearest else ""


def _between(low: float, high: float) -> str:
    if low == -math.inf:
        return "" if high == math.inf else f" of at most {high:,.10g}"
    return f" of at least {low:,.10g}" if high == math.inf else f" from {low:,.10g} to {high:,.10g}"
