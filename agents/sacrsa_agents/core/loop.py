"""The training loop of our own agents: act, store, and update when a round is due."""

import inspect
import os
from abc import abstractmethod
from collections.abc import Callable, Mapping, Sequence
from contextlib import nullcontext
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from sacrsa_agents.core import checkpoint
from sacrsa_agents.core.agent import Agent
from sacrsa_agents.core.experience import Experience
from sacrsa_agents.core.learner import Learner, Task
from sacrsa_agents.core.spaces import AnyEnv, Array
from sacrsa_agents.core.trainable import Rounds
from sacrsa_gym import checks
from sacrsa_gym.probability import Floats

LARGEST_BATCH = 2**15  # Transitions held at once, which keeps them in the processor's cache.


def build_learner(learner: Callable[..., Learner], task: Task, settings: dict[str, Any]) -> Learner:
    """The learner, after a check that names any misspelt setting.

    One that takes `**settings` names their dataclass in its attribute `takes`.
    """
    if settings:
        shared = list(inspect.signature(SoftAgent).parameters)[1:-1]
        own = inspect.signature(getattr(learner, "takes", learner)).parameters
        for name in settings:
            checks.one_of("setting", name, [*shared, *(one for one in own if one != "task")])
    return learner(task, **settings)


class SoftAgent(Agent):
    """The agent maximises reward − temperature · KL(policy ‖ reference).

    Args:
        env: A single or a vector environment, in any autoreset mode.
        temperature: The weight of the entropy bonus or KL term, or "auto" to tune it. The default
            is 1 in sacrsa's environments, and elsewhere follows the size of the rewards.
        seed: Seeds the agent and the environment; by default 0. If it or `temperature` is a
            sequence, each pair is an independent run, with an equal share of the copies of `env`.
        gamma: The discount. By default the environment's own (1 for sacrsa's), or else 0.99.
        reference: For discrete actions, a policy in any form that `regret` takes. The default is
            none, which makes the objective reward + temperature · entropy.
        target_entropy: Tune the temperature, from the one given, to reach this many nats. By
            default it is not tuned.
        device: Where networks live: "cpu" (the default), "cuda", "mps" or "auto".
        tensorboard_log: A folder for TensorBoard logs of `history`; by default none.
        settings: Those of the learner.
    """

    def __init__(
        self,
        env: AnyEnv,
        temperature: ArrayLike | None = None,
        seed: int | Sequence[int] | Array = 0,
        *,
        gamma: float | None = None,
        reference: Any = None,
        target_entropy: float | None = None,
        device: str = "cpu",
        tensorboard_log: str | os.PathLike[str] | None = None,
        **settings: Any,
    ) -> None:
        if temperature is None and settings.get("textbook"):
            temperature = 1.0
        checks.one_of("device", str(device).partition(":")[0], ["cpu", "cuda", "mps", "auto"])
        super().__init__(
            env,
            temperature,
            seed,
            gamma=gamma,
            reference=reference,
            target_entropy=target_entropy,
            tensorboard_log=tensorboard_log,
            indexed=self._uses_indices(settings),
        )
        task = Task(
            self.spaces, self._temperature, self.gamma, self._reference, self.seeds, str(device)
        )
        self.learner: Any = self._make_learner(task, settings)
        self._experience = self._make_experience()
        self._next_update: int = self.learner.next_update(0)
        self.history.update(actor_loss=[], critic_loss=[], entropy=[])
        self._fixed = (*self._fixed, *getattr(self.learner, "fixed", ()))
        self._arguments = {
            "temperature": np.array(temperature),
            "seed": np.array(seed),
            "gamma": self.gamma,
            "target_entropy": target_entropy,
            **settings,
        }
        if hasattr(self.learner, "settings"):  # Defaults too: a later version may have others.
            self._arguments |= vars(self.learner.settings)

    def _rounds(self, goal: int, has_callback: bool) -> Rounds:
        learner, experience = self.learner, self._experience
        most_at_once = max(1, LARGEST_BATCH // len(self.seeds))
        with getattr(learner, "session", nullcontext)():
            experience.claim()
            while self.num_timesteps < goal:
                due = min(goal, self._next_update) - self.num_timesteps
                batch = experience.collect(learner.act, max(1, min(due, most_at_once)))
                self.num_timesteps = int(experience.steps.min())
                learner.store(batch)
                if batch.masks is not None and not self.spaces.indexed:
                    self._note_masks(batch.observations, batch.masks)
                if self.num_timesteps < self._next_update:
                    continue
                self._next_update = learner.next_update(self.num_timesteps)
                metrics = learner.update(self.num_timesteps)
                if self._temperature.tuned:
                    metrics = {**metrics, "temperature": self._temperature.values}
                with experience.lent() if has_callback else nullcontext():
                    yield metrics
            experience.release()

    @abstractmethod
    def _make_learner(self, task: Task, settings: dict[str, Any]) -> Learner:
        """The algorithm, with the settings that the agent itself does not take."""

    def _make_experience(self) -> Experience:
        return Experience(self.env, self.spaces, self.seeds)

    def _uses_indices(self, settings: Mapping[str, Any]) -> bool:
        """Whether the learner sees a Discrete observation as an index, and not as one-hot."""
        return True

    def _by_run(self, tables: Array) -> Floats:
        """A learner's tables, with a first axis for the run exactly if the user asked for runs."""
        return np.asarray(tables, dtype=np.float64).reshape(self.run_axis + tables.shape[-2:])

    def _state(self) -> tuple[dict[str, Any], dict[str, Array]]:
        header, arrays = super()._state()
        own = checkpoint.nest(learner=self.learner.state(), experience=self._experience.state())
        return header | {"next_update": self._next_update}, arrays | own

    def _restore(self, header: Mapping[str, Any], arrays: Mapping[str, Array]) -> None:
        super()._restore(header, arrays)
        self._next_update = checks.integer("next_update", header["next_update"], 1)
        self.learner.restore(checkpoint.part(arrays, "learner"), header["version"])
        self._experience.restore(checkpoint.part(arrays, "experience"))
        self.num_timesteps = int(self._experience.steps.min())
