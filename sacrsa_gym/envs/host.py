"""What the single and the vector environment share.

A `Host` holds a `Dynamics`, feeds it random numbers, and checks the actions given to it.
`help(env.unwrapped)` shows the docstring of the dynamics, and then that of `Host`.
"""

import inspect
from collections.abc import Sequence
from typing import Any

import numpy as np
from gymnasium import spaces
from gymnasium.envs.registration import load_env_creator
from gymnasium.error import ResetNeeded
from numpy.typing import ArrayLike

from sacrsa_gym import checks
from sacrsa_gym.envs.dynamics import Dynamics
from sacrsa_gym.envs.rendering import RENDER_MODES
from sacrsa_gym.games import Game
from sacrsa_gym.probability import Floats
from sacrsa_gym.sampling import Draws


class Host:
    """All of sacrsa's environments also take these arguments.

    Args:
        reward: "log" (the default) pays the log of the listener's belief in the meaning,
            "probability" pays that belief, and "success" pays 1 for a right guess. Costs come off.
        reward_floor: The least that a log belief counts for, and the pay for a masked action.
            By default -20, or lower if the game needs it: see `harmless_floor`.
        split: "train" (the default), or "held_out" for the listeners, scenes or meanings that
            training never meets.
        render_mode: None (the default), "ansi" or "rgb_array".

    Infos hold `is_success` and, with discrete actions, `action_mask`. `gym.make_vec` also takes
    `num_envs`, and `autoreset_mode`: "same_step" (the default), "next_step" or "disabled".
    `optimum`, `regret` and `success`, from sacrsa_gym, give exact scores.
    """

    render_mode: str | None

    def __init__(
        self, dynamics: str | Dynamics, render_mode: str | None, settings: dict[str, Any]
    ) -> None:
        if render_mode is not None:
            checks.one_of("render_mode", render_mode, RENDER_MODES)
        self.render_mode = render_mode
        if isinstance(dynamics, str):
            dynamics = _build_dynamics(dynamics, settings)
        self.dynamics, self.metadata = dynamics, dynamics.metadata()
        observations, actions = dynamics.observation_space, dynamics.action_space
        self.__doc__ = (
            f"{inspect.getdoc(dynamics)}\n\nSpaces here: observations {observations}, "
            f"actions {actions}.\n\n{inspect.getdoc(Host)}"
        )
        self.interactions = 0
        """Resets and steps so far: an agent can tell whether someone else used its environment."""
        self._n_actions = int(actions.n) if isinstance(actions, spaces.Discrete) else 0
        """0 if actions are continuous."""
        self._state: Any = None
        self._last_move: tuple[Any, Any] | None = None
        self._drawing_from: np.random.Generator | None = None

    @property
    def game(self) -> Game:
        """The game that is played."""
        return self.dynamics.game

    def seat(self, table: ArrayLike) -> None:
        """Put `table[utterance, meaning]` in the listener's seat, which must be open."""
        self.dynamics.audience.seat(table)

    @property
    def listener_memory(self) -> Floats | None:
        """The state of a listener who learns or drifts, for a checkpoint to save and set."""
        memory = self.dynamics.audience.memory
        return memory.save() if memory else None

    @listener_memory.setter
    def listener_memory(self, memory: Floats | None) -> None:
        self.dynamics.audience.restore(memory)

    def action_masks(self) -> Any:
        """The actions now allowed, under the name that MaskablePPO calls."""
        self._require_reset("action_masks")
        return self.dynamics.mask(self._state).astype(bool)

    def _require_reset(self, method: str) -> None:
        if self._state is None:
            raise ResetNeeded(f"Call reset() before {method}().")

    def _draw_from(self, generators: Sequence[np.random.Generator], copies: int | None) -> None:
        """Begin new streams of first states, and of the uniform numbers that steps take."""
        dynamics, self._drawing_from = self.dynamics, generators[0]
        self._starts = Draws(generators, dynamics.start_draws, copies, dynamics.start)
        self._uniforms = Draws(generators, dynamics.step_draws, copies)

    def _checked_actions(self, actions: Any, batch: tuple[int, ...]) -> Any:
        array = np.asarray(actions)
        shape = (*batch, *(self.dynamics.action_space.shape or ()))
        if array.shape != shape:
            raise ValueError(f"Actions must have shape {shape}; got {array.shape}.")
        if not self._n_actions:
            if array.dtype.kind not in "fiu" or np.isnan(array).any():
                raise ValueError(f"Actions must be numbers; got {actions!r}.")
            return np.clip(array.astype(np.float64), -1, 1)
        # Read as unsigned, a negative action is huge, so one pass checks both ends.
        if array.dtype.kind not in "iu" or array.astype(np.uint64).max() >= self._n_actions:
            raise ValueError(
                f"Actions must be whole numbers from 0 to {self._n_actions - 1}; got {actions!r}."
            )
        return array.astype(np.int64)


def _build_dynamics(path: str, settings: dict[str, Any]) -> Dynamics:
    """The dynamics registered as "module:Class", with the user's settings."""
    factory: Any = load_env_creator(path)
    checks.known_settings("environment", factory, settings)
    dynamics = factory(**settings)
    defaults = {name: one.default for name, one in inspect.signature(factory).parameters.items()}
    dynamics.settings = {
        name: value
        for name, value in (defaults | settings).items()
        if np.isscalar(value) and name not in ("game", "listener")
    }
    if dynamics.held_out and not dynamics.has_held_out:
        raise ValueError(
            "split='held_out' needs something held out, such as "
            "listener={'kind': 'population', 'held_out': 4}."
        )
    return dynamics
