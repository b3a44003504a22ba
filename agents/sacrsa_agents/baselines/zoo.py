"""Hyperparameters for rl-zoo3 at temperature 1: SAC on RSAContinuous-v0, and PPO on the others.

Pass them as `--conf-file sacrsa_agents.baselines.zoo`.
"""

from typing import Any

_PPO: dict[str, Any] = {
    "policy": "MlpPolicy",
    "n_envs": 16,
    "n_steps": 16,
    "batch_size": 256,
    "n_epochs": 4,
    "gamma": 1.0,
    "gae_lambda": 0.5,
    "ent_coef": 1.0,
    "normalize_advantage": False,
}
_TABLE = _PPO | {"learning_rate": "lin_0.2", "policy_kwargs": {"net_arch": []}}
_NETWORK = _PPO | {"learning_rate": "lin_0.005"}

hyperparams = {
    "RSAReferential-v0": _TABLE | {"n_timesteps": 30_000},
    "RSASequence-v0": _TABLE | {"n_timesteps": 100_000},
    "RSASentence-v0": _TABLE | {"n_timesteps": 200_000},
    "RSAContext-v0": _NETWORK | {"n_timesteps": 100_000},
    "RSARepeated-v0": _NETWORK | {"n_timesteps": 100_000},
    "RSAContinuous-v0": {
        "policy": "MlpPolicy",
        "n_envs": 8,
        "n_timesteps": 10_000,
        "learning_rate": "lin_0.003",
        "gamma": 1.0,
        "ent_coef": 1.0,
        "policy_kwargs": {"net_arch": [64, 64]},
    },
}
