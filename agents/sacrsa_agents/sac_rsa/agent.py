"""The SAC-RSA agent."""

from collections.abc import Callable, Mapping
from functools import partial
from typing import Any

from gymnasium.vector import AsyncVectorEnv, SyncVectorEnv

from sacrsa_agents.core.learner import Learner, Task
from sacrsa_agents.core.loop import build
from sacrsa_agents.core.spaces import Array
from sacrsa_agents.sac import DiscreteSAC
from sacrsa_agents.sac.tables.buffer import check_cells
from sacrsa_agents.sac_rsa.mirror import MirrorLearner
from sacrsa_agents.sac_rsa.sampled import SampledLearner
from sacrsa_gym.probability import Floats


class SACRSA(DiscreteSAC):
    """A speaker (actor) and its model of the listener (critic), for RSAReferential-v0.

    Against `listener="mirror"`, each step is one exact update of both, and n natural steps of size
    1 are RSA at depth n and rationality 1 / temperature. Against any other listener, the critic
    learns from sampled rewards. `seed` and `temperature` may be sequences: one run each.

    Settings, beside those of `SoftAgent`:
        method: "natural" for natural-gradient steps, or "sgd" for plain gradient descent.
        learning_rate: The step size; by default 1 for "natural" and 0.01 for "sgd".
    """

    def listener_table(self) -> Floats:
        """The critic's listener, [utterance, meaning]."""
        return self._by_run(self.learner.listener())

    def _make_learner(self, task: Task, settings: dict[str, Any]) -> Learner:
        if not (
            task.spaces.indexed and len(task.metadata.get("costs", ())) == task.spaces.n_actions
        ):
            raise ValueError(
                "SACRSA needs RSAReferential-v0 with index observations. For other environments, "
                "use DiscreteSAC or SAC."
            )
        if task.temperature.tuned:
            raise ValueError("SACRSA's temperature is fixed: it is 1 / rationality. Give a number.")
        check_cells(len(task.seeds) * task.spaces.n_features * task.spaces.n_actions)
        inner: Any = self.env.unwrapped
        if isinstance(inner, SyncVectorEnv | AsyncVectorEnv) and inner.get_attr("mirror")[0]:
            raise ValueError("A mirror needs no copies: make its environment with gym.make.")
        self._mirror = getattr(inner, "mirror", None)
        if self._mirror is None:
            return build(SampledLearner, task, settings)
        if task.metadata["reward"] != "log":
            raise ValueError(
                f"Against the mirror, SACRSA's loss needs reward='log', not "
                f"{task.metadata['reward']!r}."
            )
        return build(partial(MirrorLearner, inner.game), task, settings)  # type: ignore[arg-type]

    def _check_runs(self, runs: int) -> None:
        if self._mirror is None:
            super()._check_runs(runs)

    def _train(self, steps: int, go_on: Callable[[], bool]) -> None:
        if self._mirror is None:
            super()._train(steps, go_on)
            return
        for _ in range(steps):  # The mirror can tell the critic nothing, so it is not sampled.
            self.num_timesteps += 1
            self._experience.steps += 1
            self._record(self.learner.update(self.num_timesteps))
            if self._shares_env:
                self._show()
            if not go_on():
                break
        self._show()

    def _restore(self, header: Mapping[str, Any], arrays: Mapping[str, Array]) -> None:
        super()._restore(header, arrays)
        self._show()

    def _show(self) -> None:
        """Make the mirror listen as the critic does. It cannot reflect several runs."""
        if self._mirror is not None and len(self._temperature.values) == 1:
            self._mirror.show(self.learner.heard()[0])
