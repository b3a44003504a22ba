"""The settings that baselines take. They are plain data, so a checkpoint can hold them safely."""

from collections.abc import Callable, Mapping
from functools import partial
from typing import Any

from sacrsa_gym import checks


def _layers(name: str, value: Any) -> list[int]:
    if not isinstance(value, list | tuple) or len(value) > 8:
        raise ValueError(f"{name} must list at most 8 layer widths, as [64, 64], not {value!r}.")
    return [checks.integer(f"{name}[{index}]", width, 1, 4096) for index, width in enumerate(value)]


_fraction = partial(checks.number, low=0, high=1)
_positive = partial(checks.number, low=1e-9, high=1e9)
_count = partial(checks.integer, low=1, high=1_000_000)

_CHECKS: dict[str, Callable[[str, Any], Any]] = {
    "batch_size": partial(_count, low=2),
    "buffer_size": partial(_count, high=10_000_000),
    "clip_range": _positive,
    "exploration_final_eps": _fraction,
    "gae_lambda": _fraction,
    "gamma": _fraction,
    "gradient_steps": _count,
    "halving_steps": partial(checks.integer, low=1),
    "learning_rate": _positive,
    "learning_starts": checks.integer,
    "max_grad_norm": _positive,
    "n_epochs": _count,
    "n_steps": _count,
    "net_arch": _layers,
    "reward_scale": _positive,
    "target_update_interval": _count,
    "tau": _fraction,
    "train_freq": _count,
    "vf_coef": _positive,
}


def checked(owner: str, defaults: Mapping[str, Any], given: Mapping[str, Any]) -> dict[str, Any]:
    """`defaults`, with the checked values of `given` in their place."""
    names = [checks.one_of(f"{owner} setting", name, defaults) for name in given]
    return {**defaults, **{name: _CHECKS[name](name, given[name]) for name in names}}
