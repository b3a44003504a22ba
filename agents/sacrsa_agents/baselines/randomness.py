"""A private copy of the global random generators, which are the only ones that SB3 uses."""

import random
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np
import torch


class PrivateRandomness:
    """Inside `lent()`, the global generators continue this stream; outside, the caller's."""

    def __init__(self, seed: int) -> None:
        words = np.random.SeedSequence(seed).generate_state(2).tolist()
        self._state = (
            random.Random(seed).getstate(),
            np.random.RandomState(words[0]).get_state(),
            torch.Generator().manual_seed(words[1]).get_state(),
        )

    @contextmanager
    def lent(self) -> Iterator[None]:
        callers = _swap(self._state)
        try:
            yield
        finally:
            self._state = _swap(callers)


def _swap(state: tuple[Any, Any, Any]) -> tuple[Any, Any, Any]:
    previous = random.getstate(), np.random.get_state(), torch.get_rng_state()  # noqa: NPY002
    random.setstate(state[0])
    np.random.set_state(state[1])  # noqa: NPY002
    torch.set_rng_state(state[2])
    return previous
