"""One trained speaker or listener of one run, frozen, with NumPy arrays in and out."""

from copy import deepcopy
from functools import partial
from typing import Any

import numpy as np
import torch
from numpy.typing import ArrayLike
from torch import Tensor, nn

from sacrsa_agents.sac.networks import PerRun
from sacrsa_agents.sac.streams import Streams
from sacrsa_agents.sac_rsa.pair.sides import ListenerNetwork, Network, SpeakerNetwork
from sacrsa_gym import checks
from sacrsa_gym.games import Game
from sacrsa_gym.probability import Floats, Ints, normalise
from sacrsa_gym.signalling import SignallingGame
from sacrsa_gym.signalling.exact import is_small
from sacrsa_gym.signalling.messages import whole_numbers

ROWS_AT_ONCE = 200_000


class TrainedSpeaker:
    """A speaker as it was when `pair.speaker()` returned it.

    >>> from sacrsa_agents import SACRSA
    >>> speaker = SACRSA(SignallingGame(attributes=(2, 2), symbols=3)).learn(5000).speaker()
    >>> speaker.table().shape, speaker.speak([0, 3]).shape
    ((4, 9), (2, 2))
    """

    def __init__(self, game: SignallingGame, network: SpeakerNetwork, run: int) -> None:
        self._game, self._network = game, _one_run(network, run)

    def speak(self, meanings: ArrayLike, rng: np.random.Generator | None = None) -> Ints:
        """A message for each meaning, `[meaning, position]`.

        Args:
            meanings: Indices into the game's `meanings`.
            rng: A NumPy generator, which draws the messages. With the default, None, each symbol is
                the likeliest after those before it.
        """
        length, last = self._game.messages.length, len(self._game.meanings) - 1
        indices = torch.tensor(whole_numbers("meanings", meanings, (np.size(meanings),), 0, last))
        said = []
        for piece in indices.split(ROWS_AT_ONCE // 10):
            uniform = rng and torch.tensor(rng.random((1, len(piece), 1, length)))
            messages, _ = self._network(piece[None], uniform)
            said.append(messages[0, :, 0])  # The one run's one sample.
        return torch.cat(said).numpy()

    def language(self) -> Ints:
        """Each meaning's likeliest message; in a game too large for exact scores, `speak`'s."""
        if is_small(self._game):
            return self._game.messages.all[self.table().argmax(axis=1)]
        return self.speak(np.arange(len(self._game.meanings)))

    def table(self) -> Floats:
        """The chance of every message, `[meaning, message]`."""
        _check_table(self._game)
        meanings = torch.arange(len(self._game.meanings))
        pieces = meanings.split(1 + ROWS_AT_ONCE // self._game.messages.count)
        log_table = torch.cat([self._network.log_table(piece[None])[0] for piece in pieces])
        return normalise(log_table.exp().numpy())


class TrainedListener:
    """A listener as it was when `pair.listener()` returned it.

    Pass it as `listener=` to a single-agent environment, for a new speaker to learn its language.

    >>> import gymnasium as gym
    >>> from sacrsa_agents import SACRSA
    >>> game = SignallingGame(attributes=(2, 2), symbols=3)
    >>> listener = SACRSA(game).learn(5000).listener()
    >>> gym.make("RSAReferential-v0", game=game.as_game(), listener=listener).action_space
    Discrete(9)
    """

    def __init__(self, game: SignallingGame, network: ListenerNetwork, run: int) -> None:
        self._game, self._network = game, _one_run(network, run)

    def listen(self, messages: ArrayLike, candidates: ArrayLike | None = None) -> Floats:
        """The listener's beliefs on hearing `messages`, which are `[message, position]`.

        Args:
            messages: What it hears.
            candidates: Indices into the game's `meanings`, `[message, candidate]`. The default is
                every meaning.

        Returns:
            The probability of each candidate among all the meanings, `[message, candidate]`.
        """
        heard, count = self._checked(messages), len(self._game.meanings)
        if candidates is None:
            meanings = torch.arange(count).expand(len(heard), -1)
        else:
            shape = (len(heard), *np.shape(candidates)[-1:])
            meanings = torch.tensor(whole_numbers("candidates", candidates, shape, 0, count - 1))
        size = 1 + ROWS_AT_ONCE // meanings.shape[1]
        pieces = zip(heard[None].split(size, 1), meanings[None].split(size, 1), strict=True)
        return torch.cat([self._network(*piece)[0] for piece in pieces]).double().exp().numpy()

    def guess(self, messages: ArrayLike) -> Ints:
        """The index of the likeliest meaning of each of `messages[message, position]`."""
        pieces = self._checked(messages)[None].split(1 + ROWS_AT_ONCE // self._network.values, 1)
        values = torch.cat([self._network.likeliest(piece)[0] for piece in pieces])
        return np.ravel_multi_index(tuple(values.numpy().T), self._network.sizes)

    def table(self) -> Floats:
        """The belief in every meaning, `[message, meaning]`."""
        _check_table(self._game)
        return normalise(self.listen(self._game.messages.all))

    def __call__(self, game: Game) -> Floats:
        """Its table for a `Game` whose labels are among those of `SignallingGame.as_game`."""
        messages, where = self._game.messages, "this listener's game (use its as_game())"
        spelt = map(messages.spell, messages.all)
        rows = checks.positions("utterance", game.utterances, spelt, where)
        columns = checks.positions("meaning", game.meanings, self._game.meaning_labels(), where)
        return normalise(self.listen(messages.all[rows])[:, columns])

    def _checked(self, messages: ArrayLike) -> Tensor:
        """The messages, with zeros after each one's end."""
        heard = self._game.messages.checked(messages, *np.shape(messages)[:1])
        return torch.tensor(heard * self._game.messages.is_symbol(heard))


def _check_table(game: SignallingGame) -> None:
    cells = len(game.meanings) * game.messages.count
    checks.cells("The table", cells, "Use speak(meanings) and listen(messages).")


def _one_run(network: Network, run: int) -> Network:
    """A frozen copy of one run's network, on the processor."""
    copies: dict[int, Any] = {}  # What `deepcopy` takes in place of each part that has runs.

    def choose(module: nn.Module) -> None:
        if isinstance(module, PerRun):
            copies[id(module)] = PerRun(Streams([0]), partial(deepcopy, module[run]))
            return
        for weights in module.parameters(recurse=False):
            copies[id(weights)] = nn.Parameter(weights[run : run + 1].detach().clone())
        for child in module.children():
            choose(child)

    choose(network)
    return deepcopy(network, copies).cpu().eval().requires_grad_(False)
