import io
from dataclasses import replace
from itertools import pairwise
from xml.etree import ElementTree

import matplotlib as mpl
import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from matplotlib import pyplot
from matplotlib.figure import Figure
from scipy import stats

from sacrsa_agents import fit, plot_fit, plot_learning_curves, plot_table, plot_tradeoff
from sacrsa_agents.reports.plots.drawing import shorten
from sacrsa_gym import Game

SENTENCE = "the person who stands beside door number {} and wears a very large green hat"


@pytest.fixture
def ax():
    return Figure(layout="constrained").subplots()


@pytest.fixture(autouse=True)
def leaves_matplotlib_as_it_was():
    pyplot.switch_backend("agg")
    pyplot.close("all")  # Other files' tests may have left figures open.
    before = dict(mpl.rcParams)
    yield
    pyplot.close("all")
    assert dict(mpl.rcParams) == before


def drawn_text(ax):
    """The runs of plain text in the drawn figure. Mathematics would be split into glyphs."""
    image = io.BytesIO()
    with mpl.rc_context({"svg.fonttype": "none"}):
        ax.figure.savefig(image, format="svg")
    return {node.text for node in ElementTree.fromstring(image.getvalue()).iterfind(".//{*}text")}


def test_a_table_shows_its_labels_as_typed_and_its_numbers(ax, awkward):
    table = pd.DataFrame(0.25, index=awkward, columns=["bell\a", "b"])
    assert plot_table(table, ax=ax) is ax
    assert drawn_text(ax) == {*awkward, r"bell\x07", "b", "0.25"}
    assert not pyplot.get_fignums()


@pytest.mark.parametrize(("count", "label"), [(3, SENTENCE), (12, SENTENCE), (200, "word {}")])
def test_every_label_is_inside_the_figure_and_clear_of_the_next(count, label):
    labels = [label.format(i) for i in range(count)]
    ax = plot_table(np.eye(count), labels, labels)
    ax.figure.draw_without_rendering()
    for ticks in (ax.get_xticklabels(), ax.get_yticklabels()):
        boxes = [tick.get_window_extent() for tick in ticks]
        assert len({tick.get_text() for tick in ticks}) == count
        assert min(tick.get_fontsize() for tick in ticks) >= 6
        assert not any(one.overlaps(other) for one, other in pairwise(boxes))
        assert all(ax.figure.bbox.count_contains(box.corners()) == 4 for box in boxes)


def test_labels_are_thinned_where_they_do_not_fit(ax):
    plot_table(np.eye(200), ax=ax)
    assert 10 < len(ax.get_yticks()) < 50
    assert [tick.get_text() for tick in ax.get_yticklabels()] == list(map(str, ax.get_yticks()))
    huge = plot_table(np.zeros((5_000, 3)))
    assert len(huge.get_yticks()) == 200
    assert huge.figure.get_figheight() < 25


def test_infinite_q_values_leave_the_colour_scale_finite(ax):
    plot_table([[-np.inf, -2.0], [-0.5, np.nan]], ax=ax)
    assert ax.images[0].get_clim() == (-2, -0.5)
    assert {"-inf", "-2.00"} <= drawn_text(ax)


@settings(derandomize=True, deadline=None, max_examples=60)
@given(st.lists(st.text(max_size=150), max_size=4), st.integers(8, 40), st.integers(1, 3))
def test_shortened_labels_fit(labels, width, lines):
    for label in shorten(labels, width, lines):
        assert label.count("\n") < lines
        assert max(map(len, label.split("\n"))) <= width


def test_curves_are_means_with_students_intervals(ax, awkward):
    seeds = np.array([[4.0, 1.0], [5.0, 2.0], [9.0, 2.5]])
    histories = [{"steps": [0, 10], "regret": values} for values in seeds]
    batched = {"steps": [0, 10], "regret": seeds.T}
    plot_learning_curves(dict.fromkeys(awkward[1:], histories) | {awkward[0]: batched}, ax=ax)
    interval = stats.ttest_1samp(seeds, 0).confidence_interval()
    for index in (0, -1):
        assert ax.lines[index].get_ydata() == pytest.approx(seeds.mean(axis=0))
        band = ax.collections[index].get_paths()[0].vertices[:, 1]
        assert np.unique(band) == pytest.approx(np.unique(interval))
    assert set(awkward) <= drawn_text(ax)


