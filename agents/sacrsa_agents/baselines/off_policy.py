"""DQN and SAC."""

from collections.abc import Mapping
from typing import Any

import gymnasium as gym
import numpy as np
import stable_baselines3 as sb3
import torch
from numpy.typing import ArrayLike
from stable_baselines3.common.base_class import BaseAlgorithm
from stable_baselines3.common.vec_env import VecEnv
from torch.distributions import Normal, TransformedDistribution, transforms

from sacrsa_agents.baselines.base import Baseline
from sacrsa_agents.core.spaces import Array, Spaces
from sacrsa_agents.core.temperature import LOWEST
from sacrsa_agents.core.traits import Traits, has_actions
from sacrsa_gym.probability import Bools, Floats


class DQN(Baseline):
    """SB3's DQN, which keeps exploring, read as the policy softmax(Q / temperature).

    On one-step episodes Q is the expected reward, so that policy is the soft optimum. On longer
    ones, Q backs up a hard maximum and no entropy.

    DQN's Huber loss fits the mean of errors below 1, and tends to the median beyond. Rewards are
    multiplied by `reward_scale` to keep noisy ones in the first range.

    Settings: net_arch ([]; [64, 64]), learning_rate (0.3; 0.01), halving_steps (the table's size,
    at least 1,000; 10,000), reward_scale (0.1; 0.25 for log rewards, and 1 for others),
    exploration_final_eps (1), train_freq (256 samples, or more for a large table), gradient_steps
    (8; 4), batch_size (256, or 512 for a large table), buffer_size (1,000,000), learning_starts
    (0), target_update_interval (1,000), tau (1) and max_grad_norm (10).

    >>> import gymnasium as gym
    >>> from sacrsa_gym import regret
    >>> envs = gym.make_vec("RSAReferential-v0", 64)
    >>> bool(regret(envs, DQN(envs).learn(2_500)) < 0.1)
    True
    """

    model: sb3.DQN

    def _defaults(self) -> dict[str, Any]:
        table = self._cells > 0
        log_rewards = self.env.metadata.get("reward") == "log"
        return {
            "net_arch": [] if table else [64, 64],
            "learning_rate": 0.3 if table else 0.01,
            "halving_steps": max(1_000, self._cells) if table else 10_000,
            "reward_scale": (0.1 if table else 0.25) if log_rewards else 1.0,
            "exploration_final_eps": 1.0,
            "train_freq": self._rollout(256),
            "gradient_steps": 8 if table else 4,
            "batch_size": 512 if self._cells > 1_000 else 256,
            "buffer_size": _buffer_size(self.spaces),
            "learning_starts": 0,
            "target_update_interval": max(1_000, self.spaces.copies),
            "tau": 1.0,
            "max_grad_norm": 10.0,
        }

    def _build(self, env: VecEnv, **arguments: Any) -> BaseAlgorithm:
        share = arguments["exploration_final_eps"]
        model = sb3.DQN(env=env, exploration_initial_eps=share, **arguments)
        model.exploration_rate = share  # SB3 sets it only after the first step.
        return model

    def _before_updates(self) -> None:
        self._envs.replace_idle_steps(self.model.replay_buffer)

    def _probabilities(self, observations: Any, masks: Bools | None) -> Floats:
        with torch.no_grad():
            scaled_q = self.model.q_net(self._tensor(observations))
        return self._softmax(scaled_q, observations, masks, self._envs.temperature)


class SB3SAC(Baseline):
    """SB3's SAC at a fixed temperature, for continuous actions.

    Settings: net_arch ([64, 64]), learning_rate (0.003), halving_steps (20,000), train_freq (8
    samples), gradient_steps (one for 8 samples), batch_size (256), buffer_size (1,000,000),
    learning_starts (256) and tau (0.005).

    >>> import gymnasium as gym
    >>> agent = SB3SAC(gym.make("Pendulum-v1"), temperature=0.2).learn(300)
    >>> agent.predict([1.0, 0.0, 0.0])[0].shape
    (1,)
    """

    action_space = gym.spaces.Box
    model: sb3.SAC

    @classmethod
    def traits(cls, env: Any, settings: Mapping[str, Any]) -> Traits | None:
        """How a sweep trains this agent on `env`, or None if it does not fit."""
        fits = has_actions(env, cls.action_space)
        return Traits("SB3 SAC", copies=8, least_temperature=LOWEST) if fits else None

    def log_density(self, observations: Any, actions: ArrayLike) -> Floats:
        """The policy's log-density at each pair, in the environment's units.

        Args:
            observations: One observation, or a batch of them.
            actions: An action for each.
        """
        batch, single = self.spaces.as_batch(observations)
        points = torch.tensor(self.spaces.as_actions(actions, len(batch)))
        policy = TransformedDistribution(self._gaussian(batch), self._squash(), validate_args=False)
        densities = policy.log_prob(points).sum(-1).numpy()
        densities[np.isnan(densities)] = -np.inf  # These actions are not within the bounds.
        return densities[0] if single else densities

    def _defaults(self) -> dict[str, Any]:
        train_freq = max(1, 8 // self.spaces.copies)
        return {
            "net_arch": [64, 64],
            "learning_rate": 0.003,
            "halving_steps": 20_000,
            "train_freq": train_freq,
            "gradient_steps": max(1, train_freq * self.spaces.copies // 8),
            "batch_size": 256,
            "buffer_size": _buffer_size(self.spaces),
            "learning_starts": 256,
            "tau": 0.005,
        }

    def _build(self, env: VecEnv, **arguments: Any) -> BaseAlgorithm:
        if not self.spaces.action.is_bounded():  # type: ignore[attr-defined]
            raise ValueError(f"SB3SAC needs env to have bounded actions, not {self.spaces.action}.")
        return sb3.SAC(env=env, ent_coef=self._envs.temperature, **arguments)

    def _before_updates(self) -> None:
        self.model.ent_coef_tensor.fill_(self._envs.temperature)
        self._envs.replace_idle_steps(self.model.replay_buffer)

    def _box_actions(self, observations: Any, deterministic: bool) -> Array:
        gaussian = self._gaussian(observations)
        unsquashed = gaussian.mean
        if not deterministic:
            noise = torch.from_numpy(self._predict_rng.standard_normal(unsquashed.shape))
            unsquashed = unsquashed + gaussian.stddev * noise
        return self._squash()(unsquashed).numpy()

    @torch.no_grad()
    def _gaussian(self, observations: Any) -> Normal:
        """The policy before it is squashed."""
        mean, log_std, _ = self.model.actor.get_action_dist_params(self._tensor(observations))
        return Normal(mean.double(), log_std.double().exp(), validate_args=False)

    def _squash(self) -> transforms.Transform:
        """tanh, and then a stretch to the bounds of the actions."""
        box: Any = self.spaces.action
        low, high = torch.tensor(box.low).double().ravel(), torch.tensor(box.high).double().ravel()
        stretch = transforms.AffineTransform(loc=(high + low) / 2, scale=(high - low) / 2)
        return transforms.ComposeTransform([transforms.TanhTransform(), stretch])


def _buffer_size(spaces: Spaces) -> int:
    """SB3's million transitions, or as many wide observations as fit in 800 MB."""
    return 1_000_000 if spaces.indexed else max(1, min(1_000_000, 10**8 // spaces.n_features))
