"""Translation between an environment's spaces and the plain arrays that learners use."""

from typing import Any, TypeAlias

import gymnasium as gym
import numpy as np
from gymnasium.spaces import Box, Discrete, MultiBinary, MultiDiscrete
from gymnasium.vector import VectorEnv
from gymnasium.vector.utils import batch_space, concatenate, create_empty_array, iterate
from numpy.typing import ArrayLike, NDArray

from sacrsa_gym import checks
from sacrsa_gym.policies import spaces_of
from sacrsa_gym.probability import Bools

Array: TypeAlias = NDArray[Any]
AnyEnv: TypeAlias = gym.Env[Any, Any] | VectorEnv[Any, Any, Any]

LARGEST_TABLE = 2**27


class Spaces:
    """The spaces of one copy of an environment.

    A learner sees observations as indices from 0 if `indexed`, and otherwise as float32 rows of
    `n_features`. It gives discrete actions as indices from 0, and Box actions as flat rows in the
    environment's units.
    """

    def __init__(self, env: AnyEnv, indexed: bool = True) -> None:
        if not isinstance(env, gym.Env | VectorEnv):
            raise ValueError(
                f"env must be a Gymnasium environment, not {env!r}. "
                "Make one with gym.make or gym.make_vec."
            )
        self.observation, self.action = spaces_of(env)
        if not isinstance(self.action, Discrete | Box):
            raise ValueError(f"env must have Discrete or Box actions, not {self.action}.")
        if not self.observation.is_np_flattenable:
            raise ValueError(f"env must have observations of one size, not {self.observation}.")
        self.copies: int = env.num_envs if isinstance(env, VectorEnv) else 1
        self.indexed = indexed and isinstance(self.observation, Discrete)
        self.discrete = isinstance(self.action, Discrete)
        self.metadata = env.metadata
        self.n_features = gym.spaces.flatdim(self.observation)  # For indices, how many there are.
        self.n_actions = gym.spaces.flatdim(self.action)  # For a Box, its dimension.
        self.first_action = int(self.action.start) if isinstance(self.action, Discrete) else 0

    def encode(self, observations: Any) -> Array:
        """A batch of observations, copied into the form that a learner sees."""
        space = self.observation
        if isinstance(space, Discrete):
            indices = np.asarray(observations, dtype=np.int64).ravel() - int(space.start)
            if self.indexed:
                return indices
            return (indices[:, None] == np.arange(space.n)).astype(np.float32)
        if isinstance(space, Box):
            return np.array(observations, dtype=np.float32).reshape(-1, self.n_features)
        each = iterate(batch_space(space, 1), observations)
        return np.array([gym.spaces.flatten(space, one) for one in each], dtype=np.float32)

    def decode_observations(self, encoded: Array) -> Any:
        """The batch of observations that `encode` was given."""
        space = self.observation
        if isinstance(space, Discrete):
            return (encoded if self.indexed else encoded.argmax(axis=-1)) + int(space.start)
        if isinstance(space, Box):
            return encoded.astype(space.dtype).reshape(-1, *space.shape)
        return stack(space, [gym.spaces.unflatten(space, row) for row in encoded])

    def decode(self, actions: Array) -> Array:
        """A learner's batch of actions, as the environment takes them."""
        if self.discrete:
            return (actions + self.first_action).astype(self.action.dtype, copy=False)
        return actions.astype(self.action.dtype).reshape(
            *actions.shape[:-1], *self.action.shape or ()
        )

    def as_batch(self, observations: Any) -> tuple[Any, bool]:
        """A user's observation or batch of them as a checked batch, and whether it was one."""
        space = self.observation
        if not isinstance(space, Discrete | Box | MultiDiscrete | MultiBinary):
            single = space.contains(observations)
            return (stack(space, [observations]) if single else observations), single
        batch = checks.numbers("observation", observations)
        single = batch.shape == space.shape
        batch = batch[None] if single else batch
        if batch.shape[1:] != space.shape or batch.ndim == 0:
            raise ValueError(
                f"observation must have shape {space.shape}, with one more first axis for a "
                f"batch; it has {batch.shape}."
            )
        if isinstance(space, Discrete | MultiDiscrete):
            places, sizes = (
                batch - space.start,
                space.n if isinstance(space, Discrete) else space.nvec,
            )
            outside = (places < 0) | (places >= sizes) | (batch % 1 != 0)
            if outside.any():
                raise ValueError(f"observation {batch[outside][0]:g} is not in {space}.")
        return batch.astype(space.dtype), single

    def as_masks(self, action_masks: ArrayLike, count: int) -> Bools:
        """A user's mask or masks, checked, with one row for each of `count` observations."""
        masks = checks.numbers("action_masks", action_masks, 0, 1) > 0
        shape = (count, self.n_actions)
        if masks.shape not in (shape, shape[1:]):
            raise ValueError(f"action_masks must have shape {shape}; it has {masks.shape}.")
        if not masks.any(axis=-1).all():
            raise ValueError("Each row of action_masks must allow at least one action.")
        return np.broadcast_to(masks, shape).copy()

    def as_actions(self, actions: ArrayLike, count: int) -> Array:
        """A user's Box actions, checked, as one flat row for each of `count` observations."""
        points, shape = checks.numbers("actions", actions), (count, self.n_actions)
        if points.size != count * self.n_actions:
            raise ValueError(f"actions must have shape {shape}; it has {points.shape}.")
        return points.reshape(shape)

    def every_observation(self) -> Array:
        """One observation for each row of a policy table."""
        space = self.observation
        if self.n_features * self.n_actions > LARGEST_TABLE:
            raise ValueError(
                f"A policy table for {self.n_features:,} states would pass {LARGEST_TABLE:,} "
                "entries. Use action_probabilities(observations)."
            )
        if isinstance(space, Discrete):
            return np.arange(space.n) + space.start
        is_unit = isinstance(space, Box) and space == Box(0, 1, (self.n_features,), space.dtype)
        if is_unit and not self.metadata.get("observes_features"):
            return np.eye(self.n_features, dtype=space.dtype)
        raise ValueError(
            f"A policy table needs index or one-hot observations, not the features in {space}. "
            "Use action_probabilities(observations)."
        )

    def describe(self) -> dict[str, str]:
        """What a checkpoint must agree with, in words that no library version changes."""
        actions = _describe(self.action)
        if isinstance(self.action, Box):
            actions += f" from {self.action.low.tolist()} to {self.action.high.tolist()}"
        return {"observations": _describe(self.observation), "actions": actions}


def stack(space: gym.Space[Any], observations: list[Any]) -> Any:
    """Single observations, as the batch that a vector environment would give."""
    if isinstance(space, Discrete | Box):
        return np.array(observations)
    empty: Any = create_empty_array(space, len(observations))
    return concatenate(space, observations, empty)


def _describe(space: gym.Space[Any]) -> str:
    if isinstance(space, Discrete):
        return f"Discrete({space.n}, start={space.start})"
    return f"{type(space).__name__}{space.shape or (gym.spaces.flatdim(space),)}"
