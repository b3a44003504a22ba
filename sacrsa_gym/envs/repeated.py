"""RSARepeated-v0: many rounds with one hidden partner."""

from typing import Any

import numpy as np
from gymnasium import spaces

from sacrsa_gym import checks
from sacrsa_gym.envs.dynamics import (
    ANSWER,
    Dynamics,
    Optimum,
    Policy,
    one_hot,
    one_temperature,
)
from sacrsa_gym.envs.policy_iteration import soft_value
from sacrsa_gym.envs.rendering import View
from sacrsa_gym.games import GameLike
from sacrsa_gym.listeners import ListenerLike
from sacrsa_gym.probability import Floats, choose, soft_maximum

NONCE_WORDS = {
    "truth": np.eye(4).tolist(),
    "utterances": ["blick", "dax", "fep", "wug"],
    "meanings": ["bird", "boat", "house", "tree"],
}
DIALECTS = {
    "kind": "noisy",
    "noise": 0.05,
    "base": {
        "kind": "population",
        "members": [
            {"kind": "unknown", "seed": seed, "variation": 0, "shuffle": True} for seed in range(4)
        ],
    },
}
SCORED_EPISODES = 4_096
SCORED_CELLS = 4_000_000  # Fewer episodes are played at a time where histories are large.

PARTNER, MEANING, ROUND, COUNTS = 0, 1, 2, slice(3, None)  # The parts of a state.


