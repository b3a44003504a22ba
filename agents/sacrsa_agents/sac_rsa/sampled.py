"""SAC-RSA against a real listener, which the critic knows only through sampled rewards."""

from collections.abc import Mapping

import numpy as np
import torch

from sacrsa_agents.core import checkpoint
from sacrsa_agents.core.learner import Task
from sacrsa_agents.core.spaces import Array
from sacrsa_agents.core.transitions import Transitions
from sacrsa_agents.sac.tables.learner import TableLearner
from sacrsa_agents.sac_rsa.model import NEVER, Actor, entropy, loss, step_size
from sacrsa_gym import checks
from sacrsa_gym.probability import Bools, Floats, normalise, soft_maximum

HIGHEST_FLOOR = -10  # It hides probabilities below 0.00005.


class SampledLearner(TableLearner):
    """The critic is the tabular least-squares fit, and the actor descends the shared loss.

    Each reward also implies a probability that the listener gave the meaning. These are averaged
    apart from the rewards, since under noise the mean of a logarithm is not that of the mean.
    """

    def __init__(
        self, task: Task, method: str = "natural", learning_rate: float | None = None
    ) -> None:
        super().__init__(task)
        self._size, self._natural = step_size(method, learning_rate), method == "natural"
        self._meanings = np.arange(task.spaces.n_features)
        shape = (len(task.seeds), task.spaces.n_features, task.spaces.n_actions)
        self.actor = Actor(torch.zeros(shape, dtype=torch.float64), torch.tensor(True))
        self._understood = np.zeros(shape)
        self._costs = np.array(task.metadata["costs"])

    def store(self, transitions: Transitions) -> None:
        super().store(transitions)
        cells = (transitions.runs, transitions.observations, transitions.actions)
        implied = transitions.rewards + self._costs[transitions.actions]
        if self.task.metadata["reward"] == "log":
            above_floor = implied > self.task.metadata["reward_floor"] + 1e-9
            implied = np.exp(np.minimum(implied, 0)) * above_floor
        flat = np.ravel_multi_index(cells, self._understood.shape)
        np.add.at(self._understood.reshape(-1), flat, np.clip(implied, 0, 1))

    def update(self, steps: int) -> dict[str, Floats]:
        """One step of the actor for each step that the environment took in this round."""
        count = max(1, (steps - self._updated_at) * self.buffer.n_runs // self.task.spaces.copies)
        critic_loss = super().update(steps)["critic_loss"]
        q, prior = torch.tensor(self.q_values(self._meanings)), torch.tensor(self._prior())
        temperature = torch.tensor(self.task.temperature.values)
        self.actor.support = torch.tensor(self._legal(self._meanings))
        if self._natural:  # While Q stands still, natural steps add up to a single one.
            self.actor.natural_step(q, temperature, 1 - (1 - self._size) ** count)
        else:
            with torch.enable_grad():
                for _ in range(count):
                    self.actor.track()
                    losses = loss(self.actor.log_table(), q, prior, temperature)
                    self.actor.descend(losses, self._size)
        log_policy = self.actor.log_table()
        return {
            "actor_loss": loss(log_policy, q, prior, temperature).numpy(),
            "critic_loss": critic_loss,
            "entropy": entropy(log_policy, prior).numpy(),
        }

    def probabilities(self, observations: Array, masks: Bools | None) -> Floats:
        logits = self.actor.logits.numpy()[:, observations].clip(min=NEVER)
        allowed = self._legal(observations) if masks is None else masks
        return soft_maximum(np.where(allowed, logits, -np.inf), 1.0)[0]

    def listener(self) -> Floats:
        """Meanings never tried with an utterance share whatever its other meanings leave over."""
        metadata = self.task.metadata
        if metadata["reward"] == "log" and (
            metadata["together"] or metadata["reward_floor"] > HIGHEST_FLOOR
        ):
            raise ValueError(
                "Log rewards cannot reveal a population that is addressed together, or what lies "
                f"below a reward_floor above {HIGHEST_FLOOR}. Train with reward='probability'."
            )
        counts = self.look_up(self.buffer.counts, self._meanings, 0.0).mT
        table = self._understood.mT / np.where(counts > 0, counts, np.inf)
        prior = self._prior()[:, None]
        left_over = np.maximum(1 - table.sum(axis=-1, keepdims=True), 0)
        table += left_over * normalise(prior * (counts == 0))
        return np.where(table.any(axis=-1, keepdims=True), normalise(table), prior)

    def state(self) -> dict[str, Array]:
        own = {"actor": self.actor.logits.numpy(), "understood": self._understood}
        return super().state() | own

    def restore(self, state: Mapping[str, Array], version: int) -> None:
        super().restore(state, version)
        logits, self._understood = (
            checks.numbers(name, checkpoint.field(state, name, self._understood.shape, float))
            for name in ("actor", "understood")
        )
        self.actor.logits = torch.tensor(logits)

    def _forget(self, keep: float) -> None:
        super()._forget(keep)
        self._understood *= keep

    def _legal(self, meanings: Array) -> Bools:
        return self.look_up(self.buffer.legal, meanings, True)

    def _prior(self) -> Floats:
        """How often each meaning has come up in each run; even, before any has."""
        visits = self.look_up(self.buffer.counts, self._meanings, 0.0).sum(axis=-1)
        return normalise(visits + ~visits.any(axis=-1, keepdims=True))
