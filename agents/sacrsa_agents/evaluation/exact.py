"""Speakers that are computed, not trained, for sweeps to hold the agents against."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import gymnasium as gym
import numpy as np

from sacrsa_agents.core.traits import Traits, table_cells
from sacrsa_gym import BayesianSpeaker, normalise, optimum, solve
from sacrsa_gym.probability import Floats

MOST_RUNS, MOST_CELLS = 1_000, 2_000_000  # Of the temperatures that are solved at once.


def true_listener(env: Any) -> Floats:
    """The environment's listener on average, [utterance, meaning]."""
    return env.unwrapped.dynamics.audience.mean()


def literal_listener(env: Any) -> Floats:
    """The literal listener of the environment's game, [utterance, meaning]."""
    return normalise(env.unwrapped.game.truth * env.unwrapped.game.prior)


@dataclass(frozen=True)
class ExactSpeaker:
    """It takes part where the environment lists its `name` in `metadata["exact_speakers"]`.

    Attributes:
        policy: A function of the environment, and of the temperature, gamma and reference by name.
        regret: A function of the same, for a bound that has no policy.
        listener: Gives whom the speaker believes that it addresses.
        is_telling: Says whether it is worth a row when no agents are named.
        note: Gives a sentence that readers of its numbers need.
    """

    name: str
    title: str
    policy: Callable[..., Any] | None = None
    regret: Callable[..., Any] | None = None
    listener: Callable[[Any], Floats] = true_listener
    is_telling: Callable[[Any], bool] = lambda env: True
    note: Callable[[Any], str] = lambda env: ""

    def traits(self, env: Any, settings: object) -> Traits | None:
        """As an agent's class declares them."""
        if self.name not in env.metadata.get("exact_speakers", ()):
            return None
        runs = max(1, min(MOST_RUNS, MOST_CELLS // (table_cells(env) or MOST_CELLS)))
        by_default, note = self.is_telling(env), self.note(env)
        return Traits(self.title, copies=1, runs=runs, by_default=by_default, note=note)


def optimal_policy(env: Any, **objective: Any) -> Any:
    """The environment's optimum."""
    return optimum(env, **objective).policy


def rsa_policy(env: Any, **objective: Any) -> Any:
    """The speaker who knows the listener. Against the mirror, the recursion run to convergence."""
    if not env.metadata["open_seat"]:
        return optimal_policy(env, **objective)
    if not objective["temperature"] or objective["reference"] is not None:
        raise ValueError("RSA's recursion needs a temperature above 0, and no reference.")
    return solve(env.unwrapped.game, 1 / objective["temperature"], depth=None).speaker


def _note_on_rsa(env: Any) -> str:
    if not env.metadata["open_seat"]:
        return "RSA is the exact RSA speaker who knows the listener, which is the optimum."
    return (
        "With the mirror listener, RSA is the recursion run to convergence. From rationality 1 "
        "up, different tables can all have regret 0."
    )


def _as_if_literal(env: Any, **objective: Any) -> Any:
    """RSA's first speaker, who takes any listener for literal."""
    # No float has a logarithm this low, so the floor changes no true word's worth.
    options = {"game": env.unwrapped.game, "truthful": True, "reward_floor": -1_000}
    return optimal_policy(gym.make("RSAReferential-v0", **options), **objective)


def _listener_is_not_literal(env: Any) -> bool:
    is_literal = np.allclose(true_listener(env), literal_listener(env))
    return not (is_literal and env.metadata["independent_copies"])


def _bayesian_policy(env: Any, temperature: float, **_: Any) -> Any:
    return BayesianSpeaker(env, temperature).action_probabilities


def _best_gaussian_regret(env: Any, temperature: float, **_: Any) -> Any:
    return env.unwrapped.dynamics.best_gaussian_regret(temperature)


EXACT_SPEAKERS = (
    ExactSpeaker("rsa", "RSA", rsa_policy, note=_note_on_rsa),
    ExactSpeaker(
        "rsa-literal",
        "RSA as if literal",
        _as_if_literal,
        listener=literal_listener,
        is_telling=_listener_is_not_literal,
    ),
    ExactSpeaker("optimum", "Optimum", optimal_policy),
    # Regret is measured from this bound.
    ExactSpeaker("upper-bound", "Upper bound (knows its partner)", regret=lambda env, **_: 0.0),
    ExactSpeaker("best-gaussian", "Best squashed Gaussian", regret=_best_gaussian_regret),
    ExactSpeaker("bayesian", "Bayesian speaker", _bayesian_policy),
)
