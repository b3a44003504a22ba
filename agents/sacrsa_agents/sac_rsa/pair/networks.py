"""The kinds of speaker and listener. Each has weights of its own for every run of `streams`."""

from collections.abc import Callable, Sequence
from functools import partial
from itertools import pairwise
from typing import NamedTuple

import torch
from torch import Tensor, nn

from sacrsa_agents.sac.networks import Linear, PerRun
from sacrsa_agents.sac.streams import Streams
from sacrsa_agents.sac_rsa.pair.sides import ListenerNetwork, SpeakerNetwork
from sacrsa_gym import checks
from sacrsa_gym.signalling import SignallingGame

EMBEDDING = 32
"""The width of a symbol, as a GRU takes it in."""
GAIN = 3.0
"""Scales the inputs and logits of networks with hidden layers, so that a language forms sooner."""

MakeModule = Callable[[SignallingGame], nn.Module]


class WholeMessageSpeaker(SpeakerNetwork):
    """Fixes the logits of every position at the start. Its state is those not yet used."""

    def logits(self, state: Tensor) -> Tensor:
        return state[..., : self.choices]

    def after(self, state: Tensor, choice: Tensor) -> Tensor:
        return state[..., self.choices :]


class TableSpeaker(WholeMessageSpeaker):
    def __init__(self, game: SignallingGame, streams: Streams) -> None:
        super().__init__(game)
        self.table = _zeros(streams, len(game.meanings), self.length * self.choices)

    def begin(self, meanings: Tensor) -> Tensor:
        return self.table.take_along_dim(meanings[..., None], dim=1)


class TableListener(ListenerNetwork):
    def __init__(self, game: SignallingGame, streams: Streams) -> None:
        super().__init__(game, whole_meanings=True)
        self.table = _zeros(streams, self.choices**self.length, len(game.meanings))

    def logits(self, heard: Tensor) -> Tensor:
        places = self.choices ** torch.arange(self.length, device=heard.device)
        return self.table.take_along_dim((heard * places).sum(-1, keepdim=True), dim=1)


class LinearSpeaker(WholeMessageSpeaker):
    """It has no bias, which would let a few symbols crowd out the rest."""

    def __init__(self, game: SignallingGame, streams: Streams) -> None:
        super().__init__(game)
        self.weights = _zeros(streams, self.values, self.length * self.choices)

    def begin(self, meanings: Tensor) -> Tensor:
        return self.features(meanings) @ self.weights

    def links(self) -> Tensor:
        return _block_norms(self.weights.mT, self.length, self.sizes)


class LinearListener(ListenerNetwork):
    def __init__(self, game: SignallingGame, streams: Streams) -> None:
        super().__init__(game)
        self.weights = _zeros(streams, self.length * self.choices, self.values)

    def logits(self, heard: Tensor) -> Tensor:
        return self.one_hot(heard).flatten(2) @ self.weights

    def links(self) -> Tensor:
        return _block_norms(self.weights, self.length, self.sizes)


class MLPSpeaker(WholeMessageSpeaker):
    def __init__(self, game: SignallingGame, streams: Streams, *hidden: int) -> None:
        super().__init__(game)
        self.network = _mlp(streams, [self.values, *hidden, self.length * self.choices])

    def begin(self, meanings: Tensor) -> Tensor:
        return GAIN * self.network(GAIN * self.features(meanings))


class MLPListener(ListenerNetwork):
    def __init__(self, game: SignallingGame, streams: Streams, *hidden: int) -> None:
        super().__init__(game)
        self.network = _mlp(streams, [self.length * self.choices, *hidden, self.values])

    def logits(self, heard: Tensor) -> Tensor:
        return GAIN * self.network(GAIN * self.one_hot(heard).flatten(2))


class GRUSpeaker(SpeakerNetwork):
    def __init__(self, game: SignallingGame, streams: Streams, hidden: int) -> None:
        super().__init__(game)
        self.first = Linear(streams, self.values, hidden)
        self.embed = PerRun(streams, partial(nn.Embedding, self.choices, EMBEDDING))
        self.cell = PerRun(streams, partial(nn.GRUCell, EMBEDDING, hidden))
        self.last = Linear(streams, hidden, self.choices, zero=True)

    def begin(self, meanings: Tensor) -> Tensor:
        return torch.tanh(GAIN * self.first(self.features(meanings)))

    def logits(self, state: Tensor) -> Tensor:
        return GAIN * self.last(state)

    def after(self, state: Tensor, choice: Tensor) -> Tensor:
        return self.cell(self.embed(choice), state)


