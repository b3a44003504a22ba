"""RSASentence-v0: say a sentence, one word at a time."""

from functools import cached_property
from typing import Any

import numpy as np
from gymnasium import spaces
from numpy.typing import ArrayLike

from sacrsa_gym import checks
from sacrsa_gym.envs.dynamics import Dynamics
from sacrsa_gym.envs.objective import REWARD_ALONE, Objective, Optimum, expectation, feasible
from sacrsa_gym.envs.rendering import View
from sacrsa_gym.envs.sentence_states import SentenceStates, WordTable
from sacrsa_gym.envs.tree_values import TreeProblem
from sacrsa_gym.envs.unwrapping import AnyEnv, dynamics_of
from sacrsa_gym.games import GameLike
from sacrsa_gym.grammar import grammar_game
from sacrsa_gym.listeners import ListenerLike
from sacrsa_gym.policies import Policy
from sacrsa_gym.probability import Bools, Floats, Ints, normalise
from sacrsa_gym.sampling import Sampler
from sacrsa_gym.words import OFF_THE_TREE

MOST_NODE_CELLS = 150_000_000  # Nodes of the tree times meanings.
NODE_CELLS_AT_ONCE = 2**22


class Sentence(Dynamics):
    """The speaker says one of the game's sentences, one word a step.

    The sentences are the game's utterances, split at spaces. The listener judges the whole
    sentence, so the soft optimum is RSA's speaker over sentences.

    Observation: The meaning and the words so far.
    Action: A word, from `env.metadata["words"]`. The mask allows those that continue some
        sentence. The last action, "<end>", finishes a sentence that a longer one begins with.
    Reward: 0 until the sentence is finished, and then what RSAReferential-v0 pays for it.
    Episode: One sentence, for a meaning drawn from the prior. A word that continues no sentence
        ends it at `reward_floor`.

    Args:
        game: Any game. By default, `grammar_game()`: 48 phrases for 27 objects.
        listener: Any listener that stays the same. By default, "literal".
        observation: "index" (the default) is prefix · meanings + meaning. "one_hot" is the meaning
            and then each word so far. "features" has, in place of the meaning, which words can
            truly be used of it, so that a network can describe objects that it never met.
        held_out: The share of the meanings that only `split="held_out"` asks for. By default, 0.
        held_out_seed: Chooses those meanings. By default, 0.

    >>> import gymnasium as gym
    >>> env = gym.make("RSASentence-v0", game=grammar_game(objects=["small red star"]))
    >>> _ = env.reset(seed=0)
    >>> [env.step(env.metadata["words"].index(word))[1:3] for word in ("red", "star")]
    [(0.0, False), (0.0, True)]
    """

    several_steps = True

    def __init__(
        self,
        game: "GameLike | None" = None,
        listener: ListenerLike = "literal",
        reward: str = "log",
        reward_floor: float | None = None,
        observation: str = "index",
        held_out: float = 0.0,
        held_out_seed: int = 0,
        split: str = "train",
    ) -> None:
        game = grammar_game() if game is None else game
        super().__init__(game, listener, reward, reward_floor, split)
        self.audience.require_fixed("RSASentence-v0")
        self.states = SentenceStates(self.game, observation)
        self.tree = self.states.tree
        self.observation_space = self.states.space
        self.action_space = spaces.Discrete(len(self.tree.words))
        self.observes_features = observation != "index"
        self.horizon = len(self.tree.prefixes[-1]) + 1
        self.step_draws = 1 + self.audience.draws

        unseen = _draw_unseen(self.prior, held_out, held_out_seed)
        self.held_out_states = bool(unseen.any())
        in_split = unseen if self.held_out and self.held_out_states else ~unseen
        self.asked = normalise(self.prior * in_split)
        """How often this split asks for each meaning. The listener expects the whole prior."""
        self.meaning_sampler = Sampler(self.asked)

    def observe(self, state: Any) -> Any:
        return self.states.observe(state)

    def mask(self, state: Any) -> Any:
        return self.tree.mask(state // self.n_meanings)

    def step(self, state: Any, action: Any, uniform: Any) -> tuple[Any, Any, Any, Any]:
        prefix = state // self.n_meanings
        meaning = state - prefix * self.n_meanings  # On arrays, `divmod` is much slower.
        node = self.tree.follow(prefix, action)
        sentence = node - len(self.tree.prefixes)
        finished, strayed = sentence >= 0, node == OFF_THE_TREE
        ended = finished | strayed
        # Where no sentence is finished, the first stands in, and its outcome is dropped.
        paid, understood = self.exchange(meaning, finished * sentence, uniform)
        # Products with Booleans are quicker than `where`. Adding 0.0 turns -0.0 into 0.0.
        reward = finished * paid + strayed * self.payoff.floor + 0.0
        state = state + ~ended * (node - prefix) * self.n_meanings
        return state, reward, ended, understood & finished

    def optimum(self, objective: Objective) -> Optimum:
        count, floor = self.n_meanings, self.payoff.floor
        checks.cells("The optimum", self.tree.size * count, "Use a smaller game.", MOST_NODE_CELLS)
        policy, q = np.empty((2, self.tree.size, count))
        values = np.empty(count)
        for some in self._in_parts(np.arange(count)):
            problem = TreeProblem(self.states, some, self._rewards[:, some], floor, objective)
            policy[:, some], q[:, some], best_values = problem.solve()
            values[some] = best_values[0]
        if objective.reference is None:
            policy[:, self.prior == 0] = self.tree.word_chances(self.speaker_if_unasked()).T
        value = feasible(expectation(self.asked, values))
        return Optimum(WordTable(self.states, policy), WordTable(self.states, q, floor), value)

    def regret(self, policy: Policy, objective: Objective) -> Any:
        floor, total = self.payoff.floor, 0.0
        for some in self._in_parts(np.flatnonzero(self.asked)):
            problem = TreeProblem(self.states, some, self._rewards[:, some], floor, objective)
            _, _, best_values = problem.solve()
            lost = feasible(best_values[0]) - problem.evaluate(policy, best_values)
            total += self.asked[some] @ lost
        return np.maximum(total, 0.0)  # Only rounding is ever below 0.

    def success(self, policy: Policy) -> Any:
        beliefs, total = self.audience.mean(), 0.0
        for some in self._in_parts(np.flatnonzero(self.asked)):
            problem = TreeProblem(self.states, some, beliefs[:, some], 0.0, REWARD_ALONE)
            total += float(self.asked[some] @ problem.evaluate(policy))
        return total

    def checked_table(self, table: Any, name: str) -> Policy:
        if isinstance(table, WordTable):
            own, other = self.states, table.states
            if (own.n_meanings, own.tree.sentences) != (other.n_meanings, other.tree.sentences):
                raise ValueError(f"{name} was made for a game with other sentences or meanings.")
            return table
        shape = self.states.table_shape
        if np.ndim(table) > 2:
            raise ValueError("RSASentence-v0 scores one table at a time: [state, word].")
        return checks.distributions(name, table, shape, "[state, word]")

    def count_messages(self) -> float:
        return self.n_utterances + len(self.tree.prefixes) * len(self.tree.words)

    def metadata(self) -> dict[str, Any]:
        return super().metadata() | {"words": list(self.tree.words)}

    def view(self, state: Any, action: Any | None) -> View:
        prefix, meaning = divmod(int(state), self.n_meanings)
        if action is None:
            said = " ".join(self.tree.prefixes[prefix]) or None
            return View(self.game.meanings, meaning, self.prior, said)
        said = " ".join([*self.tree.prefixes[prefix], self.tree.words[action]])
        sentence = self.tree.follow(prefix, action) - len(self.tree.prefixes)
        if sentence < 0:
            note = "This is no whole sentence. The listener believes:"
            return View(self.game.meanings, meaning, self.prior, said, note)
        beliefs = [  # Only this sentence's row, since the whole table may be very large.
            one.table[sentence] if one.channel is None else one.channel[sentence] @ one.table
            for one in self.audience.partners
        ]
        belief = self.audience.weights @ beliefs
        return View(self.game.meanings, meaning, belief, self.game.utterances[sentence])

    @cached_property
    def _rewards(self) -> Floats:
        """`[sentence, meaning]`: the mean reward."""
        return self.payoff.pay(self.audience.mean(self.payoff.score), self.game.costs[:, None])

    def _in_parts(self, meanings: Ints) -> list[Ints]:
        """A few meanings at a time, so that memory does not grow with the states."""
        step = max(1, NODE_CELLS_AT_ONCE // self.tree.size)
        return np.split(meanings, range(step, len(meanings), step))


def sentence_policy(env: AnyEnv, speaker: ArrayLike) -> WordTable:
    """The word-by-word policy that says whole sentences as often as `speaker` does.

    Args:
        env: RSASentence-v0, single or vector.
        speaker: Weights `[meaning, sentence]`, or `[sentence]` for all meanings alike.

    Returns:
        A policy, which `regret` can score and `reference=` takes.

    >>> import gymnasium as gym
    >>> from sacrsa_gym import regret, solve
    >>> env = gym.make("RSASentence-v0")
    >>> print(regret(env, sentence_policy(env, solve(env.unwrapped.game).speaker)).round(6))
    0.0
    """
    dynamics = dynamics_of(env)
    if not isinstance(dynamics, Sentence):
        raise ValueError("sentence_policy needs RSASentence-v0.")
    tree, game = dynamics.tree, dynamics.game
    shape = game.truth.T.shape
    speaker = checks.by_label(speaker, game.meanings, game.utterances, "speaker")
    weights = checks.numbers("speaker", speaker, low=0)
    if weights.shape not in (shape, shape[1:]) or not weights.any(axis=-1).all():
        raise ValueError(
            f"speaker must have shape {shape}, [meaning, sentence], or {shape[1:]}, and some "
            f"weight in each row; its shape is {weights.shape}."
        )
    chances = tree.word_chances(np.atleast_2d(weights))
    return WordTable(dynamics.states, np.broadcast_to(chances.T, (tree.size, shape[0])))


def _draw_unseen(prior: Floats, share: float, seed: int) -> Bools:
    """Which meanings are held out: that share of those that are asked for, but never all."""
    rng = np.random.default_rng(checks.integer("held_out_seed", seed))
    asked = rng.permutation(np.flatnonzero(prior))
    count = round(checks.number("held_out", share, 0, 1) * len(asked))
    if share and not 0 < count < len(asked):
        raise ValueError(
            f"held_out={share:g} would hold out {count} of {len(asked)} meanings. Choose a share "
            "that leaves some on each side."
        )
    return np.isin(np.arange(len(prior)), asked[:count])
