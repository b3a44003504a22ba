"""The rules of an environment, written once for its single and its vector form."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import Any

import numpy as np
from gymnasium import spaces

from sacrsa_gym import checks
from sacrsa_gym.envs.floor import floor_below, least_value_with, least_value_with_bayes
from sacrsa_gym.envs.objective import Objective, Optimum
from sacrsa_gym.envs.rendering import RENDER_MODES, View
from sacrsa_gym.exchange import Payoff
from sacrsa_gym.games import GameLike, as_game
from sacrsa_gym.listeners import Audience, ListenerLike
from sacrsa_gym.policies import Policy, checked_answer
from sacrsa_gym.probability import Floats, normalise
from sacrsa_gym.sampling import Sampler

MOST_WORK = 2_000_000_000  # Cells, summed over the partners: a minute or two.


class Dynamics(ABC):
    """An environment as functions of a state and of uniform numbers in [0, 1).

    Each method takes one state or an array of them. `uniform[i]` is the i-th number, with the
    same batch axes. A state is an integer, or a row of integers. For a whole example, see
    `Referential`; `register_environment` gives a subclass its Gymnasium forms.

    Args:
        game: Anything that `as_game` takes.
        listener: Anything that `as_listener` takes. It fills the listener's seat as `audience`.
        reward: "log", "probability" or "success". With `reward_floor`, it makes the `payoff`.
        reward_floor: At most 0, or None for the `harmless_floor` at temperature 1.
        split: "train" or "held_out".
    """

    observation_space: spaces.Space[Any]
    action_space: spaces.Space[Any]
    start_draws = 1
    step_draws: int
    """How many uniform numbers `step` takes, as `start_draws` says for `start`."""
    horizon = 1
    """The most steps in an episode."""
    cells_per_step = 0
    """How many numbers a step works with, if they are many, beside its observation and mask."""
    masks_vary = True
    """False when every state has the same mask."""
    scores_runs_together = False
    """True when `regret` and `success` take policies and temperatures with leading axes."""

    # Traits that agents and sweeps read in `env.metadata`.
    observes_features = False
    """True when an observation is a row that is not one-hot, so that no table lists the states."""
    one_word = False
    """True when states are the game's meanings and actions its utterances, for one step."""
    several_steps = False
    """True when an action changes what can be earned later in the episode."""
    held_out_states = False
    """True when the held-out split has other states, of which a table says nothing."""
    exact_speakers: tuple[str, ...] = ("optimum",)
    """The computed speakers that a sweep holds agents against."""
    default_steps = 50_000
    notes: tuple[str, ...] = ()
    """What a report must say about this environment's scores."""

    def __init__(
        self,
        game: GameLike,
        listener: ListenerLike,
        reward: str,
        reward_floor: float | None,
        split: str,
    ) -> None:
        self._reward, self._given_floor = reward, reward_floor
        self._payoff: Payoff | None = None
        self.settings: dict[str, Any] = {}
        """The arguments, apart from the game and the listener."""
        self.held_out = checks.one_of("split", split, ("train", "held_out")) == "held_out"
        """Whether this is the held-out split."""
        self.game = as_game(game)
        self.n_utterances, self.n_meanings = self.game.truth.shape
        self.prior = self.game.described_prior
        """How often each meaning is asked for: never, if nothing describes it."""
        self.meaning_sampler = Sampler(self.prior)
        self.audience = Audience(listener, self.game, self.held_out)

    @property
    def has_held_out(self) -> bool:
        """Whether the held-out split differs from training, in its partners or in its states."""
        return self.audience.has_held_out or self.held_out_states

    @property
    def payoff(self) -> Payoff:
        """The rule of pay. It is made on first use, when a subclass knows what its floor needs."""
        if self._payoff is None:  # cached_property would slow down every attribute in a step.
            floor = self.harmless_floor(1.0) if self._given_floor is None else self._given_floor
            self._payoff = Payoff(self._reward, floor)
        return self._payoff

    # The rules.

    def start(self, uniform: Floats) -> Any:
        """First states. These are drawn ahead, so there is always a batch axis."""
        return self.meaning_sampler.draw(uniform[0])

    @abstractmethod
    def observe(self, state: Any) -> Any:
        """What the speaker sees."""

    def mask(self, state: Any) -> Any:
        """A fresh int8 array of the allowed actions."""
        return np.ones((*np.shape(state), self.n_utterances), dtype=np.int8)

    @abstractmethod
    def step(self, state: Any, action: Any, uniform: Any) -> tuple[Any, Any, Any, Any]:
        """The next state, the reward, whether the episode ended, whether the guess was right."""

    @abstractmethod
    def view(self, state: Any, action: Any | None) -> View:
        """What to render for one state, and the action taken in it if there was one."""

    def exchange(
        self, meaning: Any, utterance: Any, uniform: Any, allowed: Any = True
    ) -> tuple[Any, Any]:
        """Send an utterance to the audience. Returns the reward, and whether the guess was right.

        It takes 1 + `audience.draws` uniform numbers. The first is for the guess.
        """
        audience, payoff = self.audience, self.payoff
        partner, heard = audience.address(utterance, uniform)
        belief = audience.belief(partner, heard, meaning)
        score = payoff.score(belief)
        if audience.together:
            belief, score = audience.weights @ belief, audience.weights @ score
        if audience.memory:
            audience.remember(partner, heard, meaning)
        understood = uniform[0] < belief
        return payoff.settle(score, understood, self.game.costs[utterance], allowed), understood

    def meet(self, uniform: Any, utterance: Any) -> tuple[Any, Any]:
        """One partner and what they hear, from the first two numbers of `uniform`."""
        partner = self.audience.draw_partner(uniform[0])
        return partner, self.audience.heard(partner, utterance, uniform[1])

    # The scores. A policy arrives as a function, or as what `checked_table` returned.

    @abstractmethod
    def optimum(self, objective: Objective) -> Optimum:
        """As `sacrsa_gym.optimum`, after its checks."""

    @abstractmethod
    def regret(self, policy: Policy, objective: Objective) -> Any:
        """As `sacrsa_gym.regret`."""

    @abstractmethod
    def success(self, policy: Policy) -> Any:
        """As `sacrsa_gym.success`."""

    @abstractmethod
    def checked_table(self, table: Any, name: str) -> Policy:
        """A user's table as the scores take it, or an error that calls it `name`."""

    def call_policy(self, function: Policy, states: Any, name: str = "policy") -> Floats:
        """`[..., state, action]`: what a policy function does in these states."""
        return checked_answer(function, self.observe(states), self.mask(states), name)

    def mean_over_partners(self, value_with: Callable[[int], Floats], cells: float = 0) -> Any:
        """The weighted mean of `value_with(partner)`, which works through that many cells."""
        weights = self.audience.weights
        fix = "Use a smaller population."
        checks.cells("Scoring every partner", cells * len(weights), fix, MOST_WORK)
        return sum(weight * value_with(partner) for partner, weight in enumerate(weights))

    def speaker_if_unasked(self) -> Floats:
        """A row `[utterance]` for each meaning that is never asked for: literal, as in `solve`."""
        truth = self.game.truth.T[self.prior == 0]
        truth[~truth.any(axis=1)] = self.game.truth.any(axis=1)
        return normalise(truth)

    # The default reward floor.

    def harmless_floor(self, temperature: float) -> float:
        """A floor so far below what each meaning can earn that the optimum all but ignores it."""
        return floor_below(self.least_value(), self.count_messages(), temperature)

    def count_messages(self) -> float:
        """In how many ways an episode can earn the floor, at most."""
        return self.n_utterances

    def least_value(self) -> float:
        """At most the soft value, at temperature 1, of any meaning that a partner can guess."""
        least = least_value_with(self.audience.tables, self.game)
        if self.audience.changes:
            least = min(least, least_value_with_bayes(self.prior[self.prior > 0].min(), self.game))
        return least

    def metadata(self) -> dict[str, Any]:
        """What any speaker may know of the rules."""
        return {
            "render_modes": list(RENDER_MODES),
            "render_fps": 1,
            "gamma": 1.0,
            "temperature": 1.0,
            "reward": self.payoff.reward,
            "reward_floor": float(self.payoff.floor),
            "costs": self.game.costs.tolist(),
            "labels": {"utterances": [*self.game.utterances], "meanings": [*self.game.meanings]},
            "independent_copies": not self.audience.changes,
            "open_seat": self.audience.open_seat,
            "drifts": self.audience.drifts,
            "together": self.audience.together,
            "has_held_out": self.has_held_out,
            "observes_features": self.observes_features,
            "one_word": self.one_word,
            "several_steps": self.several_steps,
            "held_out_states": self.held_out_states,
            "exact_speakers": self.exact_speakers,
            "default_steps": self.default_steps,
            "notes": self.notes,
        }