class GRUListener(ListenerNetwork):
    def __init__(self, game: SignallingGame, streams: Streams, hidden: int) -> None:
        super().__init__(game)
        self.hidden = hidden
        self.embed = PerRun(streams, partial(nn.Embedding, self.choices, EMBEDDING))
        self.cell = PerRun(streams, partial(nn.GRUCell, EMBEDDING, self.hidden))
        self.last = Linear(streams, self.hidden, self.values, zero=True)

    def logits(self, heard: Tensor) -> Tensor:
        state = torch.zeros(*heard.shape[:2], self.hidden, device=heard.device)
        for choice in heard.unbind(-1):
            state = self.cell(self.embed(choice), state)
        return GAIN * self.last(state)


class OwnSpeaker(SpeakerNetwork):
    """The user's module. The state is the one-hot meaning, and then the one-hot choices so far."""

    def __init__(self, game: SignallingGame, streams: Streams, make: MakeModule) -> None:
        super().__init__(game)
        self.network = PerRun(streams, partial(make, game))

    def begin(self, meanings: Tensor) -> Tensor:
        return self.features(meanings)

    def logits(self, state: Tensor) -> Tensor:
        unsaid = self.values + self.length * self.choices - state.shape[-1]
        said = nn.functional.pad(state[..., self.values :], (0, unsaid))
        logits = self.network(state[..., : self.values], said.unflatten(-1, (self.length, -1)))
        return _with_width("speaker_network", logits, self.choices)

    def after(self, state: Tensor, choice: Tensor) -> Tensor:
        return torch.cat([state, self.one_hot(choice)], -1)


class OwnListener(ListenerNetwork):
    """The user's module."""

    def __init__(self, game: SignallingGame, streams: Streams, make: MakeModule) -> None:
        super().__init__(game)
        self.network = PerRun(streams, partial(make, game))

    def logits(self, heard: Tensor) -> Tensor:
        return _with_width("listener_network", self.network(self.one_hot(heard)), self.values)


class Kind(NamedTuple):
    """Each side is made from the game, the streams, and the hidden sizes or the user's function."""

    speaker: Callable[..., SpeakerNetwork]
    listener: Callable[..., ListenerNetwork]
    learning_rate: float
    layers: range = range(1)  # How many hidden layers it may have.


KINDS = {
    "linear": Kind(LinearSpeaker, LinearListener, learning_rate=0.6),
    "table": Kind(TableSpeaker, TableListener, learning_rate=0.3),
    "mlp": Kind(MLPSpeaker, MLPListener, learning_rate=0.015, layers=range(1, 101)),
    "gru": Kind(GRUSpeaker, GRUListener, learning_rate=0.025, layers=range(1, 2)),
}
OWN = Kind(OwnSpeaker, OwnListener, learning_rate=0.01)


def _mlp(streams: Streams, sizes: Sequence[int]) -> nn.Module:
    """With tanh between its layers: ReLU units die while the other side still babbles."""
    hidden = [nn.Sequential(Linear(streams, *two), nn.Tanh()) for two in pairwise(sizes[:-1])]
    return nn.Sequential(*hidden, Linear(streams, sizes[-2], sizes[-1], zero=True))


def _zeros(streams: Streams, rows: int, columns: int) -> nn.Parameter:
    runs = len(streams.counts)
    checks.cells("The weights", runs * rows * columns, "Use another network, or fewer runs.")
    return nn.Parameter(torch.zeros(runs, rows, columns))


def _block_norms(weights: Tensor, length: int, sizes: Sequence[int]) -> Tensor:
    """[run, position, attribute]: the norms of the blocks of [run, position × choice, value]."""
    blocks = weights.unflatten(1, (length, -1)).split(list(sizes), -1)
    return torch.stack([torch.linalg.vector_norm(block, dim=(2, 3)) for block in blocks], -1)


def _with_width(name: str, logits: Tensor, width: int) -> Tensor:
    if logits.shape[2:] != (width,):
        raise ValueError(
            f"{name}'s module must return logits [sample, {width}], not {list(logits.shape[1:])}."
        )
    return logits
