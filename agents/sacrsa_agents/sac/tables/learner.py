"""Soft Actor-Critic on tables, where both of its steps have closed forms.

    critic:  Q(s,a) = the buffer's mean of  r + γ (1 − d) V_target(s′)     (least squares)
    actor:   π(a|s) ∝ exp(Q(s,a) / temperature)                            (the KL projection)

Twin critics fitted to one buffer in closed form are equal, so one table stands for both, and
their clipped minimum cannot underestimate.
"""

from collections.abc import Mapping

import numpy as np

from sacrsa_agents.core import checkpoint
from sacrsa_agents.core.learner import Task, Transitions
from sacrsa_agents.core.spaces import Array
from sacrsa_agents.sac.tables.buffer import Buffer, extend
from sacrsa_agents.sac.tables.exploration import EVEN_SHARE, Wheels, blurred_policy, wanted_visits
from sacrsa_agents.sac.tables.successors import Successors
from sacrsa_gym import checks
from sacrsa_gym.probability import Bools, Floats, Ints, entropy, soft_maximum

OPTIMISM = 2.0  # Standard errors by which an action gets the benefit of the doubt.
SHORTEST_ROUND = 32
GROWTH = 8  # By default, a round adds one step for every so many steps before it.


class Tables:
    """The tabular learner, for any number of independent runs.

    Args:
        learning_rate: The share of its weight that old experience loses at each step. By default
            0, unless the environment says that its listener changes.
        learning_starts: Steps before the first update.
        train_freq: Steps between updates. By default rounds grow with the experience so far.
        gradient_steps: The most backups in one update. They stop at an exact fixed point.
        tau: The Polyak step of the target table after each backup.
    """

    def __init__(
        self,
        task: Task,
        learning_rate: float | None = None,
        learning_starts: int = 0,
        train_freq: int | None = None,
        gradient_steps: int = 32,
        tau: float = 1.0,
    ) -> None:
        spaces, runs = task.spaces, len(task.seeds)
        self.task = task
        self.buffer = Buffer(runs, spaces.n_features, spaces.n_actions)
        self._cells = spaces.n_features * spaces.n_actions
        self._teaches = not task.metadata.get("independent_copies", True)
        if learning_rate is None:
            learning_rate = 1 / (400 + 4 * self._cells) if self._teaches else 0.0
        self._learning_rate = checks.number("learning_rate", learning_rate, 0, 0.5)
        self._learning_starts = checks.integer("learning_starts", learning_starts)
        self._train_freq = train_freq
        if train_freq is not None:
            checks.integer("train_freq", train_freq, 1)
        self._backups = checks.integer("gradient_steps", gradient_steps, 1, 10_000)
        self._tau = checks.number("tau", tau, 1e-6, 1)
        self._successors = Successors(self.buffer)
        self._wheels = Wheels(task.seeds, spaces.n_actions)
        self._target: Floats = np.zeros((0, spaces.n_actions))
        self._updated_at = 0
        self._q: Floats | None = None  # None once the buffer holds more than it was fitted to.

    def next_update(self, steps: int) -> int:
        # An update costs as much as the table is large, so rounds first double up to its size.
        length = max(SHORTEST_ROUND, min(steps, self._cells // 2, 2**14), steps // GROWTH)
        if self._learning_rate:
            length = min(length, int(np.ceil(0.25 / self._learning_rate)))
        return max(steps + (self._train_freq or length), self._learning_starts)

    def act(self, observations: Array, masks: Bools | None, runs: Ints) -> Ints:
        buffer = self.buffer
        rows = buffer.rows(runs, observations)
        if np.count_nonzero(rows < 0):
            new = slice(len(buffer.runs), None)
            buffer.add_rows(runs, observations, masks)
            self._wheels.add_rows(buffer.runs[new], buffer.states[new], buffer.legal[new])
            self._target = extend(self._target, buffer.sums[new])
            self._q = None
            rows = buffer.rows(runs, observations)
        return self._wheels.turn(rows, masks, repeats=self.task.spaces.copies > buffer.n_runs)

    def store(self, transitions: Transitions) -> None:
        self.task.temperature.note(transitions)
        self._successors.add(self.buffer.add(transitions), transitions)
        self._q = None

    def update(self, steps: int) -> dict[str, Floats]:
        buffer, temperature = self.buffer, self.task.temperature
        temperature.refresh()
        if self._learning_rate:
            # A long round is among what is forgotten, so something must be kept.
            self._forget(max((1 - self._learning_rate) ** (steps - self._updated_at), 1e-3))
        self._updated_at = steps
        self._q, self._target[:] = self._fit()
        q, visits = self._q, buffer.counts.sum(axis=-1)
        samples = buffer.total(visits)
        weights = visits / samples[buffer.runs]
        allowed = np.where(buffer.legal, q, -np.inf)
        policy, values = soft_maximum(allowed, self._row_temperatures())
        entropies = buffer.total(weights * entropy(policy))
        explained = buffer.total((buffer.sums * buffer.means()).sum(axis=-1))
        residual = np.maximum(buffer.squares - explained, 0)
        repeats = buffer.total(np.maximum(buffer.counts - 1, 0).sum(axis=-1))
        self._explore(q, noise=np.sqrt(residual / np.maximum(repeats, 1)))
        if temperature.tuned:
            # Newton's method: entropy grows with the log-temperature by the variance of log π.
            logits = (q - (policy * q).sum(axis=-1, keepdims=True)) / self._row_temperatures()
            slope = buffer.total(weights * (policy * logits**2).sum(axis=-1))
            temperature.adapt(entropies, rate=1 / np.maximum(slope, 0.02))
        if temperature.tuned or self._successors:
            self._q = None
        return {
            "actor_loss": -buffer.total(weights * values),
            "critic_loss": residual / samples,
            "entropy": entropies,
        }

    def probabilities(self, observations: Array, masks: Bools | None) -> Floats:
        if masks is None:
            masks = self.look_up(self.buffer.legal, observations, True)
        allowed = np.where(masks, self.q_values(observations), -np.inf)
        return soft_maximum(allowed, self.task.temperature.values[:, None, None])[0]

    def q_values(self, observations: Array) -> Floats:
        """Fitted to all experience, also that since the last update."""
        if self._q is None:
            self._q, _ = self._fit()
        return self.look_up(self._q, observations, 0.0)

    def look_up(self, table: Array, states: Array, unvisited: float) -> Array:
        """A table of rows, rearranged as [run, state, action]."""
        rows = self.buffer.rows(np.arange(self.buffer.n_runs)[:, None], states)
        found = np.full((*rows.shape, table.shape[-1]), unvisited, dtype=table.dtype)
        found[rows >= 0] = table[rows[rows >= 0]]
        return found

    def state(self) -> dict[str, Array]:
        return checkpoint.nest(
            buffer=self.buffer.state(),
            successors=self._successors.state(),
            wheels=self._wheels.state(),
            critic={"target": self._target, "updated_at": np.array(self._updated_at)},
        )

    def restore(self, state: Mapping[str, Array], version: int) -> None:
        self.buffer.restore(checkpoint.part(state, "buffer"))
        self._successors.restore(checkpoint.part(state, "successors"))
        self._wheels.restore(checkpoint.part(state, "wheels"), len(self.buffer.runs))
        target = checkpoint.field(state, "critic.target", self.buffer.counts.shape, np.float64)
        self._target = checks.numbers("target", target)
        self._updated_at = int(checkpoint.field(state, "critic.updated_at", (), np.int64))

    def _fit(self) -> tuple[Floats, Floats]:
        """The critic and its target. An untried action is taken to be as bad as any that was."""
        buffer = self.buffer
        tried, rewards = buffer.counts > 0, buffer.means()
        worst = buffer.lowest(np.where(tried, rewards, np.inf).min(axis=-1))
        q = np.where(tried, rewards, worst[buffer.runs, None])
        if not self._successors:
            return q, q
        inner, future = self._successors.expectation(q, self._temperatures(), worst)
        tried, rewards, worst = tried[inner], rewards[inner], worst[buffer.runs[inner], None]
        target = self._target[inner]
        for _ in range(self._backups):
            fitted = np.where(tried, rewards + self.task.gamma * future(target), np.inf)
            fitted = np.where(tried, fitted, np.minimum(fitted.min(-1, keepdims=True), worst))
            if np.array_equal(fitted, target):
                break
            target = self._tau * fitted + (1 - self._tau) * target
        targets = q.copy()
        q[inner], targets[inner] = fitted, target
        return q, targets

    def _explore(self, q: Floats, noise: Floats) -> None:
        """Plan the next round's visits, given the standard deviation of each run's rewards."""
        buffer, temperatures = self.buffer, self._row_temperatures()
        untried = buffer.legal & (buffer.counts == 0)
        if self._teaches:
            # This listener learns from all that is said, so steady exploring would wear its
            # language down to babble. Speak by the policy, and explore less and less.
            share = EVEN_SHARE / (1 + self._updated_at / (4 * self._cells))
            self._wheels.plan(blurred_policy(q, temperatures, buffer.legal, share), untried)
            return
        doubt = OPTIMISM * noise[buffer.runs, None] / np.sqrt(np.maximum(buffer.counts, 1))
        hopes = q + doubt
        if self._successors:  # An action is also as promising as what is untried just after it.
            best = -buffer.lowest(-hopes.max(axis=-1))
            hopes = np.where(untried, best[buffer.runs, None], hopes)
            inner, future = self._successors.expectation(hopes, self._temperatures(), best)
            hopes[inner] = (buffer.means() + doubt)[inner] + self.task.gamma * future(hopes[inner])
        self._wheels.plan(wanted_visits(hopes, temperatures, buffer.counts, buffer.legal), untried)

    def _forget(self, keep: float) -> None:
        self.buffer.forget(keep)
        self._successors.forget(keep)

    def _temperatures(self) -> Floats:
        return self.task.temperature.values

    def _row_temperatures(self) -> Floats:
        return self._temperatures()[self.buffer.runs, None]
