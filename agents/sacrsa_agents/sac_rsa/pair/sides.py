"""What every speaker and every listener does, whatever its network. Axes are [run, sample, ...].

A *choice* is what may stand at one position of a message, counted from 0 as a network's outputs
are. The game's own numbers may start at 1, so `forward` takes and returns those.
"""

from abc import ABC, abstractmethod
from typing import TypeVar

import numpy as np
import torch
from torch import Tensor, nn

from sacrsa_gym.probability import log
from sacrsa_gym.rsa import solve
from sacrsa_gym.signalling import SignallingGame

FALSE = -20.0
"""The first logit of a false word. It is finite, so that a misheard word has a finite reward."""


class Side(nn.Module, ABC):
    """A speaker or a listener. `sizes` and `values` are the attributes that it sees in meanings."""

    columns: Tensor
    """[meaning, attribute]: where each of a meaning's values stands among all the values."""
    literal: Tensor | None
    """The literal speaker's or listener's log table, to which the network's logits are added."""

    def __init__(self, game: SignallingGame, role: str, whole_meanings: bool = False) -> None:
        super().__init__()
        self.length, self.choices = game.messages.length, len(game.messages.numbers)
        self.variable_length = game.messages.variable_length
        self.first_number = game.messages.numbers.start
        self.sizes = (len(game.meanings),) if whole_meanings else game.attributes
        self.values = sum(self.sizes)
        columns = np.argwhere(np.ones(self.sizes)) + np.cumsum([0, *self.sizes[:-1]])
        self.register_buffer("columns", torch.tensor(columns), persistent=False)
        literal = None
        if game.lexicon is not None:
            table = getattr(solve(game.lexicon, depth=0), role)
            literal = torch.tensor(log(table).clip(min=FALSE), dtype=torch.float32)
        self.register_buffer("literal", literal, persistent=False)

    def features(self, meanings: Tensor) -> Tensor:
        """The one-hot attributes of these meanings, [run, sample, value]."""
        blank = torch.zeros(*meanings.shape, self.values, device=meanings.device)
        return blank.scatter_(-1, self.columns[meanings], 1.0)

    def one_hot(self, choices: Tensor) -> Tensor:
        blank = torch.zeros(*choices.shape, self.choices, device=choices.device)
        return blank.scatter_(-1, choices[..., None], 1.0)

    def links(self) -> Tensor | None:
        """How strongly each position is tied to each attribute, if the network is linear."""
        return None


class SpeakerNetwork(Side):
    """π(u|m), one symbol at a time. Its state is one row of numbers for each sample."""

    def __init__(self, game: SignallingGame) -> None:
        super().__init__(game, "speaker")

    @abstractmethod
    def begin(self, meanings: Tensor) -> Tensor:
        """The state before the first symbol."""

    @abstractmethod
    def logits(self, state: Tensor) -> Tensor:
        """The logits of the next choice."""

    @abstractmethod
    def after(self, state: Tensor, choice: Tensor) -> Tensor:
        """The state after this choice."""

    def log_policy(self, state: Tensor, meanings: Tensor) -> Tensor:
        """log π(next choice | meaning, choices so far)."""
        logits = self.logits(state)
        if self.literal is not None:
            logits = logits + self.literal[meanings]
        return logits.log_softmax(-1)

    def forward(self, meanings: Tensor, uniform: Tensor | None) -> tuple[Tensor, Tensor]:
        """Messages [run, meaning, sample, position] for `meanings` [run, meaning], and their log π.

        `uniform` has a number in [0, 1) for each choice. With None, each choice is the likeliest.
        """
        samples = 1 if uniform is None else uniform.shape[2]
        state = self.begin(meanings).repeat_interleave(samples, dim=1)
        meanings = meanings.repeat_interleave(samples, dim=1)
        said: list[Tensor] = []
        total = state.new_zeros(meanings.shape)
        going = torch.ones_like(meanings)  # It is 0 once the message has ended.
        for position in range(self.length):
            if said:
                state = self.after(state, said[-1])
            log_policy = self.log_policy(state, meanings)
            if uniform is None:
                choice = log_policy.argmax(-1)
            else:
                choice = _draw(log_policy.detach().exp(), uniform[..., position].flatten(1))
            total = total + going * log_policy.gather(-1, choice[..., None])[..., 0]
            said.append(going * choice)
            if self.variable_length:
                going = going * (choice > 0)
        messages = torch.stack(said, -1) + self.first_number
        return messages.unflatten(1, (-1, samples)), total.unflatten(1, (-1, samples))

    def log_table(self, meanings: Tensor) -> Tensor:
        """log π of every message, [run, meaning, message], in the order of `Messages.all`.

        It walks down the tree of messages, so the network sees each prefix once for each meaning.
        """
        symbols = torch.arange(int(self.variable_length), self.choices, device=meanings.device)
        state = self.begin(meanings)
        log_prefix = state.new_zeros(meanings.shape, dtype=torch.float64)[..., None]
        ended = []  # The messages of each length that is short of the longest.
        for position in range(self.length):
            if position:
                last = symbols.repeat(*state.shape[:2])
                state = self.after(state.repeat_interleave(len(symbols), dim=1), last)
            log_policy = self.log_policy(state, meanings).view(*log_prefix.shape, self.choices)
            log_longer = log_prefix[..., None] + log_policy  # [run, meaning, prefix, choice]
            if self.variable_length:
                ended.append(log_longer[..., 0])
            log_prefix = log_longer[..., symbols].flatten(2)
        return torch.cat([*ended, log_prefix], -1)


class ListenerNetwork(Side):
    """L(m|u), as a product of one distribution for each attribute."""

    def __init__(self, game: SignallingGame, whole_meanings: bool = False) -> None:
        super().__init__(game, "listener", whole_meanings)

    @abstractmethod
    def logits(self, heard: Tensor) -> Tensor:
        """[run, sample, value], for the choices `heard` [run, sample, position]."""

    def log_beliefs(self, messages: Tensor) -> list[Tensor]:
        """For each attribute, log L(its value | u), as [run, sample, value]."""
        heard = messages - self.first_number
        logits = self.logits(heard)
        if self.literal is not None:
            logits = logits + self.literal[heard[..., 0]]
        return [one.log_softmax(-1) for one in logits.split(self.sizes, -1)]

    def likeliest(self, messages: Tensor) -> Tensor:
        """The likeliest value of each attribute, [run, sample, attribute]."""
        return torch.stack([one.argmax(-1) for one in self.log_beliefs(messages)], -1)

    def forward(self, messages: Tensor, meanings: Tensor) -> Tensor:
        """log L(m|u) of each of `meanings` [run, sample, candidate]."""
        columns = self.columns[meanings]
        of_values = torch.cat(self.log_beliefs(messages), -1).gather(-1, columns.flatten(2))
        return of_values.view_as(columns).sum(-1)


def _draw(chances: Tensor, uniform: Tensor) -> Tensor:
    """An index along the last axis of `chances`, for each number in [0, 1)."""
    cumulative = chances.cumsum(-1)
    return (cumulative < uniform[..., None] * cumulative[..., -1:]).sum(-1)


Network = TypeVar("Network", SpeakerNetwork, ListenerNetwork)