class Repeated(Dynamics):
    """The speaker plays `rounds` rounds with one partner, and sees each guess.

    Observation: the meaning, one-hot; the share of the rounds played; and how often each
    utterance has drawn each guess, `[utterance, guess]` flattened, where the last guess is "none".
    Action: the utterance. Reward: as in RSAReferential-v0, each round.
    Start: a partner drawn from the population. End: after the last round.
    """

    start_draws, step_draws = 2, 3
    observes_features = True

    def __init__(
        self,
        game: GameLike = NONCE_WORDS,
        listener: ListenerLike = DIALECTS,
        reward: str = "log",
        reward_floor: float = -20.0,
        rounds: int = 10,
        split: str = "train",
    ) -> None:
        super().__init__(game, listener, reward, reward_floor, split)
        self.audience.require_fixed("RSARepeated-v0")
        if self.audience.together:
            raise ValueError("RSARepeated-v0 has one partner an episode: set together=False.")
        self.rounds = checks.integer("rounds", rounds, 1, 1_000)
        utterances, self._width = self.game.truth.shape
        self._cells = utterances * (self._width + 1)
        checks.cells("A batch of histories", 1_000.0 * self._cells, "Use a smaller game.")
        high = np.repeat(np.array([1, self.rounds], np.float32), [self._width + 1, self._cells])
        self.observation_space = spaces.Box(np.zeros_like(high), high)
        self.action_space = spaces.Discrete(utterances)

        self.guesses = self.audience.guesses()
        """`[partner, utterance, meaning]`: the chance of each guess."""
        scores = [one.through_channel(self.score(one.table)).T for one in self.audience.partners]
        self.rewards = np.stack(scores) - self.game.costs
        """`[partner, meaning, utterance]`: the mean reward."""

    def start(self, uniform: Floats) -> Any:
        state = np.zeros((*uniform.shape[1:], COUNTS.start + self._cells), dtype=np.int32)
        state[..., PARTNER] = self.audience.draw_partner(uniform[0])
        state[..., MEANING] = self.meanings.draw(uniform[1])
        return state

    def observe(self, state: Any) -> Any:
        parts = (
            one_hot(state[..., MEANING], self._width),
            state[..., ROUND, None] / self.rounds,
            state[..., COUNTS],
        )
        return np.concatenate(parts, axis=-1, dtype=np.float32)

    def mask(self, state: Any) -> Any:
        return super().mask(state[..., MEANING])

    def step(self, state: Any, action: Any, uniform: Any) -> tuple[Any, Any, Any, Any]:
        partner, meaning = state[..., PARTNER], state[..., MEANING]
        heard = self.audience.heard(partner, action, uniform[0])
        guess = choose(self.audience.tables[partner, heard], uniform[1])  # Past the end if none.
        understood = guess == meaning
        score = (
            understood
            if self.reward == "success"
            else self.score(self.audience.tables[partner, heard, meaning])
        )

        state = state.copy()
        rows = state.reshape(-1, state.shape[-1])
        rows[np.arange(len(rows)), COUNTS.start + action * (self._width + 1) + guess] += 1
        rows[:, MEANING] = self.meanings.draw(np.atleast_1d(uniform[2]))
        rows[:, ROUND] += 1
        return state, score - self.game.costs[action], state[..., ROUND] == self.rounds, understood

    def optimum(self, temperature: Floats, gamma: float) -> Optimum:
        """The speaker who is told the partner: an upper bound on any that must find out."""
        policy, value = soft_maximum(self.rewards, one_temperature(temperature))
        total = (gamma ** np.arange(self.rounds)).sum() * self.audience.weights @ value @ self.prior
        return Optimum(policy, self.rewards.copy(), total, is_upper_bound=len(policy) > 1)

    def regret(self, policy: Policy, temperature: Floats, gamma: float) -> Any:
        return self.play(policy, one_temperature(temperature))[0] @ gamma ** np.arange(self.rounds)

    def success(self, policy: Policy) -> Any:
        return self.success_by_round(policy).mean()

    def success_by_round(self, policy: Policy) -> Floats:
        """The chance of a right guess in each round."""
        return self.play(policy, 1.0)[1]

    def best_blind_success(self, temperature: float = 0.0) -> float:
        """The success of the best speaker that ignores feedback.

        At temperature 0 this maximises success itself; above, the soft value.
        """
        chances = self.audience.mean().T
        q = np.tensordot(self.audience.weights, self.rewards, 1) if temperature else chances
        return float(self.prior @ (soft_maximum(q, temperature)[0] * chances).sum(axis=-1))

    def play(self, policy: Policy, temperature: float) -> Floats:
        """Regret and success in each round: exact given the history, over seeded histories."""
        rng, totals = np.random.default_rng(0), np.zeros((2, self.rounds))
        best = soft_maximum(self.rewards, temperature)[1]
        # Evenly spaced numbers give each partner its exact share of the episodes.
        spaced = (np.arange(SCORED_EPISODES) + 0.5) / SCORED_EPISODES
        for picks in np.array_split(spaced, -(-SCORED_EPISODES * self._cells // SCORED_CELLS)):
            state = self.start(np.stack([picks, rng.random(len(picks))]))
            for total in totals.T:
                partner, meaning = state[:, PARTNER], state[:, MEANING]
                chances = self._ask(policy, state)
                value = soft_value(self.rewards[partner, meaning], chances, np.full(1, temperature))
                total[0] += np.maximum(best[partner, meaning] - value, 0).sum()
                total[1] += (chances * self.guesses[partner, :, meaning]).sum()
                uniform = rng.random((1 + self.step_draws, len(picks)))
                state = self.step(state, choose(chances, uniform[0]), uniform[1:])[0]
        return totals / SCORED_EPISODES

    def _ask(self, policy: Policy, state: Any) -> Floats:
        if callable(policy):
            answer = checks.numbers(ANSWER, policy(self.observe(state), self.mask(state)))
            return _one_policy(
                answer, (len(state), len(self.game.utterances)), "[observation, action]"
            )
        table = checks.numbers("policy", policy)
        shape = self.rewards.shape[-3 if table.ndim > 2 else -2 :]
        table = _one_policy(table, shape, "[meaning, utterance], perhaps for each partner")
        return np.broadcast_to(table, self.rewards.shape)[state[:, PARTNER], state[:, MEANING]]

    def view(self, state: Any, action: Any | None) -> View:
        note = f"Round {state[ROUND] + 1} of {self.rounds}. The partner believes:"
        if action is None:
            return View(self.game.meanings, state[MEANING], self.prior, note=note)
        belief = self.guesses[state[PARTNER], action]
        return View(self.game.meanings, state[MEANING], belief, self.game.utterances[action], note)


def _one_policy(rows: Floats, shape: tuple[int, ...], axes: str) -> Floats:
    if rows.ndim > len(shape):
        raise ValueError(f"RSARepeated-v0 scores one policy at a time: {axes}.")
    return checks.distributions("policy", rows, shape, axes)
