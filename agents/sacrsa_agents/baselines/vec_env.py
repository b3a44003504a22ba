"""A Gymnasium vector environment, in the form that Stable-Baselines3 takes."""

from copy import deepcopy
from typing import Any

import numpy as np
from gymnasium.spaces import Box, Discrete, MultiBinary, MultiDiscrete, Space, flatdim
from gymnasium.vector import VectorEnv
from stable_baselines3.common.vec_env.base_vec_env import VecEnv, VecEnvIndices, VecEnvStepReturn

from sacrsa_agents.core.spaces import Array
from sacrsa_agents.core.vector import Copies
from sacrsa_gym.probability import Bools


class SB3VecEnv(VecEnv):
    """Steps all copies of `envs` in one call, under any autoreset mode.

    SB3 sees only real steps. The info of a finished copy holds `terminal_observation`,
    `TimeLimit.truncated` and, if the environment reports it, `is_success`. MaskablePPO gets its
    masks from `infos["action_mask"]`, or else from the copies' `action_masks()`. SB3 counts from 0,
    so a `Discrete` or `MultiDiscrete` space with a `start` is shifted to begin there.

    Args:
        envs: A vector environment whose observations are arrays or indices.

    >>> import gymnasium as gym
    >>> SB3VecEnv(gym.make_vec("sacrsa_gym:RSAReferential-v0", 8)).reset().shape
    (8,)
    """

    _may_idle = False

    def __init__(self, envs: VectorEnv[Any, Any, Any]) -> None:
        if not isinstance(envs, VectorEnv):
            raise ValueError(f"envs must be a vector environment from gym.make_vec, not {envs!r}.")
        observations, actions = envs.single_observation_space, envs.single_action_space
        if not isinstance(observations, Box | Discrete | MultiBinary | MultiDiscrete):
            raise ValueError(
                f"envs must have array observations, not {observations}. "
                "Wrap each copy in gymnasium.wrappers.FlattenObservation."
            )
        self.envs = envs
        self.first_observation = getattr(observations, "start", 0)
        self._copies = Copies(envs, self.encode, self._may_idle, keeps_terminal=True)
        super().__init__(envs.num_envs, _from_zero(observations), _from_zero(actions))

    def encode(self, observations: Any) -> Array:
        """A batch of the environment's observations, as SB3 sees them."""
        return np.asarray(observations) - self.first_observation

    def reset(self) -> Array:
        """Start an episode in every copy, and return the observations."""
        self._copies.reset(self._seeds[0], self._options[0] or None)
        self._reset_seeds()
        self._reset_options()
        return self._copies.observations

    def step_async(self, actions: Array) -> None:
        """Hold the actions for `step_wait`."""
        self._actions = actions

    def step_wait(self) -> VecEnvStepReturn:
        """Step, and return the observations, the rewards, who is done, and a list of infos."""
        space = self.envs.single_action_space
        actions = (self._actions + getattr(space, "start", 0)).astype(space.dtype)
        outcome = self._copies.step(actions)
        done = outcome.terminated | outcome.truncated
        timed_out = (done & ~outcome.terminated).tolist()
        success = outcome.infos["is_success"].tolist() if "is_success" in outcome.infos else None
        infos: list[dict[str, Any]] = [{} for _ in range(self.num_envs)]
        for copy in np.flatnonzero(done).tolist():
            infos[copy]["terminal_observation"] = outcome.observations[copy]
            infos[copy]["TimeLimit.truncated"] = timed_out[copy]
            if success:
                infos[copy]["is_success"] = success[copy]
        return self._copies.observations, outcome.rewards.astype(np.float32), done, infos

    def action_masks(self) -> Bools:
        """Which actions are legal now, [copy, action]: all, if the environment gives no masks."""
        if self._copies.masks is None:
            return np.ones((self.num_envs, flatdim(self.action_space)), dtype=bool)
        return self._copies.masks

    def get_images(self) -> list[Any]:
        """A picture of each copy, which `render` tiles."""
        return list(self.envs.render() or ())

    def close(self) -> None:
        """Close `envs`."""
        self.envs.close()

    def get_attr(self, attr_name: str, indices: VecEnvIndices = None) -> list[Any]:
        """The attribute of `envs`, once for each copy."""
        owner = self if attr_name == "action_masks" else self.envs
        return [getattr(owner, attr_name) for _ in self._get_indices(indices)]

    def set_attr(self, attr_name: str, value: Any, indices: VecEnvIndices = None) -> None:
        """Refuse, since the copies have no attributes of their own."""
        raise ValueError(f"The copies share their attributes: set {attr_name!r} on .envs.")

    def env_method(
        self, method_name: str, *args: Any, indices: VecEnvIndices = None, **kwargs: Any
    ) -> list[Any]:
        """Each copy's share of `action_masks` or `render`, the two methods that SB3 calls."""
        if method_name not in ("action_masks", "render"):
            raise ValueError(f"The copies share their methods: call {method_name!r} on .envs.")
        each = self.action_masks() if method_name == "action_masks" else self.get_images()
        return [each[copy] for copy in self._get_indices(indices)] if len(each) else []

    def env_is_wrapped(self, wrapper_class: type, indices: VecEnvIndices = None) -> list[bool]:
        """False for each copy: SB3's wrappers are not among Gymnasium's."""
        return [False for _ in self._get_indices(indices)]


def _from_zero(space: Space[Any]) -> Space[Any]:
    """A new space, since SB3 seeds and samples it, with any indices starting at 0."""
    if isinstance(space, Discrete):
        return Discrete(int(space.n))
    return MultiDiscrete(space.nvec) if isinstance(space, MultiDiscrete) else deepcopy(space)
