"""The critic's step in closed form: the soft Bellman backup, under the buffer's own frequencies.

    Q(s,a) = r(s,a) + γ · Σ P(s′|s,a) · V_target(s′)
    V(s)   = temperature · log Σ reference(a|s) · exp(Q(s,a) / temperature)

An untried action is taken to be as bad as any that was tried, and so is a state never acted in.
"""

import numpy as np

from sacrsa_agents.sac.tables.buffer import Buffer, totals
from sacrsa_agents.sac.tables.successors import Edges
from sacrsa_gym.probability import Floats, soft_maximum


def soft_policy(q: Floats, log_prior: Floats, temperature: Floats) -> tuple[Floats, Floats]:
    """The actor's step in closed form, π ∝ reference · exp(Q / temperature), and its value V."""
    return soft_maximum(q + temperature * log_prior, temperature)


def fit(
    buffer: Buffer,
    rewards: Floats,
    edges: Edges,
    target: Floats,
    temperatures: Floats,
    gamma: float,
    tau: float,
    backups: int,
) -> tuple[Floats, Floats]:
    """Q and its new target, both [row, action], after at most `backups` backups from `target`."""
    tried, worst = buffer.counts > 0, buffer.lowest(rewards)[buffer.runs]
    q = np.where(tried, rewards, worst[:, None])
    if not len(edges.cells):
        return q, q
    log_prior, temperature = buffer.log_prior(), temperatures[buffer.runs, None]
    _, values = soft_policy(q, log_prior, temperature)
    narrowed_rows = edges.targets[edges.narrowed]
    narrowed_prior = np.where(edges.forbidden, -np.inf, log_prior[narrowed_rows])

    # Only rows that lead somewhere change. In a tree they are few, since most rows are leaves.
    inner, places = np.unique(edges.sources, return_inverse=True)
    inner_cells = places * buffer.n_actions + edges.cells % buffer.n_actions
    tried, rewards, inner_target = tried[inner], rewards[inner], target[inner]
    target = q.copy()
    for _ in range(backups):
        target[inner] = inner_target
        _, values[inner] = soft_policy(inner_target, log_prior[inner], temperature[inner])
        next_values = np.where(edges.targets < 0, worst[edges.sources], values[edges.targets])
        if len(narrowed_rows):
            _, next_values[edges.narrowed] = soft_policy(
                target[narrowed_rows], narrowed_prior, temperature[narrowed_rows]
            )
        future = totals(inner_cells, edges.chances * next_values, rewards.size)
        fitted = np.where(tried, rewards + gamma * future.reshape(rewards.shape), np.inf)
        fitted = np.where(tried, fitted, np.minimum(fitted.min(axis=-1), worst[inner])[:, None])
        if np.array_equal(fitted, inner_target):
            break
        inner_target = tau * fitted + (1 - tau) * inner_target
    q[inner], target[inner] = fitted, inner_target
    return q, target
