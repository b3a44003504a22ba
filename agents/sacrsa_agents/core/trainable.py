"""What everything that learns has: `learn`, `history`, `save` and `load`."""

import os
import tempfile
from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Generator, Mapping
from contextlib import ExitStack, closing
from functools import cached_property
from importlib.util import find_spec
from pathlib import Path
from typing import Any, Self, TypeAlias

import numpy as np

from sacrsa_agents.core import checkpoint
from sacrsa_agents.core.reference import stored_reference
from sacrsa_agents.core.spaces import Array
from sacrsa_gym import checks
from sacrsa_gym.probability import Floats

Metrics: TypeAlias = Mapping[str, float | Floats]
"""What one round of updates reports, such as its losses: a number each, or one for each run."""

Rounds: TypeAlias = Generator[Metrics, None, None]


class Trainable(ABC):
    """Anything that learns in rounds of updates.

    A subclass trains in `_rounds`. For checkpoints it sets `_arguments`, may widen `_fixed`, and
    gives `_state`, `_check_match` and `_restore`.

    Args:
        run_axis: The shape that runs put in front of each result: (runs,), or () for one run.
        tensorboard_log: A folder for TensorBoard logs of `history`; by default none.

    Attributes:
        num_timesteps: The environment steps taken so far.
        history: A list for each metric, with one entry a round; "steps" says when.
    """

    _arguments: dict[str, Any]
    """Those that `load` gives the constructor again."""
    _fixed: Collection[str] = ("seed", "temperature")
    """The arguments that the stored state rests on, so that `load` cannot change them."""

    def __init__(
        self, run_axis: tuple[int, ...] = (), tensorboard_log: str | os.PathLike[str] | None = None
    ) -> None:
        self.run_axis = run_axis
        self.num_timesteps = 0
        self.history: dict[str, list[Any]] = {"steps": []}
        self._log_root = None if tensorboard_log is None else _checked_log_root(tensorboard_log)

    def learn(
        self,
        total_timesteps: float,
        callback: Callable[[Self], object] | None = None,
        progress_bar: bool = False,
    ) -> Self:
        """Train for that many more environment steps, rounded up to a step of all copies.

        Args:
            total_timesteps: How many steps to take. It may be written as 1e5.
            callback: Called with the agent after each round of updates; it stops training by
                returning False. The default is none.
            progress_bar: Whether to show a progress bar. The default is False.

        Returns:
            The agent itself.
        """
        goal = self.num_timesteps + checks.count("total_timesteps", total_timesteps)
        if callback is not None and not callable(callback):
            raise ValueError(f"callback must be a function of the agent, not {callback!r}.")
        with ExitStack() as stack:
            rounds = stack.enter_context(closing(self._rounds(goal, callback is not None)))
            if self._log_root:
                rounds = stack.enter_context(closing(self._logged(rounds)))
            if progress_bar:
                rounds = stack.enter_context(closing(self._with_progress_bar(rounds, goal)))
            for metrics in rounds:
                self.history["steps"].append(self.num_timesteps)
                for name, value in metrics.items():
                    entry = np.array(value) if self.run_axis else np.asarray(value).item()
                    self.history.setdefault(name, []).append(entry)
                answer = callback(self) if callback else None
                if answer is False or answer is np.False_:
                    break
        return self

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write a checkpoint to `path`, which `load` opens."""
        header, arrays = self._state()
        code = [name for name, value in self._arguments.items() if callable(value)]
        header |= {"arguments": self._arguments | dict.fromkeys(code), "code": code}
        history = {name: np.array(values, np.float64) for name, values in self.history.items()}
        checkpoint.write(path, header, arrays | checkpoint.nest(history=history))

    @classmethod
    def load(cls, path: str | os.PathLike[str], env: Any, **settings: Any) -> Self:
        """The agent that `save` wrote to `path`, ready to act or to go on learning.

        Args:
            path: The checkpoint.
            env: An environment with the same spaces and labels.
            settings: Arguments to replace the stored ones, such as `learning_rate`. Those that the
                stored state rests on, such as `seed` or `net_arch`, cannot change. Our own agents'
                `device` and `tensorboard_log` are not stored. Nor is code, so a network, a loss or
                a reference that was a function must be given again.
        """
        header, arrays = checkpoint.read(path)
        with checkpoint.blaming(path):
            cls._check_match(header, arrays, env)
            for name in header["code"]:
                if name not in settings:
                    raise ValueError(
                        f"it had its own {name}, which a checkpoint cannot hold. Give it again: "
                        f"load(path, env, {name}=...)."
                    )
            settings |= stored_reference(arrays, settings.pop("reference", None))
            agent = cls(env, **header["arguments"] | settings)
            for name in settings.keys() & agent._fixed:
                if not np.array_equal(settings[name], header["arguments"].get(name)):
                    raise ValueError(
                        f"its state rests on its own {name}. Leave {name} out, or make a new agent."
                    )
            if history := checkpoint.part(arrays, "history"):  # Baselines have it from format 3.
                agent.history = _history_lists(history, agent.run_axis)
            agent._restore(header, arrays)
        return agent

    @abstractmethod
    def _rounds(self, goal: int, has_callback: bool) -> Rounds:
        """Train until `num_timesteps` reaches `goal`, and yield after each round of updates.

        A callback runs during the yield, and may use the environment or end the training.
        """

    @abstractmethod
    def _state(self) -> tuple[dict[str, Any], dict[str, Array]]:
        """A checkpoint's header and arrays, apart from the arguments and the history."""

    @classmethod
    @abstractmethod
    def _check_match(cls, header: Mapping[str, Any], arrays: Mapping[str, Array], env: Any) -> None:
        """Refuse a checkpoint of another kind of agent, or of another kind of environment."""

    @abstractmethod
    def _restore(self, header: Mapping[str, Any], arrays: Mapping[str, Array]) -> None:
        """Take back what `_state` gave."""

    @cached_property
    def _log_folder(self) -> str:
        """A new folder, so that no two agents mix their logs."""
        return tempfile.mkdtemp(prefix=f"{type(self).__name__}_", dir=self._log_root)

    def _logged(self, rounds: Rounds) -> Rounds:
        """The same rounds, written to TensorBoard. Several runs are logged as their mean."""
        from torch.utils.tensorboard import SummaryWriter

        with SummaryWriter(self._log_folder) as writer:
            for metrics in rounds:
                for name, value in metrics.items():
                    writer.add_scalar(f"train/{name}", np.mean(value), self.num_timesteps)
                yield metrics

    def _with_progress_bar(self, rounds: Rounds, goal: int) -> Rounds:
        from rich.progress import Progress

        start = self.num_timesteps
        with Progress() as bar:
            task = bar.add_task(type(self).__name__, total=goal - start)
            for metrics in rounds:
                bar.update(task, completed=self.num_timesteps - start)
                yield metrics
            bar.update(task, completed=self.num_timesteps - start)


