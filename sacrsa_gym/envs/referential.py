"""RSAReferential-v0: say one word."""

from typing import Any

from gymnasium import spaces

from sacrsa_gym.envs.finite import FiniteDynamics
from sacrsa_gym.envs.objective import Objective, Optimum
from sacrsa_gym.envs.observations import one_hot, unit_box, wants_one_hot, word_masks
from sacrsa_gym.envs.policy_iteration import Model
from sacrsa_gym.envs.rendering import View
from sacrsa_gym.games import GameLike
from sacrsa_gym.listeners import ListenerLike
from sacrsa_gym.probability import Floats


class Referential(FiniteDynamics):
    """The speaker sees a meaning, says one utterance, and is paid for being understood.

    Observation: The meaning, as an index or one-hot.
    Action: The utterance.
    Reward: By default, log L(meaning | utterance) − cost(utterance).
    Episode: One step, with a meaning drawn from the prior.

    Args:
        game: A `Game`, a catalogue name, a file, a dict or a data frame. By default, "example".
        listener: Anything that `as_listener` takes. By default, "literal".
        truthful: Whether the mask allows only true utterances. By default, False.
        observation: "index" (the default) or "one_hot".

    Example:
        >>> import gymnasium as gym
        >>> env = gym.make("RSAReferential-v0", game="scalar")
        >>> meaning, info = env.reset(seed=0)
        >>> env.game.meanings[meaning], round(env.step(1)[1], 2)  # "Some" leaves three meanings.
        ('2', -1.1)
    """

    one_word = True
    exact_speakers = ("rsa", "rsa-literal")

    def __init__(
        self,
        game: GameLike = "example",
        listener: ListenerLike = "literal",
        reward: str = "log",
        reward_floor: float | None = None,
        truthful: bool = False,
        observation: str = "index",
        split: str = "train",
    ) -> None:
        super().__init__(game, listener, reward, reward_floor, split)
        self._one_hot = wants_one_hot(observation)
        space = unit_box if self._one_hot else spaces.Discrete
        self.observation_space = space(self.n_meanings)
        self.action_space = spaces.Discrete(self.n_utterances)
        self._masks = word_masks(self.game.truth, truthful)
        self._mask_rows = list(self._masks)  # A list is quicker to index with one state.
        self.masks_vary = truthful
        self.step_draws = 1 + self.audience.draws

    def observe(self, state: Any) -> Any:
        return one_hot(state, self.n_meanings) if self._one_hot else state

    def mask(self, state: Any) -> Any:
        if type(state) is int:
            return self._mask_rows[state].copy()
        return self._masks.take(state, axis=0)

    def step(self, state: Any, action: Any, uniform: Any) -> tuple[Any, Any, Any, Any]:
        meaning, utterance = state, action
        allowed = self._masks[meaning, utterance] if self.masks_vary else True
        reward, understood = self.exchange(meaning, utterance, uniform, allowed)
        return meaning, reward, True, understood

    def optimum(self, objective: Objective) -> Optimum:
        best = super().optimum(objective)
        if objective.reference is None:
            best.policy[..., self.prior == 0, :] = self.speaker_if_unasked()
        return best

    def build_model(self) -> Model:
        scores, allowed = self.audience.mean(self.payoff.score).T, self._masks > 0
        return Model(self.prior, self.payoff.pay(scores, self.game.costs, allowed), allowed)

    def build_successes(self) -> Floats:
        return self.audience.mean().T

    def view(self, state: Any, action: Any | None) -> View:
        if action is None:
            return View(self.game.meanings, state, self.prior)
        belief = self.successes[:, action]
        return View(self.game.meanings, state, belief, self.game.utterances[action])
