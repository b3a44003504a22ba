"""A Gymnasium vector environment, in the form that Stable-Baselines3 takes."""

from copy import deepcopy
from typing import Any

import numpy as np
from gymnasium.spaces import Box, Discrete, MultiBinary, MultiDiscrete, flatdim
from gymnasium.vector import AutoresetMode, VectorEnv
from stable_baselines3.common.vec_env.base_vec_env import VecEnv, VecEnvIndices, VecEnvStepReturn

from sacrsa_agents.core.spaces import Array
from sacrsa_agents.core.stepping import autoreset_mode
from sacrsa_gym.probability import Bools


class SB3VecEnv(VecEnv):
    """Steps all copies of `envs` in one call, under any autoreset mode.

    SB3 sees only real steps. The info of a finished copy holds `terminal_observation`,
    `TimeLimit.truncated` and, if the environment reports it, `is_success`. MaskablePPO gets its
    masks from the environment's `infos["action_mask"]`.
    """

    def __init__(self, envs: VectorEnv[Any, Any, Any]) -> None:
        if not isinstance(envs, VectorEnv):
            raise ValueError(f"envs must be a vector environment from gym.make_vec, not {envs!r}.")
        observations = envs.single_observation_space
        if not isinstance(observations, Box | Discrete | MultiBinary | MultiDiscrete):
            raise ValueError(
                f"envs must have array observations, not {observations}. "
                "Wrap each copy in gymnasium.wrappers.FlattenObservation."
            )
        self.envs = envs
        self._resets_itself = autoreset_mode(envs) is AutoresetMode.SAME_STEP
        self._masks: Array | None = None
        # SB3 seeds and samples the action space, which belongs to the caller.
        super().__init__(envs.num_envs, observations, deepcopy(envs.single_action_space))

    def reset(self) -> Array:
        observations, infos = self.envs.reset(seed=self._seeds[0], options=self._options[0] or None)
        self._reset_seeds()
        self._reset_options()
        self._masks = infos.get("action_mask")
        return np.array(observations)

    def step_async(self, actions: Array) -> None:
        self._actions = actions

    def step_wait(self) -> VecEnvStepReturn:
        observations, rewards, terminated, truncated, infos = self.envs.step(self._actions)
        observations, done = np.array(observations), terminated | truncated
        self._masks = infos.get("action_mask")
        each: list[dict[str, Any]] = [{} for _ in range(self.num_envs)]  # SB3 wants a list.
        if done.any():
            if self._resets_itself:
                last, infos = infos["final_obs"], infos.get("final_info", {})
            else:
                last, observations = observations, self._restart(observations, done)
            timed_out = (truncated & ~terminated).tolist()
            success = infos["is_success"].tolist() if "is_success" in infos else None
            for copy in np.flatnonzero(done).tolist():
                each[copy]["terminal_observation"] = last[copy]
                each[copy]["TimeLimit.truncated"] = timed_out[copy]
                if success:
                    each[copy]["is_success"] = success[copy]
        return observations, rewards.astype(np.float32), done, each

    def action_masks(self) -> Bools:
        """Which actions are legal now, [copy, action]: all, if the environment gives no masks."""
        if self._masks is None:
            return np.ones((self.num_envs, flatdim(self.action_space)), dtype=bool)
        return self._masks.astype(bool)

    def close(self) -> None:
        self.envs.close()

    def get_attr(self, attr_name: str, indices: VecEnvIndices = None) -> list[Any]:
        owner = self if attr_name == "action_masks" else self.envs
        return [getattr(owner, attr_name) for _ in self._get_indices(indices)]

    def set_attr(self, attr_name: str, value: Any, indices: VecEnvIndices = None) -> None:
        raise ValueError(f"The copies share their attributes: set {attr_name!r} on .envs.")

    def env_method(
        self, method_name: str, *args: Any, indices: VecEnvIndices = None, **kwargs: Any
    ) -> list[Any]:
        if method_name != "action_masks":
            raise ValueError(f"The copies share their methods: call {method_name!r} on .envs.")
        return list(self.action_masks()[list(self._get_indices(indices))])

    def env_is_wrapped(self, wrapper_class: type, indices: VecEnvIndices = None) -> list[bool]:
        return [False for _ in self._get_indices(indices)]

    def _restart(self, observations: Array, done: Bools) -> Array:
        """Reset the finished copies now, since SB3 has no place for a step that only resets."""
        fresh, infos = self.envs.reset(options={"reset_mask": done})
        if not np.array_equal(fresh[~done], observations[~done]):
            raise ValueError(
                f"{self.envs} cannot reset some copies and leave the others. "
                "Make it with gym.make_vec(..., vectorization_mode='sync')."
            )
        if self._masks is not None:
            self._masks = np.where(done[:, None], infos["action_mask"], self._masks)
        return np.array(fresh)
