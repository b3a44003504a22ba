"""Multilayer perceptrons whose weights are one flat vector."""

import math
from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import Any

import numpy as np
import torch
from torch import Tensor

# From this size on every side, oneDNN multiplies twice as fast as torch's BLAS on AMD processors.
_WIDE = 128
MOST_WEIGHTS = 200_000_000


class MLP:
    """`members` ReLU networks of one shape, run together as batched products.

    `layers` and `layer_gradients` are (matrix, bias) views of `weights` and `gradient`, so an
    optimiser step or a Polyak average is a single operation. With `shortcut`, a linear function of
    the inputs is added to the outputs; it and the last bias are `weights[deep:]`. The last matrix
    then starts at zero, and while it still is, `linear_only` lets training skip the layers.
    """

    def __init__(
        self,
        members: int,
        sizes: Sequence[int],
        rng: np.random.Generator,
        device: torch.device,
        shortcut: bool = False,
    ) -> None:
        shapes = [(members, out, width) for into, out in pairwise(sizes) for width in (into, 1)]
        bounds = [into**-0.5 for into in sizes[:-1] for _ in range(2)]  # As torch.nn.Linear starts.
        if shortcut:
            shapes.append((members, sizes[-1], sizes[0]))
            bounds[-2:] = [0.0] * 3
        counts = [math.prod(shape) for shape in shapes]
        if sum(counts) > MOST_WEIGHTS:
            raise ValueError(
                f"Layers of widths {list(sizes)} need {sum(counts):,} weights, and the limit is "
                f"{MOST_WEIGHTS:,}. Use a narrower net_arch or smaller observations."
            )
        start = rng.uniform(-1, 1, sum(counts)) * np.repeat(bounds, counts)
        self.members, self.linear_only = members, False
        self.deep = sum(counts[:-2] if shortcut else counts)
        self.weights = torch.tensor(start, dtype=torch.float32, device=device)
        self.gradient = torch.zeros_like(self.weights)
        self._shapes = shapes
        self._seen: list[Tensor] = []  # What entered each layer in the last `forward`.
        self._make_views()

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state)
        self._make_views()  # Pickle turns views into copies.

    def __call__(self, inputs: Tensor) -> Tensor:
        """Outputs [member, output, sample] for inputs [input, sample]."""
        return self._run(self._room_for(inputs))

    def forward(self, inputs: Tensor) -> Tensor:
        """The same outputs, after which one backward pass may follow."""
        # Fresh memory for each batch would cost wide networks a third of their time in page faults.
        if self._seen and self._seen[0].shape[2] == inputs.shape[1]:
            self._seen[0] = inputs.expand(self.members, -1, -1)
        else:
            self._seen = self._room_for(inputs)
        if self._shortcut and self.linear_only:
            return torch.baddbmm(self.layers[-1][1], self._shortcut[0], self._seen[0])
        return self._run(self._seen)

    def backward(self, slope: Tensor) -> None:
        """Set `gradient` to ∂loss/∂weights, given `slope` = ∂loss/∂outputs."""
        if self._shortcut:
            _product(slope, self._seen[0].mT, self._shortcut[1])
            if self.linear_only:
                torch.sum(slope, dim=2, keepdim=True, out=self.layer_gradients[-1][1])
                return
        for depth in reversed(range(len(self.layers))):
            matrix_gradient, bias_gradient = self.layer_gradients[depth]
            _product(slope, self._seen[depth].mT, matrix_gradient)
            torch.sum(slope, dim=2, keepdim=True, out=bias_gradient)
            if depth:
                slope = _back_through_relu(self._transposed[depth], slope, self._seen[depth])

    def input_slope(self, slope: Tensor) -> Tensor:
        """∂loss/∂inputs [input, sample] through the layers, given `slope` = ∂loss/∂outputs."""
        for depth in reversed(range(1, len(self.layers))):
            slope = _back_through_relu(self._transposed[depth], slope, self._seen[depth])
        return torch.bmm(self._transposed[0], slope).sum(dim=0)

    def _make_views(self) -> None:
        counts = [math.prod(shape) for shape in self._shapes]
        parts, gradients = (
            [part.view(shape) for part, shape in zip(flat.split(counts), self._shapes, strict=True)]
            for flat in (self.weights, self.gradient)
        )
        self._shortcut = (parts.pop(), gradients.pop()) if self.deep < len(self.weights) else None
        self.layers = list(zip(parts[::2], parts[1::2], strict=True))
        self.layer_gradients = list(zip(gradients[::2], gradients[1::2], strict=True))
        self._transposed = [matrix.mT for matrix, _ in self.layers]

    def _room_for(self, inputs: Tensor) -> list[Tensor]:
        shapes = ((*bias.shape[:2], inputs.shape[1]) for _, bias in self.layers[:-1])
        return [inputs.expand(self.members, -1, -1), *map(inputs.new_empty, shapes)]

    def _run(self, seen: list[Tensor]) -> Tensor:
        for (matrix, bias), before, after in zip(self.layers, seen, seen[1:], strict=False):
            _affine(matrix, before, bias, after).relu_()
        matrix, bias = self.layers[-1]
        outputs = torch.baddbmm(bias, matrix, seen[-1])
        return outputs.baddbmm_(self._shortcut[0], seen[0]) if self._shortcut else outputs


_relu_backward = torch.ops.aten.threshold_backward.grad_input


def _product(left: Tensor, right: Tensor, out: Tensor) -> None:
    if _is_wide(left, right):
        for product, own in _each_product(left, right, out):
            own.copy_(product)
    else:
        torch.bmm(left, right, out=out)


def _affine(matrix: Tensor, inputs: Tensor, bias: Tensor, out: Tensor) -> Tensor:
    if not _is_wide(matrix, inputs):
        return torch.baddbmm(bias, matrix, inputs, out=out)
    for (product, own), shift in zip(_each_product(matrix, inputs, out), bias, strict=True):
        torch.add(product, shift, out=own)
    return out


def _back_through_relu(transposed: Tensor, slope: Tensor, activations: Tensor) -> Tensor:
    """`transposed @ slope` where the ReLU was active, written over its `activations`."""
    if slope.shape[1] == 1:  # An outer product, at which BLAS is slow. The sign is 1 where active.
        return activations.sign_().mul_(transposed).mul_(slope)
    if not _is_wide(transposed, slope):
        return _relu_backward(transposed.bmm(slope), activations, 0, grad_input=activations)
    for product, own in _each_product(transposed, slope, activations):
        _relu_backward(product, own, 0, grad_input=own)
    return activations


def _is_wide(left: Tensor, right: Tensor) -> bool:
    _, rows, inner = left.shape
    wide = rows >= _WIDE and inner >= _WIDE and right.shape[2] >= _WIDE
    return wide and left.is_cpu and torch.backends.mkldnn.is_available()


def _each_product(left: Tensor, right: Tensor, out: Tensor) -> Iterator[tuple[Tensor, Tensor]]:
    """Each member's product by oneDNN, which takes no batch, and that member's part of `out`."""
    for a, b, own in zip(left, right.mT, out, strict=True):
        yield torch.ops.mkldnn._linear_pointwise.default(a, b, None, "none", [], ""), own
