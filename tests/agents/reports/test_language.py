"""The language as a table, and its place in the report."""

import numpy as np
import pytest

from sacrsa_agents import compare, plot_language
from sacrsa_agents.reports.details import details
from sacrsa_gym import SignallingGame


def test_each_message_stands_at_its_meaning():
    game = SignallingGame((2, 3), held_out=0.2)
    ax = plot_language(game.meanings, game.meanings + np.array([1, 25]), game.held_out)
    texts = {text.get_position(): text.get_text() for text in ax.texts}
    assert [texts[ax.get_xticks()[2] + side, 1] for side in (-0.5, 0.5)] == ["b", "aa"]
    (frame,) = (patch for patch in ax.patches if not patch.get_fill())
    ((row, column),) = game.meanings[game.held_out]
    assert frame.get_center() == pytest.approx((ax.get_xticks()[column], row))


def test_a_large_language_is_cut_to_size():
    meanings = SignallingGame((100, 100)).meanings
    assert len(plot_language(meanings[:4000], meanings[:4000] + 1).texts) == 30 * 60
    with pytest.raises(ValueError, match="plot one"):
        plot_language(meanings, [meanings] * 2)


@pytest.mark.parametrize(
    "problem",
    [
        {"environment": {"kind": "signalling", "attributes": [2, 2, 2], "variable_length": True}},
        {"environment": "signalling", "game": "scalar"},
    ],
)
def test_a_report_has_the_language_and_cross_play(problem):
    results = compare(**problem, seeds=2, steps=800, workers=0)
    found = {gallery.title: len(gallery.pictures) for gallery in details(results, alone=True)}
    assert (found["The language"], found["Cross-play"]) == (1, 1)


@pytest.mark.parametrize(
    ("meanings", "language", "message"),
    [
        ([[0], [1]], ["wa ki", "ki ki"], "symbols numbered from 1"),
        ([[0], [1]], [[1], [1, 2]], "symbols numbered from 1"),
        ([[0], [1]], [1, 2], r"not \(2,\)\.$"),
        ([["red"], ["blue"]], [[1], [2]], "values numbered from 0"),
        ([[1], [0]], [[1], [2]], "in order"),
    ],
)
def test_what_cannot_be_drawn_is_refused_with_its_cause(meanings, language, message):
    with pytest.raises(ValueError, match=message):
        plot_language(meanings, language)