def runs_of(seed: Any, temperature: Any) -> tuple[tuple[int, ...], tuple[int, ...]]:
    """Each run's seed, and the `run_axis`. A run is one pair of a seed and a temperature."""
    seeds, temperatures = np.asarray(seed, dtype=object), np.asarray(temperature, dtype=object)
    lengths = {*seeds.shape, *temperatures.shape}
    if max(seeds.ndim, temperatures.ndim) > 1 or 0 in lengths or len(lengths - {1}) > 1:
        raise ValueError(
            "seed and temperature must each be one value or a flat sequence, and sequences must "
            f"have one length; their shapes are {seeds.shape} and {temperatures.shape}."
        )
    shape = np.broadcast_shapes(seeds.shape, temperatures.shape)
    each = np.broadcast_to(seeds, shape).flat
    return tuple(checks.integer("seed", one, 0, 2**63 - 1) for one in each), shape


def _history_lists(arrays: Mapping[str, Array], run_axis: tuple[int, ...]) -> dict[str, list[Any]]:
    steps = checkpoint.field(arrays, "steps", (None,), np.float64)
    history: dict[str, list[Any]] = {"steps": [int(one) for one in steps]}
    for name in sorted(arrays.keys() - {"steps"}):
        shape = (None, *run_axis) if arrays[name].size else (0,)
        values = checkpoint.field(arrays, name, shape, np.float64)
        history[name] = list(values) if run_axis else values.tolist()
    return history


def _checked_log_root(root: str | os.PathLike[str]) -> Path:
    if find_spec("tensorboard") is None:
        raise ValueError("tensorboard_log needs: pip install 'sacrsa[tensorboard]'.")
    try:
        Path(root).mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise ValueError(f"Cannot write to tensorboard_log {root}: {error.strerror}.") from None
    return Path(root).absolute()
