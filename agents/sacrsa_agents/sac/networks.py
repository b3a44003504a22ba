"""Networks with a leading axis of runs: [run, sample, input] in, [run, sample, output] out.

Each run has weights of its own, so one batched product trains them all and none affects another.
"""

from collections.abc import Callable, Sequence
from functools import partial
from itertools import pairwise

import torch
from torch import Tensor, nn

from sacrsa_agents.sac.replay import Batch
from sacrsa_agents.sac.settings import Settings
from sacrsa_agents.sac.streams import Purpose, Streams

MOST_WEIGHTS = 200_000_000
LARGE_OBSERVATION, LARGE_RETURN, LEAST_SHARE = 16, 10, 0.06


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
    """

    def __init__(self, streams: Streams, sizes: Sequence[int]) -> None:
        super().__init__()
        weights = len(streams.counts) * sum((1 + into) * out for into, out in pairwise(sizes))
        if weights > MOST_WEIGHTS:
            raise ValueError(
                f"Layers of widths {list(sizes)} need {weights:,} weights in all, and the limit is "
                f"{MOST_WEIGHTS:,}. Use a narrower net_arch, smaller observations or fewer runs."
            )
        self.hidden = nn.ModuleList(Linear(streams, *pair) for pair in pairwise(sizes[:-1]))
        self.last = Linear(streams, sizes[-2], sizes[-1], zero=True)

    def forward(self, inputs: Tensor) -> Tensor:
        for layer in self.hidden:
            inputs = layer(inputs).relu_()
        return self.last(inputs)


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


class WithShortcut(nn.Module):
    """layers(x) + gain · linear(x).

    Adam moves each weight by about its learning rate, so the linear part learns `gain` times as
    fast. It takes up large gaps, such as that between rewards of −20 and −1, and leaves the layers
    the fine detail.
    """

    gain: Tensor

    def __init__(self, layers: nn.Module, linear: Linear, gain: float) -> None:
        super().__init__()
        self.layers, self.linear = layers, linear
        self.register_buffer("gain", torch.full((len(linear.bias), 1, 1), float(gain)))

    def forward(self, inputs: Tensor) -> Tensor:
        return torch.addcmul(self.layers(inputs), self.gain, self.linear(inputs))


def suit_shortcuts(actor: nn.Module, critics: nn.Module, sizes: Batch, gamma: float) -> None:
    """Lower the gains where a step of the shortcut would add more noise than the task can bear.

    A step grows with the size of the observations. And the critics need large steps only if
    returns are large. `sizes` holds the mean absolute value of each part of the first transitions.
    """
    episode_length = 1 / (1 - gamma * (1 - sizes.terminated)).clamp(min=1e-6)
    for_returns = (sizes.rewards * episode_length / LARGE_RETURN).clamp(LEAST_SHARE, 1)
    for_inputs = (LARGE_OBSERVATION / sizes.observations.sum(dim=-1, keepdim=True)).clamp(max=1)
    for network, share in (
        (actor, for_inputs),
        (critics, (for_inputs * for_returns).repeat(2, 1, 1)),
    ):
        for module in network.modules():
            if isinstance(module, WithShortcut):
                module.gain.mul_(share)


class Twins(nn.Module):
    """Two networks for each run, in one batched pass: outputs are [twin, run, sample, output]."""

    def __init__(self, settings: Settings, seeds: Sequence[int], inputs: int, outputs: int) -> None:
        super().__init__()
        both = [2 * seed + twin for twin in (0, 1) for seed in seeds]
        self.network = make_network(settings, Streams(both, Purpose.CRITICS), inputs, outputs)

    def forward(self, inputs: Tensor) -> Tensor:
        return self.network(torch.cat([inputs, inputs])).unflatten(0, (2, -1))


def make_network(settings: Settings, streams: Streams, inputs: int, outputs: int) -> nn.Module:
    """The network that `settings` describe, for each run of `streams`."""
    layers: nn.Module
    if settings.network is None:
        layers = MLP(streams, [inputs, *settings.net_arch, outputs])
    elif isinstance(settings.network, nn.Module):
        raise ValueError(
            "network must be a function of (inputs, outputs) that makes a new module, since the "
            "actor and each critic need their own. It cannot be a module itself."
        )
    else:
        layers = PerRun(streams, partial(settings.network, inputs, outputs)).eval()
        found = layers(torch.zeros(len(layers), 2, inputs)).shape[2:]
        if found != (outputs,):
            raise ValueError(f"network must give {outputs} outputs a sample, not {list(found)}.")
    if not settings.shortcut:
        return layers
    return WithShortcut(layers, Linear(streams, inputs, outputs, zero=True), settings.shortcut)
