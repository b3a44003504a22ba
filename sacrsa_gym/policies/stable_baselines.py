"""The exact policy and the objective of a Stable-Baselines3 model, read without importing it."""

from collections.abc import Callable
from functools import partial
from typing import Any

import gymnasium as gym
import numpy as np

from sacrsa_gym.probability import Floats, soft_maximum


def is_model(candidate: Any) -> bool:
    """Whether `candidate` is an algorithm of Stable-Baselines3 or of sb3-contrib."""
    return _descends(candidate, "BaseAlgorithm")


def policy_of(model: Any) -> Callable[[Any, Any], Floats]:
    """The model's probabilities, or its log-density. That of a DQN is its greedy policy."""
    if model.get_vec_normalize_env() is not None:
        raise ValueError(
            "This model was trained under VecNormalize, which changes the problem. Train it "
            "without, or pass a function that normalises the observations, with temperature=."
        )
    if _descends(model, "DQN", "QRDQN"):
        return partial(_greedy, model)
    is_discrete = isinstance(model.action_space, gym.spaces.Discrete)
    if is_discrete and not _descends(model, "RecurrentPPO", "ARS"):
        return partial(_categorical, model)
    if hasattr(model, "log_ent_coef") and not model.use_sde:
        return partial(_squashed_gaussian, model)
    raise ValueError(
        f"The policy of this {type(model).__name__} is recurrent, deterministic or clipped, so it "
        "has no probabilities to score. Use PPO, A2C or DQN for discrete actions, and SAC "
        "without use_sde for continuous ones."
    )


def temperature_of(model: Any) -> float:
    """The weight of the entropy in what the model maximises."""
    if getattr(model, "log_ent_coef", None) is not None:  # SAC, with a tuned temperature.
        return float(np.exp(model.log_ent_coef.item()))
    temperature = float(getattr(model, "ent_coef", 0.0))
    if temperature and getattr(model, "normalize_advantage", False):
        raise ValueError(
            f"This {type(model).__name__} normalises its advantages, so its ent_coef is no "
            "temperature. Train it with normalize_advantage=False, or pass temperature=."
        )
    return temperature


def _greedy(model: Any, observations: Any, masks: Any) -> Floats:
    actions = model.predict(observations, deterministic=True)[0]
    return 1.0 * (actions[:, None] == np.arange(model.action_space.n))


def _categorical(model: Any, observations: Any, masks: Any) -> Floats:
    masking = {"action_masks": masks > 0} if _descends(model, "MaskablePPO") else {}
    categorical = model.policy.get_distribution(_tensor(model, observations), **masking)
    return soft_maximum(_array(categorical.distribution.logits), 1.0)[0]


def _squashed_gaussian(model: Any, observations: Any, actions: Any) -> Floats:
    parameters = model.actor.get_action_dist_params(_tensor(model, observations))
    mean, log_deviation = map(_array, parameters[:2])
    squashed = np.asarray(actions, dtype=np.float64)  # sacrsa's signals lie in [-1, 1].
    distance = (np.arctanh(squashed) - mean) / np.exp(log_deviation)
    log_normal = -(distance**2 + np.log(2 * np.pi)) / 2 - log_deviation
    return (log_normal - np.log1p(-squashed) - np.log1p(squashed)).sum(axis=-1)


def _tensor(model: Any, observations: Any) -> Any:
    model.policy.set_training_mode(False)  # As `predict` does.
    return model.policy.obs_to_tensor(observations)[0]


def _array(tensor: Any) -> Floats:
    return tensor.detach().cpu().double().numpy()


def _descends(model: Any, *names: str) -> bool:
    return any(
        kind.__name__ in names and kind.__module__.startswith(("stable_baselines3", "sb3_contrib"))
        for kind in type(model).__mro__
    )
