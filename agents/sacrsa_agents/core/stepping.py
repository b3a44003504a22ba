"""One way to step a single environment, and a vector environment in any autoreset mode."""

from collections.abc import Callable, Sequence
from typing import Any, TypeAlias

import gymnasium as gym
import numpy as np
from gymnasium.vector import AutoresetMode, VectorEnv

from sacrsa_agents.core.learner import Transitions
from sacrsa_agents.core.spaces import Array, Spaces
from sacrsa_gym.probability import Bools, Ints

Act: TypeAlias = Callable[[Array, Bools | None, Ints], Array]


class SingleStepper:
    """Keeps plain values while it steps, and builds arrays once at the end."""

    def __init__(self, env: gym.Env[Any, Any], spaces: Spaces) -> None:
        self.env, self.spaces = env, spaces

    def reset(self, seed: Any) -> None:
        self._observation, self._mask = self._read(*self.env.reset(seed=seed))

    def collect(self, act: Act, steps: int) -> Transitions:
        """The next `steps` steps."""
        run = np.zeros(1, dtype=np.int64)
        taken = []
        for _ in range(steps):
            observation, mask = self._observation, self._mask
            action = act(observation, mask, run)
            decoded = self.spaces.decode(action)[0]
            after, reward, terminated, truncated, info = self.env.step(
                decoded.item() if self.spaces.discrete else decoded
            )
            if not terminated:  # Nothing is backed up from a terminal observation.
                self._observation, self._mask = self._read(after, info)
            after, mask_after = self._observation, self._mask
            taken.append((observation, action, reward, after, terminated, mask, mask_after))
            if terminated or truncated:
                self.reset(None)
        observations, actions, rewards, afters, ends, masks, masks_after = zip(*taken, strict=True)
        sizes = [1] * steps
        return Transitions(
            np.concatenate(observations),
            np.concatenate(actions),
            np.array(rewards, dtype=np.float64).reshape(steps),
            np.concatenate(afters),
            np.array(ends, dtype=bool),
            _join_masks(masks, sizes, self.spaces.n_actions),
            _join_masks(masks_after, sizes, self.spaces.n_actions),
            np.zeros(steps, dtype=np.int64),
        )

    def _read(self, observation: Any, info: dict[str, Any]) -> tuple[Array, Bools | None]:
        return self.spaces.encode(self.spaces.stack([observation])), _masks(info, self.spaces)


class VectorStepper:
    """Each run owns an equal, contiguous group of the copies."""

    def __init__(self, env: VectorEnv[Any, Any, Any], spaces: Spaces, runs: int) -> None:
        self.env, self.spaces = env, spaces
        self._group = env.num_envs // runs
        self._runs = np.arange(runs).repeat(self._group)
        self._mode = autoreset_mode(env)

    def reset(self, seed: Any) -> None:
        observations, infos = self.env.reset(seed=seed)
        if not isinstance(infos, dict):
            raise ValueError("env must give its infos as one dict: leave DictInfoToList out.")
        self._observations, self._masks = self._read(observations, infos)
        self._resetting: Bools | None = None  # The copies whose next step only resets them.
        self._actions = np.empty(0)

    def collect(self, act: Act, steps: int) -> Transitions:
        """Enough steps of all copies to give each run `steps`, if none of them only resets."""
        taken = [self._step(act) for _ in range(-(-steps // self._group))]
        if len(taken) == 1:
            return taken[0]
        sizes = [len(batch.runs) for batch in taken]
        columns: dict[str, Any] = {
            name: _join_masks(column, sizes, self.spaces.n_actions)
            if name.endswith("masks")
            else np.concatenate(column)
            for name, column in zip(Transitions._fields, zip(*taken, strict=True), strict=True)
        }
        return Transitions(**columns)

    def _step(self, act: Act) -> Transitions:
        if self._resetting is not None and self._resetting.all():
            observations, *_, infos = self.env.step(self.spaces.decode(self._actions))
            self._observations, self._masks = self._read(observations, infos)
            self._resetting = None
        real = slice(None) if self._resetting is None else ~self._resetting
        observations, masks = self._observations[real], _rows(self._masks, real)
        actions = act(observations, masks, self._runs[real])
        if self._resetting is None:
            self._actions = actions
        else:
            self._actions = self._actions.copy()
            self._actions[real] = actions
        seen, rewards, terminated, truncated, infos = self.env.step(
            self.spaces.decode(self._actions)
        )
        self._observations, self._masks = after, masks_after = self._read(seen, infos)
        self._resetting = None
        ended = terminated | truncated
        if self._mode == AutoresetMode.SAME_STEP:
            if np.count_nonzero(truncated):  # Nothing is backed up from a terminal observation.
                after, masks_after = self._final(truncated, infos)
        elif np.count_nonzero(ended):
            if self._mode == AutoresetMode.NEXT_STEP:
                self._resetting = ended
            else:
                self._reset_only(ended)
        return Transitions(
            observations,
            actions,
            np.array(rewards[real], dtype=np.float64),
            after[real],
            np.array(terminated[real], dtype=bool),
            masks,
            _rows(masks_after, real),
            self._runs[real],
        )

    def _final(self, copies: Bools, infos: dict[str, Any]) -> tuple[Array, Bools | None]:
        """The current observations and masks, with `copies` as they were before their reset."""
        observations = self._observations.copy()
        final = self.spaces.stack(list(infos["final_obs"][copies]))
        observations[copies] = self.spaces.encode(final)
        return observations, _where(copies, _masks(infos["final_info"], self.spaces), self._masks)

    def _reset_only(self, ended: Bools) -> None:
        fresh, masks = self._read(*self.env.reset(options={"reset_mask": ended}))
        self._observations = np.where(ended, fresh.T, self._observations.T).T
        self._masks = _where(ended, masks, self._masks)

    def _read(self, observations: Any, infos: dict[str, Any]) -> tuple[Array, Bools | None]:
        return self.spaces.encode(observations), _masks(infos, self.spaces)


def autoreset_mode(env: VectorEnv[Any, Any, Any]) -> AutoresetMode:
    """What `env` does when an episode ends."""
    # Some Gymnasium versions share one metadata dict among environments of different modes.
    declared = env.metadata.get("autoreset_mode", AutoresetMode.NEXT_STEP)
    return AutoresetMode(getattr(env.unwrapped, "autoreset_mode", declared))


def _masks(infos: dict[str, Any], spaces: Spaces) -> Bools | None:
    """None if all is allowed. A row that allows nothing belongs to an episode that is over."""
    given = infos.get("action_mask") if spaces.discrete else None
    if given is None:
        return None
    given = np.asarray(given)
    if np.count_nonzero(given) == given.size:
        return None
    masks = given.reshape(-1, spaces.n_actions) != 0
    masks[~masks.any(axis=-1)] = True
    return masks


def _rows(masks: Bools | None, chosen: slice | Bools) -> Bools | None:
    return None if masks is None else masks[chosen]


def _where(chosen: Bools, masks: Bools | None, others: Bools | None) -> Bools | None:
    if masks is None and others is None:
        return None
    return np.where(chosen[:, None], masks is None or masks, others is None or others)


def _join_masks(parts: Sequence[Bools | None], sizes: list[int], width: int) -> Bools | None:
    if all(masks is None for masks in parts):
        return None
    return np.concatenate(
        [
            np.ones((size, width), dtype=bool) if masks is None else masks
            for masks, size in zip(parts, sizes, strict=True)
        ]
    )
