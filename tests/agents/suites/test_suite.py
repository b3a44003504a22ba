"""The suite: its scale, its fixed tasks, a user's agent in it, and its files."""

import numpy as np
import pandas as pd
import pytest

from sacrsa_agents import SuiteScores, suite
from sacrsa_agents.cli import main
from sacrsa_agents.suites.scores import anchors
from sacrsa_agents.suites.tasks import TASKS
from sacrsa_gym import normalise, optimum


class Truthful:
    """Never learns, and never earns the floor. It takes no reference."""

    def __init__(self, env, temperature, seed):
        self.table = normalise(1.0 * (env.unwrapped.game.truth.T > 0))

    def learn(self, steps):
        pass

    def policy_table(self):
        return self.table


class Oracle:
    """Is told the optimum."""

    def __init__(self, env, temperature, seed, gamma=1.0, reference=None):
        self.action_probabilities = optimum(env, temperature, gamma, reference).policy

    def learn(self, steps):
        pass


class Warm(Truthful):
    temperature = 1.0


def test_avoiding_the_floor_scores_nothing_and_the_optimum_everything():
    assert suite(Truthful, 1, tasks="noise", workers=0).runs["score"].max() < 1e-9
    tasks = ["exploration", "credit", "generalisation", "low_temperature", "reference"]
    np.testing.assert_allclose(suite(Oracle, 1, tasks=tasks, workers=0).runs["score"], 1)


def test_anchors_match_their_closed_forms():
    # Among 12 words, one is understood: the value is the temperature times a log-sum-exp.
    best = 0.05 * np.log(np.exp(1 / 0.05) + 11)
    assert anchors("drift", 270) == pytest.approx((best - 1 / 12 - 0.05 * np.log(12), 0))
    # Six early endings pay a third each, and the one long sentence pays 1.
    assert anchors("exploration", 4)[0] == pytest.approx(1 - 3 / 7 - 0.01 * np.log(7))


def test_the_stored_scores_belong_to_these_tasks():
    """If this fails, a task has changed: raise VERSION, and run scripts/suite_scores.py."""
    runs = SuiteScores.stored().runs
    rungs = runs.groupby(["task", "size"])
    assert set(rungs.groups) == {(name, size) for name in TASKS for size in TASKS[name].sizes}
    for (task, size), rows in rungs:
        naive, expert = anchors(task, size)
        expected = ((naive - rows["regret"]) / (naive - expert)).clip(0, 1)
        np.testing.assert_allclose(rows["score"], expected, atol=1e-3)


@pytest.mark.parametrize(
    ("task", "stripped"),
    [("exploration", {"explore": False}), ("drift", {"learning_rate": 0})],
)
def test_an_agent_without_the_ability_scores_clearly_lower(task, stripped):
    agents = ["discrete-sac", {"kind": "discrete-sac", **stripped}]
    whole, without = suite(agents, 1, tasks=task, workers=0).table()["score"]
    assert whole > without + 0.25


def test_what_an_agent_cannot_run_scores_zero_with_the_reason():
    runs = suite([Truthful, Warm], 1, tasks=["noise", "reference"], workers=0).runs
    errors = runs.groupby(["agent", "task"])["error"].first()
    assert errors["Truthful", "noise"] == ""
    assert "must take reference=" in errors["Truthful", "reference"]
    assert "changed its temperature" in errors["Warm", "noise"]
    assert (runs.loc[runs["error"] != "", "score"] == 0).all()


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"agents": {"kind": "discrete-sac", "gamma": 0}}, "tasks set gamma"),
        ({"agents": "discrete-sac", "steps": 10**6}, "Unknown option"),
        ({"agents": "discrete-sac", "tasks": "nois"}, "Did you mean 'noise'"),
        ({"agents": "discrete-sak"}, "Did you mean 'discrete-sac'"),
    ],
)
def test_the_tasks_cannot_be_bent(arguments, message):
    with pytest.raises(ValueError, match=message):
        suite(**arguments, workers=0)


def test_the_command_writes_scores_and_a_page_under_the_users_label(tmp_path, capsys):
    agent = '{kind="discrete-sac", label="<b>Mine"}'
    arguments = ["suite", agent, "--task", "noise", "--workers", "0", "--out", str(tmp_path)]
    for seeds in "1", "2":  # The second call extends the first.
        with pytest.raises(SystemExit, match="0"):
            main([*arguments, "--seeds", seeds])
    assert "3 of 6 runs are already stored" in capsys.readouterr().err
    (row,) = pd.read_csv(tmp_path / "scores.csv").to_dict("records")
    by_run = pd.read_csv(tmp_path / "scores_by_run.csv")
    assert row == {"agent": "<b>Mine", "task": "noise", "score": pytest.approx(by_run.score.mean())}
    page = (tmp_path / "report.html").read_text("utf-8")
    assert "&lt;b&gt;Mine" in page
    assert "<b>Mine" not in page
    assert "Best tuned SB3 (stored)" in page


def test_someone_elses_file_is_not_overwritten(tmp_path):
    (tmp_path / "scores.csv").write_text("mine")
    with pytest.raises(ValueError, match="not from a suite"):
        suite("discrete-sac", out=tmp_path)
    assert (tmp_path / "scores.csv").read_text() == "mine"
