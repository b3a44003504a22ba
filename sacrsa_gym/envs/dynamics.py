"""The rules of an environment, written once for its single and its vector form."""

from abc import ABC, abstractmethod
from typing import Any

import numpy as np
from gymnasium import spaces

from sacrsa_gym import checks
from sacrsa_gym.envs.floor import floor_below, least_value_with, least_value_with_bayes
from sacrsa_gym.envs.objective import Optimum
from sacrsa_gym.envs.rendering import RENDER_MODES, View
from sacrsa_gym.exchange import Payoff
from sacrsa_gym.games import GameLike, as_game
from sacrsa_gym.listeners import Audience, ListenerLike
from sacrsa_gym.policies import Policy
from sacrsa_gym.probability import Floats, normalise, pick
from sacrsa_gym.sampling import Sampler

MOST_WORK = 2_000_000_000  # Cells, summed over the partners: a minute or two.
TRAITS = (
    "observes_features",
    "one_word",
    "several_steps",
    "held_out_states",
    "exact_speakers",
    "default_steps",
    "notes",
)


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
        self.reward, self._given_floor = reward, reward_floor
        self._payoff: Payoff | None = None
        self.settings: dict[str, Any] = {}
        """The arguments, apart from the game and the listener."""
        self.held_out = checks.one_of("split", split, ("train", "held_out")) == "held_out"
        self.game = as_game(game)
        self.prior = self.game.described_prior
        """How often each meaning is asked for: never, if nothing describes it."""
        self.meanings = Sampler(self.prior)
        self.audience = Audience(listener, self.game, self.held_out)
        self.has_held_out = self.audience.has_held_out

    @property
    def payoff(self) -> Payoff:
        """The rule of pay. It is made on first use, when a subclass knows what its floor needs."""
        if self._payoff is None:  # cached_property would slow down every attribute in a step.
            floor = self.harmless_floor(1.0) if self._given_floor is None else self._given_floor
            self._payoff = Payoff(self.reward, floor)
        return self._payoff

    def start(self, uniform: Floats) -> Any:
        """First states. These are drawn ahead, so there is always a batch axis."""
        return self.meanings.draw(uniform[0])

    @abstractmethod
    def observe(self, state: Any) -> Any:
        """What the speaker sees."""

    def mask(self, state: Any) -> Any:
        """A fresh int8 array of the allowed actions."""
        return np.ones((*np.shape(state), len(self.game.utterances)), dtype=np.int8)

    @abstractmethod
    def step(self, state: Any, action: Any, uniform: Any) -> tuple[Any, Any, Any, Any]:
        """The next state, the reward, whether the episode ended, whether the guess was right."""

    @abstractmethod
    def view(self, state: Any, action: Any | None) -> View:
        """What to render for one state, and the action taken in it if there was one."""

    @abstractmethod
    def optimum(
        self, temperature: Floats, gamma: float, reference: Policy | None = None
    ) -> Optimum:
        """As `sacrsa_gym.optimum`, after its checks. A policy is an array or a function."""

    @abstractmethod
    def regret(
        self, policy: Policy, temperature: Floats, gamma: float, reference: Policy | None = None
    ) -> Any:
        """As `sacrsa_gym.regret`."""

    @abstractmethod
    def success(self, policy: Policy) -> Any:
        """As `sacrsa_gym.success`."""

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
        return payoff.settle(belief, uniform[0], pick(self.game.costs, utterance), allowed, score)

    def meet(self, uniform: Any, utterance: Any) -> tuple[Any, Any]:
        """A partner and what they hear, from the first two numbers of `uniform`."""
        partner = self.audience.draw_partner(uniform[0])
        return partner, self.audience.heard(partner, utterance, uniform[1])

    def speaker_if_unasked(self) -> Floats:
        """A row `[utterance]` for each meaning that is never asked for: literal, as in `solve`."""
        truth = self.game.truth.T[self.prior == 0]
        truth[~truth.any(axis=1)] = self.game.truth.any(axis=1)
        return normalise(truth)

    def harmless_floor(self, temperature: float) -> float:
        """A floor so far below what each meaning can earn that the optimum all but ignores it."""
        return floor_below(self.least_value(), self.count_messages(), temperature)

    def count_messages(self) -> float:
        """In how many ways an episode can earn the floor, at most."""
        return len(self.game.utterances)

    def least_value(self) -> float:
        """At most the soft value, at temperature 1, of any meaning that a partner can guess."""
        least = least_value_with(self.audience.tables, self.game)
        if self.audience.changes:
            least = min(least, least_value_with_bayes(self.prior[self.prior > 0].min(), self.game))
        return least

    def check_work(self, cells: float) -> None:
        """Refuse to score a population if that many cells for each partner would take too long."""
        total = cells * len(self.audience.weights)
        checks.cells("Scoring every partner", total, "Use a smaller population.", MOST_WORK)

    def is_same_problem(self, other: "Dynamics") -> bool:
        """Whether `other` has the same rules, game and listener."""
        return (
            (type(self), self.settings, self.game) == (type(other), other.settings, other.game)
            and np.array_equal(self.audience.weights, other.audience.weights)
            and np.array_equal(self.audience.guesses(), other.audience.guesses())
        )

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
            **{trait: getattr(self, trait) for trait in TRAITS},
        }
