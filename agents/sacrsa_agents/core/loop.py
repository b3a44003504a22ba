"""The one training loop, and saving and loading, for every agent built on a `Learner`."""

import inspect
import os
from abc import abstractmethod
from collections.abc import Callable, Mapping, Sequence
from contextlib import ExitStack, nullcontext
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from sacrsa_agents.core import checkpoint
from sacrsa_agents.core.agent import Agent, default_gamma
from sacrsa_agents.core.experience import Experience
from sacrsa_agents.core.history import TensorBoard, add_round, history_arrays, history_lists
from sacrsa_agents.core.learner import Learner, Task
from sacrsa_agents.core.reference import stored_reference
from sacrsa_agents.core.runs import check_sharing, runs_of
from sacrsa_agents.core.spaces import AnyEnv, Array
from sacrsa_agents.core.temperature import Temperature
from sacrsa_gym import checks
from sacrsa_gym.probability import Floats

LARGEST_BATCH = 2**15  # Transitions held at once, which keeps them in the processor's cache.


def build(learner: Callable[..., Learner], task: Task, settings: dict[str, Any]) -> Learner:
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
        seeds, self._run_axis = runs_of(seed, temperature)
        super().__init__(env, seeds[0], self._uses_indices(settings), reference)
        self.gamma = checks.number("gamma", default_gamma(env) if gamma is None else gamma, 0, 1)
        self._temperature = Temperature(temperature, target_entropy, self.spaces, len(seeds))
        checks.one_of("device", str(device).partition(":")[0], ["cpu", "cuda", "mps", "auto"])
        task = Task(
            self.spaces,
            self._temperature,
            self.gamma,
            seeds,
            str(device),
            env.metadata,
            self._reference,
        )
        self.learner: Any = self._make_learner(task, settings)
        self._check_runs(len(seeds))
        self._experience = Experience(env, self.spaces, seeds, self._reference)
        self._next_update: int = self.learner.next_update(0)
        self._board = None if tensorboard_log is None else TensorBoard(tensorboard_log, self)
        self.history.update(actor_loss=[], critic_loss=[], entropy=[])
        self._shares_env = False  # A callback may use the environment between rounds.
        self._arguments = {
            "temperature": np.array(temperature),
            "seed": np.array(seed),
            "gamma": self.gamma,
            "target_entropy": target_entropy,
            **settings,
        }
        if hasattr(self.learner, "settings"):  # Defaults too: a later version may have others.
            self._arguments |= vars(self.learner.settings)

    @property
    def temperature(self) -> float | Floats:
        """The current temperature, or one for each run."""
        return self._temperature.values.copy() if self._run_axis else self._temperature.value

    def learn(
        self,
        total_timesteps: float,
        callback: Callable[[Self], object] | None = None,
        progress_bar: bool = False,
    ) -> Self:
        with ExitStack() as stack:
            stack.enter_context(getattr(self.learner, "session", nullcontext)())
            if self._board:
                stack.enter_context(self._board.open())
            self._shares_env = callback is not None
            return super().learn(total_timesteps, callback, progress_bar)

    def _train(self, steps: int, go_on: Callable[[], bool]) -> None:
        learner, experience = self.learner, self._experience
        goal = self.num_timesteps + steps
        most = max(1, LARGEST_BATCH // len(experience.seeds))
        experience.claim()
        while self.num_timesteps < goal:
            due = min(goal, self._next_update) - self.num_timesteps
            batch = experience.collect(learner.act, max(1, min(due, most)))
            self.num_timesteps = int(experience.steps.min())
            learner.store(batch)
            if batch.masks is not None and not self.spaces.indexed:
                self._note_masks(batch.observations, batch.masks)
            if self.num_timesteps >= self._next_update:
                self._next_update = learner.next_update(self.num_timesteps)
                self._record(learner.update(self.num_timesteps))
                with experience.lent() if self._shares_env else nullcontext():
                    if not go_on():
                        break
        experience.release()

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write a checkpoint to `path`, from which `load` resumes bit for bit."""
        code = [name for name, value in self._arguments.items() if callable(value)]
        header = {
            **checkpoint.identity(type(self).__name__, self.env),
            "arguments": self._arguments | dict.fromkeys(code),
            "code": code,
            "next_update": self._next_update,
            "predict_rng": self._predict_rng.bit_generator.state,
        }
        arrays = checkpoint.nest(
            learner=self.learner.state(),
            temperature=self._temperature.state(),
            reference=self._reference.state(),
            experience=self._experience.state(),
            history=history_arrays(self.history),
            masks={} if self._seen_masks is None else {"seen": self._seen_masks},
        )
        checkpoint.write(path, header, arrays)

    @classmethod
    def load(
        cls,
        path: str | os.PathLike[str],
        env: AnyEnv,
        device: str = "cpu",
        tensorboard_log: str | os.PathLike[str] | None = None,
        reference: Any = None,
        **settings: Any,
    ) -> Self:
        """The agent that `save` wrote to `path`.

        Args:
            path: The checkpoint.
            env: An environment with the same spaces and labels.
            device: Where networks live; by default "cpu".
            tensorboard_log: A folder for TensorBoard logs; by default none.
            reference: The agent's reference, if that was a function or an agent.
            settings: Settings to replace the stored ones, such as `learning_rate`. Those that the
                stored state rests on, such as `temperature` or `net_arch`, cannot change. A
                checkpoint holds no code, so a `network` or a loss must be given again.
        """
        header, arrays = checkpoint.read(path)
        with checkpoint.blaming(path):
            checkpoint.check_match(header, cls.__name__, env)
            reference = stored_reference(checkpoint.part(arrays, "reference"), reference)
            for name in {*header.get("code", ())} - settings.keys():
                raise ValueError(
                    f"it had its own {name}, which a checkpoint cannot hold. Give it again: "
                    f"load(path, env, {name}=...)."
                )
            agent = cls(
                env,
                **header["arguments"] | settings,
                reference=reference,
                device=device,
                tensorboard_log=tensorboard_log,
            )
            for name in {"seed", "temperature", *getattr(agent.learner, "fixed", ())} & {*settings}:
                if not np.array_equal(settings[name], header["arguments"].get(name)):
                    raise ValueError(
                        f"its state rests on its own {name}. Leave {name} out, or make a new agent."
                    )
            agent._restore(header, arrays)
        return agent

    @abstractmethod
    def _make_learner(self, task: Task, settings: dict[str, Any]) -> Learner: ...

    @abstractmethod
    def _uses_indices(self, settings: Mapping[str, Any]) -> bool:
        """Whether the learner sees a Discrete observation as an index, and not as one-hot."""

    def _check_runs(self, runs: int) -> None:
        check_sharing(self.env, self.spaces.copies, runs)

    def _by_run(self, tables: Array) -> Floats:
        """A learner's tables, with a first axis for the run exactly if the user asked for runs."""
        return np.asarray(tables, dtype=np.float64).reshape(self._run_axis + tables.shape[-2:])

    def _record(self, metrics: Mapping[str, float | Floats]) -> None:
        if self._temperature.tuned:
            metrics = {**metrics, "temperature": self._temperature.values}
        add_round(self.history, self.num_timesteps, metrics, self._run_axis)
        if self._board:
            self._board.write(metrics, self.num_timesteps)

    def _restore(self, header: Mapping[str, Any], arrays: Mapping[str, Array]) -> None:
        self._next_update = checks.integer("next_update", header["next_update"], 1)
        self._predict_rng.bit_generator.state = header["predict_rng"]
        self._temperature.restore(checkpoint.part(arrays, "temperature"))
        self.learner.restore(checkpoint.part(arrays, "learner"), header["version"])
        self._experience.restore(checkpoint.part(arrays, "experience"))
        self.num_timesteps = int(self._experience.steps.min())
        self.history = history_lists(checkpoint.part(arrays, "history"), self._run_axis)
        if "masks.seen" in arrays:
            shape = (self.spaces.n_features, self.spaces.n_actions)
            self._seen_masks = checkpoint.field(arrays, "masks.seen", shape, bool)
