"""The exact measures of a speaker, for one run or for a batch of them."""

from collections.abc import Iterable
from contextlib import suppress
from typing import Any

import numpy as np

from sacrsa_agents.experiments.plan import Setting
from sacrsa_gym import BayesianSpeaker, optimum, regret, solve, success
from sacrsa_gym.probability import Floats, entropy, normalise


class Judge:
    """Scores policies on `env` at `temperature`: one number, or an array with one for each run.

    A policy is whatever `regret` takes. `env` is the one that the agent trains in, since a
    learning or a mirror listener lives there.
    """

    def __init__(self, setting: Setting, env: Any, temperature: Any) -> None:
        self.env, self.temperature = env, temperature
        self._dynamics, self._mirror = env.unwrapped.dynamics, env.unwrapped.mirror
        self._listed = setting.traits.cells is not None
        self._one_word = setting.problem.environment == "referential"
        self._envs = {"regret": env}
        if setting.traits.held_out:
            self._envs["held_out_regret"] = setting.problem.make(split="held_out")
        self._has_scenes = setting.problem.environment == "context" and setting.traits.held_out
        self.followed = ["held_out_regret"] if self._has_scenes else list(self._envs)
        """The regrets taken during training. The target is for the first."""

    def policy(self, agent: Any) -> Any:
        """An agent's policy as it now is."""
        if self._listed:
            return agent.policy_table()
        is_continuous = self.env.single_action_space.shape
        return agent.log_density if is_continuous else agent.action_probabilities

    def exact(self, name: str) -> tuple[Any, dict[str, Any]]:
        """The policy of a speaker that is computed, if it has one, and its measures."""
        if name == "best-gaussian":
            return None, {"regret": self._dynamics.best_gaussian_regret(self.temperature)}
        if name == "upper-bound":
            return None, {"regret": 0.0}  # It is what regret is measured from.
        policy: Any
        if name == "bayesian":
            policy = BayesianSpeaker(self.env, self.temperature).action_probabilities
        elif name == "rsa-literal":
            policy = solve(self._dynamics.game, 1 / self.temperature).speaker
        else:
            policy = self._rsa()
            if self._has_scenes:  # A table over these scenes says nothing of others.
                return policy, self.measures(policy, ["regret"])
        self.reflect(policy)
        return policy, self.measures(policy)

    def reflect(self, speaker: Floats) -> None:
        """Make a mirror listener the one who has adapted to a speaker that has no critic to show.

        That is RSA's next listener: Bayes' rule, over the meanings that each word is true of.
        """
        if self._mirror is not None:
            game = self._dynamics.game
            self._mirror.show(normalise(speaker.T * game.prior * (game.truth > 0)))

    def regrets(self, policy: Any, names: Iterable[str]) -> dict[str, Any]:
        """Regret on the training split, the held-out split, or both."""
        return {name: regret(self._envs[name], policy, self.temperature) for name in names}

    def measures(self, policy: Any, regrets: Iterable[str] | None = None) -> dict[str, Any]:
        """All the measures that apply."""
        measures = self.regrets(policy, regrets or self._envs)
        measures["success"] = success(self.env, policy)
        if self._one_word:
            prior = self._dynamics.prior
            measures["vocabulary"] = np.exp(entropy(prior @ policy))
            # If the recursion cannot be trusted to converge, RSA's own row fails and says why.
            with suppress(ValueError):
                measures["distance"] = np.abs(policy - self._rsa()).sum(axis=-1) / 2 @ prior
        return measures

    def listener(self) -> Floats:
        """The chance of each guess, [utterance, meaning], over noise and partners."""
        return self._dynamics.audience.mean()

    def _rsa(self) -> Any:
        if self._mirror is not None:
            return solve(self._dynamics.game, 1 / self.temperature, depth=None).speaker
        return optimum(self.env, self.temperature).policy
