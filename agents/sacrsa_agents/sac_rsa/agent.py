"""The SAC-RSA agent."""

import os
from collections.abc import Mapping
from dataclasses import replace
from functools import partial
from typing import Any

from gymnasium.vector import AsyncVectorEnv, SyncVectorEnv

from sacrsa_agents.core.experience import Experience
from sacrsa_agents.core.learner import Learner, Task
from sacrsa_agents.core.loop import build_learner
from sacrsa_agents.core.traits import Traits
from sacrsa_agents.sac import DiscreteSAC
from sacrsa_agents.sac.tables.buffer import check_cells
from sacrsa_agents.sac_rsa.mirror import MirrorLearner, OpenSeat
from sacrsa_agents.sac_rsa.pair import Pair
from sacrsa_agents.sac_rsa.sampled import SampledLearner
from sacrsa_gym.probability import Floats
from sacrsa_gym.signalling.game import game_of


class SACRSA(DiscreteSAC):
    """A speaker (the actor) and a listener (its critic), who descend one shared loss.

    On a signalling game both sides learn, from sampled messages, and the result is a `Pair`. It has
    `learn`, `save`, `history`, `policy_table` and `listener_table`, and in place of `predict`,
    `language()`, `speaker()` and `listener()`: see `help(sacrsa_agents.sac_rsa.Pair)`.

    On RSAReferential-v0 both sides are tables. Against `listener="mirror"`, each step is one exact
    update of both, and n natural steps of size 1 are RSA at depth n and rationality
    1 / temperature. Against any other listener, the critic learns from sampled rewards.

    Args:
        env: A signalling game, or RSAReferential-v0 with index observations.
        temperature: The weight of the speaker's entropy, which is 1 / rationality. The default is
            0.5 on a signalling game, or 0.1 with distractors, and otherwise 1. A sequence gives one
            run for each.
        seed: The seed, by default 0. A sequence gives one run for each.
        device: Where a signalling game's networks live; by default "cpu".
        tensorboard_log: A folder for TensorBoard logs of `history`; by default none.
        method: On RSAReferential-v0, "natural" (the default) for natural-gradient steps, or "sgd".
        learning_rate: On RSAReferential-v0, by default 1 for "natural" and 0.01 for "sgd". On a
            signalling game the default suits the network.
        **settings: On a signalling game, `network="linear"` (or "mlp", "gru" or "table"),
            `net_arch=[64]`, `speaker_network=None`, `listener_network=None`, `sparsity=0.02`,
            `batch_size=100`, `samples=4`, `speakers=1`, `listeners=1` and `reset_every=None`.
            `sacrsa_agents.sac_rsa.PairSettings` explains each.

    >>> from sacrsa_gym.signalling import SignallingGame, pair_scores
    >>> game = SignallingGame(attributes=(10, 10), symbols=19)
    >>> pair_scores(game, SACRSA(game).learn(30_000)).accuracy > 0.95
    True
    >>> import gymnasium as gym
    >>> mirror = gym.make("RSAReferential-v0", game="scalar", listener="mirror")
    >>> SACRSA(mirror).learn(1).listener_table()[1].round(2)
    array([0.  , 0.44, 0.44, 0.11])
    """

    def __new__(
        cls, env: Any = None, temperature: Any = None, seed: Any = 0, **settings: Any
    ) -> Any:
        if settings.pop("reference", None) is not None:
            raise ValueError(
                "SACRSA takes no reference. Use DiscreteSAC, or put a prior over utterances in the "
                "game's costs: cost = −temperature · log prior."
            )
        if isinstance(temperature, str) or settings.get("target_entropy") is not None:
            raise ValueError("SACRSA's temperature is fixed: it is 1 / rationality. Give a number.")
        if cls._plays_both_sides(env):
            return Pair(env, temperature, seed, **settings)
        return super().__new__(cls)

    @classmethod
    def load(cls, path: str | os.PathLike[str], env: Any, **settings: Any) -> Any:
        """The agent that `save` wrote.

        Args:
            path: The checkpoint.
            env: An environment with the same meanings and messages.
            **settings: Arguments to replace the stored ones, as for every agent. A checkpoint holds
                no code, so a `speaker_network` or a `listener_network` must be given again.
        """
        load = Pair.load if cls._plays_both_sides(env) else super().load
        return load(path, env, **settings)

    @classmethod
    def _plays_both_sides(cls, env: Any) -> bool:
        is_signalling = game_of(env) is not None
        if is_signalling and cls is not SACRSA:
            raise ValueError(
                f"On a signalling game SACRSA gives a Pair, which would lack {cls.__name__}'s "
                "changes. Subclass sacrsa_agents.sac_rsa.Pair instead."
            )
        return is_signalling

    @classmethod
    def traits(cls, env: Any, settings: Mapping[str, Any]) -> Traits | None:
        """How a sweep trains this agent on `env`, or None if it cannot."""
        if game_of(env) is not None:
            return Traits("SAC-RSA", runs=16, takes_reference=False)
        tables = super().traits(env, {})
        is_referential = env.metadata.get("one_word") and env.single_observation_space.shape == ()
        if not (tables and is_referential):
            return None
        steps = 1000 if env.metadata["open_seat"] else None
        return replace(tables, title="SAC-RSA", steps=steps, takes_reference=False)

    def listener_table(self) -> Floats:
        """The critic's listener, `[utterance, meaning]`. It refuses if the rewards hide that."""
        return self._by_run(self.learner.listener())

    def _make_learner(self, task: Task, settings: dict[str, Any]) -> Learner:
        if not (task.spaces.indexed and task.metadata.get("one_word")):
            raise ValueError(
                "SACRSA needs a signalling game, or RSAReferential-v0 with index observations. For "
                "other environments, use DiscreteSAC or SAC."
            )
        check_cells(len(task.seeds) * task.spaces.n_features * task.spaces.n_actions)
        if not task.metadata["open_seat"]:
            return build_learner(SampledLearner, task, settings)
        inner: Any = self.env.unwrapped
        if isinstance(inner, SyncVectorEnv | AsyncVectorEnv):
            raise ValueError("A mirror needs no copies: make its environment with gym.make.")
        return build_learner(partial(MirrorLearner, inner.game), task, settings)  # type: ignore[arg-type]

    def _make_experience(self) -> Experience:
        if isinstance(self.learner, MirrorLearner):
            return OpenSeat(self.env, self.spaces, self.seeds, self.learner)
        return super()._make_experience()


SACRSA.register(Pair)  # So that whatever `SACRSA(...)` returns is an instance of it.
