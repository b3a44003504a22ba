"""RSA in memo, which needs Python 3.12. memo fixes U and M as it compiles: set them and reload."""

# memo reads these functions as its own language, and not as Python.
# ruff: noqa
# fmt: off

import jax
from memo import memo

U = globals().get("U", range(1))
M = globals().get("M", range(1))


@jax.jit
def at(array, *index):
    return array[index]


@memo
def literal[u: U, m: M](truth: ..., prior: ...):
    listener: knows(u)
    listener: chooses(m in M, wpp=at(truth, u, m) * at(prior, m))
    return Pr[listener.m == m]


@memo
def speak[m: M, u: U](rationality, before: ..., costs: ...):
    speaker: knows(m)
    speaker: chooses(u in U, wpp=exp(rationality * (log(at(before, u, m)) - at(costs, u))))
    return Pr[speaker.u == u]


@memo
def listen[u: U, m: M](rationality, before: ..., prior: ..., costs: ...):
    listener: thinks[
        speaker: given(m in M, wpp=at(prior, m)),
        speaker: chooses(u in U, wpp=exp(rationality * (log(at(before, u, m)) - at(costs, u))))
    ]
    listener: observes [speaker.u] is u
    listener: knows(m)
    return listener[Pr[speaker.m == m]]


def rsa(depth, rationality, truth, prior, costs):
    """The speaker and listener at `depth`."""
    def level(_, listener):
        return listen(rationality, listener, prior, costs)

    before = jax.lax.fori_loop(1, depth, level, literal(truth, prior))
    return speak(rationality, before, costs), level(depth, before)
