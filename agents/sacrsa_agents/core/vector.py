"""A vector environment in any autoreset mode, as our agents and the baselines both step it."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from gymnasium.vector import AutoresetMode, VectorEnv

from sacrsa_agents.core.masks import MaskReader, either
from sacrsa_agents.core.spaces import Array, Spaces, stack
from sacrsa_agents.core.transitions import Act, Transitions, as_rewards, concatenate
from sacrsa_gym.probability import Bools, Floats

NO_PARTIAL_RESETS = (
    "env cannot reset some copies and leave the others as they were. Make it with "
    "gym.make_vec(..., vectorization_mode='sync'), and wrap each copy in place of the whole. "
    "Around SB3VecEnv, you can use SB3's own VecNormalize and VecMonitor instead."
)


class Outcome(NamedTuple):
    """What one step did to each copy, before any reset that followed it."""

    rewards: Floats
    terminated: Bools
    truncated: Bools
    observations: Array
    masks: Bools | None
    infos: dict[str, Any]


class Copies:
    """Steps all copies, and keeps what they show for the next step.

    Args:
        env: The vector environment.
        encode: Makes a new array from a batch of its observations.
        may_idle: Whether a copy may spend a step on resetting, as next-step autoreset has it do.
            Otherwise it is reset at once, which some environments and wrappers cannot do.
        keeps_terminal: Whether outcomes must be right about terminal observations, and not only
            about truncated ones. Nothing is backed up from them.

    Attributes:
        observations: What each copy now shows.
        masks: The actions that each copy now allows, or None if all do all.
        idle: The copies whose next step only resets them, or None. They are never all idle.
    """

    def __init__(
        self,
        env: VectorEnv[Any, Any, Any],
        encode: Callable[[Any], Array],
        may_idle: bool = True,
        keeps_terminal: bool = False,
    ) -> None:
        self.env, self._encode = env, encode
        self._may_idle, self._keeps_terminal = may_idle, keeps_terminal
        self._reader = MaskReader(env)
        # Some Gymnasium versions share one metadata dict among environments of different modes.
        declared = env.metadata.get("autoreset_mode", AutoresetMode.NEXT_STEP)
        self._mode = AutoresetMode(getattr(env.unwrapped, "autoreset_mode", declared))
        self.masks: Bools | None = None
        self.idle: Bools | None = None

    def reset(self, seed: Any, options: dict[str, Any] | None = None) -> None:
        """Start an episode in every copy."""
        observations, infos = self.env.reset(seed=seed, options=options)
        if not isinstance(infos, dict):
            raise ValueError("env must give its infos as one dict: leave DictInfoToList out.")
        self._read(observations, infos)

    def step(self, actions: Array) -> Outcome:
        """Take one action in each copy, in the environment's own form."""
        seen, rewards, terminated, truncated, infos = self.env.step(actions)
        self._read(seen, infos)
        rewards = as_rewards(rewards)
        terminated = np.array(terminated, dtype=bool).ravel()
        truncated = np.array(truncated, dtype=bool).ravel()
        observations, masks, ended = self.observations, self.masks, terminated | truncated
        if self._mode == AutoresetMode.SAME_STEP:
            wanted = ended if self._keeps_terminal else truncated
            if np.count_nonzero(wanted):
                final, infos = infos["final_obs"][wanted], infos.get("final_info", {})
                observations = observations.copy()
                observations[wanted] = self._encode(
                    stack(self.env.single_observation_space, list(final))
                )
                masks = either(wanted, self._reader.reported(infos), masks)
        elif self._mode == AutoresetMode.NEXT_STEP and ended.all():
            seen, *_, fresh_infos = self.env.step(actions)
            self._read(seen, fresh_infos)
        elif np.count_nonzero(ended):
            if self._mode == AutoresetMode.NEXT_STEP and self._may_idle:
                self.idle = ended
            else:
                self._reset_only(ended)
        return Outcome(rewards, terminated, truncated, observations, masks, infos)

    def _read(self, observations: Any, infos: dict[str, Any]) -> None:
        self.observations, self.masks = self._encode(observations), self._reader.current(infos)
        self.idle = None

    def _reset_only(self, ended: Bools) -> None:
        observations, masks = self.observations, self.masks
        try:
            self._read(*self.env.reset(options=_SharedOptions(reset_mask=ended)))
        except ValueError as error:
            raise ValueError(NO_PARTIAL_RESETS) from error
        if not np.array_equal(self.observations[~ended], observations[~ended]):
            raise ValueError(NO_PARTIAL_RESETS)
        self.masks = either(ended, self.masks, masks)


class VectorStepper:
    """Gathers transitions from `Copies`. Each run owns an equal, contiguous group of them."""

    def __init__(self, env: VectorEnv[Any, Any, Any], spaces: Spaces, runs: int) -> None:
        self.spaces = spaces
        self._copies = Copies(env, spaces.encode)
        self._group = env.num_envs // runs
        self._runs = np.arange(runs).repeat(self._group)
        self._actions: Array = np.empty(0)

    def reset(self, seed: Any) -> None:
        """Start an episode in every copy."""
        self._copies.reset(seed)

    def collect(self, act: Act, steps: int) -> Transitions:
        """Enough steps of all copies to give each run `steps`, if none of them only resets."""
        return concatenate([self._step(act) for _ in range(-(-steps // self._group))])

    def _step(self, act: Act) -> Transitions:
        copies, runs = self._copies, self._runs
        observations, masks, idle = copies.observations, copies.masks, copies.idle
        if idle is None:
            self._actions = act(observations, masks, runs)
        else:  # An idle copy ignores its action, so it repeats the last.
            self._actions = self._actions.copy()
            busy_masks = None if masks is None else masks[~idle]
            self._actions[~idle] = act(observations[~idle], busy_masks, runs[~idle])
        rewards, terminated, _, after, masks_after, _ = copies.step(
            self.spaces.decode(self._actions)
        )
        batch = Transitions(
            observations, self._actions, rewards, after, terminated, masks, masks_after, runs
        )
        return batch if idle is None else batch.select(~idle)


class _SharedOptions(dict[str, Any]):
    """Gymnasium's vector environments pop `reset_mask` before their wrappers have looked for it."""

    def pop(self, key: str, default: Any = None) -> Any:
        return self.get(key, default)
