"""The public interface of every agent: ours and the baselines."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from contextlib import ExitStack
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from sacrsa_agents.core.reference import Reference
from sacrsa_agents.core.spaces import AnyEnv, Array, Spaces
from sacrsa_gym import checks
from sacrsa_gym.probability import Bools, Floats, choose


def default_gamma(env: AnyEnv) -> float:
    """The discount that the environment's metadata declares, or else the usual 0.99."""
    return float(env.metadata.get("gamma", 0.99))


class Trainable(ABC):
    """Anything that learns in rounds. A subclass trains in `_train`.

    Attributes:
        num_timesteps: The environment steps taken so far.
        history: A list for each metric, with one entry a round; "steps" says when.
    """

    def __init__(self) -> None:
        self.num_timesteps = 0
        self.history: dict[str, list[Any]] = {"steps": []}

    def learn(
        self,
        total_timesteps: float,
        callback: Callable[[Self], object] | None = None,
        progress_bar: bool = False,
    ) -> Self:
        """Train for that many more environment steps, rounded up to a step of all copies.

        Args:
            total_timesteps: How many steps to take. It may be written as 1e5.
            callback: Called with the agent after each round of updates; it stops training by
                returning False. The default is none.
            progress_bar: Whether to show a progress bar. The default is False.

        Returns:
            The agent itself.
        """
        steps = checks.count("total_timesteps", total_timesteps)
        if callback is not None and not callable(callback):
            raise ValueError(f"callback must be a function of the agent, not {callback!r}.")
        start = self.num_timesteps
        with ExitStack() as stack:
            show = _progress(stack, type(self).__name__, steps) if progress_bar else None

            def go_on() -> bool:
                if show:
                    show(self.num_timesteps - start)
                answer = callback(self) if callback else None
                return not isinstance(answer, bool | np.bool_) or bool(answer)

            self._train(steps, go_on)
            if show:
                show(self.num_timesteps - start)
        return self

    @abstractmethod
    def _train(self, steps: int, go_on: Callable[[], bool]) -> None:
        """Raise `num_timesteps` by `steps`. Ask `go_on()` after each round of updates."""


class Agent(Trainable):
    """One learner in one environment. A subclass gives `_probabilities` or `_box_actions`.

    Every agent has a `temperature`, a `gamma` and a `reference`, which state its objective:
    `regret(env, agent)` reads them.
    """

    def __init__(self, env: AnyEnv, seed: int, indexed: bool = True, reference: Any = None) -> None:
        super().__init__()
        self.env = env
        self.spaces = Spaces(env, indexed)
        self.reference = reference
        self._reference = Reference(reference, env, self.spaces)
        # A stream of its own, so that predicting never changes what is learned.
        self._predict_rng = np.random.default_rng([checks.integer("seed", seed), 1])
        self._seen_masks: Bools | None = None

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
            encoded = self.spaces.encode(batch)
            masks = self.spaces.as_masks(action_masks, len(encoded))
            masks = self._reference.restrict(encoded, masks)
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
        """The policy for a checked batch of the environment's observations."""
        raise NotImplementedError

    def _box_actions(self, observations: Any, deterministic: bool) -> Array:
        """Actions, in the environment's units, for a checked batch of its observations."""
        raise NotImplementedError

    def _note_masks(self, encoded: Array, masks: Bools) -> None:
        """Remember each state's mask for `policy_table`, from observations as encoded."""
        if self._seen_masks is None:
            self._seen_masks = np.ones((self.spaces.n_features, self.spaces.n_actions), dtype=bool)
        self._seen_masks[encoded if encoded.ndim == 1 else encoded.argmax(axis=-1)] = masks


def _progress(stack: ExitStack, name: str, total: int) -> Callable[[int], None]:
    from rich.progress import Progress

    progress = stack.enter_context(Progress())
    task = progress.add_task(name, total=total)
    return lambda done: progress.update(task, completed=done)
