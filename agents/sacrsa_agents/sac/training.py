"""What every learner with networks needs from torch: a device, an optimiser, and its state."""

import copy
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from sacrsa_agents.core import checkpoint
from sacrsa_agents.core.spaces import Array

_PRODUCTS_A_THREAD = 2**23  # Of one pass through a network. With fewer, a thread only waits.


def as_device(name: str) -> torch.device:
    """The torch device of that name, if this machine has it. "auto" prefers CUDA."""
    if name == "auto":
        name = "cuda" if torch.cuda.is_available() else "cpu"
    try:
        return torch.zeros(1, device=name).device
    except (RuntimeError, AssertionError) as error:
        reason = str(error).partition("\n")[0]
        raise ValueError(f"device {name!r} cannot be used ({reason}). Use device='cpu'.") from None


def to_device(array: Array, device: torch.device) -> Tensor:
    """The array as a tensor there, without waiting for the device to finish its work."""
    return torch.from_numpy(array).to(device, non_blocking=device.type == "cuda")


@contextmanager
def threads_for(network: nn.Module, batch_size: int) -> Iterator[None]:
    """Use as many of the caller's threads as `network` is large enough to keep busy."""
    callers = torch.get_num_threads()
    products = batch_size * sum(weights.numel() for weights in network.parameters())
    torch.set_num_threads(min(callers, max(1, products // _PRODUCTS_A_THREAD)))
    try:
        yield
    finally:
        torch.set_num_threads(callers)


def adam(
    module: nn.Module, learning_rate: float, compiled: bool = False, **options: Any
) -> torch.optim.Adam:
    """Torch's Adam, which treats each weight apart, and so each run. `options` are Adam's.

    Torch creates the moments at the first step. Here they exist at once, for `tensors_of`.
    """
    weights = [one for one in module.parameters() if one.requires_grad]
    # A compiler can follow the differentiable form. Without one, the fused form is the fastest.
    form = {"differentiable" if compiled else "fused": True, "capturable": weights[0].is_cuda}
    optimiser = torch.optim.Adam([{"params": weights, **form}], learning_rate, **options)
    for one in weights:
        optimiser.state[one] = {
            "step": one.new_zeros(()),
            "exp_avg": torch.zeros_like(one),
            "exp_avg_sq": torch.zeros_like(one),
        }
    return optimiser


def descend(losses: Tensor, *optimisers: torch.optim.Optimizer) -> None:
    """One gradient step on `losses` [run]. Runs share no weights, so their sum serves them all."""
    losses.sum().backward(inputs=[one for optimiser in optimisers for one in _weights(optimiser)])
    for optimiser in optimisers:
        optimiser.step()
        optimiser.zero_grad()


class SlowCopy(nn.Module):
    """A copy of `leader` that is called like it, and follows it by Polyak averaging."""

    def __init__(self, leader: nn.Module) -> None:
        super().__init__()
        self.module = copy.deepcopy(leader).requires_grad_(False)
        self._pairs = list(zip(self.module.parameters(), leader.parameters(), strict=True))

    def forward(self, *inputs: Tensor | None) -> Any:
        return self.module(*inputs)

    @torch.no_grad()
    def follow(self, share: float | Tensor) -> None:
        """copy ← (1 − share) · copy + share · leader."""
        for own, leaders in self._pairs:
            own.lerp_(leaders, share)


def tensors_of(**parts: nn.Module | torch.optim.Optimizer) -> dict[str, Tensor]:
    """Every tensor that these modules and optimisers hold, by name. They are not copies."""
    tensors: dict[str, Tensor] = {}
    for name, part in parts.items():
        if isinstance(part, nn.Module):
            tensors |= part.state_dict(prefix=f"{name}.", keep_vars=True)
        else:
            for place, weights in enumerate(_weights(part)):
                tensors |= {f"{name}.{place}.{k}": v for k, v in part.state[weights].items()}
    return tensors


def to_arrays(tensors: Mapping[str, Tensor]) -> dict[str, Array]:
    """Copies for a checkpoint."""
    return {name: tensor.numpy(force=True).copy() for name, tensor in tensors.items()}


def from_arrays(tensors: Mapping[str, Tensor], arrays: Mapping[str, Array]) -> None:
    """Write what `to_arrays` gave back into the tensors, after checking it."""
    for name, tensor in tensors.items():
        dtype = torch.empty(0, dtype=tensor.dtype).numpy().dtype
        stored = checkpoint.field(arrays, name, tuple(tensor.shape), dtype)
        if not np.isfinite(stored).all():
            raise ValueError(f"its array {name!r} is not finite")
        tensor.detach().copy_(torch.from_numpy(stored))


def _weights(optimiser: torch.optim.Optimizer) -> list[Tensor]:
    return [weights for group in optimiser.param_groups for weights in group["params"]]
