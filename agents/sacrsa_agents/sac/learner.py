"""SAC with networks as a `Learner`: NumPy arrays outside, tensors on the device inside."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping
from contextlib import AbstractContextManager
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from sacrsa_agents.core import checkpoint
from sacrsa_agents.core.learner import Task
from sacrsa_agents.core.spaces import Array
from sacrsa_agents.core.transitions import Transitions
from sacrsa_agents.sac import training
from sacrsa_agents.sac.acceleration import Compiled, Replayed
from sacrsa_agents.sac.algorithm import SoftActorCritic
from sacrsa_agents.sac.migration import from_version_1
from sacrsa_agents.sac.networks import suit_shortcuts
from sacrsa_agents.sac.replay import Batch, ReplayBuffer, places_in_run
from sacrsa_agents.sac.settings import Settings
from sacrsa_agents.sac.streams import Purpose, Streams
from sacrsa_gym import checks
from sacrsa_gym.probability import Floats, Ints

_ROWS_AT_ONCE = 2**16  # Of all runs together, when the policy or the critics are read.


class NetworkLearner(ABC):
    """Stores transitions and runs rounds of updates. A subclass gives the kind of action.

    Attributes:
        sac: The networks and their update.
        steps: The environment steps of each run, at the last round.
        updates: The gradient steps so far.
    """

    takes = Settings
    fixed = (
        "net_arch",
        "buffer_size",
        "textbook",
        "shortcut",
        "scale_rewards",
        "constant_deviation",
    )

    def __init__(self, task: Task, **settings: Any) -> None:
        self.task, self.settings = task, Settings.given(settings).for_task(task)
        self.runs, self.device = len(task.seeds), training.as_device(task.device)
        actor, critics = (network.to(self.device) for network in self._actor_and_critics())
        self.sac = SoftActorCritic(actor, critics, task.gamma, self.settings)
        self.streams = Streams(task.seeds, Purpose.EXPERIENCE).to(self.device)
        assert self.settings.buffer_size is not None  # `for_task` has filled it in.
        self.buffer = ReplayBuffer(task.spaces, self.runs, self.settings.buffer_size, self.device)
        self.steps = self.updates = 0
        self._copies = task.copies_a_run
        self._updates_a_round = self.settings.updates_a_round(self._copies)
        # On the processor and with no compiling, each of these three is the plain method.
        explore = self._compiled(self._explore, actor=actor, streams=self.streams)
        self._fast_explore = self._replayed(explore)
        self._fast_update = self._compiled(self._update_on, **self._parts())
        self._fast_sample_and_update = self._replayed(self._sample_and_update)

    @property
    def reward_unit(self) -> Floats:
        """For each run, the reward that the networks count as 1."""
        scale = self.task.temperature.reward_scale
        return scale if self.settings.scale_rewards else np.ones(self.runs)

    def next_update(self, steps: int) -> int:
        """The count of steps, above `steps`, at which the next round is due."""
        due = steps + self.settings.train_freq * self._copies
        return max(due, self.settings.learning_starts or 0)

    @abstractmethod
    def store(self, transitions: Transitions) -> None:
        """Add to the replay buffer."""

    @torch.enable_grad()  # The caller may have turned gradients off.
    def update(self, steps: int) -> dict[str, Floats]:
        """A round of updates after `steps` steps in all. Returns the metrics of its last update."""
        if not self.buffer.stored.all():
            raise ValueError("Store a transition of each run before the first update.")
        temperature = self.task.temperature
        temperature.refresh()
        unit, count = self.reward_unit, self._updates_a_round
        units = self._tensor(unit[:, None, None])
        temperatures = self._tensor((temperature.values / unit)[:, None, None])
        if not self.updates:
            self._suit_shortcuts(self._as_batch(self.buffer.mean_sizes(), units))
        for _ in range(count):
            last = self._fast_sample_and_update(units, temperatures)
        metrics = last.cpu().numpy().astype(np.float64)  # The round's only wait for the device.
        if not np.isfinite(metrics).all():
            raise ValueError(
                f"The losses overflowed after {steps:,} steps. Scale the rewards and observations "
                "of env to a moderate size, or lower learning_rate."
            )
        actor_loss, critic_loss, entropy = metrics
        temperature.adapt(entropy, rate=count * self.settings.learning_rate)
        self.steps, self.updates = steps, self.updates + count
        return {
            "actor_loss": actor_loss * unit,
            "critic_loss": critic_loss * unit**2,
            "entropy": entropy,
        }

    def session(self) -> AbstractContextManager[None]:
        """Limit torch to the threads that these networks keep busy."""
        return training.threads_for(self.sac.actor, self.settings.batch_size)

    def state(self) -> dict[str, Array]:
        """Everything that the rest of the run depends on."""
        return {
            "counts": np.array([self.steps, self.updates], np.int64),
            **training.to_arrays(training.tensors_of(**self._parts())),
            **checkpoint.nest(buffer=self.buffer.state()),
        }

    def restore(self, state: Mapping[str, Array], version: int) -> None:
        """Take back what `state` gave in that format."""
        if version == 1:
            state = self.state() | from_version_1(state, self.task.spaces, self.settings)
        counts = checkpoint.field(state, "counts", (2,), np.int64).tolist()
        self.steps, self.updates = (checks.integer("counts", count) for count in counts)
        training.from_arrays(training.tensors_of(**self._parts()), state)
        self.buffer.restore(checkpoint.part(state, "buffer"))
        self._fast_sample_and_update = self._replayed(self._sample_and_update)

    @abstractmethod
    def _actor_and_critics(self) -> tuple[nn.Module, nn.Module]: ...

    @abstractmethod
    def _explore(self, *inputs: Tensor) -> Tensor:
        """The actions that gather data. Inputs and actions are [run, copy, ...]."""

    def _store(self, transitions: Transitions, *log_references: Array) -> None:
        """Add transitions whose actions are as the critics take them."""
        s, a, r, next_s, d, *_, runs = transitions
        if not (np.isfinite(s).all() and np.isfinite(next_s).all()):
            raise ValueError("env gave an observation that is NaN or infinite in float32.")
        self.task.temperature.note_rewards(r, runs)
        rows = self.buffer.rows
        self.buffer.add(runs, [s, a, r, next_s, d, *log_references])
        if self.buffer.rows is not rows:  # It has grown, and so has moved.
            self._fast_sample_and_update = self._replayed(self._sample_and_update)

    def _suit_shortcuts(self, sizes: Batch) -> None:
        sac = self.sac
        actors = nn.ModuleList([sac.actor, sac.average_actor])
        critics = nn.ModuleList([sac.critics, sac.targets, sac.average_critics])
        suit_shortcuts(actors, critics, sizes, sac.gamma)

    def _sample_and_update(self, reward_unit: Tensor, temperature: Tensor) -> Tensor:
        # Sampling is not compiled, since the buffer changes shape as it grows.
        rows = self.buffer.sample(self.settings.batch_size, self.streams)
        return self._fast_update(rows, reward_unit, temperature)

    def _update_on(self, rows: Tensor, reward_unit: Tensor, temperature: Tensor) -> Tensor:
        return self.sac.update(self._as_batch(rows, reward_unit), temperature)

    def _as_batch(self, rows: Tensor, reward_unit: Tensor) -> Batch:
        batch = self.buffer.unpack(rows)
        return batch._replace(rewards=batch.rewards / reward_unit)

    @torch.no_grad()
    def _explore_by_run(self, runs: Ints, *arrays: Array) -> Array:
        """`_explore` on rows that belong to `runs`. Copies that are resetting leave gaps."""
        places = places_in_run(runs)
        shape = self.runs, max(self._copies, places.max() + 1)
        inputs = [np.zeros((*shape, rows.shape[1]), np.float32) for rows in arrays]
        for grid, rows in zip(inputs, arrays, strict=True):
            grid[runs, places] = rows
        return self._fast_explore(*map(self._tensor, inputs)).cpu().numpy()[runs, places]

    @torch.no_grad()
    def _for_every_run(self, function: Callable[..., Tensor], *arrays: Array) -> Floats:
        """`function` of the same rows for every run, as [run, row, ...]."""
        size = max(1, _ROWS_AT_ONCE // self.runs)
        parts = (self._tensor(rows).expand(self.runs, -1, -1).split(size, dim=1) for rows in arrays)
        results = [function(*inputs).cpu() for inputs in zip(*parts, strict=True)]
        return torch.cat(results, dim=1).double().numpy()

    def _compiled(self, function: Callable[..., Tensor], **uses: Any) -> Callable[..., Tensor]:
        """`function`, compiled if the settings ask. It `uses` these modules and optimisers."""
        state = list(training.tensors_of(**uses).values())
        return Compiled(function, state) if self.settings.compile else function

    def _replayed(self, function: Callable[..., Tensor]) -> Callable[..., Tensor]:
        """`function`, as a CUDA graph on a GPU."""
        return Replayed(function) if self.device.type == "cuda" else function

    def _tensor(self, array: Array) -> Tensor:
        return training.to_device(np.asarray(array, np.float32), self.device)

    def _parts(self) -> dict[str, Any]:
        """All that an update changes."""
        return {
            "sac": self.sac,
            "actor_optimiser": self.sac.actor_optimiser,
            "critic_optimiser": self.sac.critic_optimiser,
            "streams": self.streams,
        }
