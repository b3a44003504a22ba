"""Which actions are legal, however an environment says so. Masks of None allow everything."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import numpy as np
from gymnasium.spaces import Discrete
from gymnasium.vector import VectorEnv

from sacrsa_agents.core.environments import each_copy_has
from sacrsa_agents.core.spaces import AnyEnv, Array
from sacrsa_gym.policies import spaces_of
from sacrsa_gym.probability import Bools


class MaskReader:
    """Reads `info["action_mask"]`, and asks `action_masks()` for the copies that gave none."""

    def __init__(self, env: AnyEnv) -> None:
        _, actions = spaces_of(env)
        self._discrete = isinstance(actions, Discrete)
        copies = env.num_envs if isinstance(env, VectorEnv) else 1
        self._shape = (copies, int(getattr(actions, "n", 0)))
        self._ask = _mask_method(env)

    def current(self, infos: dict[str, Any]) -> Bools | None:
        """The masks of the states that the copies are in."""
        if self._ask and self._discrete and not _all_reported(infos):
            infos = {"action_mask": self._ask()}
        return self.reported(infos)

    def reported(self, infos: dict[str, Any]) -> Bools | None:
        """The masks in `infos`. A finished copy may give none, or allow nothing."""
        given = infos.get("action_mask") if self._discrete else None
        if given is None:
            return None
        masks = self._as_rows(np.asarray(given))
        if np.count_nonzero(masks) == masks.size:
            return None
        masks = masks != 0
        masks[~masks.any(axis=-1)] = True
        return masks

    def _as_rows(self, given: Array) -> Array:
        try:
            if given.dtype == object:  # How a vector environment gathers lists, with None for gaps.
                nothing = np.zeros(self._shape[1])
                given = np.array([nothing if row is None else np.ravel(row) for row in given])
            return given.reshape(self._shape)
        except ValueError:
            raise ValueError(
                f"env must give a mask with one entry for each of its {self._shape[1]} actions, "
                f"not {given!r}."
            ) from None


def _all_reported(infos: dict[str, Any]) -> bool:
    given = infos.get("_action_mask")
    return infos.get("action_mask") is not None and (given is None or bool(given.all()))


def _mask_method(env: AnyEnv) -> Callable[[], Any] | None:
    """What MaskablePPO would call, if `env` has it."""
    if not isinstance(env, VectorEnv):
        has_method = env.has_wrapper_attr("action_masks")
        return env.get_wrapper_attr("action_masks") if has_method else None
    inner: Any = env.unwrapped
    if not hasattr(env, "action_masks") and each_copy_has(inner, "action_masks"):
        return partial(inner.call, "action_masks")
    return getattr(env, "action_masks", getattr(inner, "action_masks", None))


def either(chosen: Bools, masks: Bools | None, others: Bools | None) -> Bools | None:
    """The rows of `masks` for the chosen copies, and of `others` for the rest."""
    if masks is None and others is None:
        return None
    return np.where(chosen[:, None], masks is None or masks, others is None or others)


def join(parts: Sequence[Bools | None], sizes: Sequence[int]) -> Bools | None:
    """The masks of several batches of these sizes, as one batch."""
    width = max(0 if masks is None else masks.shape[1] for masks in parts)
    if not width:
        return None
    return np.concatenate(
        [
            np.ones((size, width), dtype=bool) if masks is None else masks
            for masks, size in zip(parts, sizes, strict=True)
        ]
    )
