"""RSASentence-v0: say a sentence, one word at a time."""

from collections.abc import Iterator
from functools import cached_property
from typing import Any

import numpy as np
from gymnasium import spaces
from numpy.typing import ArrayLike

from sacrsa_gym import checks
from sacrsa_gym.envs.dynamics import Dynamics
from sacrsa_gym.envs.objective import Optimum, expectation, one_temperature, require_feasible
from sacrsa_gym.envs.rendering import View
from sacrsa_gym.envs.sentence_states import SentenceStates, WordTable
from sacrsa_gym.envs.tree_values import TreeProblem
from sacrsa_gym.envs.unwrapping import AnyEnv, dynamics_of
from sacrsa_gym.games import GameLike
from sacrsa_gym.grammar import grammar_game
from sacrsa_gym.listeners import ListenerLike
from sacrsa_gym.policies import Policy
from sacrsa_gym.probability import Floats, Ints, normalise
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
        self.has_held_out |= self.held_out_states
        self.asked = normalise(self.prior * (unseen == (self.held_out and self.held_out_states)))
        """How often this split asks for each meaning. The listener expects the whole prior."""
        self.meanings = Sampler(self.asked)

    def observe(self, state: Any) -> Any:
        return self.states.observe(state)

    def mask(self, state: Any) -> Any:
        return self.tree.mask(state // self.states.meanings)

    def step(self, state: Any, action: Any, uniform: Any) -> tuple[Any, Any, Any, Any]:
        prefix = state // self.states.meanings
        meaning = state - prefix * self.states.meanings
        node = self.tree.follow(prefix, action)
        sentence = node - len(self.tree.prefixes)
        finished, strayed = sentence >= 0, node == OFF_THE_TREE
        reward, understood = self.exchange(meaning, sentence * finished, uniform)
        reward = 0.0 + finished * reward + strayed * self.payoff.floor  # No -0.0 on the way.
        ended = finished | strayed
        state = state + ~ended * (node - prefix) * self.states.meanings
        return state, reward, ended, understood & finished

    def optimum(
        self, temperature: Floats, gamma: float, reference: Policy | None = None
    ) -> Optimum:
        count = self.states.meanings
        checks.cells("The optimum", self.tree.size * count, "Use a smaller game.", MOST_NODE_CELLS)
        policy, q, values = *np.empty((2, self.tree.size, count)), np.empty(count)
        for problem in self._problems(np.arange(count), temperature, gamma, reference):
            own = problem.meanings
            policy[:, own], q[:, own], (values[own], *_) = problem.solve()
        if reference is None:
            policy[:, self.prior == 0] = self.tree.word_chances(self.speaker_if_unasked()).T
        value = expectation(self.asked, values)
        require_feasible(value)
        floor = self.payoff.floor
        return Optimum(WordTable(self.states, policy), WordTable(self.states, q, floor), value)

    def regret(
        self, policy: Policy, temperature: Floats, gamma: float, reference: Policy | None = None
    ) -> Any:
        policy, total = self._checked(policy, "policy"), 0.0
        for problem in self._problems(np.flatnonzero(self.asked), temperature, gamma, reference):
            best = problem.solve()[2]
            require_feasible(best[0])
            total += self.asked[problem.meanings] @ (best[0] - problem.evaluate(policy, best))
        return np.maximum(total, 0.0)  # Only rounding is ever below 0.

    def success(self, policy: Policy) -> Any:
        policy, beliefs, total = self._checked(policy, "policy"), self.audience.mean(), 0.0
        for meanings in self._in_parts(np.flatnonzero(self.asked)):
            problem = TreeProblem(self.states, meanings, beliefs[:, meanings], floor=0.0)
            total += float(self.asked[meanings] @ problem.evaluate(policy))
        return total

    def count_messages(self) -> float:
        return len(self.game.utterances) + len(self.tree.prefixes) * len(self.tree.words)

    def metadata(self) -> dict[str, Any]:
        return super().metadata() | {"words": list(self.tree.words)}

    def view(self, state: Any, action: Any | None) -> View:
        prefix, meaning = divmod(int(state), self.states.meanings)
        if action is None:
            said = " ".join(self.tree.prefixes[prefix]) or None
            return View(self.game.meanings, meaning, self.prior, said)
        said = " ".join([*self.tree.prefixes[prefix], self.tree.words[action]])
        sentence = self.tree.follow(prefix, action) - len(self.tree.prefixes)
        if sentence < 0:
            note = "This is no whole sentence. The listener believes:"
            return View(self.game.meanings, meaning, self.prior, said, note)
        belief = self.audience.mean()[sentence]
        return View(self.game.meanings, meaning, belief, self.game.utterances[sentence])

    @cached_property
    def _rewards(self) -> Floats:
        """`[sentence, meaning]`: the mean reward."""
        return self.payoff.pay(self.audience.mean(self.payoff.score), self.game.costs[:, None])

    def _problems(
        self, meanings: Ints, temperature: Floats, gamma: float, reference: Policy | None
    ) -> Iterator[TreeProblem]:
        reference = None if reference is None else self._checked(reference, "reference")
        objective = self.payoff.floor, one_temperature(temperature), gamma, reference
        for some in self._in_parts(meanings):
            yield TreeProblem(self.states, some, self._rewards[:, some], *objective)

    def _in_parts(self, meanings: Ints) -> list[Ints]:
        step = max(1, NODE_CELLS_AT_ONCE // self.tree.size)
        return np.split(meanings, range(step, len(meanings), step))

    def _checked(self, policy: Policy, name: str) -> Policy:
        if isinstance(policy, WordTable):
            own, other = self.states, policy.states
            if (own.meanings, own.tree.sentences) != (other.meanings, other.tree.sentences):
                raise ValueError(f"{name} was made for a game with other sentences or meanings.")
        if callable(policy):
            return policy
        shape = (self.states.count, self.states.words)
        if np.ndim(policy) > 2:
            raise ValueError("RSASentence-v0 scores one table at a time: [state, word].")
        if np.shape(policy) == self.game.truth.T.shape != shape:
            raise ValueError(f"{name} is over whole sentences. Pass sentence_policy(env, {name}).")
        return checks.distributions(name, policy, shape, "[state, word]")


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
    speaker = checks.by_label(speaker, game.meanings, game.utterances)
    weights = checks.numbers("speaker", speaker, low=0)
    if weights.shape not in (shape, shape[1:]) or not weights.any(axis=-1).all():
        raise ValueError(
            f"speaker must have shape {shape}, [meaning, sentence], or {shape[1:]}, and some "
            f"weight in each row; its shape is {weights.shape}."
        )
    chances = tree.word_chances(np.atleast_2d(weights))
    return WordTable(dynamics.states, np.broadcast_to(chances.T, (tree.size, shape[0])))


def _draw_unseen(prior: Floats, share: float, seed: int) -> Any:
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
