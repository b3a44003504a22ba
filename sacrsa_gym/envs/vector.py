"""Any `Dynamics` as a native Gymnasium vector environment."""

import math
from collections.abc import Sequence
from typing import Any

import gymnasium as gym
import numpy as np
from gymnasium.vector import AutoresetMode
from gymnasium.vector.utils import batch_space

from sacrsa_gym import checks
from sacrsa_gym.envs.dynamics import Dynamics
from sacrsa_gym.envs.host import Host
from sacrsa_gym.envs.rendering import render
from sacrsa_gym.probability import Bools

MOST_COPIES = 10_000_000
MOST_STEP_BYTES = 2_000_000_000


class VectorEnv(Host, gym.vector.VectorEnv[Any, Any, Any]):
    """What `gym.make_vec` returns.

    It resets in the same step by default: with one-step episodes, Gymnasium's usual next-step
    reset makes every second step a dummy that pays 0, the best log reward there is.
    """

    def __init__(
        self,
        dynamics: str | Dynamics,
        num_envs: int = 1,
        autoreset_mode: AutoresetMode | str = AutoresetMode.SAME_STEP,
        render_mode: str | None = None,
        **settings: Any,
    ) -> None:
        self.num_envs = checks.integer("num_envs", num_envs, 1, MOST_COPIES)
        self.autoreset_mode = _autoreset_mode(autoreset_mode)
        super().__init__(dynamics, render_mode, settings)
        self._check_memory()
        self.metadata["autoreset_mode"] = self.autoreset_mode
        self.single_observation_space = self.dynamics.observation_space
        self.single_action_space = self.dynamics.action_space
        self.observation_space = batch_space(self.single_observation_space, num_envs)
        self.action_space = batch_space(self.single_action_space, num_envs)
        self._nobody = np.zeros(num_envs, dtype=bool)
        self._everybody = np.ones(num_envs, dtype=bool)
        self._ended = self._nobody
        """The copies whose episodes have ended, and which wait to be restarted."""

    def reset(
        self, *, seed: int | Sequence[int] | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Any, dict[str, Any]]:
        """Start episodes. Each seed of a list drives its own equal group of copies."""
        if seed is not None:
            seeds = [checks.integer("seed", one) for one in np.array(seed, dtype=object, ndmin=1)]
            if not seeds or self.num_envs % len(seeds):
                raise ValueError(f"The number of seeds must divide num_envs={self.num_envs}.")
            gym.vector.VectorEnv.reset(self, seed=seeds[0])
            generators = [self.np_random, *map(np.random.default_rng, seeds[1:])]
            self._draw_from(generators, self.num_envs // len(seeds))
            self.dynamics.audience.forget()
        elif self.np_random is not self._drawing_from:
            self._draw_from([self.np_random], self.num_envs)
        self.interactions += 1
        fresh, chosen = self._starts.next(), (options or {}).get("reset_mask")
        if chosen is None or self._state is None:
            self._state, self._ended, self._last_move = fresh, self._nobody, None
        else:
            chosen = np.asarray(chosen)
            if chosen.shape != (self.num_envs,) or chosen.dtype != bool:
                raise ValueError(f"reset_mask must hold {self.num_envs} Booleans.")
            self._state, self._ended = _where(chosen, fresh, self._state), self._ended & ~chosen
        infos = self._infos(self._state, self._nobody.copy(), self._everybody)
        return self._observe(self._state), infos

    def step(self, actions: Any) -> tuple[Any, Any, Bools, Bools, dict[str, Any]]:
        self._require_reset("step")
        actions = self._checked_actions(actions, (self.num_envs,))
        if self.autoreset_mode is AutoresetMode.DISABLED and self._ended.any():
            raise gym.error.ResetNeeded(
                "Some episodes have ended: call reset(options={'reset_mask': terminated}) first."
            )
        self.interactions += 1
        self._last_move = self._state, actions
        if self.autoreset_mode is AutoresetMode.SAME_STEP:
            rewards, terminated, infos = self._step_and_restart(actions)
        else:
            rewards, terminated, infos = self._step_or_restart(actions)
        return self._observe(self._state), rewards, terminated, self._nobody.copy(), infos

    def render(self) -> Any:
        if self.render_mode is None:
            return None
        self._require_reset("render")
        states, actions = self._last_move or (self._state, [None] * self.num_envs)
        views = map(self.dynamics.view, states, actions)
        return tuple(render(view, self.render_mode) for view in views)

    def _step_and_restart(self, actions: Any) -> tuple[Any, Bools, dict[str, Any]]:
        """Step every copy, and restart at once those whose episodes end."""
        # Every copy draws a start at every step, so its stream never depends on the others.
        fresh, uniform = self._starts.next(), self._uniforms.next()
        reached, rewards, ended, understood = self.dynamics.step(self._state, actions, uniform)
        terminated = self._everybody.copy() if ended is True else ended
        self._state = fresh if ended is True else _where(terminated, fresh, reached)

        infos = self._infos(self._state, understood, self._everybody)
        if ended is True and not self.dynamics.masks_vary:
            final_info = infos.copy()  # Masks are the largest arrays, so equal ones are built once.
        else:
            final_info = self._infos(reached, understood.copy(), terminated)
        infos["final_obs"], infos["_final_obs"] = self._observe(reached), terminated.copy()
        infos["final_info"], infos["_final_info"] = final_info, terminated.copy()
        return rewards, terminated, infos

    def _step_or_restart(self, actions: Any) -> tuple[Any, Bools, dict[str, Any]]:
        """Restart the copies whose episodes ended in the last step, and step the others."""
        restarts = self.autoreset_mode is AutoresetMode.NEXT_STEP
        state = (self._starts.next() if restarts else self._state).copy()
        rewards = np.zeros(self.num_envs)
        terminated, understood = self._nobody.copy(), self._nobody.copy()
        running, uniform = np.flatnonzero(~self._ended), self._uniforms.next()
        if len(running):
            state[running], rewards[running], terminated[running], understood[running] = (
                self.dynamics.step(self._state[running], actions[running], uniform[:, running])
            )
        self._state, self._ended = state, terminated.copy()
        return rewards, terminated, self._infos(state, understood, self._everybody)

    def _check_memory(self) -> None:
        dynamics = self.dynamics
        # Gymnasium's batched Box has bounds of its own, which take more than the observations.
        observation = 18 * math.prod(dynamics.observation_space.shape or ())
        each = observation + self._n_actions + 8 * (dynamics.step_draws + dynamics.cells_per_step)
        if self.num_envs > (most := max(1, MOST_STEP_BYTES // each)):
            raise ValueError(
                f"A step of {self.num_envs:,} copies would need {self.num_envs * each / 1e9:,.1f} "
                f"GB, and the limit is {MOST_STEP_BYTES / 1e9:g} GB. Use num_envs={most} or fewer."
            )

    def _observe(self, state: Any) -> Any:
        observations = self.dynamics.observe(state)
        return state.copy() if observations is state else observations

    def _infos(self, state: Any, understood: Bools, valid: Bools) -> dict[str, Any]:
        """As in Gymnasium, "_key" says for which copies "key" is valid."""
        infos = {"is_success": understood, "_is_success": valid.copy()}
        if self._n_actions:
            infos["action_mask"], infos["_action_mask"] = self.dynamics.mask(state), valid.copy()
        return infos


def _where(chosen: Bools, fresh: Any, state: Any) -> Any:
    return np.where(chosen, fresh.T, state.T).T  # Transposed, since a state may be a row.


def _autoreset_mode(mode: AutoresetMode | str) -> AutoresetMode:
    if isinstance(mode, AutoresetMode):
        return mode
    modes = {name: one for one in AutoresetMode for name in (one.value, one.name, one.name.lower())}
    return modes[checks.one_of("autoreset_mode", mode, modes)]
