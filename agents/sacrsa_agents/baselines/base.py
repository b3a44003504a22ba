"""What the baselines share: driving an SB3 model round by round, and saving it without pickle."""

from abc import abstractmethod
from collections.abc import Callable, Mapping
from functools import partial
from typing import Any, ClassVar

import gymnasium as gym
import numpy as np
import torch
from stable_baselines3.common.base_class import BaseAlgorithm
from stable_baselines3.common.logger import Logger
from stable_baselines3.common.vec_env import VecEnv

from sacrsa_agents.baselines.training import BeforeUpdates, PrivateRandomness, TrainingEnv
from sacrsa_agents.core import checkpoint
from sacrsa_agents.core.agent import Agent
from sacrsa_agents.core.environments import fingerprint, listener_memories, restore_listeners
from sacrsa_agents.core.spaces import AnyEnv, Array
from sacrsa_agents.core.temperature import HIGHEST, LOWEST
from sacrsa_agents.core.trainable import Rounds
from sacrsa_agents.core.traits import Traits, has_actions
from sacrsa_agents.sac.training import from_arrays, to_arrays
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
    _fixed = ("seed", "temperature", "net_arch", "reward_scale")

    def __init__(
        self,
        env: AnyEnv,
        temperature: float | None = None,
        seed: int = 0,
        *,
        gamma: float | None = None,
        reference: Any = None,
        **settings: Any,
    ) -> None:
        """Build the model.

        Args:
            env: A single or a vector environment, in any autoreset mode. 64 copies are fast.
            temperature: The weight of the entropy bonus. By default 1 in sacrsa's environments, and
                elsewhere measured from the rewards, as for our own agents.
            seed: Seeds the agent and the environment. The default is 0.
            gamma: The discount. By default the environment's own (1 for sacrsa's), or else 0.99.
            reference: A policy to stay near, in any form that `regret` takes. The default is none.
            **settings: SB3's settings, which the class lists with their defaults. Of two defaults,
                the first is for index observations without hidden layers.

        Attributes:
            model: The SB3 algorithm itself.
            settings: Every setting in use.
        """
        if temperature is not None:  # It is one run, and is not tuned.
            temperature = checks.number("temperature", temperature, LOWEST, HIGHEST)
        self.seed = checks.integer("seed", seed)
        super().__init__(env, temperature, self.seed, gamma=gamma, reference=reference)
        name = type(self).__name__
        if not isinstance(self.spaces.action, self.action_space):
            others = "PPO, A2C or DQN" if self.spaces.discrete else "SB3SAC"
            raise ValueError(
                f"{name} needs {self.action_space.__name__} actions; for {self.spaces.action} "
                f"use {others}."
            )
        # The size of the table to learn, which sets the pace; 0 where a network generalises.
        is_table = self.spaces.indexed and not settings.get("net_arch")
        self._cells = self.spaces.n_features * self.spaces.n_actions if is_table else 0
        self.settings = {"gamma": self.gamma, **self._defaults()}
        for key, value in settings.items():
            checks.one_of(f"{name} setting", key, self.settings)
            self.settings[key] = _CHECKS[key](key, value)
        self._arguments = {"temperature": temperature, "seed": self.seed, **self.settings}

        scale = self.settings.get("reward_scale", 1.0)
        self._envs = TrainingEnv(env, self.spaces, self._temperature, self._reference, scale)
        env_seed, action_seed = np.random.SeedSequence([self.seed, 2]).generate_state(2).tolist()
        self._envs.seed(env_seed)
        self._envs.action_space.seed(action_seed)
        self._left_as = fingerprint(self.env)
        self._randomness = PrivateRandomness(self.seed)
        with self._randomness.lent():
            self.model = self._build(self._envs, **self._in_sb3s_terms())
        self._envs.replay_buffer = getattr(self.model, "replay_buffer", None)
        self.model.set_logger(Logger(None, []))  # The default logger leaves a folder behind.

    @classmethod
    def traits(cls, env: Any, settings: Mapping[str, Any]) -> Traits | None:
        """How a sweep trains this agent on `env`, or None if it does not fit."""
        if not has_actions(env, cls.action_space):
            return None
        note = ENTROPY_NOTE if env.metadata.get("several_steps") else ""
        return Traits(cls.__name__, copies=64, least_temperature=LOWEST, note=note)

    @abstractmethod
    def _defaults(self) -> dict[str, Any]:
        """Every setting but gamma, with its default for this environment."""

    @abstractmethod
    def _build(self, env: VecEnv, **arguments: Any) -> BaseAlgorithm:
        """The SB3 model."""

    @abstractmethod
    def _before_updates(self) -> None:
        """Give the model the current temperature, and clear its buffer of idle steps."""

    def _in_sb3s_terms(self) -> dict[str, Any]:
        """The settings, as arguments for an SB3 algorithm."""
        arguments: dict[str, Any] = {**self.settings, "policy": "MlpPolicy", "device": "cpu"}
        arguments.pop("reward_scale", None)
        rate, halving = arguments.pop("learning_rate"), arguments.pop("halving_steps")
        arguments["learning_rate"] = lambda _: rate / (1 + self.num_timesteps / halving)
        arguments["policy_kwargs"] = {
            "net_arch": arguments.pop("net_arch"),
            "optimizer_class": torch.optim.Adam,
            "optimizer_kwargs": {"fused": True},
        }
        return arguments

    def _rounds(self, goal: int, has_callback: bool) -> Rounds:
        callback = BeforeUpdates(self._before_updates)
        while self.num_timesteps < goal:
            if self._left_as != fingerprint(self.env):
                self.model._last_obs = None  # Someone else has used env, so SB3 must reset it.
            with self._randomness.lent():
                # Asked for one step, SB3 gathers one rollout and does its updates.
                self.model.learn(1, callback, log_interval=None, reset_num_timesteps=False)  # type: ignore[arg-type]
            self._left_as = fingerprint(self.env)
            self.num_timesteps = self._envs.steps
            yield {}

    def _state(self) -> tuple[dict[str, Any], dict[str, Array]]:
        """The optimiser, the replay buffer and SB3's generators are left out."""
        header, arrays = super()._state()
        weights = to_arrays(self.model.policy.state_dict())
        own = checkpoint.nest(policy=weights, listeners=listener_memories(self.env))
        return header | {"steps": self.num_timesteps}, arrays | own

    def _restore(self, header: Mapping[str, Any], arrays: Mapping[str, Array]) -> None:
        super()._restore(header, arrays)
        from_arrays(self.model.policy.state_dict(), checkpoint.part(arrays, "policy"))
        steps = checks.integer("steps", header["steps"])
        self.num_timesteps = self.model.num_timesteps = self._envs.steps = steps
        memories = checkpoint.part(arrays, "listeners")
        restore_listeners(self.env, memories)
        self._envs.keeps_listeners = bool(memories)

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
        masks = self._reference.allowed(self.spaces.encode(observations), masks)
        allowed = rows if masks is None else np.where(masks, rows, -np.inf)
        return soft_maximum(allowed, temperature)[0]
