"""What an SB3 model trains with: an environment that pays our objective, and its own randomness."""

import random
from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext
from typing import Any

import gymnasium as gym
import numpy as np
import torch
from gymnasium.vector import AutoresetMode, SyncVectorEnv, VectorEnv
from stable_baselines3.common.buffers import ReplayBuffer
from stable_baselines3.common.callbacks import BaseCallback
from stable_baselines3.common.vec_env.base_vec_env import VecEnvStepReturn

from sacrsa_agents.baselines.vec_env import SB3VecEnv
from sacrsa_agents.core.environments import listeners_kept
from sacrsa_agents.core.reference import Reference
from sacrsa_agents.core.spaces import AnyEnv, Array, Spaces
from sacrsa_agents.core.temperature import Temperature
from sacrsa_gym.probability import Bools

RULED_OUT = -20.0  # Stands for the log of a reference's 0, since SB3 needs finite rewards.


class TrainingEnv(SB3VecEnv):
    """Pays reward + temperature · log reference(action), times `scale`.

    With the algorithm's own entropy bonus, that makes reward − temperature · KL. Under next-step
    autoreset, copies spend a step on resetting, as Gymnasium's wrappers expect them to. SB3 stores
    these steps, and `replace_idle_steps` takes them out again before it learns.

    Attributes:
        steps: The real steps so far.
        replay_buffer: SB3's, if it has one. Its rewards are kept in step with `scale`.
        keeps_listeners: Whether a reset must leave a learning listener as it is.
    """

    _may_idle = True

    def __init__(
        self,
        env: AnyEnv,
        spaces: Spaces,
        temperature: Temperature,
        reference: Reference,
        reward_scale: float,
    ) -> None:
        super().__init__(env if isinstance(env, VectorEnv) else _as_vector(env))
        self._spaces, self._temperature, self._reference = spaces, temperature, reference
        self._reward_scale = reward_scale
        self._real: list[Bools] = []  # For each step of this rollout, the copies that took it.
        self.steps, self.keeps_listeners = 0, False
        self.replay_buffer: ReplayBuffer | None = None

    @property
    def scale(self) -> float:
        """The setting `reward_scale`, over the size of a typical reward where that is measured."""
        return self._reward_scale / float(self._temperature.reward_scale[0])

    @property
    def temperature(self) -> float:
        """The temperature, in the units that SB3 is paid in."""
        return self._temperature.value * self.scale

    def reset(self) -> Array:
        with listeners_kept(self.envs) if self.keeps_listeners else nullcontext():
            return super().reset()

    def step_wait(self) -> VecEnvStepReturn:
        real = self._busy()
        log_reference = None
        if self._reference:
            log_reference = self._reference.log_rows(self._seen(real), super().action_masks()[real])
        observations, rewards, done, infos = super().step_wait()
        self._measure(rewards[real])
        if log_reference is not None:
            taken = log_reference[np.arange(real.sum()), self._actions[real]]
            rewards[real] += self._temperature.value * np.nan_to_num(taken, neginf=RULED_OUT)
        self._real.append(real)
        self.steps += int(real.sum())
        return observations, rewards * self.scale, done | ~real, infos

    def action_masks(self) -> Bools:
        masks = super().action_masks()
        if self._reference:
            real, masks = self._busy(), masks.copy()
            masks[real] = self._reference.allowed(self._seen(real), masks[real])
        return masks

    def replace_idle_steps(self, buffer: Any) -> None:
        """Overwrite each step of the last rollout that only reset a copy with a random real one."""
        real, self._real = np.array(self._real[-buffer.buffer_size :]), []
        if real.all():
            return
        places = np.arange(buffer.pos - len(real), buffer.pos) % buffer.buffer_size
        (times, copies), (idle_times, idle_copies) = np.nonzero(real), np.nonzero(~real)
        drawn = np.random.randint(len(times), size=len(idle_times))  # noqa: NPY002 (SB3's stream.)
        for column in vars(buffer).values():
            if isinstance(column, np.ndarray):
                column[places[idle_times], idle_copies] = column[
                    places[times[drawn]], copies[drawn]
                ]

    def _measure(self, rewards: Array) -> None:
        before = self.scale
        self._temperature.note_rewards(rewards, np.zeros(len(rewards), dtype=np.int64))
        self._temperature.refresh()
        if self.replay_buffer is not None and self.scale != before:
            self.replay_buffer.rewards[: self.replay_buffer.size()] *= self.scale / before

    def _busy(self) -> Bools:
        idle = self._copies.idle
        return np.ones(self.num_envs, dtype=bool) if idle is None else ~idle

    def _seen(self, copies: Bools) -> Array:
        return self._spaces.encode(self._copies.observations[copies] + self.first_observation)


class BeforeUpdates(BaseCallback):
    """Calls a function between each rollout and the updates on it."""

    def __init__(self, function: Callable[[], None]) -> None:
        super().__init__()
        self._function = function

    def _on_step(self) -> bool:
        return True

    def _on_rollout_end(self) -> None:
        self._function()


class PrivateRandomness:
    """A private copy of the global generators, which are the only ones that SB3 uses.

    Inside `lent()`, they continue this stream; outside, the caller's.
    """

    def __init__(self, seed: int) -> None:
        words = np.random.SeedSequence(seed).generate_state(2).tolist()
        self._state = (
            random.Random(seed).getstate(),
            np.random.RandomState(words[0]).get_state(),
            torch.Generator().manual_seed(words[1]).get_state(),
        )

    @contextmanager
    def lent(self) -> Iterator[None]:
        callers = _swap(self._state)
        try:
            yield
        finally:
            self._state = _swap(callers)


def _swap(state: tuple[Any, Any, Any]) -> tuple[Any, Any, Any]:
    previous = random.getstate(), np.random.get_state(), torch.get_rng_state()  # noqa: NPY002
    random.setstate(state[0])
    np.random.set_state(state[1])  # noqa: NPY002
    torch.set_rng_state(state[2])
    return previous


def _as_vector(env: gym.Env[Any, Any]) -> VectorEnv[Any, Any, Any]:
    return SyncVectorEnv([lambda: _Borrowed(env)], autoreset_mode=AutoresetMode.SAME_STEP)


class _Borrowed(gym.RewardWrapper[Any, Any]):
    """Keeps a vector environment from editing the caller's metadata or closing the original."""

    def __init__(self, env: gym.Env[Any, Any]) -> None:
        super().__init__(env)
        self.metadata = dict(env.metadata)

    def reward(self, reward: Any) -> Any:
        return np.asarray(reward).item()  # Some environments give an array of one number.

    def close(self) -> None:
        pass
