"""What a learning listener has learned, which is half of any convention, and so is saved too."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any

from gymnasium.vector import AsyncVectorEnv, SyncVectorEnv

from sacrsa_agents.core.spaces import AnyEnv, Array


def listener_memories(env: AnyEnv) -> dict[str, Array]:
    """The memory of each listener in `env` that learns, by the number of its copy."""
    inner: Any = env.unwrapped
    if isinstance(inner, SyncVectorEnv | AsyncVectorEnv):
        memories = inner.get_attr("listener_memory") if _all_have_listeners(inner) else ()
    else:
        memories = (getattr(inner, "listener_memory", None),)
    return {str(copy): memory for copy, memory in enumerate(memories) if memory is not None}


def restore_listeners(env: AnyEnv, memories: Mapping[str, Array]) -> None:
    """Deal memories out to the copies in turn. A listener ignores the memory of another."""
    if not memories:
        return
    inner: Any = env.unwrapped
    each = [memories[copy] for copy in sorted(memories, key=int)]
    if isinstance(inner, SyncVectorEnv | AsyncVectorEnv):
        if _all_have_listeners(inner):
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


def _all_have_listeners(envs: SyncVectorEnv | AsyncVectorEnv) -> bool:
    return all(envs.call("has_wrapper_attr", "listener_memory"))
