"""Soft Actor-Critic (Haarnoja et al., 2018), for discrete and for continuous actions."""

from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
from gymnasium.spaces import Box, Discrete
from numpy.typing import ArrayLike

from sacrsa_agents.core.learner import Learner, Task
from sacrsa_agents.core.loop import SoftAgent, build
from sacrsa_agents.core.spaces import Array
from sacrsa_agents.core.traits import Traits, has_actions, table_cells
from sacrsa_agents.sac.tables.learner import Tables
from sacrsa_gym.probability import Bools, Floats


class DiscreteSAC(SoftAgent):
    """SAC with exact expectations over discrete actions, under the masks in `info["action_mask"]`.

    Index observations get tables (see `Tables` for their settings), and then `seed` and
    `temperature` may be sequences: one independent run each. Other observations get networks, as
    do indices if `net_arch` is given. `SoftAgent` describes the other arguments.
    """

    @classmethod
    def traits(cls, env: Any, settings: Mapping[str, Any]) -> Traits | None:
        """How a sweep trains this agent on `env`, or None if it cannot."""
        if not has_actions(env, Discrete):
            return None
        copies, runs = 16, 1
        if isinstance(env.single_observation_space, Discrete) and "net_arch" not in settings:
            cells = table_cells(env)
            copies, runs = max(16, min(cells // 8, 1024)), max(1, min(2_000_000 // cells, 1000))
        return Traits("Discrete SAC", copies, runs, least_temperature=0.01)

    def q_values(self, observations: Any) -> Floats:
        """The critic's soft action values, [observation, action]. One observation gives one row."""
        batch, single = self.spaces.as_batch(observations)
        values = self._by_run(self.learner.q_values(self.spaces.encode(batch)))
        return values[..., 0, :] if single else values

    def _probabilities(self, observations: Any, masks: Bools | None) -> Array:
        return self._by_run(self.learner.probabilities(self.spaces.encode(observations), masks))

    def _make_learner(self, task: Task, settings: dict[str, Any]) -> Learner:
        if not task.spaces.discrete:
            raise ValueError(
                f"DiscreteSAC needs Discrete actions; for {task.spaces.action} use SAC."
            )
        if task.spaces.indexed:
            return _tables(task, settings)
        from sacrsa_agents.neural.discrete import DiscreteNetworks

        return self._one_run(DiscreteNetworks, task, settings)


class SAC(SoftAgent):
    """SAC with a tanh-squashed Gaussian policy, for Box actions. See `SoftAgent` for arguments."""

    @classmethod
    def traits(cls, env: Any, settings: Mapping[str, Any]) -> Traits | None:
        """How a sweep trains this agent on `env`, or None if it cannot."""
        return Traits("SAC", 8, least_temperature=0.01) if has_actions(env, Box) else None

    def log_density(self, observations: Any, actions: ArrayLike) -> Floats:
        """The policy's log-density at each action, in the environment's units."""
        return self._at_pairs(self.learner.log_density, observations, actions)

    def q_values(self, observations: Any, actions: ArrayLike) -> Floats:
        """The critic's soft value of each pair of observation and action."""
        return self._at_pairs(self.learner.q_values, observations, actions)

    def _at_pairs(
        self, function: Callable[[Array, Array], Array], observations: Any, actions: ArrayLike
    ) -> Floats:
        batch, single = self.spaces.as_batch(observations)
        encoded = self.spaces.encode(batch)
        points = self.spaces.as_actions(actions, len(encoded))
        values = np.asarray(function(encoded, points), dtype=np.float64)
        return values[0] if single else values

    def _box_actions(self, observations: Any, deterministic: bool) -> Array:
        rng = None if deterministic else self._predict_rng
        return self.learner.sample(self.spaces.encode(observations), rng)

    def _uses_indices(self, settings: dict[str, Any]) -> bool:
        return False

    def _make_learner(self, task: Task, settings: dict[str, Any]) -> Learner:
        if task.spaces.discrete:
            raise ValueError(f"SAC needs Box actions; for {task.spaces.action} use DiscreteSAC.")
        from sacrsa_agents.neural.continuous import BoxNetworks

        return self._one_run(BoxNetworks, task, settings)


def _tables(task: Task, settings: dict[str, Any]) -> Learner:
    for name in settings.keys() & {"batch_size", "buffer_size"}:
        raise ValueError(
            f"Tables are fitted to all experience at once, so they take no {name}. Leave it out, "
            "or give net_arch to use networks."
        )
    return build(Tables, task, {name: settings[name] for name in settings.keys() - {"net_arch"}})
