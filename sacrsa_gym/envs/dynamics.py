"""The rules of an environment, written once for its single and its vector form."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np
from gymnasium import spaces
from gymnasium.envs.registration import load_env_creator
from numpy.typing import ArrayLike

from sacrsa_gym import checks
from sacrsa_gym.envs.rendering import RENDER_MODES, View
from sacrsa_gym.games import GameLike, as_game
from sacrsa_gym.listeners import Audience, ListenerLike
from sacrsa_gym.probability import Floats, log
from sacrsa_gym.sampling import Sampler

Policy: TypeAlias = ArrayLike | Callable[..., ArrayLike]
ANSWER = "The probabilities from policy"  # What errors call a policy function's result.


@dataclass(frozen=True)
class Optimum:
    """The soft-optimal policy, its action values, and its value averaged over starting states."""

    policy: Any
    q: Any
    value: Any
    is_upper_bound: bool = False
    """True when the policy knows something that no agent observes."""


class Dynamics(ABC):
    """An environment as functions of a state and of uniform numbers in [0, 1).

    Each method takes one state or an array of them. `uniform[i]` is the i-th number, with the
    same batch axes. A state is an integer, or a row of integers.
    """

    observation_space: spaces.Space[Any]
    action_space: spaces.Space[Any]
    start_draws = 1
    step_draws: int
    observes_features = False
    """True when an observation is a row that is not one-hot, so that no table lists the states."""
    masks_vary = True
    """False when every state has the same mask."""

    def __init__(
        self, game: GameLike, listener: ListenerLike, reward: str, reward_floor: float, split: str
    ) -> None:
        self.reward = checks.one_of("reward", reward, ("log", "probability", "success"))
        self.reward_floor = checks.number("reward_floor", reward_floor, high=0)
        self.held_out = checks.one_of("split", split, ("train", "held_out")) == "held_out"
        self.game = as_game(game)
        self.prior = self.game.described_prior
        """How often each meaning is asked for: never, if nothing describes it."""
        self.meanings = Sampler(self.prior)
        self.audience = Audience(listener, self.game, self.held_out)
        self.has_held_out = self.audience.has_held_out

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

    def restart(self) -> None:  # noqa: B027
        """Undo whatever outlasts an episode. A seeded reset calls this."""

    @abstractmethod
    def view(self, state: Any, action: Any | None) -> View:
        """What to render for one state, and the action taken in it if there was one."""

    @abstractmethod
    def optimum(self, temperature: Floats, gamma: float) -> Optimum: ...

    @abstractmethod
    def regret(self, policy: Policy, temperature: Floats, gamma: float) -> Any: ...

    @abstractmethod
    def success(self, policy: Policy) -> Any: ...

    def meet(self, uniform: Any, utterance: Any) -> tuple[Any, Any]:
        """A partner and what they hear, from the first two numbers of `uniform`."""
        partner = self.audience.draw_partner(uniform[0])
        return partner, self.audience.heard(partner, utterance, uniform[1])

    def score(self, probability: Any) -> Any:
        """The mean reward, before costs, when the listener gives the meaning this probability."""
        if self.reward == "log":
            return np.maximum(log(probability), self.reward_floor)
        return probability

    def judge(self, probability: Any, uniform: Any) -> tuple[Any, Any]:
        """The reward before costs, and whether the listener's guess is right."""
        understood = uniform < probability
        return 1.0 * understood if self.reward == "success" else self.score(probability), understood

    def metadata(self) -> dict[str, Any]:
        """What any speaker may know of the rules."""
        return {
            "render_modes": list(RENDER_MODES),
            "render_fps": 1,
            "gamma": 1.0,
            "reward": self.reward,
            "reward_floor": self.reward_floor,
            "costs": self.game.costs.tolist(),
            "independent_copies": not (self.audience.learns or self.audience.is_mirror),
            "has_held_out": self.has_held_out,
            "observes_features": self.observes_features,
        }


def build_dynamics(path: str, settings: dict[str, Any]) -> Dynamics:
    """The dynamics registered as "module:Class", with the user's settings."""
    factory: Any = load_env_creator(path)
    checks.known_settings("environment", factory, settings)
    dynamics = factory(**settings)
    if dynamics.held_out and not dynamics.has_held_out:
        raise ValueError(
            "split='held_out' needs something held out, such as "
            "listener={'kind': 'population', 'held_out': 4}."
        )
    return dynamics


def one_hot(index: Any, size: int) -> Any:
    """float32 rows with a 1 at `index`."""
    return (np.asarray(index)[..., None] == np.arange(size)).astype(np.float32)


def wants_one_hot(observation: str) -> bool:
    """Whether the `observation` setting asks for one-hot rows, and not for indices."""
    return checks.one_of("observation", observation, ("index", "one_hot")) == "one_hot"


def word_masks(truth: Floats, truthful: bool) -> Any:
    """int8 `[meaning, utterance]`. A meaning that nothing describes allows everything."""
    unrestricted = (truth.max(axis=0) == 0) | (not checks.flag("truthful", truthful))
    return np.ascontiguousarray((truth.T > 0) | unrestricted[:, None], dtype=np.int8)


def unit_box(size: int) -> spaces.Box:
    """The space of `size` features in [0, 1]."""
    return spaces.Box(0, 1, (size,), np.float32)


def one_temperature(temperature: Floats) -> float:
    """The temperature, where an array of them is not supported."""
    if temperature.ndim:
        raise ValueError("This environment scores one temperature at a time; pass a number.")
    return float(temperature)
