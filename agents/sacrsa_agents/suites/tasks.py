"""The suite's tasks. They are data: any change to them raises VERSION.

A task is a ladder of problems, easiest first, each written as an entry of a sweep's `problems`.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import gymnasium as gym
import numpy as np

from sacrsa_gym import BayesianSpeaker, Game, grammar_game, normalise, optimum, sentence_policy
from sacrsa_gym.probability import soft_maximum

VERSION = 1


def anything_true(env: Any, temperature: float) -> Any:
    """Says a true utterance at random: it never earns the floor, and has learned nothing else."""
    speaker = normalise(1.0 * (env.unwrapped.game.truth.T > 0))
    return speaker if env.metadata["one_word"] else sentence_policy(env, speaker)


def anything(env: Any, temperature: float) -> Any:
    """Says any word at random. Where all words drift, no speaker who stays the same does better."""
    return np.full(env.action_space.n, 1 / env.action_space.n)


def deaf(env: Any, temperature: float) -> Any:
    """The best speaker who ignores the guesses of its partners, who are all equally likely."""
    return soft_maximum(optimum(env).q.mean(axis=0), temperature)[0]


@dataclass(frozen=True)
class SuiteTask:
    """One ability: what it asks, the steps for each run, and the problem at each of its sizes.

    `naive` and `expert` make the speakers who score 0 and 1, from an environment and a
    temperature. With no expert, it takes regret 0 to score 1.
    """

    asks: str
    steps: int
    sizes: tuple[int, ...]
    size_is: str
    problem: Callable[[int], dict[str, Any]]
    naive: Callable[[Any, float], Any] = anything_true
    expert: Callable[[Any, float], Any] | None = None


def _exploration(length: int) -> dict[str, Any]:
    """At each step, two of three words end the sentence at once and tell the listener nothing."""
    words, path = ["bim", "dax", "wug"], np.random.default_rng(length).integers(3, size=length - 1)
    said = [words[place] for place in path]
    early = [[*said[:n], word] for n in range(len(said)) for word in words if word != said[n]]
    truth = np.vstack([np.ones((len(early), 3)), np.eye(3)])
    sentences = [*early, *([*said, word] for word in words)]
    return {
        "game": Game(truth, utterances=map(" ".join, sentences)),
        "environment": {"kind": "sentence", "reward": "probability"},
        "temperature": 0.01,
    }


def _credit(length: int) -> dict[str, Any]:
    """The first word decides the listener's guess, which is paid for after a long filler."""
    sentences = [f"w{word}" + " um" * (length - 1) for word in range(6)]
    return {
        "game": Game(0.1 + 0.9 * np.eye(6), utterances=sentences),
        "environment": {"kind": "sentence", "reward": "success", "reward_floor": -1},
        "temperature": 0.02,
    }


def _noise(size: int) -> dict[str, Any]:
    return {
        "game": Game.random(size, size, density=0.3, seed=size),
        "listener": {"kind": "noisy", "noise": 0.2, "aware": False, "base": "pragmatic"},
        "environment": {"kind": "referential", "reward_floor": -5},
        "temperature": 0.05,
    }


def _generalisation(percent: int) -> dict[str, Any]:
    settings = {"observation": "features", "held_out": percent / 100}
    return {
        "game": grammar_game(_features(3, values=4)),
        "environment": {"kind": "sentence", "reward": "probability", "reward_floor": -1} | settings,
        "temperature": 0.05,
    }


def _adaptation(words: int) -> dict[str, Any]:
    dialects = [
        {"kind": "unknown", "seed": seed, "variation": 0, "shuffle": True}
        for seed in range(3 * words)
    ]
    return {
        "game": Game(np.eye(words)),
        "listener": {"kind": "population", "members": dialects},
        "environment": {"kind": "repeated", "reward": "probability", "rounds": 6},
        "temperature": 0.05,
    }


def _drift(period: int) -> dict[str, Any]:
    return {
        "game": Game(np.eye(12)),
        "listener": {"kind": "drifting", "period": period},
        "environment": {"kind": "referential", "reward": "probability"},
        "temperature": 0.05,
    }


def _low_temperature(features: int) -> dict[str, Any]:
    return {
        "game": grammar_game(_features(features, values=3), objects=min(3**features, 20)),
        "environment": {"kind": "sentence", "reward": "success", "reward_floor": -1},
        "temperature": 0.01,
    }


def _reference(features: int) -> dict[str, Any]:
    game = grammar_game(_features(features, values=3), objects=min(3**features, 20))
    habits = np.exp(3 * np.random.default_rng(features).standard_normal(len(game.utterances)))
    return {
        "game": game,
        "environment": {"kind": "sentence"},
        "reference": sentence_policy(gym.make("RSASentence-v0", game=game), habits),
        "temperature": 1.0,
    }


def _features(count: int, values: int) -> dict[str, list[str]]:
    return {name: [f"{name}{value}" for value in range(values)] for name in "abcdef"[:count]}


TASKS = {
    "exploration": SuiteTask(
        "Find the one long sentence that pays, when every short one pays a little.",
        steps=30_000,
        sizes=(4, 12, 100),
        size_is="words in that sentence",
        problem=_exploration,
    ),
    "credit": SuiteTask(
        "Choose a first word that is paid for many steps later.",
        steps=30_000,
        sizes=(4, 25, 250),
        size_is="words in a sentence",
        problem=_credit,
    ),
    "noise": SuiteTask(
        "Tell good words from fair ones, when a fifth of them are misheard.",
        steps=30_000,
        sizes=(10, 30, 80),
        size_is="words, and meanings",
        problem=_noise,
    ),
    "generalisation": SuiteTask(
        "Describe objects that training never showed, from their features.",
        steps=20_000,
        sizes=(25, 60, 85),
        size_is="percent of 64 objects held out",
        problem=_generalisation,
    ),
    "adaptation": SuiteTask(
        "Work out a partner's dialect from their guesses, within six rounds.",
        steps=20_000,
        sizes=(3, 6, 10),
        size_is="words, and thrice as many partners",
        problem=_adaptation,
        naive=deaf,
        expert=BayesianSpeaker,
    ),
    "drift": SuiteTask(
        "Follow a listener for whom two of twelve words keep swapping meanings.",
        steps=30_000,
        sizes=(4_700, 1_100, 270),
        size_is="exchanges between swaps",
        problem=_drift,
        naive=anything,
    ),
    "low_temperature": SuiteTask(
        "Find the best phrase from right and wrong guesses alone, at temperature 0.01.",
        steps=10_000,
        sizes=(2, 4, 5),
        size_is="words in the longest phrase",
        problem=_low_temperature,
    ),
    "reference": SuiteTask(
        "Weigh being understood against the habits of a reference policy.",
        steps=10_000,
        sizes=(2, 4, 5),
        size_is="words in the longest phrase",
        problem=_reference,
    ),
}
