"""Speakers that are computed, not trained, for sweeps to hold the agents against."""

from collections.abc import Mapping
from typing import Any

import gymnasium as gym
import numpy as np

from sacrsa_agents.core.traits import Traits, table_cells
from sacrsa_gym import BayesianSpeaker, normalise, optimum, solve
from sacrsa_gym.probability import Floats

MOST_RUNS, MOST_CELLS = 1_000, 2_000_000  # Of the temperatures that are solved at once.


class ExactSpeaker:
    """It takes part where the environment lists its `name` in `metadata["exact_speakers"]`.

    `objective` is the temperature, gamma and reference. A speaker with no `policy` gives `regret`.
    """

    name: str
    title: str

    @classmethod
    def traits(cls, env: Any, settings: Mapping[str, Any]) -> Traits | None:
        if cls.name not in env.metadata.get("exact_speakers", ()):
            return None
        runs = min(MOST_RUNS, MOST_CELLS // (table_cells(env) or MOST_CELLS))
        return Traits(
            cls.title,
            copies=1,
            runs=max(runs, 1),
            by_default=cls.is_telling(env),
            note=cls.note(env),
        )

    @staticmethod
    def is_telling(env: Any) -> bool:
        """Whether it is worth a row when no agents are named."""
        return True

    @staticmethod
    def note(env: Any) -> str:
        return ""

    @staticmethod
    def policy(env: Any, **objective: Any) -> Any:
        return None

    @staticmethod
    def listener(env: Any) -> Floats:
        """Whom it believes that it addresses, [utterance, meaning]."""
        return env.unwrapped.dynamics.audience.mean()

    @staticmethod
    def regret(env: Any, **objective: Any) -> Any:
        raise NotImplementedError


def is_exact(speaker: Any) -> bool:
    """Whether a speaker is computed: such a one is a class, and is never built."""
    return isinstance(speaker, type) and issubclass(speaker, ExactSpeaker)


class Optimal(ExactSpeaker):
    """The environment's optimum."""

    name, title = "optimum", "Optimum"

    @staticmethod
    def policy(env: Any, **objective: Any) -> Any:
        return optimum(env, **objective).policy


class RSA(ExactSpeaker):
    """The speaker who knows the listener. Against the mirror, the recursion run to convergence."""

    name, title = "rsa", "RSA"

    @staticmethod
    def note(env: Any) -> str:
        if not env.metadata["open_seat"]:
            return "RSA is the exact RSA speaker who knows the listener, which is the optimum."
        return (
            "With the mirror listener, RSA is the recursion run to convergence. From rationality 1 "
            "up, different tables can all have regret 0."
        )

    @staticmethod
    def policy(env: Any, **objective: Any) -> Any:
        if not env.metadata["open_seat"]:
            return optimum(env, **objective).policy
        if not objective["temperature"] or objective["reference"] is not None:
            raise ValueError("RSA's recursion needs a temperature above 0, and no reference.")
        return solve(env.unwrapped.game, 1 / objective["temperature"], depth=None).speaker


class LiteralRSA(ExactSpeaker):
    """RSA's first speaker, who takes any listener for literal."""

    name, title = "rsa-literal", "RSA as if literal"

    @staticmethod
    def is_telling(env: Any) -> bool:
        is_literal = np.allclose(ExactSpeaker.listener(env), LiteralRSA.listener(env))
        return not (is_literal and env.metadata["independent_copies"])

    @staticmethod
    def listener(env: Any) -> Floats:
        return normalise(env.unwrapped.game.truth * env.unwrapped.game.prior)

    @staticmethod
    def policy(env: Any, **objective: Any) -> Any:
        # No float has a logarithm this low, so the floor changes no true word's worth.
        options = {"game": env.unwrapped.game, "truthful": True, "reward_floor": -1_000}
        return optimum(gym.make("RSAReferential-v0", **options), **objective).policy


class Bayesian(ExactSpeaker):
    """The speaker who infers its partner from the rounds so far."""

    name, title = "bayesian", "Bayesian speaker"

    @staticmethod
    def policy(env: Any, **objective: Any) -> Any:
        return BayesianSpeaker(env, objective["temperature"]).action_probabilities


class UpperBound(ExactSpeaker):
    """The speaker who is told its partner."""

    name, title = "upper-bound", "Upper bound (knows its partner)"

    @staticmethod
    def regret(env: Any, **objective: Any) -> Any:
        return 0.0  # It is what regret is measured from.


class BestGaussian(ExactSpeaker):
    """The best that a squashed Gaussian policy can do."""

    name, title = "best-gaussian", "Best squashed Gaussian"

    @staticmethod
    def regret(env: Any, **objective: Any) -> Any:
        return env.unwrapped.dynamics.best_gaussian_regret(objective["temperature"])
