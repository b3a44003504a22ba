"""Random numbers for many runs at once, made on the device where they are used.

Torch's generators fill a whole tensor from one stream, so a run's numbers would depend on its
neighbours. Here each run counts on from a start that its seed fixes, and each count is scrambled
by SplitMix64 (Steele, Lea and Flood, 2014). The integers are the same on every device.
"""

import math
from collections.abc import Sequence
from enum import IntEnum

import numpy as np
import torch
from torch import Tensor, nn

# SplitMix64's constants, as the signed integers with the same bits. Products wrap around.
_ROUNDS = (
    (0x9E3779B97F4A7C15 - 2**64, 30),
    (0xBF58476D1CE4E5B9 - 2**64, 27),
    (0x94D049BB133111EB - 2**64, 31),
)


class Purpose(IntEnum):
    """What each of SAC's streams draws."""

    EXPERIENCE = 0  # The actions that gather data, and the batches.
    ACTOR = 1  # Its first weights, and then a Gaussian's noise.
    CRITICS = 2


class Streams(nn.Module):
    """One random stream for each run. Every draw has a first axis for the run.

    Args:
        seeds: One for each run.
        purpose: Streams with the same seeds and another purpose are independent of these.

    >>> alone, together = Streams([7]), Streams([5, 6, 7])
    >>> torch.equal(alone.normal(4)[0], together.normal(4)[2])
    True
    """

    counts: Tensor

    def __init__(self, seeds: Sequence[int], purpose: int = 0) -> None:
        super().__init__()
        sequences = (np.random.SeedSequence(seed, spawn_key=[purpose]) for seed in seeds)
        starts = [int(sequence.generate_state(1, np.uint64)[0]) // 4 for sequence in sequences]
        self.register_buffer("counts", torch.tensor(starts))

    def uniform(self, *shape: int) -> Tensor:
        """[run, *shape], strictly between 0 and 1."""
        return (self.integers(2**23, *shape) + 0.5) / 2**23

    def normal(self, *shape: int) -> Tensor:
        """[run, *shape], from the standard normal distribution."""
        return math.sqrt(2) * torch.erfinv(2 * self.uniform(*shape) - 1)

    def choose(self, probabilities: Tensor) -> Tensor:
        """One index for each row of `probabilities` [run, ..., choice]. Zeros are never chosen."""
        waits = -self.uniform(*probabilities.shape[1:]).log()  # The first to arrive wins.
        return (probabilities / waits).argmax(-1)

    def integers(self, limit: int | Tensor, *shape: int) -> Tensor:
        """[run, *shape], from 0 to below `limit`, which is broadcast against them."""
        size = math.prod(shape)
        bits = self.counts[:, None] + torch.arange(size, device=self.counts.device)
        self.counts.add_(size)
        for multiplier, shift in _ROUNDS:
            bits = bits * multiplier
            bits = bits ^ (bits >> shift) & (2 ** (64 - shift) - 1)  # An unsigned shift.
        return bits.view(len(bits), *shape) % limit
