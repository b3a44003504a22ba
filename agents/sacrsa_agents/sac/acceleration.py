"""Two ways to run a function of tensors faster. Neither changes what it computes.

Both record the function's tensor operations once for each shape of its inputs, backward passes and
optimiser steps included, and then repeat the record without its Python. So the function must not
read a tensor's values, as `.item()` or an `if` would, and later changes to its code go unnoticed.
"""

import gc
import warnings
from collections.abc import Callable, Sequence
from typing import Any

import torch
from torch import Tensor

Function = Callable[..., Tensor]


class Recorder:
    """Keeps a record of `function` for each shape of its inputs."""

    def __init__(self, function: Function) -> None:
        self.function = function
        self.records: dict[tuple[torch.Size, ...], Any] = {}

    def __getstate__(self) -> dict[str, Any]:
        return {**vars(self), "records": {}}  # A copy has other tensors, so it records again.


class Compiled(Recorder):
    """`function` as one program of `torch.compile`. `state` is every tensor that it holds on to."""

    def __init__(self, function: Function, state: Sequence[Tensor]) -> None:
        super().__init__(function)
        self.state = list(state)

    def __call__(self, *inputs: Tensor) -> Tensor:
        shapes = tuple(one.shape for one in inputs)
        if shapes not in self.records:
            self.records[shapes] = self._compile(inputs)
        with torch.no_grad():  # The backward passes are part of the trace.
            return self.records[shapes](*inputs, *self.state)

    def _compile(self, inputs: Sequence[Tensor]) -> Function:
        from torch.fx.experimental.proxy_tensor import make_fx

        # Alone, torch.compile would stop at each backward pass and each step of an optimiser.
        before = [one.detach().clone() for one in self.state]
        trace = make_fx(lambda *given: self.function(*given[: len(inputs)]))(*inputs, *self.state)
        for one, value in zip(self.state, before, strict=True):  # Tracing ran it for real.
            one.detach().copy_(value)
        for node in reversed(trace.graph.nodes):  # Optimisers leave marks for the profiler.
            if getattr(node.target, "namespace", None) == "profiler":
                trace.graph.erase_node(node)
        trace.recompile()
        options: dict[str, Any] = {
            "cpp_wrapper": inputs[0].is_cpu,  # On a GPU, the CUDA graph saves the calls' overhead.
            # This program is only ever called with these shapes, so it need not check them.
            "guard_filter_fn": torch.compiler.skip_all_guards_unsafe,
            "size_asserts": False,
        }
        return torch.compile(trace, fullgraph=True, dynamic=False, options=options)


class Replayed(Recorder):
    """`function` as a CUDA graph. Each call overwrites the last result.

    A graph holds addresses: make a new one after replacing a tensor that the function uses.
    """

    def __call__(self, *inputs: Tensor) -> Tensor:
        shapes = tuple(one.shape for one in inputs)
        if shapes not in self.records:
            return self._run_and_record(shapes, [one.clone() for one in inputs])
        graph, places, result = self.records[shapes]
        for place, one in zip(places, inputs, strict=True):
            place.copy_(one)
        graph.replay()
        return result

    def _run_and_record(self, shapes: tuple[torch.Size, ...], inputs: list[Tensor]) -> Tensor:
        """Capturing runs nothing, and needs a real call on a side stream before it."""
        device = inputs[0].device
        main, side = torch.cuda.current_stream(device), torch.cuda.Stream(device)
        side.wait_stream(main)
        with torch.cuda.stream(side), warnings.catch_warnings():
            warnings.filterwarnings("ignore", ".*capturable=True")  # Adam objects to this one call.
            result = self.function(*inputs)
        main.wait_stream(side)
        gc.collect()  # Freeing an earlier agent's graphs during the capture would spoil it.
        graph = torch.cuda.CUDAGraph()
        with torch.cuda.device(device), torch.cuda.graph(graph, stream=side):
            self.records[shapes] = graph, inputs, self.function(*inputs)
        return result
