"""The names that commands and sweeps accept for agents and for two-player games.

Each stands for a module:name, which is imported only when it is used. An agent's class declares
the rest of what a sweep needs: see `core/traits.py`.
"""

import pkgutil
from typing import Any

SPEAKERS = {
    "rsa": "sacrsa_agents.exact:RSA",
    "rsa-literal": "sacrsa_agents.exact:LiteralRSA",
    "optimum": "sacrsa_agents.exact:Optimal",
    "upper-bound": "sacrsa_agents.exact:UpperBound",
    "best-gaussian": "sacrsa_agents.exact:BestGaussian",
    "bayesian": "sacrsa_agents.exact:Bayesian",
    "sac-rsa": "sacrsa_agents:SACRSA",
    "discrete-sac": "sacrsa_agents:DiscreteSAC",
    "sac": "sacrsa_agents:SAC",
    "sb3-sac": "sacrsa_agents.baselines:SB3SAC",
    "ppo": "sacrsa_agents.baselines:PPO",
    "a2c": "sacrsa_agents.baselines:A2C",
    "dqn": "sacrsa_agents.baselines:DQN",
    "maskable-ppo": "sacrsa_agents.baselines:MaskablePPO",
}
TWO_PLAYER_GAMES = {"signalling": "sacrsa_gym.signalling:SignallingGame"}


def imported(name: str) -> Any:
    """A module, or module:name. Whatever its code raises becomes one message."""
    try:
        return pkgutil.resolve_name(name)
    except Exception as error:
        raise ValueError(
            f"Cannot import {name!r}: {type(error).__name__}: {error}. "
            "For `make` in agent.py here, write agent:make."
        ) from error
