"""The study's agent against its expected update, and that update against closed forms."""

import importlib
from pathlib import Path

import numpy as np
import pytest
from scipy.optimize import brentq

from sacrsa_gym.words import WordTree


@pytest.fixture
def study(monkeypatch):
    monkeypatch.syspath_prepend(Path(__file__).parents[1] / "scripts")
    return importlib.import_module("grpo_study")


def test_every_variant_takes_its_expected_update_on_average(study):
    env, reference = study.environment()
    tree, meanings = WordTree(study.GAME.utterances), len(study.GAME.meanings)
    parents = np.zeros(tree.size, int)
    for prefixes, children in tree.forks:
        parents[children] = prefixes[:, None]
    cells = parents[1:] * meanings, tree.last_word[1:]  # The first meaning's, for each node.
    agent = study.GroupPolicyGradient(env, study.TEMPERATURE, 0, reference)
    agent.logits[cells] = logits = np.random.default_rng(0).normal(0, 0.7, tree.size - 1)
    episodes = [one for one in (agent.play() for _ in range(24_000)) if one[0][0] == 0]
    groups = list(zip(*[iter(episodes)] * 4, strict=False))
    expected = [study.expected_updates(one)[0](np.append(0, logits))[1:] for one in study.VARIANTS]
    for choices, exact in zip(study.VARIANTS, expected, strict=True):
        vars(agent).update(choices)
        samples = np.array([agent.gradient(group)[cells] for group in groups])
        error = 4 * samples.std(axis=0) / len(groups) ** 0.5 + 1e-12
        agrees = [(np.abs(samples.mean(axis=0) - one) < error).all() for one in expected]
        assert [one is exact for one in expected] == agrees, choices


def test_rloo_rests_at_the_optimum_and_grpo_does_not(study):
    assert study.at_rest(study.RLOO)[0] < 1e-9
    assert study.at_rest(study.GRPO)[0] > 0.01


def test_the_estimator_in_the_loss_reverses_the_kl(study):
    """With one word, E[r] − T · KL(reference ‖ π) is largest at π = T · reference / (λ − r)."""
    reference, reward = np.array([0.5, 0.3, 0.2]), np.array([0.0, 0.5, 1.0])
    choices = study.RLOO | {"kl_in_loss": True}
    update = study.ExpectedUpdate(WordTree("abc"), reference, reward, True, 0.2, **choices)
    level = brentq(lambda level: (0.2 * reference / (level - reward)).sum() - 1, 1.001, 9)
    assert update.fixed_point() == pytest.approx(0.2 * reference / (level - reward), abs=1e-5)
