"""The objective that every score uses: reward − temperature · KL(policy ‖ reference).

With no reference, the KL term is minus the policy's entropy. Action values and policies are
`[..., action]`, and a temperature is a number or `[..., 1]`. The value of what the reference
rules out is -inf at every temperature, 0 included.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np

from sacrsa_gym.policies import Policy
from sacrsa_gym.probability import Bools, Floats, entropy, log, normalise, soft_maximum

NEGLIGIBLE_NATS = 14.0  # exp(-14) is below 1e-6.


@dataclass(frozen=True)
class Objective:
    """The terms of the objective. `temperature` may hold a value for each run."""

    temperature: Floats
    gamma: float = 1.0
    reference: Policy | None = None

    def one_temperature(self) -> float:
        """The temperature, where an array of them is not supported."""
        if self.temperature.ndim:
            raise ValueError("This environment scores one temperature at a time; pass a number.")
        return float(self.temperature)

    def runs_with(self, policies: tuple[int, ...]) -> tuple[int, ...]:
        """The leading axes that policies and the temperature share. Either may have none."""
        temperatures = self.temperature.shape
        if policies and temperatures and policies != temperatures:
            raise ValueError(
                f"Give one temperature, or one for each policy: shape {policies}, "
                f"not {temperatures}."
            )
        return policies or temperatures


REWARD_ALONE = Objective(temperature=np.zeros(()))


@dataclass(frozen=True)
class Optimum:
    """What `optimum` returns: the best policy, its action values and its value.

    Attributes:
        policy: `[state, action]`. With continuous actions, a function from (observations,
            actions) to log-densities.
        q: The soft value of each action, in the same form.
        value: The objective's mean over episodes.
        is_upper_bound: True when the policy knows something that no agent observes.

    >>> import gymnasium as gym, sacrsa_gym
    >>> best = sacrsa_gym.optimum(gym.make("RSAReferential-v0", game="scalar"), temperature=0)
    >>> print(best.policy.argmax(axis=1), best.value.round(3))
    [0 1 1 2] -0.549
    """

    policy: Any
    q: Any
    value: Any
    is_upper_bound: bool = False


def soft_value(q: Floats, policy: Floats, temperature: Any, reference: Any = None) -> Floats:
    """V = E[Q] − temperature · KL(policy ‖ reference)."""
    if reference is not None:
        q = q + _bonus(reference, temperature)
    return expectation(policy, q) + (temperature * entropy(policy)[..., None])[..., 0]


def soft_optimum(
    q: Floats, allowed: Bools | bool, temperature: Any, reference: Any = None
) -> tuple[Floats, Floats]:
    """The best policy over the allowed actions, ∝ reference · exp(Q / temperature), and its V.

    The reference's mass on other actions is lost, not shared out. If that is all of its mass,
    V is -inf and the policy is uniform over the allowed actions.
    """
    if reference is None:
        return soft_maximum(np.where(allowed, q, -np.inf), temperature)
    q = np.where(allowed, q + _bonus(reference, temperature), -np.inf)
    stuck = q.max(axis=-1, keepdims=True) == -np.inf
    policy, value = soft_maximum(np.where(stuck & allowed, 0.0, q), temperature)
    # As the temperature falls to 0, the reference comes to settle ties and nothing else.
    policy = normalise(policy * np.where((temperature == 0) & ~stuck, reference, 1.0))
    return policy, np.where(stuck[..., 0], -np.inf, value)


def mask_penalty(q: Floats, best_value: Floats, temperature: Any, has_reference: bool) -> Floats:
    """What to take from an action's Q if it is masked, so that its entropy is never worth it.

    Without it, a policy could beat the optimum at a high temperature by ignoring the mask. It is
    0 wherever the environment's reward floor is low enough for the temperature.
    """
    choices = 1 if has_reference else q.shape[-1]  # A reference's weights sum to 1.
    ceiling = best_value[..., None] - margin(choices, temperature)
    with np.errstate(invalid="ignore"):  # Both may be -inf.
        return np.where((q > ceiling) & (ceiling > -np.inf), q - ceiling, 0.0)


def margin(choices: float, temperature: Any) -> Any:
    """How far below V that many choices must lie for the optimum to give them under 1e-6 in all."""
    return temperature * (np.log(choices) + NEGLIGIBLE_NATS)


def expectation(chances: Floats, values: Floats) -> Floats:
    """The mean over the last axis, in which a value that has no chance may be -inf."""
    if values.min() == -np.inf:
        values = np.where(chances > 0, values, 0.0)
    return np.einsum("...a,...a->...", chances, values)


def feasible(best_value: Any) -> Any:
    """The optimum's value, unless every policy has to leave the reference's support."""
    if np.min(best_value) == -np.inf:
        raise ValueError(
            "reference gives probability 0 to every allowed way through some episodes, so no "
            "policy has a finite value. Give some weight to an action that the mask allows."
        )
    return best_value


def _bonus(reference: Floats, temperature: Any) -> Floats:
    """temperature · log reference: the KL term, less the entropy, is a reward for each action."""
    possible = reference > 0
    return np.where(possible, temperature * log(np.where(possible, reference, 1.0)), -np.inf)
