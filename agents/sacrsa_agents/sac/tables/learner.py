"""Soft Actor-Critic on tables, where both of its steps have closed forms.

    critic:  Q(s,a) = the buffer's mean of  r + γ (1 − d) V_target(s′)     (least squares)
    actor:   π(a|s) ∝ reference(a|s) · exp(Q(s,a) / temperature)           (the KL projection)

Twin critics fitted to one buffer in closed form are equal, so one table stands for both, and
their clipped minimum cannot underestimate.
"""

from collections.abc import Mapping

import numpy as np

from sacrsa_agents.core import checkpoint
from sacrsa_agents.core.learner import Task
from sacrsa_agents.core.spaces import Array
from sacrsa_agents.core.transitions import Transitions
from sacrsa_agents.sac.tables.behaviour import Behaviour
from sacrsa_agents.sac.tables.buffer import Buffer, extend
from sacrsa_agents.sac.tables.critic import fit, soft_policy
from sacrsa_agents.sac.tables.exploration import plan, with_even_share
from sacrsa_agents.sac.tables.shrinkage import Shrinkage
from sacrsa_agents.sac.tables.successors import Edges, Successors
from sacrsa_gym import checks
from sacrsa_gym.probability import Bools, Floats, Ints, entropy

SHORTEST_ROUND = 32
GROWTH = 8  # By default, a round adds one step for every so many steps before it.
TEACHING_SHARE = 0.1  # Of the first utterances to a listener that learns, which are random.


