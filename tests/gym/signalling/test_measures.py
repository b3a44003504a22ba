"""The measures of a language. language_measures.json was computed by EGG at commit 54eb11c."""

import itertools
import json
from functools import cache
from pathlib import Path

import numpy as np
import pytest
from scipy.stats import spearmanr

from sacrsa_gym.signalling import language_measures, measures

CASES = json.loads((Path(__file__).parents[2] / "reference/language_measures.json").read_text())


@pytest.mark.parametrize("case", CASES, ids=lambda case: case["name"])
def test_measures_match_egg(case):
    expected = np.array([case[name] for name in ("topsim_hamming_edit", "posdis", "bosdis")], float)
    ragged = [[symbol for symbol in message if symbol] for message in case["messages"]]
    words = [" ".join(f"w{symbol}" for symbol in message) for message in ragged]
    for messages in (case["messages"], np.array(case["messages"]), ragged, words):
        found = language_measures(case["meanings"], messages)
        np.testing.assert_allclose(found, expected, atol=1e-5)


@cache
def levenshtein(a, b):
    if not (a and b):
        return len(a) + len(b)
    replace = levenshtein(a[1:], b[1:]) + (a[0] != b[0])
    return min(replace, levenshtein(a[1:], b) + 1, levenshtein(a, b[1:]) + 1)


@pytest.mark.parametrize(("attributes", "length", "symbols"), [(2, 1, 3), (3, 6, 400), (30, 9, 2)])
def test_topsim_is_spearmans_correlation_over_all_pairs(attributes, length, symbols, monkeypatch):
    monkeypatch.setattr(measures, "PAIRS_AT_ONCE", 150)
    rng = np.random.default_rng(length)
    meanings = rng.integers(3, size=(23, attributes))
    messages = [tuple(row) for row in rng.integers(1, symbols + 1, size=(23, length)).tolist()]
    pairs = list(itertools.combinations(range(23), 2))
    hamming = [(meanings[i] != meanings[j]).sum() for i, j in pairs]
    edit = [levenshtein(messages[i], messages[j]) for i, j in pairs]
    assert language_measures(meanings, messages).topsim == pytest.approx(
        spearmanr(hamming, edit)[0]
    )


@pytest.mark.parametrize(
    ("meanings", "messages", "message"),
    [
        ([[0, 1], [1, 1]], [[1]], "2 meanings and 1 messages"),
        ([0, 1], [[1], [2]], r"\[meaning, attribute\]"),
        ([[0], [1]], np.ones((2, 2, 2), int), "each language in turn"),
        ([[0], [1]], [[1, np.nan], [1, 2]], "missing values"),
        (np.zeros((6000, 1)), np.ones((6000, 80), int), "Measure a sample"),
    ],
)
def test_bad_input_is_named(meanings, messages, message):
    with pytest.raises(ValueError, match=message):
        language_measures(meanings, messages)


def test_strings_without_spaces_could_be_words_or_letters():
    meanings, messages = [[0, 0], [0, 1], [1, 0], [1, 1]], ["ac", "ad", "bc", "bd"]
    with pytest.raises(ValueError, match="one word or a string of letters"):
        language_measures(meanings, messages)
    assert language_measures(meanings, map(list, messages)) == pytest.approx((1, 1, 1))
    assert language_measures(meanings, [[one] for one in messages]).posdis == 0
