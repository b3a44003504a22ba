"""An agent's place in its environment, which survives a checkpoint.

An environment cannot be saved without pickle. But a seeded one repeats itself, so the actions
since its seeded reset are logged, and replayed on the first step after loading.
"""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager, nullcontext

import numpy as np
from gymnasium.vector import AsyncVectorEnv, SyncVectorEnv, VectorEnv

from sacrsa_agents.core.checkpoint import field, nest, part
from sacrsa_agents.core.environments import (
    fingerprint,
    listener_memories,
    listeners_kept,
    restore_listeners,
)
from sacrsa_agents.core.single import SingleStepper
from sacrsa_agents.core.spaces import AnyEnv, Array, Spaces
from sacrsa_agents.core.transitions import Act, Transitions
from sacrsa_agents.core.vector import VectorStepper
from sacrsa_gym.probability import Bools, Ints

LONGEST_LOG = 2**28  # Bytes. Past this, a loaded agent starts a new episode.


class Experience:
    """Gathers an agent's transitions from `env`, and remembers where in its episodes they stopped.

    Call `claim` before collecting, and `release` before anybody else may use `env`.
    """

    def __init__(self, env: AnyEnv, spaces: Spaces, seeds: tuple[int, ...]) -> None:
        self.env, self.spaces, self.seeds = env, spaces, seeds
        self._check_runs_are_independent()
        self.steps = np.zeros(len(seeds), dtype=np.int64)  # Of each run.
        self._stepper = (
            VectorStepper(env, spaces, len(seeds))
            if isinstance(env, VectorEnv)
            else SingleStepper(env, spaces)
        )
        self._dtype = np.min_scalar_type(spaces.n_actions) if spaces.discrete else np.float64
        self._log: bytearray | None = bytearray()  # None if it cannot be replayed.
        self._restarts = 0
        self._started = self._keeps_listeners = False
        self._left_as: object = None

    def claim(self) -> None:
        """Take up the episode where it was left, or start another if the environment has moved."""
        if not self._started:
            with listeners_kept(self.env) if self._keeps_listeners else nullcontext():
                self._replay()
            self._started = True
        elif self._left_as != fingerprint(self.env):
            self._log = None
            if self.env.metadata.get("independent_copies", True):
                self._replay()
            else:  # A seed would also wipe what the listener has learned.
                self._stepper.reset(None)
        self._left_as = None

    @contextmanager
    def lent(self) -> Iterator[None]:
        """Let others use the environment for a while."""
        self.release()
        yield
        self.claim()

    def release(self) -> None:
        """Note how the environment is left, so that `claim` can tell whether it has moved."""
        self._left_as = fingerprint(self.env)

    def collect(self, act: Act, steps: int) -> Transitions:
        """About `steps` more steps of each run; `self.steps` counts them."""
        batch = self._stepper.collect(act, steps)
        self.steps += np.bincount(batch.runs, minlength=len(self.seeds))
        if self._log is not None:
            self._log += batch.actions.astype(self._dtype).tobytes()
            if len(self._log) > LONGEST_LOG:
                self._log = None
        return batch

    def state(self) -> dict[str, Array]:
        """The arrays that a checkpoint holds. The log is of no use once `env` has moved."""
        has_moved = self._left_as is not None and self._left_as != fingerprint(self.env)
        log = None if has_moved else self._log
        copies = 0 if log is None else self.spaces.copies
        return {
            "steps": self.steps,
            "restarts_and_copies": np.array([self._restarts, copies], dtype=np.uint64),
            "actions": np.frombuffer(bytes(log or b""), dtype=self._dtype),
            **nest(listeners=listener_memories(self.env)),
        }

    def restore(self, state: Mapping[str, Array]) -> None:
        self.steps = field(state, "steps", self.steps.shape, np.int64)
        self._restarts, copies = field(state, "restarts_and_copies", (2,), np.uint64).tolist()
        actions = field(state, "actions", (None,), self._dtype)
        if self.steps.min() < 0 or not np.isfinite(actions).all():
            raise ValueError("its record of steps is impossible")
        if self.spaces.discrete and (actions >= self.spaces.n_actions).any():
            raise ValueError("its log holds an action that the environment lacks")
        self._log = bytearray(actions.tobytes()) if copies == self.spaces.copies else None
        restore_listeners(self.env, part(state, "listeners"))
        self._keeps_listeners = bool(part(state, "listeners"))

    def _check_runs_are_independent(self) -> None:
        runs, copies = len(self.seeds), self.spaces.copies
        if copies % runs:
            raise ValueError(
                f"{runs} runs need a vector environment whose num_envs is a multiple of {runs}, "
                f"not {copies}. Use gym.make_vec(..., num_envs={runs})."
            )
        if runs > 1 and not self.env.metadata.get("independent_copies", True):
            raise ValueError(
                "The copies of env share a listener that changes, so runs would teach each other. "
                "Give each seed and temperature an agent and an environment of its own."
            )

    def _replay(self) -> None:
        """Reset with the seed, and repeat the logged actions. With no log, take a new seed."""
        if self._log is None:
            self._log = bytearray()
            self._restarts += 1
        self._stepper.reset(self._environment_seed())
        left = np.frombuffer(bytes(self._log), dtype=self._dtype)
        left = left.astype(np.int64) if self.spaces.discrete else left
        width = 1 if self.spaces.discrete else self.spaces.n_actions

        def logged(observations: Array, masks: Bools | None, runs: Ints) -> Array:
            nonlocal left
            actions, left = left[: len(runs) * width], left[len(runs) * width :]
            if len(actions) < len(runs) * width:
                raise EOFError
            return actions if self.spaces.discrete else actions.reshape(-1, width)

        try:
            while len(left):
                self._stepper.collect(logged, 1)
        except EOFError:  # Episodes end elsewhere, so this is not the environment of the log.
            self._log = None
            self._replay()

    def _environment_seed(self) -> int | list[int]:
        """Streams that neighbouring seeds do not share, and that do not depend on other runs."""
        per_copy = isinstance(self.env.unwrapped, SyncVectorEnv | AsyncVectorEnv)
        count = self.spaces.copies // len(self.seeds) if per_copy else 1
        seeds: list[int] = []
        for seed in self.seeds:
            stream = np.random.SeedSequence([seed, 2, self._restarts])
            seeds += stream.generate_state(count).tolist()
        if per_copy or (len(seeds) > 1 and hasattr(self.env.unwrapped, "interactions")):
            return seeds
        # Other native vector environments take one seed, so their runs share its stream.
        return seeds[0]
