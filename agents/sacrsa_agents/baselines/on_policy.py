"""PPO, A2C and MaskablePPO.

With `ent_coef=temperature` and raw advantages, the expected gradient on a one-step episode is that
of reward + temperature · entropy. Normalised advantages would change the temperature from batch to
batch. On longer episodes the bonus is not backed up, so the entropy of later steps earns nothing.
"""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any, ClassVar

import stable_baselines3 as sb3
import torch
from stable_baselines3.common.base_class import BaseAlgorithm
from stable_baselines3.common.vec_env import VecEnv

from sacrsa_agents.baselines.base import Baseline
from sacrsa_agents.core.traits import Traits
from sacrsa_gym import checks
from sacrsa_gym.probability import Bools, Floats

LONGEST_ROLLOUT = 10_000_000  # Samples, over all copies.


class PolicyGradient(Baseline):
    """What the three share. A subclass names its SB3 class in `algorithm`."""

    algorithm: ClassVar[Any]
    model: Any

    def _defaults(self) -> dict[str, Any]:
        return {
            "net_arch": [] if self._cells else [64, 64],
            "halving_steps": max(20_000, 10 * self._cells),
            "gae_lambda": 0.5,
            "vf_coef": 0.5,
            "max_grad_norm": 0.5,
        }

    def _build(self, env: VecEnv, **arguments: Any) -> BaseAlgorithm:
        checks.integer("n_steps", arguments["n_steps"], 1, max(1, LONGEST_ROLLOUT // env.num_envs))
        return self.algorithm(
            env=env, ent_coef=self._envs.temperature, normalize_advantage=False, **arguments
        )

    def _before_updates(self) -> None:
        self.model.ent_coef = self._envs.temperature
        self._envs.replace_idle_steps(self.model.rollout_buffer)

    def _probabilities(self, observations: Any, masks: Bools | None) -> Floats:
        with torch.no_grad():
            distribution = self.model.policy.get_distribution(self._tensor(observations))
        return self._softmax(distribution.distribution.logits, observations, masks)


class A2C(PolicyGradient):
    """SB3's A2C, with Adam: one gradient step on each rollout.

    Settings: net_arch ([]; [64, 64]), learning_rate (0.3; 0.01), halving_steps (10 times the
    table's size, at least 20,000), n_steps (128 samples, or more for a large table), gae_lambda
    (0.5), vf_coef (0.5) and max_grad_norm (0.5).

    >>> import gymnasium as gym
    >>> from sacrsa_gym import regret
    >>> envs = gym.make_vec("RSAReferential-v0", 64)
    >>> bool(regret(envs, A2C(envs).learn(5_000)) < 0.1)
    True
    """

    algorithm = sb3.A2C

    def _defaults(self) -> dict[str, Any]:
        own = {"learning_rate": 0.3 if self._cells else 0.01, "n_steps": self._rollout(128)}
        return super()._defaults() | own


class PPO(PolicyGradient):
    """SB3's PPO: several epochs of clipped updates on each rollout.

    Settings: net_arch ([]; [64, 64]), learning_rate (0.2; 0.005), halving_steps (10 times the
    table's size, at least 20,000), n_steps (256 samples, or more for a large table), batch_size
    (the rollout), n_epochs (4), clip_range (0.2), gae_lambda (0.5), vf_coef (0.5) and
    max_grad_norm (0.5).

    >>> import gymnasium as gym
    >>> from sacrsa_gym import regret
    >>> envs = gym.make_vec("RSAReferential-v0", 64)
    >>> bool(regret(envs, PPO(envs).learn(8_000)) < 0.2)
    True
    """

    algorithm: ClassVar[Any] = sb3.PPO

    def _defaults(self) -> dict[str, Any]:
        n_steps = self._rollout(256)
        return super()._defaults() | {
            "learning_rate": 0.2 if self._cells else 0.005,
            "n_steps": n_steps,
            "batch_size": n_steps * self.spaces.copies,
            "n_epochs": 4,
            "clip_range": 0.2,
        }


class MaskablePPO(PPO):
    """sb3-contrib's PPO, which never takes a masked action. It needs `sacrsa[maskable]`.

    Its settings are those of `PPO`.

    >>> import gymnasium as gym
    >>> envs = gym.make_vec("sacrsa_gym:RSAReferential-v0", 64, game="scalar", truthful=True)
    >>> truth = envs.unwrapped.game.truth
    >>> bool(MaskablePPO(envs).learn(256).policy_table()[truth.T == 0].any())
    False
    """

    @classmethod
    def traits(cls, env: Any, settings: Mapping[str, Any]) -> Traits | None:
        """As for `PPO`, but it takes part only when it is named."""
        traits = super().traits(env, settings)
        return traits and replace(traits, by_default=False)

    @staticmethod
    def algorithm(**arguments: Any) -> Any:
        try:
            import sb3_contrib
        except ModuleNotFoundError:
            raise ValueError(
                "MaskablePPO needs sb3-contrib: pip install 'sacrsa[maskable]'."
            ) from None
        return sb3_contrib.MaskablePPO(**arguments)

    def _before_updates(self) -> None:
        super()._before_updates()
        rollout = self.model.rollout_buffer
        seen = rollout.observations.reshape(-1, *self.spaces.observation.shape or ())
        masks = rollout.action_masks.reshape(len(seen), -1) > 0
        self._note_masks(self.spaces.encode(seen + self._envs.first_observation), masks)
