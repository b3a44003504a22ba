"""PPO, A2C and MaskablePPO.

With `ent_coef=temperature` and raw advantages, the expected gradient on a one-step episode is that
of reward + temperature · entropy. Normalised advantages would change the temperature from batch to
batch. On longer episodes the bonus is not backed up, so the entropy of later steps earns nothing.
"""

from abc import abstractmethod
from collections.abc import Callable
from typing import Any

import stable_baselines3 as sb3
import torch
from stable_baselines3.common.base_class import BaseAlgorithm
from stable_baselines3.common.vec_env import VecEnv

from sacrsa_agents.baselines.base import Baseline, softmax
from sacrsa_gym import checks
from sacrsa_gym.probability import Bools, Floats

LONGEST_ROLLOUT = 10_000_000  # Samples, over all copies.


class _PolicyGradient(Baseline):
    @property
    @abstractmethod
    def _algorithm(self) -> Any:
        """The SB3 class."""

    def _build(self, env: VecEnv, **arguments: Any) -> BaseAlgorithm:
        checks.integer("n_steps", arguments["n_steps"], 1, max(1, LONGEST_ROLLOUT // env.num_envs))
        arguments["policy_kwargs"] |= {
            "optimizer_class": torch.optim.Adam,
            "optimizer_kwargs": {"fused": True},
        }
        return self._algorithm(
            env=env, ent_coef=self.temperature, normalize_advantage=False, **arguments
        )

    def _probabilities(self, observations: Any, masks: Bools | None) -> Floats:
        with torch.no_grad():
            distribution = self.model.policy.get_distribution(self._tensor(observations))  # type: ignore[operator]
        return softmax(distribution.distribution.logits, masks)


class A2C(_PolicyGradient):
    """SB3's A2C, with Adam: one gradient step on each rollout."""

    @property
    def _algorithm(self) -> Any:
        return sb3.A2C

    def _defaults(self) -> dict[str, Any]:
        table = self._cells > 0
        return {
            "net_arch": [] if table else [64, 64],
            "learning_rate": 0.3 if table else 0.01,
            "halving_steps": max(20_000, 10 * self._cells),
            "n_steps": self._rollout(128),
            "gae_lambda": 0.5,
            "vf_coef": 0.5,
            "max_grad_norm": 0.5,
        }


class PPO(_PolicyGradient):
    """SB3's PPO: several epochs of clipped updates on each rollout."""

    @property
    def _algorithm(self) -> Any:
        return sb3.PPO

    def _defaults(self) -> dict[str, Any]:
        table = self._cells > 0
        n_steps = self._rollout(256)
        return {
            "net_arch": [] if table else [64, 64],
            "learning_rate": 0.2 if table else 0.005,
            "halving_steps": max(20_000, 10 * self._cells),
            "n_steps": n_steps,
            "batch_size": n_steps * self.spaces.copies,
            "n_epochs": 4,
            "clip_range": 0.2,
            "gae_lambda": 0.5,
            "vf_coef": 0.5,
            "max_grad_norm": 0.5,
        }


class MaskablePPO(PPO):
    """sb3-contrib's PPO, which never takes a masked action. It needs `sacrsa[maskable]`."""

    @property
    def _algorithm(self) -> Any:
        try:
            import sb3_contrib
        except ModuleNotFoundError:
            raise ValueError(
                "MaskablePPO needs sb3-contrib: pip install 'sacrsa[maskable]'."
            ) from None
        return sb3_contrib.MaskablePPO

    def _train(self, steps: int, go_on: Callable[[], bool]) -> None:
        def note_masks_and_go_on() -> bool:
            rollout = self.model.rollout_buffer  # type: ignore[attr-defined]
            observations = rollout.observations.reshape(-1, *self.spaces.observation.shape or ())
            self._note_masks(self.spaces.encode(observations), rollout.action_masks > 0)
            return go_on()

        super()._train(steps, note_masks_and_go_on)
