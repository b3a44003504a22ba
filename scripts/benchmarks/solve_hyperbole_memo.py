"""The hyperbole model in memo: 10 utterances, 20 meanings and 5 questions under discussion."""

# memo reads these functions as its own language, and not as Python.
# ruff: noqa
# fmt: off

import jax
from memo import memo

U, M, Q = range(10), range(20), range(5)


@jax.jit
def at(array, *index):
    return array[index]


@memo
def answered[u: U, q: Q, m: M](truth: ..., prior: ..., questions: ...):
    listener: knows(u)
    listener: chooses(n in M, wpp=at(truth, u, n) * at(prior, n))
    return Pr[at(questions, q, listener.n) == at(questions, q, m)]


@memo
def joint[u: U, q: Q, m: M](rationality, literal: ..., prior: ..., costs: ...):
    listener: thinks[
        speaker: given(q in Q, wpp=1),
        speaker: given(m in M, wpp=at(prior, m)),
        speaker: chooses(u in U, wpp=exp(rationality * (log(at(literal, u, q, m)) - at(costs, u))))
    ]
    listener: observes [speaker.u] is u
    listener: knows(q, m)
    return listener[Pr[speaker.q == q and speaker.m == m]]


@jax.jit
def joints(rationalities, truth, prior, costs, questions):
    """The listener `[rationality, utterance, question, meaning]`."""
    literal = answered(truth, prior, questions)
    return jax.vmap(lambda rationality: joint(rationality, literal, prior, costs))(rationalities)
