"""Multilayer perceptrons whose weights are one flat vector, and Adam on that vector."""

import math
from collections.abc import Sequence
from itertools import pairwise

import numpy as np
import torch
from torch import Tensor

# From this size on every side, oneDNN multiplies twice as fast as torch's BLAS on AMD processors.
_WIDE = 128


class MLP:
    """`members` ReLU networks of one shape, run together as batched products.

    `layers` and `layer_gradients` are (matrix, bias) views of `weights` and `gradient`, so an
    optimiser step or a Polyak average is a single operation.
    """

    def __init__(
        self, members: int, sizes: Sequence[int], rng: np.random.Generator, device: torch.device
    ) -> None:
        shapes = [(members, out, width) for into, out in pairwise(sizes) for width in (into, 1)]
        bounds = np.repeat(sizes[:-1], 2) ** -0.5  # As torch.nn.Linear starts.
        counts = [math.prod(shape) for shape in shapes]
        start = rng.uniform(-1, 1, sum(counts)) * np.repeat(bounds, counts)

        def as_layers(flat: Tensor) -> list[tuple[Tensor, Tensor]]:
            views = [p.view(shape) for p, shape in zip(flat.split(counts), shapes, strict=True)]
            return list(zip(views[::2], views[1::2], strict=True))

        self.members = members
        self.weights = torch.tensor(start, dtype=torch.float32, device=device)
        self.gradient = torch.zeros_like(self.weights)
        self.layers = as_layers(self.weights)
        self.layer_gradients = as_layers(self.gradient)

    def __call__(self, inputs: Tensor) -> Tensor:
        """Outputs [member, output, sample] for inputs [input, sample]."""
        return self.forward(inputs)[-1]

    def forward(self, inputs: Tensor) -> list[Tensor]:
        """What enters each layer, and last the outputs: all that a backward pass needs."""
        activations = [inputs.expand(self.members, -1, -1)]
        for matrix, bias in self.layers[:-1]:
            activations.append(_affine(matrix, activations[-1], bias).relu_())
        matrix, bias = self.layers[-1]
        activations.append(_affine(matrix, activations[-1], bias))
        return activations

    def backward(self, activations: list[Tensor], slope: Tensor) -> None:
        """Set `gradient` to ∂loss/∂weights, given `slope` = ∂loss/∂outputs."""
        for depth in reversed(range(len(self.layers))):
            matrix_gradient, bias_gradient = self.layer_gradients[depth]
            _product(slope, activations[depth].mT, out=matrix_gradient)
            torch.sum(slope, dim=2, keepdim=True, out=bias_gradient)
            if depth:
                slope = self._back_through(depth, activations, slope)

    def input_slope(self, activations: list[Tensor], slope: Tensor, last: int) -> Tensor:
        """∂loss/∂inputs [input, sample] for the `last` inputs, given `slope` = ∂loss/∂outputs."""
        for depth in reversed(range(1, len(self.layers))):
            slope = self._back_through(depth, activations, slope)
        return _product(self.layers[0][0][:, :, -last:].mT, slope).sum(dim=0)

    def _back_through(self, depth: int, activations: list[Tensor], slope: Tensor) -> Tensor:
        """The slope before the ReLU that feeds layer `depth`."""
        slope = _product(self.layers[depth][0].mT, slope)
        return _relu_backward(slope, activations[depth], 0, grad_input=slope)


class Adam:
    """Adam (Kingma and Ba, 2015) on one network, with torch's default constants."""

    def __init__(self, network: MLP) -> None:
        self.network = network
        self.mean = torch.zeros_like(network.weights)
        self.square = torch.zeros_like(network.weights)
        self.steps = network.weights.new_zeros(())

    def step(self, learning_rate: float) -> None:
        """Descend the network's `gradient`."""
        # The kernel of torch.optim.Adam(fused=True), whose wrapper takes ten times as long a step
        # and a second to import.
        torch._fused_adam_(
            [self.network.weights],
            [self.network.gradient],
            [self.mean],
            [self.square],
            [],
            [self.steps.add_(1)],
            lr=learning_rate,
            beta1=0.9,
            beta2=0.999,
            weight_decay=0.0,
            eps=1e-8,
            amsgrad=False,
            maximize=False,
        )


_relu_backward = torch.ops.aten.threshold_backward.grad_input


def _is_wide(left: Tensor, right: Tensor) -> bool:
    _, rows, inner = left.shape
    return (
        rows >= _WIDE
        and inner >= _WIDE
        and right.shape[2] >= _WIDE
        and left.is_cpu
        and torch.backends.mkldnn.is_available()
    )


def _product(left: Tensor, right: Tensor, out: Tensor | None = None) -> Tensor:
    if not _is_wide(left, right):
        return torch.bmm(left, right, out=out)
    linear = torch.ops.mkldnn._linear_pointwise.default
    members = [linear(a, b, None, "none", [], "") for a, b in zip(left, right.mT, strict=True)]
    return torch.stack(members, out=out)


def _affine(matrix: Tensor, inputs: Tensor, bias: Tensor) -> Tensor:
    if _is_wide(matrix, inputs):
        return _product(matrix, inputs).add_(bias)
    return torch.baddbmm(bias, matrix, inputs)
