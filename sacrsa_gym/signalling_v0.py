"""The signalling game as a PettingZoo environment. It needs: pip install 'sacrsa[pettingzoo]'.

An episode is one exchange between the agents "speaker" and "listener".

| Agent | Observes | Acts by |
|---|---|---|
| speaker | The meaning's attributes | The message, with each position counted from 0 |
| listener | The message heard; zeros before it | The meaning's attributes |
| listener, with distractors | A dict of "message" and "candidates" | The index of a candidate |

Action a says symbol a + 1, unless 0 may end the message or is an utterance's index: then it says a.
Both agents get 1 for a right guess, less the message's cost, and `info["is_success"]` says which.
"""

from typing import Any

import numpy as np
from gymnasium import spaces
from gymnasium.error import ResetNeeded
from pettingzoo import AECEnv, ParallelEnv
from pettingzoo.utils import OrderEnforcingWrapper

from sacrsa_gym import checks
from sacrsa_gym.signalling.batch import Exchanges
from sacrsa_gym.signalling.game import SignallingGame
from sacrsa_gym.signalling.messages import whole_numbers
from sacrsa_gym.tables import printable

SPEAKER, LISTENER = AGENTS = ("speaker", "listener")
RENDER_MODES = ["ansi", "human"]


def parallel_env(**settings: Any) -> "ParallelSignalling":
    """The game in PettingZoo's parallel form, where an episode has two steps.

    The speaker's action counts at the first step and the listener's at the second. The other is
    ignored, and may be left out.

    Args:
        attributes: How many values each attribute of a meaning has; by default (10, 10).
        symbols: How many symbols there are; by default 19.
        length: The most symbols in a message; by default 2.
        render_mode: "ansi" for `render` to return a line of text, or "human" to print each
            exchange. The default is None.
        **settings: The other arguments of `sacrsa_gym.signalling.SignallingGame`, which are
            `variable_length=False`, `symbol_cost=0`, `prior=None`, `held_out=0`, `split_seed=0`,
            `noise=0`, `distractors=0` and `game=None`.

    Returns:
        The environment. Its `rules` are the `SignallingGame`.

    >>> env = parallel_env(attributes=(3, 3), symbols=3, length=2)
    >>> seen, _ = env.reset(seed=0)
    >>> seen, *_ = env.step({"speaker": seen["speaker"]})  # Say each attribute's value.
    >>> _, rewards, *_ = env.step({"listener": seen["listener"] - 1})
    >>> rewards
    {'speaker': 1.0, 'listener': 1.0}
    """
    return ParallelSignalling(**settings)


def env(**settings: Any) -> Any:
    """The game in PettingZoo's AEC form: the speaker moves, and then the listener.

    It takes the arguments of `parallel_env`, and returns the environment.

    >>> game = env(attributes=(3, 3))
    >>> game.reset(seed=0)
    >>> game.step([0, 4])
    >>> game.agent_selection, game.observe("listener").tolist()
    ('listener', [1, 5])
    """
    return OrderEnforcingWrapper(raw_env(**settings))