class TableLearner:
    """The tabular learner, for any number of independent runs.

    Args:
        task: The spaces, the objective and the seeds.
        learning_rate: The share of its weight that old experience loses at each step. By default
            0, which never forgets, unless the environment says that its listener changes.
        learning_starts: Steps before the first update. By default 0; against the mirror, enough to
            try every action.
        train_freq: Steps between updates. By default rounds grow with the experience so far.
        gradient_steps: The most backups in one update, by default 32. They stop at a fixed point.
        tau: The Polyak step of the target table after each backup. The default is 1.
        explore: Whether to seek out what is uncertain, as by default, or to act by the policy.
        shrink: Whether noisy mean rewards are shrunk towards their overall mean, as by default.
    """

    def __init__(
        self,
        task: Task,
        learning_rate: float | None = None,
        learning_starts: int | None = None,
        train_freq: int | None = None,
        gradient_steps: int = 32,
        tau: float = 1.0,
        explore: bool = True,
        shrink: bool = True,
    ) -> None:
        spaces = task.spaces
        self.task = task
        self._cells = spaces.n_features * spaces.n_actions
        drifts = task.metadata.get("drifts", False)
        self._listener_learns = not (drifts or task.metadata.get("independent_copies", True))
        if learning_rate is None:
            memory = 100 + 2 * self._cells if drifts else 400 + 4 * self._cells
            learning_rate = 1 / memory if drifts or self._listener_learns else 0.0
        self._learning_rate = checks.number("learning_rate", learning_rate, 0, 0.5)
        if learning_starts is None:
            # A mirror that is shown an untried word as unsaid would confirm that it is useless.
            learning_starts = 4 * self._cells if task.metadata.get("open_seat") else 0
        self._learning_starts = checks.integer("learning_starts", learning_starts)
        self._train_freq = train_freq
        if train_freq is not None:
            checks.integer("train_freq", train_freq, 1)
        self._backups = checks.integer("gradient_steps", gradient_steps, 1, 10_000)
        self._tau = checks.number("tau", tau, 1e-6, 1)
        self._explores = checks.flag("explore", explore)
        # What a listener learns is no noise, though it would be taken for some.
        self._shrinks = checks.flag("shrink", shrink) and not self._listener_learns

        self.buffer = Buffer(len(task.seeds), spaces.n_features, spaces.n_actions, task.reference)
        self._successors, self._shrinkage = Successors(self.buffer), Shrinkage(self.buffer)
        self._behaviour = Behaviour(self.buffer, task.seeds, spaces.copies)
        self._target: Floats = np.zeros((0, spaces.n_actions))
        self._updated_at = 0
        self._q: Floats | None = None  # None once the buffer holds more than it was fitted to.

    def next_update(self, steps: int) -> int:
        """The count of steps at which the round that begins at `steps` ends."""
        length = max(SHORTEST_ROUND, steps // GROWTH)
        if not self.task.metadata.get("several_steps", True):
            # With no paths to plan, little is lost by doubling up to the size of the table.
            length = max(length, min(steps, self._cells // 2, 2**13))
        if self._learning_rate:
            length = min(length, int(np.ceil(0.25 / self._learning_rate)))
        return max(steps + (self._train_freq or length), self._learning_starts)

    def act(self, observations: Array, masks: Bools | None, runs: Ints) -> Ints:
        """The actions that gather data. `runs` says whose each observation is."""
        rows = self._rows(runs, observations, masks)
        return self._behaviour.draw(rows, self._within_reference(rows, masks))

    def store(self, transitions: Transitions) -> None:
        """Count transitions, whoever chose their actions."""
        runs, masks = transitions.runs, transitions.masks
        rows = self._rows(runs, transitions.observations, masks)
        self.task.temperature.note_rewards(transitions.rewards, runs)
        self.task.temperature.note_masks(self._within_reference(rows, masks), runs)
        self._successors.add(self.buffer.add(rows, transitions), transitions)
        self._q = None

    def update(self, steps: int) -> dict[str, Floats]:
        """Fit the critic and the actor, and plan the next round. Returns each run's metrics."""
        self._refresh_temperature()
        residual = self._end_round(steps)
        edges, temperatures = self._successors.edges(), self.task.temperature.values

        q, self._target[:] = self._fit(edges)
        policy, values = soft_policy(
            q, self.buffer.log_prior(), temperatures[self.buffer.runs, None]
        )
        self._behaviour.set(*self._plan(q, policy, edges, residual))
        self._q = None if len(edges.cells) else q  # Further backups may still change it.

        entropies = self.buffer.over_visits(entropy(policy))
        if self.task.temperature.tuned:
            self._tune_temperature(q, policy, entropies)
        return {
            "actor_loss": -self.buffer.over_visits(values),
            "critic_loss": residual / self.buffer.samples(),
            "entropy": entropies,
        }

    def probabilities(self, observations: Array, masks: Bools | None) -> Floats:
        """The policy, [run, observation, action]. Without masks, it uses those met in training."""
        log_prior = self.task.reference.log_masked(observations, masks)
        if masks is None:
            log_prior = self.look_up(self.buffer.log_prior(), observations, unvisited=log_prior)
        temperatures = self.task.temperature.values[:, None, None]
        return soft_policy(self.q_values(observations), log_prior, temperatures)[0]

    def q_values(self, observations: Array) -> Floats:
        """[run, observation, action], fitted to all experience, also that since the last update."""
        if self._q is None:
            self._q, _ = self._fit(self._successors.edges())
        return self.look_up(self._q, observations, 0.0)

    def look_up(self, table: Array, states: Array, unvisited: float | Floats) -> Array:
        """A table of rows, rearranged as [run, state, action]."""
        rows = self.buffer.rows(np.arange(self.buffer.n_runs)[:, None], states)
        found = np.full((*rows.shape, table.shape[-1]), unvisited, dtype=table.dtype)
        found[rows >= 0] = table[rows[rows >= 0]]
        return found

    def state(self) -> dict[str, Array]:
        """Everything that the rest of the run depends on."""
        return checkpoint.nest(
            buffer=self.buffer.state(),
            successors=self._successors.state(),
            shrinkage=self._shrinkage.state(),
            behaviour=self._behaviour.state(),
            critic={"target": self._target, "updated_at": np.array(self._updated_at)},
        )

    def restore(self, state: Mapping[str, Array], version: int) -> None:
        """Take back what `state` gave in a checkpoint of that format."""
        self.buffer.restore(checkpoint.part(state, "buffer"))
        self._successors.restore(checkpoint.part(state, "successors"))
        self._target = self.buffer.table(state, "critic.target")
        self._updated_at = int(checkpoint.field(state, "critic.updated_at", (), np.int64))
        if version == 1:  # It drew actions in another way, and did not shrink.
            self._behaviour.add_rows(self.buffer.prior(), self.buffer.prior())
        else:
            self._shrinkage.restore(checkpoint.part(state, "shrinkage"))
            self._behaviour.restore(checkpoint.part(state, "behaviour"))

    def _rows(self, runs: Ints, states: Ints, masks: Bools | None) -> Ints:
        """The row of each state. A new state gets one."""
        rows = self.buffer.rows(runs, states)
        if not np.count_nonzero(rows < 0):
            return rows
        prior = self.buffer.prior(self.buffer.add_rows(runs, states, masks))
        self._behaviour.add_rows(prior, prior * (not self._explores))
        self._target, self._q = extend(self._target, np.zeros(prior.shape)), None
        return self.buffer.rows(runs, states)

    def _within_reference(self, rows: Ints, masks: Bools | None) -> Bools | None:
        """The masks of these rows' states, less the actions that the reference rules out."""
        if not self.task.reference:
            return masks
        return (self.buffer.log_reference[rows] > -np.inf) & (masks is None or masks)

    def _refresh_temperature(self) -> None:
        """The default follows the rewards' scale, and so must the entropy in the target."""
        temperature, scale = self.task.temperature, self.task.temperature.reward_scale
        temperature.refresh()
        if not temperature.given:
            self._target *= (temperature.reward_scale / scale)[self.buffer.runs, None]

    def _tune_temperature(self, q: Floats, policy: Floats, entropies: Floats) -> None:
        """Newton's method: entropy grows with the log-temperature by the variance of log π."""
        temperature = self.task.temperature
        advantages = q - (policy * q).sum(axis=-1, keepdims=True)
        logits = advantages / temperature.values[self.buffer.runs, None]
        slope = self.buffer.over_visits((policy * logits**2).sum(axis=-1))
        temperature.adapt(entropies, rate=1 / np.maximum(slope, 0.02))

    def _end_round(self, steps: int) -> Floats:
        """Judge the shrinkage by the round, and forget. Returns the buffer's `residual`."""
        # A long round is among what is forgotten, so something must be kept.
        keep = max((1 - self._learning_rate) ** (steps - self._updated_at), 1e-3)
        residual = keep * self.buffer.residual()
        if self._shrinks:
            self._shrinkage.end_round(residual > 0, keep)
        if keep < 1:
            self._forget(keep)
        self._updated_at = steps
        return residual

    def _fit(self, edges: Edges) -> tuple[Floats, Floats]:
        rewards, temperatures = self._shrinkage.estimates(), self.task.temperature.values
        gamma, tau, backups = self.task.gamma, self._tau, self._backups
        return fit(self.buffer, rewards, edges, self._target, temperatures, gamma, tau, backups)

    def _plan(
        self, q: Floats, policy: Floats, edges: Edges, residual: Floats
    ) -> tuple[Floats, Floats]:
        if not self._explores:
            return policy, policy
        if not self._listener_learns:
            return plan(self.buffer, edges, q, self.task.temperature.values, residual)
        # This listener learns from all that is said, so steady exploring would wear its language
        # down to babble. Try each action once; then speak by the policy, ever less at random.
        share = TEACHING_SHARE / (1 + self._updated_at / (4 * self._cells))
        allowed = self.buffer.allowed()
        policy = with_even_share(policy, allowed, share)
        return policy + (allowed & (self.buffer.counts == 0)), policy

    def _forget(self, keep: float) -> None:
        self.buffer.forget(keep)
        self._successors.forget(keep)
