"""The baseline for RSARepeated-v0."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from sacrsa_gym import checks
from sacrsa_gym.envs.repeated import Repeated
from sacrsa_gym.envs.unwrapping import AnyEnv, dynamics_of
from sacrsa_gym.probability import Floats, choose, soft_maximum

UNHEARD_OF = 1e-12  # The chance given to a guess that no known partner makes.


class BayesianSpeaker:
    """Knows the population, infers the partner from its guesses, and speaks best for that belief.

    It looks one round ahead: it never says something only to learn from it.

    Args:
        env: RSARepeated-v0, single or vector.
        temperature: That of its softmax over utterances, at least 0. By default, 1.
        seed: Seeds `predict`. By default, 0.

    Example:
        >>> import gymnasium as gym, sacrsa_gym
        >>> env = gym.make("RSARepeated-v0")
        >>> print(sacrsa_gym.success(env, BayesianSpeaker(env)).round(2))
        0.66
    """

    def __init__(self, env: AnyEnv, temperature: float = 1.0, seed: int = 0) -> None:
        dynamics = dynamics_of(env)
        if not isinstance(dynamics, Repeated):
            raise ValueError("BayesianSpeaker plays only RSARepeated-v0.")
        self.temperature = checks.number("temperature", temperature, low=0)
        self._rng = np.random.default_rng(checks.integer("seed", seed))
        self._rewards = dynamics.rewards
        self._log_prior = np.log(dynamics.audience.weights)
        no_guess = 1 - dynamics.guesses.sum(axis=-1, keepdims=True)
        guesses = np.concatenate([dynamics.guesses, no_guess], axis=-1)
        self._log_likelihood = np.log(np.maximum(guesses, UNHEARD_OF)).reshape(len(guesses), -1)

    def action_probabilities(self, observations: ArrayLike, action_masks: Any = None) -> Floats:
        """The chance of saying each utterance.

        Args:
            observations: One observation, or a batch.
            action_masks: Ignored, since every utterance is allowed. By default, None.

        Returns:
            `[..., utterance]`.
        """
        width = self._rewards.shape[1]
        rows = checks.rows("observations", observations, width + 1 + self._log_likelihood.shape[1])
        meaning, _, counts = np.split(rows, [width, width + 1], axis=-1)
        posterior = soft_maximum(self._log_prior + counts @ self._log_likelihood.T, 1.0)[0]
        q = np.einsum("...p,p...u->...u", posterior, self._rewards[:, meaning.argmax(axis=-1)])
        return soft_maximum(q, self.temperature)[0]

    def predict(
        self,
        observation: ArrayLike,
        state: Any = None,
        episode_start: Any = None,
        deterministic: bool = False,
    ) -> tuple[Any, None]:
        """An action for each observation, as Stable-Baselines3's `predict` gives it.

        Args:
            observation: One observation, or a batch.
            state: Ignored, since the observation holds the history. By default, None.
            episode_start: Ignored too. By default, None.
            deterministic: Whether to take the likeliest action. By default, False.

        Returns:
            The actions, and None.
        """
        chances = self.action_probabilities(observation)
        if deterministic:
            return chances.argmax(axis=-1), None
        return choose(chances, self._rng.random(chances.shape[:-1])), None
