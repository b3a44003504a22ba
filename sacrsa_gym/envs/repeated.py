"""RSARepeated-v0: many rounds with one hidden partner."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from gymnasium import spaces

from sacrsa_gym import checks
from sacrsa_gym.envs.dynamics import Dynamics
from sacrsa_gym.envs.objective import Optimum, one_temperature, soft_optimum, soft_value
from sacrsa_gym.envs.observations import one_hot
from sacrsa_gym.envs.rendering import View
from sacrsa_gym.games import GameLike
from sacrsa_gym.listeners import ListenerLike
from sacrsa_gym.policies import Policy, checked_answer, table_or_function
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
MOST_SCORED_CELLS = 20_000_000_000

PARTNER, MEANING, ROUND, COUNTS = 0, 1, 2, slice(3, None)  # The parts of a state.


class Repeated(Dynamics):
    """The speaker plays `rounds` rounds with one partner, and sees each guess.

    Observation: The meaning, one-hot; the share of the rounds played; and how often each
        utterance has drawn each guess, `[utterance, guess]` flattened. The last guess is "none".
    Action: The utterance.
    Reward: In each round, by default, log L(meaning | utterance) − cost(utterance).
    Episode: All the rounds, with one partner drawn from the population.

    Args:
        game: A `Game`, a catalogue name, a file, a dict or a data frame. By default, four nonce
            words for four things.
        listener: Anything that `as_listener` takes. By default, four partners who pair words
            with things in their own ways, and mishear 5% of the time.
        rounds: From 1 to 1,000. By default, 10.

    Example:
        >>> import gymnasium as gym
        >>> env = gym.make("RSARepeated-v0", rounds=2)
        >>> observation, info = env.reset(seed=0)
        >>> [env.step(0)[2] for _ in range(2)]  # Whether the episode has ended.
        [False, True]
    """

    start_draws, step_draws = 2, 3
    observes_features = True
    exact_speakers = ("upper-bound", "bayesian")
    notes = (
        "On the repeated environment, regret is measured from an upper bound: a speaker who is "
        "told its partner. Others cannot expect to reach 0.",
    )

    def __init__(
        self,
        game: GameLike = NONCE_WORDS,
        listener: ListenerLike = DIALECTS,
        reward: str = "log",
        reward_floor: float | None = None,
        rounds: int = 10,
        split: str = "train",
    ) -> None:
        super().__init__(game, listener, reward, reward_floor, split)
        self.audience.require_fixed("RSARepeated-v0")
        if self.audience.together:
            raise ValueError("RSARepeated-v0 has one partner an episode: set together=False.")
        self.rounds = self.horizon = checks.integer("rounds", rounds, 1, 1_000)
        utterances, self._width = self.game.truth.shape
        self._cells = utterances * (self._width + 1)
        checks.cells("A batch of histories", 1_000.0 * self._cells, "Use a smaller game.")
        self.cells_per_step = self._cells
        high = np.repeat(np.array([1, self.rounds], np.float32), [self._width + 1, self._cells])
        self.observation_space = spaces.Box(np.zeros_like(high), high)
        self.action_space = spaces.Discrete(utterances)

        self.guesses = self.audience.guesses()
        """`[partner, utterance, meaning]`: the chance of each guess."""
        score = self.payoff.score
        scores = [one.through_channel(score(one.table)).T for one in self.audience.partners]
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
        belief = self.audience.belief(partner, heard, meaning)
        score = understood if self.reward == "success" else self.payoff.score(belief)
        reward = self.payoff.pay(score, self.game.costs[action])

        state = state.copy()
        rows = state.reshape(-1, state.shape[-1])
        rows[np.arange(len(rows)), COUNTS.start + action * (self._width + 1) + guess] += 1
        rows[:, MEANING] = self.meanings.draw(np.atleast_1d(uniform[2]))
        rows[:, ROUND] += 1
        return state, reward, state[..., ROUND] == self.rounds, understood

    def optimum(
        self, temperature: Floats, gamma: float, reference: Policy | None = None
    ) -> Optimum:
        """The speaker who is told the partner: an upper bound on any that must find out."""
        table = None if reference is None else self._reference_table(reference)
        policy, value = soft_optimum(self.rewards, True, one_temperature(temperature), table)
        total = (gamma ** np.arange(self.rounds)).sum() * self.audience.weights @ value @ self.prior
        return Optimum(policy, self.rewards.copy(), total, is_upper_bound=len(policy) > 1)

    def regret(
        self, policy: Policy, temperature: Floats, gamma: float, reference: Policy | None = None
    ) -> Any:
        total = 0.0
        for state, chances in self._rounds(policy):
            q = self.rewards[state[:, PARTNER], state[:, MEANING]]
            rows = None if reference is None else self._ask(reference, state, "reference")
            best = soft_optimum(q, True, temperature, rows)[1]
            lost = np.maximum(best - soft_value(q, chances, temperature, rows), 0).sum()
            if discount := gamma ** int(state[0, ROUND]):
                total += discount * lost
        return total / SCORED_EPISODES

    def success(self, policy: Policy) -> Any:
        return self.success_by_round(policy).mean()

    def success_by_round(self, policy: Any) -> Floats:
        """The chance of a right guess in each round, for a policy in any form."""
        totals = np.zeros(self.rounds)
        for state, chances in self._rounds(table_or_function(policy)):
            right = self.guesses[state[:, PARTNER], :, state[:, MEANING]]
            totals[state[0, ROUND]] += (chances * right).sum()
        return totals / SCORED_EPISODES

    def best_blind_success(self, temperature: float = 0.0) -> float:
        """The success of the best speaker that ignores feedback.

        At temperature 0 this maximises success itself; above, the soft value.
        """
        chances = self.audience.mean().T
        q = np.tensordot(self.audience.weights, self.rewards, 1) if temperature else chances
        return float(self.prior @ (soft_maximum(q, temperature)[0] * chances).sum(axis=-1))

    def _rounds(self, policy: Policy) -> Iterator[tuple[Any, Floats]]:
        """Batches of states of one round, and the policy in them, from seeded episodes."""
        work, fix = SCORED_EPISODES * self.rounds * self._cells, "Use fewer rounds."
        checks.cells("The histories to score", work, fix, MOST_SCORED_CELLS)
        rng = np.random.default_rng(0)
        # Evenly spaced numbers give each partner its exact share of the episodes.
        spaced = (np.arange(SCORED_EPISODES) + 0.5) / SCORED_EPISODES
        for picks in np.array_split(spaced, -(-SCORED_EPISODES * self._cells // SCORED_CELLS)):
            state = self.start(np.stack([picks, rng.random(len(picks))]))
            for _ in range(self.rounds):
                chances = self._ask(policy, state)
                yield state, chances
                uniform = rng.random((1 + self.step_draws, len(picks)))
                state = self.step(state, choose(chances, uniform[0]), uniform[1:])[0]

    def _ask(self, policy: Policy, state: Any, name: str = "policy") -> Floats:
        if callable(policy):
            return checked_answer(policy, self.observe(state), self.mask(state), name)
        return self._table(policy, name)[state[:, PARTNER], state[:, MEANING]]

    def _table(self, table: Any, name: str) -> Floats:
        axes = "[meaning, utterance], perhaps for each partner"
        if table.ndim > 3:
            raise ValueError(f"RSARepeated-v0 scores one policy at a time from a table: {axes}.")
        shape = self.rewards.shape[-3 if table.ndim > 2 else -2 :]
        return np.broadcast_to(checks.distributions(name, table, shape, axes), self.rewards.shape)

    def _reference_table(self, reference: Policy) -> Floats:
        """The reference as `[..., meaning, utterance]`, which it has if it ignores the history."""
        if not callable(reference):
            return self._table(reference, "reference")
        first = self.start(np.zeros((self.start_draws, self._width)))
        first[:, MEANING] = np.arange(self._width)
        table = self._ask(reference, first, "reference")
        for state, rows in self._rounds(reference):
            if not np.allclose(rows, table[state[:, MEANING]], atol=1e-6):
                raise ValueError(
                    "This reference depends on the rounds played, so the optimum is no table. "
                    "Give one that depends on the meaning alone; regret takes either kind."
                )
        return table

    def view(self, state: Any, action: Any | None) -> View:
        note = f"Round {state[ROUND] + 1} of {self.rounds}. The partner believes:"
        if action is None:
            return View(self.game.meanings, state[MEANING], self.prior, note=note)
        belief = self.guesses[state[PARTNER], action]
        return View(self.game.meanings, state[MEANING], belief, self.game.utterances[action], note)
