"""RSASequence-v0: say several words, or stop."""

from collections.abc import Callable
from functools import cached_property
from typing import Any

import numpy as np
from gymnasium import spaces

from sacrsa_gym import checks
from sacrsa_gym.envs.finite import FiniteDynamics
from sacrsa_gym.envs.observations import one_hot, unit_box, wants_one_hot, word_masks
from sacrsa_gym.envs.policy_iteration import END, Model
from sacrsa_gym.envs.rendering import View
from sacrsa_gym.games import GameLike
from sacrsa_gym.listeners import ListenerLike
from sacrsa_gym.probability import Floats, Ints, log, soft_maximum


class Sequence(FiniteDynamics):
    """The speaker says up to `max_utterances` utterances, and each updates the listener's belief.

    Observation: message · meanings + meaning, where the empty message is 0 and saying u turns
        message i into i · utterances + u + 1. Or the meaning and each slot, one-hot.
    Action: An utterance, or the last action, which stops.
    Reward: Minus `word_cost` and the game's cost for each utterance. At the end, by default,
        also the log of the listener's final belief in the meaning.
    Episode: From a meaning drawn from the prior, until the speaker stops or the slots are full.

    Args:
        game: A `Game`, a catalogue name, a file, a dict or a data frame. By default, "example".
        listener: Anything that `as_listener` takes. By default, "literal".
        max_utterances: The number of slots, from 1 to 16. By default, 3.
        word_cost: What each utterance costs, beside the game's cost. By default, 0.5.
        truthful: Whether the mask allows only true utterances. By default, False.
        observation: "index" (the default) or "one_hot".

    Example:
        >>> import gymnasium as gym
        >>> env = gym.make("RSASequence-v0", game="scalar")
        >>> state, info = env.reset(seed=0)
        >>> [round(env.step(action)[1], 2) for action in (1, 3)]  # Say "some", then stop.
        [-0.5, -1.1]
    """

    several_steps = True

    def __init__(
        self,
        game: GameLike = "example",
        listener: ListenerLike = "literal",
        reward: str = "log",
        reward_floor: float | None = None,
        max_utterances: int = 3,
        word_cost: float = 0.5,
        truthful: bool = False,
        observation: str = "index",
        split: str = "train",
    ) -> None:
        super().__init__(game, listener, reward, reward_floor, split)
        self.audience.require_fixed("RSASequence-v0")
        self.slots = self.horizon = checks.integer("max_utterances", max_utterances, 1, 16)
        self.stop = self.n_utterances
        """The last action. In a message, it marks an empty slot."""
        cells = (self.stop + 1.0) ** self.slots * max(self.n_meanings, self.slots)
        checks.cells("The table of all messages", cells, "Lower max_utterances.")
        self.word_cost = checks.number("word_cost", word_cost, low=0)
        self._costs = np.append(self.game.costs + self.word_cost, 0)
        masks = word_masks(self.game.truth, truthful)
        self._masks = np.pad(masks, ((0, 0), (0, 1)), constant_values=1)

        self._words = _list_messages(self.stop, self.slots)
        self._unfinished = len(self._words) - self.stop**self.slots
        """How many messages have room for another utterance. They come first."""
        # A word's evidence is the factor by which it moves the prior. Padding moves nothing.
        self._log_prior = log(self.prior)
        evidence = log(self.audience.tables) - np.where(self.prior > 0, self._log_prior, 0)
        self._evidence = np.pad(evidence, ((0, 0), (0, 1), (0, 0)))

        self._one_hot = wants_one_hot(observation)
        self.observes_features = self._one_hot and self.slots > 1
        if self._one_hot:
            self.observation_space = unit_box(self.n_meanings + (self.slots - 1) * self.stop)
        else:
            self.observation_space = spaces.Discrete(self._unfinished * self.n_meanings)
        self.action_space = spaces.Discrete(self.stop + 1)
        self.step_draws, self.cells_per_step = 2 + self.slots, (2 + self.slots) * self.n_meanings

    def observe(self, state: Any) -> Any:
        if not self._one_hot:
            return state
        message, meaning = divmod(state, self.n_meanings)
        said = one_hot(self._words[message, :-1], self.stop).reshape(*np.shape(state), -1)
        return np.concatenate([one_hot(meaning, self.n_meanings), said], axis=-1)

    def mask(self, state: Any) -> Any:
        return self._masks.take(state % self.n_meanings, axis=0)

    def step(self, state: Any, action: Any, uniform: Any) -> tuple[Any, Any, Any, Any]:
        message, meaning, ended = self._say(state, action)
        # The speaker learns nothing before the end, so partner and noise can wait until then.
        words, partner = self._words[message].T, self.audience.draw_partner(uniform[1])
        heard = self.audience.heard(partner, words % self.stop, np.asarray(uniform[2:]))
        heard = np.where(words == self.stop, words, heard)
        posterior = self._posterior(self._evidence[partner, heard].sum(axis=0))
        belief = np.take_along_axis(posterior, np.asarray(meaning)[..., None], axis=-1)[..., 0]
        # The listener guesses only at the end.
        score, understood = ended * self.payoff.score(belief), ended & (uniform[0] < belief)
        cost, allowed = self._costs[action], self._masks[meaning, action]
        reward = self.payoff.settle(score, understood, cost, allowed)
        state = np.where(ended, state, message * self.n_meanings + meaning)[()]
        return state, reward, ended, understood

    def _say(self, state: Any, action: Any) -> tuple[Any, Any, Any]:
        """The message after `action`, the meaning, and whether the message is finished."""
        message, meaning = divmod(state, self.n_meanings)
        message = np.where(action == self.stop, message, message * self.stop + action + 1)
        return message, meaning, (action == self.stop) | (message >= self._unfinished)

    def count_messages(self) -> float:
        return len(self._words)

    def least_value(self) -> float:
        # A meaning earns at least what silence and one word earn together.
        said = self.audience.tables * np.exp(-self._costs[:-1, None])
        return float(log(self.prior + said.sum(axis=1))[:, self.prior > 0].min())

    def _posterior(self, evidence: Floats) -> Floats:
        """The belief `[..., meaning]` after this much log evidence; zero after a contradiction."""
        logits = self._log_prior + evidence
        possible = logits > -np.inf
        return possible * soft_maximum(np.where(possible, logits, -1e300), 1.0)[0]

    def _mean(self, measure: Callable[[Floats], Floats]) -> Floats:
        """`[message, meaning]`: the mean of `measure(final belief)` over partners and noise."""
        partners = self.audience.partners

        def over_noise(partner: int) -> Floats:
            evidence = self._evidence[partner]  # It grows an axis for what each slot holds.
            for _ in range(self.slots - 1):
                evidence = evidence[..., None, :] + self._evidence[partner]
            values = measure(self._posterior(evidence))
            for slot in range(self.slots):
                spoken = np.moveaxis(values, slot, -2)[..., : self.stop, :]
                spoken[...] = partners[partner].through_channel(spoken)
            return values[tuple(self._words.T)]

        return self.mean_over_partners(
            over_noise, (self.stop + 1.0) ** self.slots * self.n_meanings
        )

    def _every_move(self) -> tuple[Any, Any, Any]:
        """`_say` for every `[state, action]`."""
        states = np.arange(self._unfinished * self.n_meanings)[:, None]
        return self._say(states, np.arange(self.stop + 1))

    def build_model(self) -> Model:
        message, meaning, ended = self._every_move()
        scores = ended * self._mean(self.payoff.score)[message, meaning]
        allowed = self._masks[meaning[:, 0]] > 0
        return Model(
            starts=np.pad(self.prior, (0, len(meaning) - self.n_meanings)),
            rewards=self.payoff.pay(scores, self._costs, allowed),
            allowed=allowed,
            successors=np.where(ended, END, message * self.n_meanings + meaning),
            horizon=self.slots,
        )

    def build_successes(self) -> Floats:
        message, meaning, ended = self._every_move()
        return ended * self._beliefs[message, meaning]

    @cached_property
    def _beliefs(self) -> Floats:
        return self._mean(np.asarray)

    def view(self, state: Any, action: Any | None) -> View:
        message, meaning, _ = self._say(state, self.stop if action is None else action)
        words = [self.game.utterances[word] for word in self._words[message] if word != self.stop]
        said = " ".join(words) if words or action is not None else None
        return View(self.game.meanings, meaning, self._beliefs[message], said)


def _list_messages(utterances: int, slots: int) -> Ints:
    """`[message, slot]`: every message, shortest first. An empty slot holds `utterances`."""
    by_length = []
    for length in range(slots + 1):
        words = np.indices((utterances,) * length).reshape(length, utterances**length).T
        by_length.append(np.pad(words, ((0, 0), (0, slots - length)), constant_values=utterances))
    return np.concatenate(by_length)
