"""Networks with a leading axis of runs: [run, sample, input] in, [run, sample, output] out.

Each run has weights of its own, so one batched product trains them all and none affects another.
"""

from collections.abc import Callable, Sequence
from itertools import pairwise

import torch
from torch import Tensor, nn

from sacrsa_agents.sac.streams import Streams


class Linear(nn.Module):
    """`torch.nn.Linear` for each run of `streams`. With `zero`, it starts as the zero function."""

    def __init__(self, streams: Streams, inputs: int, outputs: int, zero: bool = False) -> None:
        super().__init__()
        bound = 0.0 if zero else inputs**-0.5
        self.weight = nn.Parameter(bound * (2 * streams.uniform(inputs, outputs) - 1))
        self.bias = nn.Parameter(bound * (2 * streams.uniform(1, outputs) - 1))

    def forward(self, inputs: Tensor) -> Tensor:
        return torch.baddbmm(self.bias, inputs, self.weight)


class MLP(nn.Module):
    """A ReLU network for each run of `streams`. Its outputs start at zero.

    Args:
        streams: Draws the first weights.
        sizes: The counts of inputs, of the units in each hidden layer, and of outputs.
        shortcut: Whether a linear function of the inputs is added to the outputs.
    """

    def __init__(self, streams: Streams, sizes: Sequence[int], shortcut: bool = False) -> None:
        super().__init__()
        self.hidden = nn.ModuleList(Linear(streams, *pair) for pair in pairwise(sizes[:-1]))
        self.last = Linear(streams, sizes[-2], sizes[-1], zero=True)
        self.shortcut = Linear(streams, sizes[0], sizes[-1], zero=True) if shortcut else None

    def forward(self, inputs: Tensor) -> Tensor:
        features = inputs
        for layer in self.hidden:
            features = layer(features).relu_()
        outputs = self.last(features)
        return outputs if self.shortcut is None else outputs + self.shortcut(inputs)


class PerRun(nn.ModuleList):
    """An ordinary module for each run of `streams`, called in turn.

    Args:
        streams: Seeds the first weights. Torch's global generator is left as it was.
        make: Returns a new module, whose arguments and result have no axis for the run.
    """

    def __init__(self, streams: Streams, make: Callable[[], nn.Module]) -> None:
        super().__init__()
        for seed in streams.integers(2**32).tolist():
            with torch.random.fork_rng(devices=[]):
                torch.default_generator.manual_seed(seed)
                self.append(make())

    def forward(self, *inputs: Tensor) -> Tensor:
        return torch.stack([module(*own) for module, *own in zip(self, *inputs, strict=True)])
