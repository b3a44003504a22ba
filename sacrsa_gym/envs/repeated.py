"""RSARepeated-v0: many rounds with one hidden partner."""

import math
from collections.abc import Iterator
from typing import Any

import numpy as np
from gymnasium import spaces

from sacrsa_gym import checks
from sacrsa_gym.envs.dynamics import Dynamics
from sacrsa_gym.envs.objective import Objective, Optimum, soft_optimum, soft_value
from sacrsa_gym.envs.observations import one_hot
from sacrsa_gym.envs.rendering import View
from sacrsa_gym.games import GameLike
from sacrsa_gym.listeners import ListenerLike
from sacrsa_gym.policies import Policy, table_or_function
from sacrsa_gym.probability import Floats, Ints, choose, soft_maximum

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
CELLS_AT_ONCE = 4_000_000  # Fewer episodes are played at a time where histories are large.
MOST_WORK = 20_000_000_000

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
        self.cells_per_step = self.n_utterances * (self.n_meanings + 1)
        """The counts in a state: one for each utterance and guess."""
        checks.cells("A batch of histories", 1_000.0 * self.cells_per_step, "Use a smaller game.")
        high = np.full(self.n_meanings + 1 + self.cells_per_step, self.rounds, np.float32)
        high[: self.n_meanings + 1] = 1
        self.observation_space = spaces.Box(np.zeros_like(high), high)
        self.action_space = spaces.Discrete(self.n_utterances)

        self.guesses = self.audience.guesses()
        """`[partner, utterance, meaning]`: the chance of each guess."""
        score = self.payoff.score
        scores = [one.through_channel(score(one.table)).T for one in self.audience.partners]
        self.rewards = self.payoff.pay(np.stack(scores), self.game.costs)
        """`[partner, meaning, utterance]`: the mean reward."""

    def start(self, uniform: Floats) -> Any:
        state = np.zeros((*uniform.shape[1:], COUNTS.start + self.cells_per_step), dtype=np.int32)
        state[..., PARTNER] = self.audience.draw_partner(uniform[0])
        state[..., MEANING] = self.meaning_sampler.draw(uniform[1])
        return state

    def observe(self, state: Any) -> Any:
        parts = (
            one_hot(state[..., MEANING], self.n_meanings),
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
        score = self.payoff.score(self.audience.belief(partner, heard, meaning))
        reward = self.payoff.settle(score, understood, self.game.costs[action])

        state = state.copy()
        rows = state.reshape(-1, state.shape[-1])
        rows[np.arange(len(rows)), COUNTS.start + action * (self.n_meanings + 1) + guess] += 1
        rows[:, MEANING] = self.meaning_sampler.draw(np.atleast_1d(uniform[2]))
        rows[:, ROUND] += 1
        return state, reward, state[..., ROUND] == self.rounds, understood

    def optimum(self, objective: Objective) -> Optimum:
        """The speaker who is told the partner: an upper bound on any that must find out."""
        reference = objective.reference
        if callable(reference):
            reference = self._reference_table(reference)
        policy, values = soft_optimum(self.rewards, True, objective.one_temperature(), reference)
        each_round = self.audience.weights @ values @ self.prior
        value = (objective.gamma ** np.arange(self.rounds)).sum() * each_round
        return Optimum(policy, self.rewards.copy(), value, is_upper_bound=len(policy) > 1)

    def regret(self, policy: Policy, objective: Objective) -> Any:
        temperature, reference, total = objective.one_temperature(), objective.reference, 0.0
        for states, chances in self._play(policy):
            q = self.rewards[states[:, PARTNER], states[:, MEANING]]
            usual = None if reference is None else self._chances(reference, states, "reference")
            best = soft_optimum(q, True, temperature, usual)[1]
            lost = np.maximum(best - soft_value(q, chances, temperature, usual), 0).sum()
            if discount := objective.gamma ** int(states[0, ROUND]):  # The loss may be infinite.
                total += discount * lost
        return total / SCORED_EPISODES

    def success(self, policy: Policy) -> Any:
        return self.success_by_round(policy).mean()

    def checked_table(self, table: Any, name: str) -> Floats:
        axes = "[meaning, utterance], perhaps for each partner"
        if np.ndim(table) > 3:
            raise ValueError(f"RSARepeated-v0 scores one policy at a time from a table: {axes}.")
        shape = self.rewards.shape if np.ndim(table) == 3 else self.rewards.shape[1:]
        return np.broadcast_to(checks.distributions(name, table, shape, axes), self.rewards.shape)

    def success_by_round(self, policy: Any) -> Floats:
        """The chance of a right guess in each round, for a policy in any form."""
        policy, totals = table_or_function(policy), np.zeros(self.rounds)
        if not callable(policy):
            policy = self.checked_table(policy, "policy")
        for states, chances in self._play(policy):
            right = self.guesses[states[:, PARTNER], :, states[:, MEANING]]
            totals[states[0, ROUND]] += (chances * right).sum()
        return totals / SCORED_EPISODES

    def best_blind_success(self, temperature: float = 0.0) -> float:
        """The success of the best speaker that ignores feedback.

        At temperature 0 this maximises success itself; above, the soft value.
        """
        chances = self.audience.mean().T
        q = np.tensordot(self.audience.weights, self.rewards, 1) if temperature else chances
        return float(self.prior @ (soft_maximum(q, temperature)[0] * chances).sum(axis=-1))

    def _play(self, policy: Policy) -> Iterator[tuple[Ints, Floats]]:
        """Batches of states of one round, and the policy in them, from seeded episodes."""
        cells = SCORED_EPISODES * self.cells_per_step
        checks.cells("The histories to score", cells * self.rounds, "Use fewer rounds.", MOST_WORK)
        rng = np.random.default_rng(0)
        # Evenly spaced numbers give each partner its exact share of the episodes.
        spaced = (np.arange(SCORED_EPISODES) + 0.5) / SCORED_EPISODES
        for picks in np.array_split(spaced, math.ceil(cells / CELLS_AT_ONCE)):
            states = self.start(np.stack([picks, rng.random(len(picks))]))
            for _ in range(self.rounds):
                chances = self._chances(policy, states, "policy")
                yield states, chances
                uniform = rng.random((1 + self.step_draws, len(picks)))
                states = self.step(states, choose(chances, uniform[0]), uniform[1:])[0]

    def _chances(self, policy: Policy, states: Ints, name: str) -> Floats:
        if callable(policy):
            return self.call_policy(policy, states, name)
        return policy[states[:, PARTNER], states[:, MEANING]]

    def _reference_table(self, reference: Policy) -> Floats:
        """A function as a table `[meaning, utterance]`, which it has if it ignores the history."""
        first_rounds = self.start(np.zeros((self.start_draws, self.n_meanings)))
        first_rounds[:, MEANING] = np.arange(self.n_meanings)
        table = self.call_policy(reference, first_rounds, "reference")
        for states, chances in self._play(reference):
            if not np.allclose(chances, table[states[:, MEANING]], atol=1e-6):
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
