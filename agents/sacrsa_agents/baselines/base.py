"""What the baselines share: driving an SB3 model round by round, and saving it without pickle."""

import os
from abc import abstractmethod
from collections.abc import Callable, Mapping
from functools import partial
from typing import Any, ClassVar, Self

import gymnasium as gym
import numpy as np
import torch
from stable_baselines3.common.base_class import BaseAlgorithm
from stable_baselines3.common.logger import Logger
from stable_baselines3.common.vec_env import VecEnv

from sacrsa_agents.baselines.training import BeforeUpdates, PrivateRandomness, TrainingEnv
from sacrsa_agents.core import checkpoint
from sacrsa_agents.core.agent import Agent, default_gamma
from sacrsa_agents.core.experience import fingerprint
from sacrsa_agents.core.listeners import listener_memories, restore_listeners
from sacrsa_agents.core.reference import stored_reference
from sacrsa_agents.core.spaces import AnyEnv, Array
from sacrsa_agents.core.temperature import HIGHEST, LOWEST, Temperature
from sacrsa_agents.core.traits import Traits, has_actions
from sacrsa_gym import checks
from sacrsa_gym.probability import Bools, Floats, soft_maximum

ENTROPY_NOTE = (
    "PPO, A2C and DQN do not back up the entropy of later steps, so on episodes of several steps "
    "their regret has a floor above 0."
)


def _layers(name: str, value: Any) -> list[int]:
    if not isinstance(value, list | tuple) or len(value) > 8:
        raise ValueError(f"{name} must list at most 8 layer widths, as [64, 64], not {value!r}.")
    return [checks.integer(f"{name}[{index}]", width, 1, 4096) for index, width in enumerate(value)]


_fraction = partial(checks.number, low=0, high=1)
_positive = partial(checks.number, low=1e-9, high=1e9)
_count = partial(checks.integer, low=1, high=1_000_000)

# Every setting is plain data, so a checkpoint can hold it safely.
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


