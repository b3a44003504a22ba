"""A solution's measures and its display."""

import pickle

import numpy as np
import pytest
from scipy.stats import entropy

from sacrsa_gym import Game
from sacrsa_gym.rsa import solve

GAME = Game.named("example").replace(prior=[1, 2, 3, 4], costs=[0, 1, 0.5, 0.2, 2])
NOISE = 0.8 * np.eye(5) + 0.2 * np.roll(np.eye(5), 1, axis=1)


def test_measures_of_a_game_small_enough_to_do_by_hand():
    # The speaker is [[2/3, 1/3], [0, 1]] and the listener [[1, 0], [1/4, 3/4]].
    solution = solve(Game([[1, 0], [1, 1]]))
    assert solution.entropy == pytest.approx(entropy([2, 1]) / 2)
    assert solution.mutual_information == pytest.approx(entropy([1, 2]) / 2)
    assert solution.success == pytest.approx((2 / 3 + 1 / 12 + 3 / 4) / 2)
    utility = np.log(1 / 4) / 6 + np.log(3 / 4) / 2
    assert solution.objective == pytest.approx(solution.entropy + utility)


def test_measures_follow_the_channel_and_the_cost_weight():
    solution = solve(GAME, 2, 2, channel=NOISE, cost_weight=0.5, objective="rate_distortion")
    joint = GAME.prior[:, None, None] * solution.speaker[:, :, None] * NOISE  # [m, said, heard]
    m, said, heard = joint.nonzero()
    chance, understood = joint[m, said, heard], solution.listener[heard, m]
    utility = chance @ (np.log(understood) - 0.5 * GAME.costs[said])
    pairs = joint.sum(axis=2)
    information = entropy(pairs, np.outer(GAME.prior, pairs.sum(axis=0)), axis=None)
    assert solution.success == pytest.approx(chance @ understood)
    assert solution.objective == pytest.approx(2 * utility - information)


@pytest.mark.parametrize("objective", ["entropy", "rate_distortion"])
@pytest.mark.parametrize("channel", [None, NOISE])
def test_each_level_climbs_the_objective(objective, channel):
    values = [
        solve(GAME, [0, 0.5, 1, 3], depth, objective=objective, channel=channel).objective
        for depth in range(1, 8)
    ]
    assert np.diff(values, axis=0).min() > -1e-12


def test_a_solution_keeps_its_own_arguments_and_can_be_pickled():
    rationality = np.array([1.0, 2.0])
    solution = solve(GAME, rationality)
    rationality[:] = 0
    assert pickle.loads(pickle.dumps(solution)).objective[1] == pytest.approx(
        solve(GAME, 2).objective
    )


def test_a_notebook_shows_labels_as_text():
    solution = solve(Game([[1, 1], [0, 1]], utterances=["<b>some</b>", "all"]), 2)
    html = solution._repr_html_()
    assert "Listener at depth 1, rationality 2" in html
    assert "&lt;b&gt;some" in html
    assert "<b>" not in html
    assert "depth 1 and rationality 2" in repr(solution)


def test_a_notebook_shows_the_start_of_a_batch():
    html = solve(GAME, np.arange(1000))._repr_html_()
    assert html.count("<table>") == 6
    assert "The first 3 of 1,000" in html
