"""What agents read inside an environment: whether it has moved, and what its listener has learned.

A learning listener is half of any convention, and so is saved with the agent.
"""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from functools import lru_cache
from typing import Any

import numpy as np
from gymnasium.vector import AsyncVectorEnv, SyncVectorEnv, VectorEnv

from sacrsa_agents.core.spaces import AnyEnv, Array


def fingerprint(env: AnyEnv) -> object:
    """Something that changes when the environment is stepped or reset."""
    inner: Any = env.unwrapped
    if hasattr(inner, "interactions"):
        return inner.interactions
    # Copies that draw their random numbers ahead would give nothing away through np_random.
    if each_copy_has(inner, "interactions"):
        return inner.get_attr("interactions")
    if isinstance(inner, SyncVectorEnv):
        return [fingerprint(copy) for copy in inner.envs]
    generators = inner.np_random if isinstance(inner.np_random, tuple) else [inner.np_random]
    states = [generator.bit_generator.state for generator in generators]
    if isinstance(inner, VectorEnv) or states != [_seeded_state(inner.np_random_seed)]:
        return states
    # It has drawn no random number, so only its attributes can show that it has moved.
    return [
        value.tobytes() if isinstance(value, np.ndarray) else repr(value)
        for value in vars(inner).values()
        if isinstance(value, int | float | tuple | np.generic | np.ndarray)
    ]


@lru_cache(maxsize=4096)
def _seeded_state(seed: int) -> object:
    return np.random.PCG64(max(seed, 0)).state


def listener_memories(env: AnyEnv) -> dict[str, Array]:
    """The memory of each listener in `env` that learns, by the number of its copy."""
    inner: Any = env.unwrapped
    if each_copy_has(inner, "listener_memory"):
        memories = inner.get_attr("listener_memory")
    else:
        memories = (getattr(inner, "listener_memory", None),)
    return {str(copy): memory for copy, memory in enumerate(memories) if memory is not None}


def restore_listeners(env: AnyEnv, memories: Mapping[str, Array]) -> None:
    """Deal memories out to the copies in turn. A listener ignores the memory of another."""
    if not memories:
        return
    inner: Any = env.unwrapped
    each = [memories[copy] for copy in sorted(memories, key=int)]
    if each_copy_has(inner, "listener_memory"):
        dealt = [each[copy % len(each)] for copy in range(inner.num_envs)]
        inner.set_attr("listener_memory", dealt)
    elif hasattr(inner, "listener_memory"):
        inner.listener_memory = each[0]


@contextmanager
def listeners_kept(env: AnyEnv) -> Iterator[None]:
    """Protect the listeners from a seeded reset, which wipes what they have learned."""
    memories = listener_memories(env)
    yield
    restore_listeners(env, memories)


def each_copy_has(env: AnyEnv, attribute: str) -> bool:
    """Whether `env` is a sync or async vector of single environments that all have this."""
    if not isinstance(env, SyncVectorEnv | AsyncVectorEnv):
        return False
    return all(env.call("has_wrapper_attr", attribute))