class Baseline(Agent):
    """An SB3 algorithm, unchanged, behind the interface of our agents.

    The learning rate falls as 1 / (1 + steps / halving_steps). SB3's own schedules need to know
    the whole budget, which would make `learn(a).learn(b)` differ from `learn(a + b)`.
    """

    action_space: ClassVar[type[gym.Space[Any]]] = gym.spaces.Discrete

    def __init__(
        self,
        env: AnyEnv,
        temperature: float | None = None,
        seed: int = 0,
        *,
        reference: Any = None,
        **settings: Any,
    ) -> None:
        """Build the model.

        Args:
            env: A single or a vector environment, in any autoreset mode. 64 copies are fast.
            temperature: The weight of the entropy bonus. By default 1 in sacrsa's environments, and
                elsewhere measured from the rewards, as for our own agents.
            seed: Seeds the agent and the environment. The default is 0.
            reference: A policy to stay near, in any form that `regret` takes. The default is none.
            **settings: `gamma`, which is by default the environment's own or else 0.99, and SB3's
                settings, which the class lists with their defaults. Of two defaults, the first is
                for index observations without hidden layers.

        Attributes:
            model: The SB3 algorithm itself.
            settings: Every setting in use.
        """
        super().__init__(env, seed, reference=reference)
        name = type(self).__name__
        if not isinstance(self.spaces.action, self.action_space):
            others = "PPO, A2C or DQN" if self.spaces.discrete else "SB3SAC"
            raise ValueError(
                f"{name} needs {self.action_space.__name__} actions; for {self.spaces.action} "
                f"use {others}."
            )
        if temperature is not None:
            temperature = checks.number("temperature", temperature, LOWEST, HIGHEST)
        self._temperature = Temperature(temperature, None, self.spaces)
        self.seed = int(seed)
        # The size of the table to learn, which sets the pace; 0 where a network generalises.
        is_table = self.spaces.indexed and not settings.get("net_arch")
        self._cells = self.spaces.n_features * self.spaces.n_actions if is_table else 0
        defaults = {"gamma": default_gamma(env), **self._defaults()}
        given = [checks.one_of(f"{name} setting", key, defaults) for key in settings]
        self.settings = defaults | {key: _CHECKS[key](key, settings[key]) for key in given}
        self.gamma: float = self.settings["gamma"]
        self._arguments = {"temperature": temperature, "seed": self.seed, **self.settings}
        self._randomness = PrivateRandomness(self.seed)
        self._left_as = fingerprint(self.env)

        arguments = dict(self.settings)
        scale = arguments.pop("reward_scale", 1.0)
        self._envs = TrainingEnv(env, self.spaces, self._temperature, self._reference, scale)
        words = np.random.SeedSequence([self.seed, 2]).generate_state(2).tolist()
        self._envs.seed(words[0])
        self._envs.action_space.seed(words[1])
        rate, halving = arguments.pop("learning_rate"), arguments.pop("halving_steps")
        arguments["learning_rate"] = lambda _: rate / (1 + self.num_timesteps / halving)
        arguments["policy_kwargs"] = {
            "net_arch": arguments.pop("net_arch"),
            "optimizer_class": torch.optim.Adam,
            "optimizer_kwargs": {"fused": True},
        }
        with self._randomness.lent():
            self.model = self._build(self._envs, policy="MlpPolicy", device="cpu", **arguments)
        self._envs.replay_buffer = getattr(self.model, "replay_buffer", None)
        self.model.set_logger(Logger(None, []))  # The default logger leaves a folder behind.

    @property
    def temperature(self) -> float:
        """The current temperature."""
        return self._temperature.value

    @classmethod
    def traits(cls, env: Any, settings: Mapping[str, Any]) -> Traits | None:
        """How a sweep trains this agent on `env`, or None if it does not fit."""
        if not has_actions(env, cls.action_space):
            return None
        note = ENTROPY_NOTE if env.metadata.get("several_steps") else ""
        return Traits(cls.__name__, copies=64, least_temperature=LOWEST, note=note)

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the weights and settings. Optimiser, replay buffer and generators are left out."""
        header = {
            **checkpoint.identity(type(self).__name__, self.env),
            "arguments": self._arguments,
            "steps": self.num_timesteps,
        }
        arrays = checkpoint.nest(
            policy={name: each.numpy() for name, each in self.model.policy.state_dict().items()},
            temperature=self._temperature.state(),
            reference=self._reference.state(),
            listeners=listener_memories(self.env),
        )
        masks = {} if self._seen_masks is None else {"seen_masks": self._seen_masks}
        checkpoint.write(path, header, arrays | masks)

    @classmethod
    def load(cls, path: str | os.PathLike[str], env: AnyEnv, reference: Any = None) -> Self:
        """The agent that `save` wrote, with the same policy, ready to act or learn.

        Args:
            path: The checkpoint.
            env: An environment with the spaces and the labels that the agent was trained on.
            reference: Its reference, if that was a function or an agent. A table is stored.
        """
        header, arrays = checkpoint.read(path)
        with checkpoint.blaming(path):
            checkpoint.check_match(header, cls.__name__, env)
            reference = stored_reference(checkpoint.part(arrays, "reference"), reference)
            agent = cls(env, **header["arguments"], reference=reference)
            agent._restore(checks.integer("steps", header["steps"]), arrays)
        return agent

    @abstractmethod
    def _defaults(self) -> dict[str, Any]:
        """Every setting but gamma, with its default for this environment."""

    @abstractmethod
    def _build(self, env: VecEnv, **arguments: Any) -> BaseAlgorithm:
        """The SB3 model."""

    @abstractmethod
    def _before_updates(self) -> None:
        """Give the model the current temperature, and clear its buffer of idle steps."""

    def _train(self, steps: int, go_on: Callable[[], bool]) -> None:
        goal, callback = self.num_timesteps + steps, BeforeUpdates(self._before_updates)
        while self.num_timesteps < goal:
            if self._left_as != fingerprint(self.env):
                self.model._last_obs = None  # Someone else has used env, so SB3 must reset it.
            with self._randomness.lent():
                # Asked for one step, SB3 gathers one rollout and does its updates.
                self.model.learn(1, callback, log_interval=None, reset_num_timesteps=False)  # type: ignore[arg-type]
            self._left_as = fingerprint(self.env)
            self.num_timesteps = self._envs.steps
            self.history["steps"].append(self.num_timesteps)
            if not go_on():
                return

    def _restore(self, num_timesteps: int, arrays: dict[str, Array]) -> None:
        self.num_timesteps = self.model.num_timesteps = self._envs.steps = num_timesteps
        if temperature := checkpoint.part(arrays, "temperature"):  # Format 1 has a fixed one.
            self._temperature.restore(temperature)
        memories = checkpoint.part(arrays, "listeners")
        restore_listeners(self.env, memories)
        self._envs.keeps_listeners = bool(memories)
        for name, weights in self.model.policy.state_dict().items():
            stored = checkpoint.field(arrays, f"policy.{name}", tuple(weights.shape), np.float32)
            weights.copy_(torch.from_numpy(checks.numbers(name, stored)))
        if "seen_masks" in arrays:
            shape = (self.spaces.n_features, self.spaces.n_actions)
            masks = checkpoint.field(arrays, "seen_masks", shape, np.bool_)
            self._seen_masks = self.spaces.as_masks(masks, len(masks))

    def _tensor(self, observations: Any) -> Any:
        return self.model.policy.obs_to_tensor(self._envs.encode(observations))[0]

    def _rollout(self, least: int) -> int:
        """The calls of `step` in a round: `least` samples, or up to 2,048 for a large table."""
        samples = max(least, min(self._cells // 16, 2048))
        return max(1, round(samples / self.spaces.copies))

    def _softmax(
        self, scores: torch.Tensor, observations: Any, masks: Bools | None, temperature: float = 1.0
    ) -> Floats:
        """A policy over the actions that the masks and the reference allow."""
        rows = scores.double().numpy()
        if masks is None:
            masks = self._reference.restrict(self.spaces.encode(observations), None)
        allowed = rows if masks is None else np.where(masks, rows, -np.inf)
        return soft_maximum(allowed, temperature)[0]
