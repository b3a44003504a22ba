"""The agents `DiscreteSAC` and `SAC`. Only their networks import torch."""

import inspect
import re
from collections.abc import Callable, Mapping
from dataclasses import fields
from typing import Any

import numpy as np
from gymnasium.spaces import Box, Discrete
from numpy.typing import ArrayLike

from sacrsa_agents.core.learner import Learner, Task
from sacrsa_agents.core.loop import SoftAgent, build_learner
from sacrsa_agents.core.spaces import Array
from sacrsa_agents.core.traits import Traits, has_actions, table_cells
from sacrsa_agents.sac.settings import Settings
from sacrsa_agents.sac.tables import TableLearner
from sacrsa_gym.probability import Bools, Floats


class DiscreteSAC(SoftAgent):
    """Soft Actor-Critic for discrete actions, with exact expectations under the action masks.

    Index observations get closed-form tables, unless `net_arch`, `network` or `textbook=True` is
    given. All other observations get networks.

    >>> import gymnasium as gym
    >>> from sacrsa_gym import regret
    >>> envs = gym.make_vec("RSAReferential-v0", num_envs=64, observation="one_hot")
    >>> bool(regret(envs, DiscreteSAC(envs).learn(3000)) < 0.05)
    True
    """

    @classmethod
    def traits(cls, env: Any, settings: Mapping[str, Any]) -> Traits | None:
        """How a sweep trains this agent on `env`, or None if it cannot."""
        if not has_actions(env, Discrete):
            return None
        if isinstance(env.single_observation_space, Discrete) and not _wants_networks(settings):
            cells = table_cells(env)
            runs = max(1, min(2_000_000 // cells, 1000))
            # In long episodes, tables explore only if rounds are many and short.
            copies = 16 if env.metadata.get("several_steps") else max(16, min(cells // 8, 1024))
        else:
            copies, runs = 256, _runs_at_once(settings)
        if not env.metadata.get("independent_copies", True):  # A listener learns between steps.
            copies = 16
        return Traits("Discrete SAC", copies, runs, least_temperature=0.01)

    def q_values(self, observations: Any) -> Floats:
        """The critic's soft action values, [observation, action]. One observation gives one row."""
        batch, single = self.spaces.as_batch(observations)
        values = self._by_run(self.learner.q_values(self.spaces.encode(batch)))
        return values[..., 0, :] if single else values

    def _probabilities(self, observations: Any, masks: Bools | None) -> Array:
        return self._by_run(self.learner.probabilities(self.spaces.encode(observations), masks))

    def _uses_indices(self, settings: Mapping[str, Any]) -> bool:
        return not _wants_networks(settings)

    def _make_learner(self, task: Task, settings: dict[str, Any]) -> Learner:
        if not task.spaces.discrete:
            raise ValueError(
                f"DiscreteSAC needs Discrete actions; for {task.spaces.action} use SAC."
            )
        if task.spaces.indexed:
            return build_learner(TableLearner, task, _for_tables(settings))
        from sacrsa_agents.sac.discrete import DiscreteLearner

        return build_learner(DiscreteLearner, task, settings)


class SAC(SoftAgent):
    """Soft Actor-Critic for Box actions, with a tanh-squashed Gaussian policy.

    >>> import gymnasium as gym
    >>> envs = gym.make_vec("Pendulum-v1", num_envs=3)
    >>> runs = SAC(envs, seed=[0, 1, 2]).learn(110)
    >>> runs.predict([1.0, 0.0, 0.0], deterministic=True)[0].shape  # An action for each run.
    (3, 1)
    """

    @classmethod
    def traits(cls, env: Any, settings: Mapping[str, Any]) -> Traits | None:
        """How a sweep trains this agent on `env`, or None if it cannot."""
        if not has_actions(env, Box):
            return None
        return Traits("SAC", copies=8, runs=_runs_at_once(settings), least_temperature=0.01)

    def log_density(self, observations: Any, actions: ArrayLike) -> Floats:
        """The policy's log-density at each observation and action, in the environment's units."""
        return self._at_pairs(self.learner.log_density, observations, actions)

    def q_values(self, observations: Any, actions: ArrayLike) -> Floats:
        """The critic's soft value of each pair of observation and action."""
        return self._at_pairs(self.learner.q_values, observations, actions)

    def _at_pairs(
        self, function: Callable[[Array, Array], Array], observations: Any, actions: ArrayLike
    ) -> Floats:
        batch, single = self.spaces.as_batch(observations)
        encoded = self.spaces.encode(batch)
        values = function(encoded, self.spaces.as_actions(actions, len(encoded)))
        values = values if self.run_axis else values[0]
        return np.take(values, 0, axis=-1) if single else values

    def _box_actions(self, observations: Any, deterministic: bool) -> Array:
        rng = None if deterministic else self._predict_rng
        return self._by_run(self.learner.sample(self.spaces.encode(observations), rng))

    def _uses_indices(self, settings: Mapping[str, Any]) -> bool:
        return False

    def _make_learner(self, task: Task, settings: dict[str, Any]) -> Learner:
        if task.spaces.discrete:
            raise ValueError(f"SAC needs Box actions; for {task.spaces.action} use DiscreteSAC.")
        from sacrsa_agents.sac.continuous import BoxLearner

        return build_learner(BoxLearner, task, settings)


def _wants_networks(settings: Mapping[str, Any]) -> bool:
    given = settings.get("net_arch") is not None or settings.get("network") is not None
    return given or bool(settings.get("textbook"))


def _for_tables(settings: Mapping[str, Any]) -> dict[str, Any]:
    """`settings`, less those of networks, which may be there only if they ask for nothing."""
    of_networks = {one.name for one in fields(Settings)} - {
        *inspect.signature(TableLearner).parameters
    }
    for name in sorted(of_networks & settings.keys()):
        if settings[name] is not None and (settings[name] or name not in ("textbook", "compile")):
            raise ValueError(
                f"Index observations get closed-form tables, which take no {name}. Leave it out, "
                "or give net_arch to use networks."
            )
    return {name: value for name, value in settings.items() if name not in of_networks}


def _runs_at_once(settings: Mapping[str, Any]) -> int:
    """On the processor, more runs than this save no more time."""
    return 256 if str(settings.get("device")).startswith("cuda") else 8


def _add_to_help(agent: type, *more: type) -> None:
    """Let `help(agent)` show every argument, each of which is described in one place."""
    defaults = "\n".join(f"    {one.name} = {one.default!r}" for one in fields(Settings))
    texts = [inspect.getdoc(one) or "" for one in (agent, SoftAgent, *more, Settings)]
    texts[-1] = texts[-1].partition("\n\n>>>")[0]
    whole = "\n\n".join([*texts, f"The defaults of networks:\n{defaults}"])
    agent.__doc__ = re.sub(r"\n +task: .*", "", whole)  # The agent gives that one itself.


_add_to_help(DiscreteSAC, TableLearner)
_add_to_help(SAC)