def test_curves_of_results_show_exact_speakers_as_levels(ax, make_results):
    plot_learning_curves(make_results(), ax=ax)
    assert [text.get_text() for text in ax.get_legend().get_texts()] == ["SAC-RSA", "PPO", "RSA"]
    assert list(ax.lines[0].get_ydata()) == [4, 2, 1]
    assert ax.lines[2].get_ydata()[0] == pytest.approx(0.11)


@pytest.mark.parametrize("steps", [[400, 800, 1_600], [0, 400, 800], [0, 10, 100_000]])
def test_the_steps_have_enough_ticks_to_be_read(ax, steps):
    plot_learning_curves({"a": {"steps": steps, "loss": [3, 2, 1]}}, "loss", ax=ax)
    assert sum(steps[0] <= tick <= steps[-1] for tick in ax.get_xticks()) >= 3


def test_many_curves_keep_a_short_legend(ax):
    plot_learning_curves({i: {"steps": [1, 2], "loss": [i, 0]} for i in range(250)}, "loss", ax=ax)
    assert len(ax.lines) == 200
    assert {"9 of 250 named", "0", "249"} <= drawn_text(ax)


def test_the_tradeoff_runs_from_the_literal_speaker_to_a_perfect_code(ax):
    game = Game([[1, 1], [0, 1]])
    plot_tradeoff(game, [50, 0], label="_x", ax=ax)
    plot_tradeoff(game, depth=2, label="$a$", ax=ax)
    # At rationality 0, one meaning has one word and the other has two equally likely ones.
    literal = stats.entropy([0.75, 0.25]) - np.log(2) / 2, 2 / 3
    assert ax.lines[0].get_xydata() == pytest.approx(np.array([literal, (np.log(2), 1)]))
    assert {"_x", "$a$", "50"} <= drawn_text(ax)


def test_a_fit_is_drawn_with_wilsons_intervals_and_its_baseline(ax):
    data = pd.DataFrame({"utterance": "u1", "meaning": ["m1", "m2"], "count": [8, 2]})
    result = fit(
        data, Game([[1, 1], [0, 1]]), task="comprehension", rationality=1, depth=1, lapse=0
    )
    plot_fit(result, ax=ax)
    literal, model = (line.get_xydata() for line in ax.lines[1:])
    assert literal == pytest.approx(np.array([[0.5, 0.8], [0.5, 0.2]]))
    assert model == pytest.approx(np.array([[0.75, 0.8], [0.25, 0.2]]))
    wilson = stats.binomtest(8, 10).proportion_ci(method="wilson")
    assert ax.collections[0].get_segments()[0][:, 1] == pytest.approx(wilson, abs=1e-4)


@pytest.mark.parametrize(
    ("draw", "message"),
    [
        (lambda: plot_table(np.ones((2, 3, 3))), r"pick one table"),
        (lambda: plot_table(np.ones((2, 3)), ["a", "b", "c"]), "rows has 3 labels"),
        (lambda: plot_table([["a"]]), "only numbers"),
        (lambda: plot_learning_curves({"steps": [1], "regret": [1]}), "Give each a label"),
        (lambda: plot_learning_curves({"a": {"steps": [1], "regrets": [1]}}), "'regrets'"),
        (lambda: plot_learning_curves({"a": {"steps": [1], "regret": [1, 2]}}), "each step"),
        (lambda: plot_tradeoff("example", []), "empty"),
        (lambda: plot_tradeoff("example", dept=2), "Did you mean 'depth'"),
    ],
)
def test_bad_arguments_are_named_before_a_figure_is_made(draw, message):
    with pytest.raises(ValueError, match=message):
        draw()
    assert not pyplot.get_fignums()


def test_a_frame_is_put_in_the_order_of_the_labels_given(ax):
    plot_table(pd.DataFrame([[1, 2], [3, 4]], [*"ab"], [*"xy"]), [*"ba"], [*"yx"], ax=ax)
    assert ax.images[0].get_array().tolist() == [[4, 3], [2, 1]]


@pytest.mark.parametrize("steps", [[400, 8_000], [0, 400, 8_000], [400, 10_000], [101, 1_010]])
def test_the_steps_axis_has_ticks_enough_to_read_it(ax, steps):
    plot_learning_curves({"Mine": {"steps": steps, "regret": np.ones(len(steps))}}, ax=ax)
    low, high = ax.get_xlim()
    assert sum(low <= tick <= high for tick in ax.get_xticks()) >= 2


def test_results_without_curves_say_so(make_results):
    results = make_results()
    with pytest.raises(ValueError, match="no agent finished training"):
        plot_learning_curves(replace(results, curves=results.curves[:0]))
