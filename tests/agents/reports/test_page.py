import base64
import re
import subprocess
import sys
from dataclasses import replace
from html import unescape
from xml.etree import ElementTree

import matplotlib as mpl
import numpy as np
import pytest
from matplotlib.figure import Figure
from scipy import stats

from sacrsa_agents import write_report
from sacrsa_agents.reports import details, effects
from sacrsa_gym import Game, solve


@pytest.fixture
def page(tmp_path):
    def write(results):
        before = dict(mpl.rcParams)
        write_report(results, tmp_path / "report.html")
        assert dict(mpl.rcParams) == before
        return (tmp_path / "report.html").read_text(encoding="utf-8")

    return write


def pictures(page):
    """The text in each picture, by the picture's description."""
    found = re.findall(r'src="data:image/svg\+xml;base64,([^"]*)".*?alt="([^"]*)"', page)
    trees = {unescape(alt): ElementTree.fromstring(base64.b64decode(svg)) for svg, alt in found}
    return {alt: {node.text for node in tree.iterfind(".//{*}text")} for alt, tree in trees.items()}


def test_a_comparison_is_complete_and_self_contained(page, make_results):
    text = page(make_results())
    assert list(pictures(text)) == [
        *("Learning: Regret", "Learning: Final regret of each seed"),
        *("Speakers: RSA", "Speakers: SAC-RSA", "Speakers: PPO", "Listeners: RSA"),
        *(
            f"SAC-RSA {where}: {name}"
            for where in ("in training", "against the mirror")
            for name in ("Actor loss", "Critic loss", "Entropy")
        ),
    ]
    assert {"m2", "u2", "0.60"} <= pictures(text)["Speakers: RSA"]
    assert "0.1100 ± 0.0248" in text
    assert "2.0.1" in text
    assert not re.search(r'<script|<link|url\(|(src|href)="(?!data:|#)', text)


def test_a_flat_curve_gets_no_panel(page, make_results):
    results = make_results(noises=[0.1, 0.2])
    results.curves.loc[results.curves["metric"] == "critic_loss", "mean"] = 0.0
    losses = [name for name in pictures(page(results)) if name.startswith("SAC-RSA")]
    assert losses == ["SAC-RSA in training: Actor loss", "SAC-RSA in training: Entropy"]


def test_users_text_stays_text(page, make_results, awkward):
    game = Game(np.ones((len(awkward), 2)), utterances=awkward, meanings=["青い\0", "</svg>"])
    results = make_results(game, speakers=('<i class="x">', "_$a$"))
    results.runs.loc[0, "error"] = "ValueError: <u> is {{ 7*7 }}\nsecond line"
    text = page(replace(results, notes=("<em>\x1b",)))
    assert not re.search("<b>|<i class|<u>|<em>|\x1b", text)
    assert all(words in unescape(text) for words in ("<u> is {{ 7*7 }}\nsecond", "</i>_$a$</li>"))
    assert "1 run failed" in text
    assert {*awkward, r"青い\x00", "</svg>"} <= pictures(text)['Speakers: <i class="x">']


def test_a_large_game_shows_its_likeliest_meanings(page, make_results):
    game = Game(np.eye(300)[::-1], prior=np.arange(1, 301))
    text = page(make_results(game, speakers=["RSA"]))
    labels = {label for label in pictures(text)["Speakers: RSA"] if label[0] in "mu"}
    assert labels == {f"m{300 - i}" for i in range(50)} | {f"u{i + 1}" for i in range(50)}
    assert "50 likeliest of 300 meanings" in text


def test_a_sweep_of_thousands_of_settings_stays_small(page, make_results):
    text = page(make_results(noises=np.linspace(0, 1, 50), sizes=range(1, 31), speakers=["A", "B"]))
    swept = [name for name in pictures(text) if name.startswith("By")]
    assert swept == ["By listener.noise: Regret", "By listener.size: Regret"]
    assert "The first 300 of 3,000 settings" in text
    assert len(text) < 500_000


def draw_only(caption, draw, size):
    ax = Figure().subplots()
    draw(ax=ax)
    return ax


def test_the_write_ups_descent_ends_at_the_loss_of_converged_rsa(monkeypatch, make_results):
    monkeypatch.setattr(details, "picture", draw_only)
    results = make_results(speakers=["SAC-RSA"])
    results.settings["temperature"] = 2.0
    *_, descent = details.details(results, alone=True)
    least = -2 * solve("example", 0.5, depth=None).objective
    for natural, sgd in (ax.lines for ax in descent.pictures[:2]):
        assert natural.get_ydata()[-1] == pytest.approx(least)
        assert sgd.get_ydata()[0] > sgd.get_ydata()[-1] == pytest.approx(least, abs=1e-3)
    results.settings["listener"] = "mirror"  # Then the runs themselves are that experiment.
    assert [*details.details(results, alone=True)][-1].title == "SAC-RSA in training"


def test_effects_average_other_settings_within_each_seed(monkeypatch, make_results):
    monkeypatch.setattr(effects, "picture", draw_only)
    results = make_results(noises=[0.3, 0.1], sizes=range(1, 12), speakers=["A"])
    by_noise, by_size = (gallery.pictures[0] for gallery in effects.effects(results))
    assert by_noise.lines[0].get_xydata() == pytest.approx(np.array([[0.1, 0.61], [0.3, 1.81]]))
    low = stats.ttest_1samp([0.60, 0.61, 0.62], 0).confidence_interval().low
    assert by_noise.collections[0].get_paths()[0].vertices[:, 1].min() == pytest.approx(low)
    assert [line.get_ydata()[-1] for line in by_size.lines] == pytest.approx([3.31, 1.11])


def test_sweeps_with_nothing_finished_still_get_a_page(page, make_results):
    results = make_results(noises=[0.1, 0.2])
    empty = replace(results, curves=results.curves[:0], tables={})
    assert not pictures(page(replace(empty, runs=results.runs[:0])))
    failed = results.runs.assign(regret=np.nan, error="MemoryError")
    assert "18 runs failed" in page(replace(empty, runs=failed))


def test_reports_and_fits_need_neither_torch_nor_pyplot():
    code = (
        "import sys, sacrsa_agents.reports; assert 'sacrsa_agents.fitting' not in sys.modules;"
        "import sacrsa_agents.reports.plots.fit, sacrsa_agents.reports.plots.tradeoff;"
        "sys.exit(bool({'torch', 'matplotlib.pyplot'} & set(sys.modules)))"
    )
    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == 0
