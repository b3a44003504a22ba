"""What the baselines share: driving an SB3 model round by round, and saving it without pickle."""

import os
from abc import abstractmethod
from collections.abc import Callable
from typing import Any, ClassVar, Self

import gymnasium as gym
import numpy as np
import torch
from gymnasium.vector import AutoresetMode, SyncVectorEnv, VectorEnv
from stable_baselines3.common.base_class import BaseAlgorithm
from stable_baselines3.common.logger import Logger
from stable_baselines3.common.vec_env import VecEnv

from sacrsa_agents.baselines.randomness import PrivateRandomness
from sacrsa_agents.baselines.settings import checked
from sacrsa_agents.baselines.vec_env import SB3VecEnv
from sacrsa_agents.core import checkpoint
from sacrsa_agents.core.agent import Agent, default_gamma
from sacrsa_agents.core.experience import fingerprint
from sacrsa_agents.core.spaces import AnyEnv, Array
from sacrsa_agents.core.temperature import HIGHEST, LOWEST
from sacrsa_gym import checks
from sacrsa_gym.probability import Bools, Floats, soft_maximum


class Baseline(Agent):
    """`model` is the SB3 algorithm itself, unchanged, and `settings` holds every setting in use.

    The learning rate falls as 1 / (1 + steps / halving_steps). SB3's own schedules need to know
    the whole budget, which would make `learn(a).learn(b)` differ from `learn(a + b)`.
    """

    action_space: ClassVar[type[gym.Space[Any]]] = gym.spaces.Discrete

    def __init__(self, env: AnyEnv, temperature: float = 1.0, seed: int = 0, **settings: Any):
        super().__init__(env, seed)
        name = type(self).__name__
        if not isinstance(self.spaces.action, self.action_space):
            others = "PPO, A2C or DQN" if self.spaces.discrete else "SB3SAC"
            raise ValueError(
                f"{name} needs {self.action_space.__name__} actions; for {self.spaces.action} "
                f"use {others}."
            )
        if self.spaces.first_action or self.spaces.first_state:
            raise ValueError(f"{name} needs env's Discrete spaces to start at 0, as SB3 does.")
        self.temperature = checks.number("temperature", temperature, LOWEST, HIGHEST)
        self.seed = int(seed)
        # The size of the table to learn, which sets the pace; 0 where a network generalises.
        is_table = self.spaces.indexed and not settings.get("net_arch")
        self._cells = self.spaces.n_features * self.spaces.n_actions if is_table else 0
        self.settings = checked(name, {"gamma": default_gamma(env), **self._defaults()}, settings)
        self.gamma: float = self.settings["gamma"]
        self._randomness = PrivateRandomness(self.seed)
        self._left_as = fingerprint(self.env)

        vec_env = SB3VecEnv(env if isinstance(env, VectorEnv) else _as_vector(env))
        words = np.random.SeedSequence([self.seed, 2]).generate_state(2).tolist()
        vec_env.seed(words[0])
        vec_env.action_space.seed(words[1])
        arguments = dict(self.settings)
        rate, halving = arguments.pop("learning_rate"), arguments.pop("halving_steps")
        arguments["learning_rate"] = lambda _: rate / (1 + self.num_timesteps / halving)
        arguments["policy_kwargs"] = {"net_arch": arguments.pop("net_arch")}
        with self._randomness.lent():
            self.model = self._build(vec_env, policy="MlpPolicy", device="cpu", **arguments)
        self.model.set_logger(Logger(None, []))  # The default logger leaves a folder behind.

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the weights and settings. Optimiser, replay buffer and generators are left out."""
        header = {
            **checkpoint.identity(type(self).__name__, self.env),
            "arguments": {"temperature": self.temperature, "seed": self.seed, **self.settings},
            "steps": self.num_timesteps,
        }
        weights = {name: each.numpy() for name, each in self.model.policy.state_dict().items()}
        masks = {} if self._seen_masks is None else {"seen_masks": self._seen_masks}
        checkpoint.write(path, header, checkpoint.nest(policy=weights) | masks)

    @classmethod
    def load(cls, path: str | os.PathLike[str], env: AnyEnv) -> Self:
        """The agent that `save` wrote, with the same policy, ready to act or learn in `env`."""
        header, arrays = checkpoint.read(path)
        with checkpoint.blaming(path):
            checkpoint.check_match(header, cls.__name__, env)
            agent = cls(env, **header["arguments"])
            agent._restore(checks.integer("steps", header["steps"]), arrays)
        return agent

    @abstractmethod
    def _defaults(self) -> dict[str, Any]:
        """Every setting but gamma, with its default for this environment."""

    @abstractmethod
    def _build(self, env: VecEnv, **arguments: Any) -> BaseAlgorithm:
        """The SB3 model."""

    def _train(self, steps: int, go_on: Callable[[], bool]) -> None:
        goal = self.num_timesteps + steps
        while self.num_timesteps < goal:
            if self._left_as != fingerprint(self.env):
                self.model._last_obs = None  # Someone else has used env, so SB3 must reset it.
            with self._randomness.lent():
                # Asked for one step, SB3 gathers one rollout and does its updates.
                self.model.learn(1, log_interval=None, reset_num_timesteps=False)  # type: ignore[arg-type]
            self._left_as = fingerprint(self.env)
            self.num_timesteps = self.model.num_timesteps
            self.history["steps"].append(self.num_timesteps)
            if not go_on():
                return

    def _restore(self, num_timesteps: int, arrays: dict[str, Array]) -> None:
        self.num_timesteps = self.model.num_timesteps = num_timesteps
        for name, weights in self.model.policy.state_dict().items():
            stored = checkpoint.field(arrays, f"policy.{name}", tuple(weights.shape), np.float32)
            weights.copy_(torch.from_numpy(checks.numbers(name, stored)))
        if "seen_masks" in arrays:
            shape = (self.spaces.n_features, self.spaces.n_actions)
            masks = checkpoint.field(arrays, "seen_masks", shape, np.bool_)
            self._seen_masks = self.spaces.as_masks(masks, len(masks))

    def _tensor(self, observations: Any) -> Any:
        return self.model.policy.obs_to_tensor(observations)[0]

    def _rollout(self, least: int) -> int:
        """The calls of `step` in a round: `least` samples, or up to 2,048 for a large table."""
        samples = max(least, min(self._cells // 16, 2048))
        return max(1, round(samples / self.spaces.copies))


def softmax(scores: torch.Tensor, masks: Bools | None, temperature: float = 1.0) -> Floats:
    """A policy over the legal actions."""
    rows = scores.detach().double().numpy()
    return soft_maximum(rows if masks is None else np.where(masks, rows, -np.inf), temperature)[0]


def _as_vector(env: gym.Env[Any, Any]) -> VectorEnv[Any, Any, Any]:
    return SyncVectorEnv([lambda: _Borrowed(env)], autoreset_mode=AutoresetMode.SAME_STEP)


class _Borrowed(gym.Wrapper[Any, Any, Any, Any]):
    """Keeps a vector environment from editing the caller's metadata or closing the original."""

    def __init__(self, env: gym.Env[Any, Any]) -> None:
        super().__init__(env)
        self.metadata = dict(env.metadata)

    def close(self) -> None:
        pass
