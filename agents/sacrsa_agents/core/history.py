"""An agent's metrics, as checkpoints and TensorBoard store them."""

import os
import tempfile
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import numpy as np

from sacrsa_agents.core.checkpoint import field
from sacrsa_agents.core.spaces import Array
from sacrsa_gym.probability import Floats


def add_round(
    history: dict[str, list[Any]],
    steps: int,
    metrics: Mapping[str, float | Floats],
    run_axis: tuple[int, ...],
) -> None:
    """Append one round's metrics: a number each, or with several runs an array."""
    history["steps"].append(steps)
    for name, value in metrics.items():
        entry = np.array(value) if run_axis else np.asarray(value).item()
        history.setdefault(name, []).append(entry)


def history_arrays(history: Mapping[str, list[Any]]) -> dict[str, Array]:
    return {name: np.array(values, dtype=np.float64) for name, values in history.items()}


def history_lists(arrays: Mapping[str, Array], run_axis: tuple[int, ...]) -> dict[str, list[Any]]:
    history: dict[str, list[Any]] = {
        "steps": [int(steps) for steps in field(arrays, "steps", (None,), np.float64)]
    }
    for name in sorted(arrays.keys() - {"steps"}):
        shape = (None, *run_axis) if arrays[name].size else (0,)
        values = field(arrays, name, shape, np.float64)
        history[name] = list(values) if run_axis else values.tolist()
    return history


class TensorBoard:
    """Logs of one agent, in a new folder under `root`. Several runs are logged as their mean."""

    def __init__(self, root: str | os.PathLike[str], agent: object) -> None:
        if find_spec("tensorboard") is None:
            raise ValueError("tensorboard_log needs: pip install 'sacrsa[tensorboard]'.")
        try:
            Path(root).mkdir(parents=True, exist_ok=True)
            self.folder = tempfile.mkdtemp(prefix=f"{type(agent).__name__}_", dir=root)
        except OSError as error:
            raise ValueError(f"Cannot write to tensorboard_log {root}: {error.strerror}.") from None
        self._writer: Any = None

    @contextmanager
    def open(self) -> Iterator[None]:
        from torch.utils.tensorboard import SummaryWriter

        with SummaryWriter(self.folder) as self._writer:
            yield
        self._writer = None

    def write(self, metrics: Mapping[str, float | Floats], steps: int) -> None:
        for name, value in metrics.items():
            self._writer.add_scalar(f"train/{name}", np.mean(value), steps)
