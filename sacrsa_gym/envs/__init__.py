"""Gymnasium environments with known optima. Importing this package registers them."""

import gymnasium as gym

from sacrsa_gym.envs.dynamics import Dynamics
from sacrsa_gym.envs.objective import Optimum
from sacrsa_gym.envs.scores import harmless_floor, optimum, regret, success

ENVIRONMENTS: dict[str, str] = {}
"""Short name -> Gymnasium id."""


def register_environment(name: str, env_id: str, dynamics: str) -> None:
    """Register the single and the vector form of a `Dynamics` subclass.

    Args:
        name: The short name that sweeps and commands use.
        env_id: The id for `gym.make` and `gym.make_vec`.
        dynamics: The class, as "module:Class".

    Example:
        >>> register_environment("word", "Word-v0", "sacrsa_gym.envs.referential:Referential")
        >>> gym.make("Word-v0").action_space
        Discrete(5)
        >>> del ENVIRONMENTS["word"], gym.registry["Word-v0"]
    """
    ENVIRONMENTS[name] = env_id
    gym.register(
        env_id,
        entry_point="sacrsa_gym.envs.single:SingleEnv",
        vector_entry_point="sacrsa_gym.envs.vector:VectorEnv",
        kwargs={"dynamics": dynamics},
        # The environments check order and actions themselves, faster than the wrappers would.
        order_enforce=False,
        disable_env_checker=True,
    )


for _name in ("referential", "sequence", "sentence", "continuous", "context", "repeated"):
    register_environment(
        _name, f"RSA{_name.title()}-v0", f"sacrsa_gym.envs.{_name}:{_name.title()}"
    )

__all__ = [
    "ENVIRONMENTS",
    "Dynamics",
    "Optimum",
    "harmless_floor",
    "optimum",
    "register_environment",
    "regret",
    "success",
]
