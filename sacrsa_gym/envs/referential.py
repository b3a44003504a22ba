"""RSAReferential-v0: say one word."""

from typing import Any

import numpy as np
from gymnasium import spaces
from numpy.typing import ArrayLike

from sacrsa_gym.envs.dynamics import one_hot, unit_box, wants_one_hot, word_masks
from sacrsa_gym.envs.finite import FiniteDynamics
from sacrsa_gym.envs.policy_iteration import Model
from sacrsa_gym.envs.rendering import View
from sacrsa_gym.games import GameLike
from sacrsa_gym.listeners import ListenerLike
from sacrsa_gym.listeners.custom import checked_table
from sacrsa_gym.probability import Floats


class Referential(FiniteDynamics):
    """The speaker sees a meaning, says one utterance, and is paid for being understood.

    Observation: the meaning, as an index or one-hot. Action: the utterance.
    Reward: the listener's log-probability of the meaning (at least `reward_floor`), that
    probability, or whether its guess is right; less the utterance's cost. With `truthful`, the
    mask allows only true utterances, and any other earns `reward_floor`.
    Start: a meaning drawn from the prior. End: after one step.
    """

    def __init__(
        self,
        game: GameLike = "example",
        listener: ListenerLike = "literal",
        reward: str = "log",
        reward_floor: float = -20.0,
        truthful: bool = False,
        observation: str = "index",
        split: str = "train",
    ) -> None:
        super().__init__(game, listener, reward, reward_floor, split)
        utterances, self._width = self.game.truth.shape
        self._one_hot = wants_one_hot(observation)
        space = unit_box if self._one_hot else spaces.Discrete
        self.observation_space, self.action_space = space(self._width), spaces.Discrete(utterances)
        self._masks = word_masks(self.game.truth, truthful)
        self.truthful = self.masks_vary = truthful
        self._scores = self.score(self.audience.tables)
        self._crowd = len(self.audience.weights) if self.audience.together else 1
        self.step_draws = 1 if self.audience.is_certain else 2 + self._crowd

    def observe(self, state: Any) -> Any:
        return one_hot(state, self._width) if self._one_hot else state

    def mask(self, state: Any) -> Any:
        if type(state) is int:
            return self._masks[state].copy()
        return self._masks.take(state, axis=0) if self.truthful else super().mask(state)

    def step(self, state: Any, action: Any, uniform: Any) -> tuple[Any, Any, Any, Any]:
        meaning, utterance, audience = state, action, self.audience
        partner: Any
        if audience.is_certain:
            partner, heard = 0, utterance
        elif audience.together:
            partner = np.arange(self._crowd).reshape(-1, *(1,) * np.ndim(meaning))
            heard = audience.heard(partner, utterance, np.asarray(uniform[2:]))
        else:
            partner, heard = self.meet(uniform[1:], utterance)

        cell = heard * self._width + meaning  # A flat index is several times as fast as three.
        if not audience.is_certain:
            cell = cell + partner * self.game.truth.size
        probability, score = audience.tables.ravel()[cell], self._scores.ravel()[cell]
        if audience.together:
            probability, score = audience.weights @ probability, audience.weights @ score
        understood = uniform[0] < probability
        reward = (understood if self.reward == "success" else score) - self.game.costs[utterance]
        if self.truthful:
            reward = np.where(self._masks[meaning, utterance], reward, self.reward_floor)

        if audience.learns:
            self._rescore(audience.learn(partner, heard, meaning))
        return meaning, reward, True, understood

    def show(self, table: ArrayLike) -> None:
        """Make `table[utterance, meaning]` the mirror listener."""
        self.audience.tables[0] = checked_table(table, self.game)
        self._rescore(...)

    def restart(self) -> None:
        if self.audience.learns:
            self.audience.forget()
            self._rescore(...)

    def _rescore(self, changed: Any) -> None:
        self._scores[changed] = self.score(self.audience.tables[changed])
        self.listener_changed()

    def build_model(self) -> Model:
        rewards = self.audience.mean(self.score).T - self.game.costs
        allowed = self._masks.astype(bool)
        return Model(self.prior, np.where(allowed, rewards, self.reward_floor), allowed)

    def build_successes(self) -> Floats:
        return self.audience.mean().T

    def view(self, state: Any, action: Any | None) -> View:
        if action is None:
            return View(self.game.meanings, state, self.prior)
        return View(
            self.game.meanings, state, self.successes[:, action], self.game.utterances[action]
        )
