"""Any `Dynamics` as a Gymnasium environment."""

from typing import Any

import gymnasium as gym
import numpy as np

from sacrsa_gym import checks
from sacrsa_gym.envs.dynamics import Dynamics
from sacrsa_gym.envs.host import Host
from sacrsa_gym.envs.rendering import RENDER_MODES, render

WHOLE_NUMBERS = {int, bool, np.int64, np.int32}  # Other types take the slower, full check.


class SingleEnv(Host, gym.Env[Any, Any]):
    """What `gym.make` returns. `settings` are the arguments of the dynamics."""

    metadata = {"render_modes": list(RENDER_MODES), "render_fps": 1}  # noqa: RUF012

    def __init__(
        self, dynamics: str | Dynamics, render_mode: str | None = None, **settings: Any
    ) -> None:
        super().__init__(dynamics, render_mode, settings)
        self.observation_space = self.dynamics.observation_space
        self.action_space = self.dynamics.action_space
        self.steps_taken = 0
        """Steps so far, over all episodes: what an agent has used of its budget."""
        self._running = False

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Any, dict[str, Any]]:
        if seed is not None:
            gym.Env.reset(self, seed=checks.integer("seed", seed))
            self.dynamics.audience.forget()
        if self._np_random is None or self._np_random is not self._drawing_from:
            self._draw_from([self.np_random], copies=None)
        self.interactions += 1
        self._state = state = self._starts.next()
        self._running, self._last_move = True, None
        return self.dynamics.observe(state), self._info(state, False)

    def step(self, action: Any) -> tuple[Any, float, bool, bool, dict[str, Any]]:
        if not self._running:
            raise gym.error.ResetNeeded("No episode is running: call reset() before step().")
        whole = type(action) in WHOLE_NUMBERS
        if not (whole and 0 <= (action := int(action)) < self._n_actions):
            action = self._checked_actions(action, ())
            action = int(action) if self._n_actions else action
        self.interactions += 1
        self.steps_taken += 1
        dynamics, state = self.dynamics, self._state
        self._last_move = state, action
        state, reward, ended, understood = dynamics.step(state, action, self._uniforms.next())
        self._state, self._running = state, not ended
        info = self._info(state, bool(understood))
        return dynamics.observe(state), float(reward), not self._running, False, info

    def render(self) -> Any:
        if self.render_mode is None:
            return None
        self._require_reset("render")
        state, action = self._last_move or (self._state, None)
        return render(self.dynamics.view(state, action), self.render_mode)

    def _info(self, state: Any, understood: bool) -> dict[str, Any]:
        if self._n_actions:
            return {"action_mask": self.dynamics.mask(state), "is_success": understood}
        return {"is_success": understood}
