"""One learner in one environment: its objective, and the ways to read its policy."""

import os
import reprlib
from collections.abc import Mapping, Sequence
from itertools import zip_longest
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from sacrsa_agents.core import checkpoint
from sacrsa_agents.core.reference import Reference
from sacrsa_agents.core.spaces import AnyEnv, Array, Spaces
from sacrsa_agents.core.temperature import Temperature
from sacrsa_agents.core.trainable import Trainable, runs_of
from sacrsa_gym import checks
from sacrsa_gym.probability import Bools, Floats, choose

USUAL_GAMMA = 0.99


class Agent(Trainable):
    """What our agents and the baselines share. A subclass gives `_probabilities` or `_box_actions`.

    The arguments are those that users give every agent. With `indexed`, a Discrete observation
    stays an index, and is not made one-hot.

    Attributes:
        gamma: The discount. With `temperature` and `reference` it states the objective, and
            `regret(env, agent)` reads all three.
        seeds: One for each run.
    """

    def __init__(
        self,
        env: AnyEnv,
        temperature: ArrayLike | None,
        seed: int | Sequence[int] | Array,
        *,
        gamma: float | None = None,
        reference: Any = None,
        target_entropy: float | None = None,
        tensorboard_log: str | os.PathLike[str] | None = None,
        indexed: bool = True,
    ) -> None:
        self.seeds, run_axis = runs_of(seed, temperature)
        self.env, self.spaces = env, Spaces(env, indexed)
        gamma = env.metadata.get("gamma", USUAL_GAMMA) if gamma is None else gamma
        self.gamma = checks.number("gamma", gamma, 0, 1)
        self.reference, self._reference = reference, Reference(reference, env, self.spaces)
        self._temperature = Temperature(temperature, target_entropy, self.spaces, len(self.seeds))
        # A stream of its own, so that predicting never changes what is learned.
        self._predict_rng = np.random.default_rng([self.seeds[0], 1])
        self._seen_masks: Bools | None = None
        super().__init__(run_axis, tensorboard_log)

    @property
    def temperature(self) -> float | Floats:
        """The current temperature, or one for each run."""
        return self._temperature.values.copy() if self.run_axis else self._temperature.value

    def predict(
        self,
        observation: Any,
        state: Any = None,
        episode_start: Any = None,
        deterministic: bool = False,
        action_masks: ArrayLike | None = None,
    ) -> tuple[Array, Any]:
        """Choose an action, as Stable-Baselines3's `predict` does.

        Args:
            observation: One observation, or a batch of them.
            state: Returned unchanged, since these agents have no memory. The default is None.
            episode_start: Ignored, for the same reason. The default is None.
            deterministic: Whether to take the likeliest action. By default one is drawn.
            action_masks: The legal actions, as in `action_probabilities`.

        Returns:
            The action or the batch of actions, and `state`.
        """
        if not self.spaces.discrete:
            batch, single = self.spaces.as_batch(observation)
            actions = self._box_actions(batch, deterministic)
            return self.spaces.decode(actions[..., 0, :] if single else actions), state
        rows = self.action_probabilities(observation, action_masks)
        if deterministic:
            chosen = rows.argmax(axis=-1)
        else:
            chosen = choose(rows, self._predict_rng.random(rows.shape[:-1]))
        return self.spaces.decode(chosen), state

    def action_probabilities(
        self, observations: Any, action_masks: ArrayLike | None = None
    ) -> Floats:
        """The policy over discrete actions.

        Args:
            observations: One observation, or a batch of them.
            action_masks: 1 for each legal action, in one row or a row for each observation. By
                default all are legal, except that tables recall the masks met in training.

        Returns:
            Probabilities [observation, action], after any axis for runs. One observation gives
            one row.
        """
        if not self.spaces.discrete:
            raise ValueError("Continuous actions have no probabilities; use log_density.")
        batch, single = self.spaces.as_batch(observations)
        masks = None
        if action_masks is not None:  # Encoding counts a batch of any space, dicts included.
            masks = self.spaces.as_masks(action_masks, len(self.spaces.encode(batch)))
        rows = np.asarray(self._probabilities(batch, masks), dtype=np.float64)
        return rows[..., 0, :] if single else rows

    def policy_table(self) -> Floats:
        """The policy, [state, action], under the masks that training met in each state.

        It needs index or one-hot observations. Several runs add a first axis.

        >>> import gymnasium as gym
        >>> from sacrsa_agents import DiscreteSAC
        >>> agent = DiscreteSAC(gym.make("sacrsa_gym:RSAReferential-v0")).learn(200)
        >>> agent.policy_table()[1].round(2)
        array([0.2, 0.6, 0. , 0.2, 0. ])
        """
        return self.action_probabilities(self.spaces.every_observation(), self._seen_masks)

    def _probabilities(self, observations: Any, masks: Bools | None) -> Array:
        """The policy for a checked batch of the environment's observations, and its masks."""
        raise NotImplementedError

    def _box_actions(self, observations: Any, deterministic: bool) -> Array:
        """Actions, in the environment's units, for a checked batch of its observations."""
        raise NotImplementedError

    def _note_masks(self, encoded: Array, masks: Bools) -> None:
        """Remember each state's mask for `policy_table`, from observations as encoded."""
        if self._seen_masks is None:
            self._seen_masks = np.ones((self.spaces.n_features, self.spaces.n_actions), dtype=bool)
        self._seen_masks[encoded if encoded.ndim == 1 else encoded.argmax(axis=-1)] = masks

    def _state(self) -> tuple[dict[str, Any], dict[str, Array]]:
        header = {
            "agent": type(self).__name__,
            "spaces": self.spaces.describe(),
            "labels": self.env.metadata.get("labels"),
            "predict_rng": self._predict_rng.bit_generator.state,
        }
        return header, checkpoint.nest(
            temperature=self._temperature.state(),
            reference=self._reference.state(),
            masks={} if self._seen_masks is None else {"seen": self._seen_masks},
        )

    @classmethod
    def _check_match(cls, header: Mapping[str, Any], arrays: Mapping[str, Array], env: Any) -> None:
        if header["agent"] != cls.__name__:
            raise ValueError(f"it holds a {header['agent']!r} agent, not a {cls.__name__!r}.")
        for name, space in Spaces(env).describe().items():
            if header["spaces"][name] != space:
                raise ValueError(
                    f"its {name} are {header['spaces'][name]!r}, but env has {space!r}. Use the "
                    "environment that it was trained in."
                )
        stored, present = header.get("labels") or {}, env.metadata.get("labels") or {}
        for kind in sorted(stored.keys() & present.keys()):
            for place, (then, now) in enumerate(zip_longest(stored[kind], present[kind])):
                if then != now:
                    raise ValueError(
                        f"its {kind} are {reprlib.repr(stored[kind])}, but env has "
                        f"{reprlib.repr(present[kind])}: number {place} was {then!r} and is "
                        f"{now!r}. Use the game that it was trained on, with its labels in the "
                        "same order."
                    )

    def _restore(self, header: Mapping[str, Any], arrays: Mapping[str, Array]) -> None:
        self._temperature.restore(checkpoint.part(arrays, "temperature"))
        if "predict_rng" in header:  # Baselines have it from format 3.
            self._predict_rng.bit_generator.state = header["predict_rng"]
        if "masks.seen" in arrays:
            shape = (self.spaces.n_features, self.spaces.n_actions)
            masks = checkpoint.field(arrays, "masks.seen", shape, bool)
            self._seen_masks = self.spaces.as_masks(masks, len(masks))
