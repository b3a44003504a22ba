"""RSAContext-v0: pick out a target in a new scene."""

from typing import Any

import numpy as np
from gymnasium import spaces

from sacrsa_gym import checks
from sacrsa_gym.envs.dynamics import unit_box, word_masks
from sacrsa_gym.envs.finite import FiniteDynamics
from sacrsa_gym.envs.policy_iteration import Model
from sacrsa_gym.envs.rendering import View
from sacrsa_gym.envs.scenes import draw_scenes, generated_objects
from sacrsa_gym.games import GameLike
from sacrsa_gym.listeners import ListenerLike
from sacrsa_gym.probability import Floats, normalise


class Context(FiniteDynamics):
    """The speaker sees a target among distractors, and says one utterance.

    Observation: each object's column of the truth table, target first. Action: the utterance.
    Reward: as in RSAReferential-v0, from a listener who chooses among the scene's objects.
    Start: a scene of objects drawn from the prior, repeats allowed; `split="held_out"` has
    scenes that the default split never shows. End: after one step.
    """

    step_draws = 3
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
        super().__init__(
            generated_objects() if game is None else game, listener, reward, reward_floor, split
        )
        self.audience.require_fixed("RSAContext-v0")
        distractors = checks.integer("distractors", distractors, 1, 100)
        train, held_out = draw_scenes(
            self.prior, distractors, checks.integer("scene_seed", scene_seed)
        )
        self.held_out_states = len(held_out) > 0
        self.has_held_out |= self.held_out_states
        self.scenes = held_out if self.held_out and len(held_out) else train
        """`[state, object]`: meanings, the target first."""
        self._features = self.game.truth.T.astype(np.float32)
        self._masks = word_masks(self.game.truth, truthful)
        # Presence in the scene has used up the prior, so only the word's evidence is left.
        self._evidence = self.audience.tables / np.where(self.prior > 0, self.prior, 1)
        self.observation_space = unit_box((1 + distractors) * len(self.game.utterances))
        self.action_space = spaces.Discrete(len(self.game.utterances))

    def start(self, uniform: Floats) -> Any:
        return (uniform[0] * len(self.scenes)).astype(np.int64)

    def observe(self, state: Any) -> Any:
        return self._features.take(self.scenes[state], axis=0).reshape(*np.shape(state), -1)

    def mask(self, state: Any) -> Any:
        return self._masks.take(self.scenes[state, 0], axis=0)

    def step(self, state: Any, action: Any, uniform: Any) -> tuple[Any, Any, Any, Any]:
        partner, heard = self.meet(uniform[1:], action)
        scene = self.scenes[state].T
        belief = _target_share(self._evidence[partner, heard, scene])
        cost, allowed = self.game.costs[action], self._masks[scene[0], action]
        reward, understood = self.payoff.settle(belief, uniform[0], cost, allowed)
        return state, reward, True, understood

    def _mean(self, measure: Any) -> Floats:
        """`[scene, utterance]`: the mean of `measure(belief in the target)`."""
        total: Any = 0.0
        for weight, partner, evidence in zip(
            self.audience.weights, self.audience.partners, self._evidence, strict=True
        ):
            share = _target_share(evidence[:, objects] for objects in self.scenes.T)
            total += weight * partner.through_channel(measure(share))
        return total.T

    def build_model(self) -> Model:
        count, utterances = len(self.scenes), self.game.utterances
        checks.cells("Scoring every scene", count * len(utterances), "Score split='held_out'.")
        allowed = self._masks[self.scenes[:, 0]] > 0
        rewards = self.payoff.pay(self._mean(self.payoff.score), self.game.costs, allowed)
        return Model(np.full(count, 1 / count), rewards, allowed)

    def build_successes(self) -> Floats:
        return self._mean(np.asarray)

    def view(self, state: Any, action: Any | None) -> View:
        scene = self.scenes[state]
        labels = [self.game.meanings[one] for one in scene]
        if action is None:
            return View(labels, 0, normalise(np.ones(len(scene))))
        belief = self.audience.mean(lambda table: normalise(table[:, scene] / self.prior[scene]))
        return View(labels, 0, belief[action], self.game.utterances[action])


def _target_share(evidence_by_object: Any) -> Any:
    """The first object's share of the evidence, or 0 where there is none."""
    objects = iter(evidence_by_object)
    target = next(objects)
    total = sum(objects, start=target)
    return target / (total + (total == 0))
