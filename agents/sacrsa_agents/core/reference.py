"""The reference policy of the objective, reward − temperature · KL(policy ‖ reference)."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from sacrsa_agents.core.spaces import AnyEnv, Array, Spaces
from sacrsa_gym import checks
from sacrsa_gym.policies import in_order, is_table, probability_function
from sacrsa_gym.probability import Bools, Floats, log


class Reference:
    """A policy in any form that `regret` takes, or None, which makes the KL term an entropy bonus.

    A table is never renormalised under a mask, and its zeros rule actions out. Observations are as
    `spaces` encodes them.
    """

    def __init__(self, policy: Any, env: AnyEnv, spaces: Spaces) -> None:
        if policy is not None and not spaces.discrete:
            raise ValueError(f"reference needs Discrete actions, not {spaces.action}.")
        self._policy, self._spaces = in_order(policy, env, "reference"), spaces
        if policy is not None:
            self._probabilities = probability_function(self._policy, env, name="reference")

    def __bool__(self) -> bool:
        return self._policy is not None

    def log_rows(self, observations: Array, masks: Bools | None = None) -> Floats:
        """log reference, [observation, action]. Without a reference it is 0.

        A function or an agent is shown the masks, as it is by `regret`. They are not applied.
        """
        shape = (len(observations), self._spaces.n_actions)
        if not self or not len(observations):
            return np.zeros(shape)
        rows = self._probabilities(self._spaces.decode_observations(observations), masks)
        if rows.shape != shape:
            raise ValueError(f"reference must be one policy, and not {len(rows)} of them.")
        return log(rows)

    def log_masked(self, observations: Array, masks: Bools | None) -> Floats:
        """`log_rows`, with −inf also for the actions that the masks rule out."""
        rows = self.log_rows(observations, masks)
        if masks is not None:
            rows = np.where(masks, rows, -np.inf)
        if self:
            check_some_allowed(rows)
        return rows

    def allowed(self, observations: Array, masks: Bools | None) -> Bools | None:
        """`masks`, less the actions that the reference rules out."""
        return self.log_masked(observations, masks) > -np.inf if self else masks

    def state(self) -> dict[str, Array]:
        """What a checkpoint holds: a table, or only a mark, since code cannot be stored safely."""
        if not self:
            return {}
        if is_table(self._policy):
            return {"table": checks.floats("reference", self._policy)}
        return {"code": np.zeros(0)}


def check_some_allowed(log_masked: Floats) -> None:
    """Refuse a state in which the mask and the reference leave no action between them."""
    if (log_masked == -np.inf).all(axis=-1).any():
        raise ValueError("In some state, reference gives probability 0 to every legal action.")


def stored_reference(arrays: Mapping[str, Array], given: Any) -> dict[str, Any]:
    """A loaded agent's argument `reference`, if it has one: that given, or else the stored one."""
    if "reference.table" in arrays:
        return {"reference": arrays["reference.table"] if given is None else given}
    if "reference.code" in arrays:
        if given is None:
            raise ValueError(
                "its reference was a function or an agent, which a checkpoint cannot hold. Give "
                "it again: load(path, env, reference=...)."
            )
        return {"reference": given}
    if given is not None:
        raise ValueError("it was trained without a reference, so load takes none.")
    return {}
