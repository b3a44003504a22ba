"""RSAContext-v0: pick out a target in a new scene."""

from collections.abc import Callable
from typing import Any

import numpy as np
from gymnasium import spaces

from sacrsa_gym import checks
from sacrsa_gym.envs.finite import FiniteDynamics
from sacrsa_gym.envs.floor import least_value_with, least_value_with_bayes
from sacrsa_gym.envs.observations import unit_box, word_masks
from sacrsa_gym.envs.policy_iteration import Model
from sacrsa_gym.envs.rendering import View
from sacrsa_gym.envs.scenes import draw_scenes, generated_objects
from sacrsa_gym.games import GameLike
from sacrsa_gym.listeners import ListenerLike
from sacrsa_gym.probability import Floats, Ints, normalise
from sacrsa_gym.sampling import Sampler

CHUNK_CELLS = 500_000


class Context(FiniteDynamics):
    """The speaker sees a target among distractors, and says one utterance.

    Observation: Each object's column of the truth table, target first.
    Action: The utterance.
    Reward: By default, the log of the listener's belief in the target, less the cost. The
        listener chooses among the scene's objects, and reasons about them alone.
    Episode: One step, in a scene of objects drawn from the prior, repeats allowed.

    Args:
        game: Its meanings are the objects. By default, 81 combinations of four attributes.
        listener: Anything that `as_listener` takes. By default, "literal".
        distractors: How many objects there are beside the target. By default, 3.
        truthful: Whether the mask allows only true utterances. By default, False.
        scene_seed: Draws the scenes, and those that `split="held_out"` has. By default, 0.

    Example:
        >>> import gymnasium as gym
        >>> env = gym.make("RSAContext-v0", distractors=1)
        >>> scene, info = env.reset(seed=0)
        >>> scene.reshape(2, -1).sum(axis=1)  # Four words are true of each object.
        array([4., 4.], dtype=float32)
    """

    start_draws, step_draws = 2, 3
    observes_features = True

    def __init__(
        self,
        game: "GameLike | None" = None,
        listener: ListenerLike = "literal",
        reward: str = "log",
        reward_floor: float | None = None,
        distractors: int = 3,
        truthful: bool = False,
        split: str = "train",
        scene_seed: int = 0,
    ) -> None:
        game = generated_objects() if game is None else game
        super().__init__(game, listener, reward, reward_floor, split)
        self.audience.require_fixed("RSAContext-v0")
        distractors = checks.integer("distractors", distractors, 1, 100)
        scene_seed = checks.integer("scene_seed", scene_seed)
        train, held_out = draw_scenes(self.prior, distractors, scene_seed)
        self.held_out_states = len(held_out) > 0
        self.scenes = held_out if self.held_out and self.held_out_states else train
        """`[state, object]`: meanings, the target first."""
        self._counts = np.bincount(self.scenes[:, 0], minlength=self.n_meanings)
        self._first_scene = self._counts.cumsum() - self._counts
        self._targets = normalise(self.prior * (self._counts > 0))
        self.meaning_sampler = Sampler(self._targets)

        self._partners = self.audience.partners
        self._reasons = any(partner.in_scenes for partner in self._partners)
        self._features = self.game.truth.T.astype(np.float32)
        self._masks = word_masks(self.game.truth, truthful)
        # Presence in the scene has used up the prior, so only the word's evidence is left.
        self._evidence = self.audience.tables / np.where(self.prior > 0, self.prior, 1)
        self.observation_space = unit_box((1 + distractors) * self.n_utterances)
        self.action_space = spaces.Discrete(self.n_utterances)

    def start(self, uniform: Floats) -> Any:
        target = self.meaning_sampler.draw(uniform[0])
        return self._first_scene[target] + (uniform[1] * self._counts[target]).astype(np.int64)

    def observe(self, state: Any) -> Any:
        scene = self.scenes.take(state, axis=0)
        return self._features.take(scene, axis=0).reshape(*np.shape(state), -1)

    def mask(self, state: Any) -> Any:
        return self._masks.take(self.scenes[state, 0], axis=0)

    def step(self, state: Any, action: Any, uniform: Any) -> tuple[Any, Any, Any, Any]:
        partner, heard = self.meet(uniform[1:], action)
        scene = self.scenes.take(state, axis=0)
        belief = self._belief_in_target(partner, heard, scene)
        understood = uniform[0] < belief
        cost, allowed = self.game.costs[action], self._masks[scene[..., 0], action]
        reward = self.payoff.settle(self.payoff.score(belief), understood, cost, allowed)
        return state, reward, True, understood

    def _belief_in_target(self, partner: Any, heard: Any, scene: Ints) -> Any:
        """What each exchange's partner believes of the target, having heard that word."""
        if not self._reasons:  # Then only the row that was heard matters.
            row = partner * self.n_utterances + heard
            evidence = self._evidence.take(row * self.n_meanings + scene.T.copy())
            total = evidence.sum(axis=0)
            return evidence[0] / (total + (total == 0))
        partner, belief = np.broadcast_to(partner, np.shape(heard)), np.empty(np.shape(heard))
        for one in np.unique(partner):
            own = partner == one
            beliefs = self._target_beliefs(one, scene[own])
            belief[own] = beliefs[np.arange(len(beliefs)), np.asarray(heard)[own]]
        return belief[()]

    def _beliefs(self, partner: int, scenes: Ints) -> Floats:
        """`[scene, heard, object]`: what one partner believes."""
        if reason := self._partners[partner].in_scenes:
            return reason(scenes, self.prior)
        return normalise(self._evidence[partner].T[scenes].mT)

    def _target_beliefs(self, partner: int, scenes: Ints) -> Floats:
        """`[scene, heard]`, worked out a few scenes at a time."""
        chunks = np.array_split(scenes, -(-scenes.size * self.n_utterances // CHUNK_CELLS))
        return np.concatenate([self._beliefs(partner, one)[..., 0].copy() for one in chunks])

    def _mean(self, measure: Callable[[Floats], Floats]) -> Floats:
        """`[scene, utterance]`: the mean of `measure(belief in the target)`."""
        cells = len(self.scenes) * self.n_utterances
        checks.cells("Scoring every scene", cells, "Score split='held_out'.")

        def over_noise(partner: int) -> Floats:
            by_heard = measure(self._target_beliefs(partner, self.scenes).T)
            return self._partners[partner].through_channel(by_heard).T

        return self.mean_over_partners(over_noise, cells * self.scenes.shape[1])

    def build_model(self) -> Model:
        targets = self.scenes[:, 0]
        scores, allowed = self._mean(self.payoff.score), self._masks[targets] > 0
        starts = self._targets[targets] / self._counts[targets]
        return Model(starts, self.payoff.pay(scores, self.game.costs, allowed), allowed)

    def build_successes(self) -> Floats:
        return self._mean(np.asarray)

    def least_value(self) -> float:
        # The worst scene for a word sets the target among the objects that the word fits best.
        objects = self.scenes.shape[1]
        rivals = (objects - 1) * self._evidence.max(axis=-1, keepdims=True)
        worst_beliefs = self._evidence / np.maximum(self._evidence + rivals, 1e-300)
        least = least_value_with(worst_beliefs, self.game)
        return min(least, least_value_with_bayes(1 / objects, self.game) if self._reasons else 0)

    def view(self, state: Any, action: Any | None) -> View:
        scene = self.scenes[state]
        labels = [self.game.meanings[one] for one in scene]
        if action is None:
            return View(labels, 0, normalise(np.ones(len(scene))))

        def belief_of(partner: int) -> Floats:
            by_heard = self._beliefs(partner, scene[None])[0]
            return self._partners[partner].through_channel(by_heard)[action]

        return View(labels, 0, self.mean_over_partners(belief_of), self.game.utterances[action])
