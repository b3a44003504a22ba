"""Several independent runs in one agent: one for each pair of seed and temperature."""

from typing import Any

import numpy as np

from sacrsa_agents.core.spaces import AnyEnv
from sacrsa_gym import checks


def runs_of(seed: Any, temperature: Any) -> tuple[tuple[int, ...], tuple[int, ...]]:
    """Each run's seed, and the shape that runs put in front of a table: (runs,) or ()."""
    seeds, temperatures = np.asarray(seed, dtype=object), np.asarray(temperature, dtype=object)
    lengths = {*seeds.shape, *temperatures.shape}
    if max(seeds.ndim, temperatures.ndim) > 1 or 0 in lengths or len(lengths - {1}) > 1:
        raise ValueError(
            "seed and temperature must each be one value or a flat sequence, and sequences must "
            f"have one length; their shapes are {seeds.shape} and {temperatures.shape}."
        )
    shape = np.broadcast_shapes(seeds.shape, temperatures.shape)
    each = np.broadcast_to(seeds, shape).flat
    return tuple(checks.integer("seed", one, 0, 2**63 - 1) for one in each), shape


def check_sharing(env: AnyEnv, copies: int, runs: int) -> None:
    """Refuse an environment in which `runs` runs would not be independent."""
    if copies % runs:
        raise ValueError(
            f"{runs} runs need a vector environment whose num_envs is a multiple of {runs}, not "
            f"{copies}. Use gym.make_vec(..., num_envs={runs})."
        )
    if runs > 1 and not env.metadata.get("independent_copies", True):
        raise ValueError(
            "The copies of env share a listener that changes, so runs would teach each other. "
            "Give each seed and temperature an agent and an environment of its own."
        )