class _Episode:
    """What the two forms share: the spaces, and one exchange at a time, played in two moves."""

    metadata = {"name": "signalling_v0", "render_modes": RENDER_MODES, "is_parallelizable": False}  # noqa: RUF012

    def __init__(self, render_mode: str | None = None, **settings: Any) -> None:
        checks.known_settings("signalling_v0", SignallingGame, settings)
        self.rules = game = SignallingGame(**settings)
        self.render_mode = render_mode and checks.one_of("render_mode", render_mode, RENDER_MODES)
        self.possible_agents = list(AGENTS)
        self.agents: list[str] = []
        numbers, length = game.messages.numbers, game.messages.length
        meaning = spaces.MultiDiscrete([*game.attributes])
        said = spaces.MultiDiscrete([len(numbers)] * length)
        heard: spaces.Space[Any] = spaces.MultiDiscrete([numbers.stop] * length)
        guess: spaces.Space[Any] = spaces.MultiDiscrete([*game.attributes])
        if game.distractors:
            candidates = spaces.MultiDiscrete(np.tile(game.attributes, (1 + game.distractors, 1)))
            heard = spaces.Dict(message=heard, candidates=candidates)
            guess = spaces.Discrete(1 + game.distractors)
        self.observation_spaces = {SPEAKER: meaning, LISTENER: heard}
        self.action_spaces = {SPEAKER: said, LISTENER: guess}
        self._rng = np.random.default_rng()
        self._story: list[str] = []

    def observation_space(self, agent: str) -> spaces.Space[Any]:
        return self.observation_spaces[agent]

    def action_space(self, agent: str) -> spaces.Space[Any]:
        return self.action_spaces[agent]

    def observe(self, agent: str) -> Any:
        if agent == SPEAKER:
            return self._exchange.meanings[0].copy()
        if self._exchange.candidates is None:
            return self._heard.copy()
        return {"message": self._heard.copy(), "candidates": self._exchange.candidates[0].copy()}

    def render(self) -> str | None:
        text = printable(" ".join(self._story))
        if self.render_mode == "human":
            print(text)
        return text if self.render_mode == "ansi" else None

    def close(self) -> None:
        """There is nothing to release."""

    def _begin(self, seed: int | None) -> None:
        if seed is not None:
            self._rng = np.random.default_rng(checks.integer("seed", seed))
        self._exchange = Exchanges(self.rules, 1, self._rng)
        self._heard = np.zeros(self.rules.messages.length, dtype=np.int64)
        self.agents, self.agent_selection = list(AGENTS), SPEAKER
        self._report(reward=0.0, ended=False, understood=False)
        values, lexicon = self._exchange.meanings[0].tolist(), self.rules.lexicon
        meaning = values if lexicon is None else lexicon.meanings[values[0]]
        self._story = [f"The speaker means {meaning}."]

    def _move(self, action: Any) -> None:
        if self.agent_selection == SPEAKER:
            self._speak(action)
        else:
            self._guess(action)

    def _speak(self, action: Any) -> None:
        messages = self.rules.messages
        last = len(messages.numbers) - 1
        choices = whole_numbers("The speaker's action", action, (messages.length,), 0, last)
        (self._heard,) = self._exchange.send([choices + messages.numbers.start])
        self.agent_selection = LISTENER
        self._report(reward=0.0, ended=False, understood=False)
        self._story.append(f"The listener hears {messages.spell(self._heard)}.")

    def _guess(self, action: Any) -> None:
        (reward,), (understood,) = self._exchange.settle([action])
        self.agent_selection = SPEAKER
        self._report(float(reward), ended=True, understood=bool(understood))
        self._story.append(f"Its guess is {'right' if understood else 'wrong'}.")
        if self.render_mode == "human":
            self.render()

    def _report(self, reward: float, ended: bool, understood: bool) -> None:
        """Give both agents the same outcome, in new dicts, since callers may keep the old ones."""
        self.rewards = dict.fromkeys(AGENTS, reward)
        self.terminations = dict.fromkeys(AGENTS, ended)
        self.truncations = dict.fromkeys(AGENTS, False)
        self.infos = {agent: {"is_success": understood} for agent in AGENTS}


class ParallelSignalling(_Episode, ParallelEnv):  # type: ignore[misc]
    """What `parallel_env` returns."""

    def reset(self, seed: int | None = None, options: Any = None) -> tuple[dict[str, Any], ...]:
        self._begin(seed)
        return {agent: self.observe(agent) for agent in AGENTS}, self.infos

    def step(self, actions: dict[str, Any]) -> tuple[dict[str, Any], ...]:
        if not self.agents:
            raise ResetNeeded("No episode is running: call reset() before step().")
        if self.agent_selection not in actions:
            raise ValueError(f"It is the {self.agent_selection}'s turn, and it has no action.")
        self._move(actions[self.agent_selection])
        self.agents = [agent for agent in AGENTS if not self.terminations[agent]]
        observations = {agent: self.observe(agent) for agent in AGENTS}
        return observations, self.rewards, self.terminations, self.truncations, self.infos


class raw_env(_Episode, AECEnv):  # type: ignore[misc]
    """What `env` returns, without PettingZoo's check on the order of calls."""

    def reset(self, seed: int | None = None, options: Any = None) -> None:
        self._begin(seed)
        self._cumulative_rewards = dict(self.rewards)

    def step(self, action: Any) -> None:
        if self.terminations[self.agent_selection]:
            self._was_dead_step(action)
        else:
            self._move(action)
            self._accumulate_rewards()
