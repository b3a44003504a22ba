import json
import re
import shlex
import subprocess
import sys
from pathlib import Path

import gymnasium as gym
import numpy as np
import pandas as pd
import pytest
from rich.cells import cell_len

from sacrsa_agents import SACRSA, DiscreteSAC, load_results
from sacrsa_agents.cli import main
from sacrsa_gym import Game, regret, solve
from sacrsa_gym.games import CATALOGUE
from sacrsa_gym.listeners import LISTENERS, registry
from sacrsa_gym.signalling import SignallingGame, pair_scores


@pytest.fixture
def sacrsa(tmp_path, monkeypatch, capsys):
    """Run a command in an empty folder. Returns what it printed, or its error if it must fail."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("COLUMNS", "80")
    monkeypatch.setattr(sys, "path", list(sys.path))
    known = set(LISTENERS)

    def run(command, code=0):
        with pytest.raises(SystemExit) as stop:
            main(shlex.split(command))
        printed = capsys.readouterr()
        assert stop.value.code == code, printed.err
        return printed.err if code else printed.out

    yield run
    for name in set(LISTENERS) - known:
        del registry.LISTENERS[name]


def test_solve_prints_the_known_tables(sacrsa):
    printed = sacrsa("solve example")
    assert re.search(r"m2 +0\.200 +0\.600 +0 +0\.200 +0\b", printed)
    assert re.search(r"u1 +0 +0\.226 +0\.452 +0\.323", printed)
    assert re.search(r"u1 +0 +0\.104 +0\.587 +0\.309", sacrsa("solve --depth converged"))


def test_solve_passes_every_option_on(sacrsa):
    game = Game.named("scalar").replace(prior=[1, 2, 3, 4], costs=[0, 1, 2])
    game.save("game.json")
    Path("noise.csv").write_text(",all,none,some\nsome,.2,.1,.7\nall,.9,0,.1\nnone,0,1,0\n")
    channel = [[1, 0, 0], [0.1, 0.7, 0.2], [0, 0.1, 0.9]]
    expected = solve(
        game,
        [0.5, 2],
        3,
        prior_in="last",
        objective="rate_distortion",
        channel=channel,
        cost_weight=2,
    )
    command = (
        "solve game.json --rationality 0.5 --rationality 2 --depth 3 --prior-in last "
        "--objective rate_distortion --cost-weight 2 --channel"
    )
    for given in ("noise.csv", f"'{channel}'"):
        found = json.loads(sacrsa(f"{command} {given} --json"))
        assert (found["utterances"], found["meanings"]) == (["none", "some", "all"], list("0123"))
        np.testing.assert_allclose(found["speaker"], expected.speaker)
        np.testing.assert_allclose(found["listener"], expected.listener)
    assert sacrsa(f"{command} noise.csv").count("Speaker at depth 3") == 2


def test_solve_imports_nothing_heavy():
    program = (
        "import sys, atexit; atexit.register(lambda: print(*sys.modules, file=sys.stderr));"
        "from sacrsa_agents.cli import main; main(['solve'])"
    )
    done = subprocess.run(
        [sys.executable, "-c", program], capture_output=True, text=True, check=True
    )
    loaded = set(done.stderr.split())
    assert "numpy" in loaded
    assert not loaded & {"torch", "pandas", "matplotlib", "scipy"}


def test_labels_stay_text(sacrsa, monkeypatch):
    monkeypatch.setenv("FORCE_COLOR", "1")
    labels = ["[red]", "<b>", ":smile:", "\x1b[2J", "[/x]"]
    Game(np.eye(5), utterances=labels, meanings=labels).save("game.json")
    printed = sacrsa("solve game.json")
    assert "\x1b[2J" not in printed
    for label in ["[red]", "<b>", ":smile:", "\\x1b[2J", "[/x]"]:
        assert printed.count(label) == 4
    assert "[/x]" in sacrsa("solve '[/x].csv'", 2)


def test_a_wide_table_continues_below_with_nothing_cut(sacrsa):
    words = [f"言葉number{index}" for index in range(30)]
    Game(np.ones((30, 2)), utterances=words).save("game.json")
    speaker = sacrsa("solve game.json").partition("Listener")[0]
    assert max(map(cell_len, speaker.splitlines())) <= 80
    assert set(words) <= set(speaker.split())
    assert speaker.count("0.033") == 60


def test_a_huge_table_says_that_it_is_cut(sacrsa):
    Game.random(45, 3).save("game.csv")
    assert "the first 3 × 40 of 3 × 45" in " ".join(sacrsa("solve game.csv").split())


def test_the_catalogues_list_everything(sacrsa):
    assert set(CATALOGUE) <= set(sacrsa("games").split())
    assert {*LISTENERS, "noise=0.1,"} <= set(sacrsa("listeners").split())


@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("solve exampel", "Did you mean 'example'"),
        ("solve missing.csv", "missing.csv"),
        ("solve --depth deep", "--depth must be"),
        ("solve --rationality -1", "rationality"),
        ("compare --listener '{kind=noisy}'", "neither JSON nor TOML"),
        ("compare --listener nowhere:ears", "Cannot import 'nowhere:ears'"),
        ("compare --seeds 0", "seeds must be"),
        ("train --steps 2.5", "steps must be a whole number"),
        ("train --agent rsa", "computed, not trained"),
        ("train --agent sac", "does not fit"),
        ("train --out .", "Name a file"),
        ("sweep missing.toml", "Cannot read missing.toml"),
        ("report .", "not a folder with runs.sqlite"),
    ],
)
def test_bad_input_gets_one_line_and_exit_code_2(sacrsa, command, message):
    (line,) = sacrsa(command, 2).splitlines()
    assert message in line
    assert not list(Path().iterdir())


def test_train_saves_the_agent_that_it_scored(sacrsa):
    printed = sacrsa("train scalar --listener noisy --steps 6.4e1 --seed 3")
    env = gym.make("RSAReferential-v0", game="scalar", listener="noisy")
    table = DiscreteSAC.load("agent.safetensors", env).policy_table()
    assert re.search(rf"Regret +{regret(env, table):.4f}", printed)
    assert "--overwrite" in sacrsa("train", 2)
    sacrsa("train --listener mirror --steps 3 --overwrite")
    agent = SACRSA.load("agent.safetensors", gym.make("RSAReferential-v0", listener="mirror"))
    np.testing.assert_allclose(agent.policy_table(), solve("example", depth=3).speaker, atol=1e-9)


@pytest.mark.parametrize("env", ["sequence", "continuous", "context", "repeated", "sentence"])
def test_train_picks_an_agent_for_each_environment(sacrsa, env):
    assert "Regret" in sacrsa(f"train scalar --env {env} --steps 16")
    assert Path("agent.safetensors").stat().st_size


@pytest.mark.parametrize(
    "listener",
    [
        "ears.csv",
        "my_ears:table",
        "my_ears:hear",
        """'{"kind": "my_ears:hear", "sure": 0.75}'""",
        """'{kind="population", members=["my_ears:hear", "ears.csv"]}'""",
        "'[[0.75, 0.25], [0.25, 0.75]]'",
    ],
)
def test_a_listener_can_be_given_in_every_way(sacrsa, monkeypatch, listener):
    monkeypatch.delitem(sys.modules, "my_ears", raising=False)
    Path("game.csv").write_text(",a,b\nx,1,1\ny,1,1\n")
    Path("ears.csv").write_text(",a,b\nx,0.75,0.25\ny,0.25,0.75\n")
    Path("my_ears.py").write_text(
        "def hear(game, sure=0.75):\n"
        "    return [[sure, 1 - sure], [1 - sure, sure]]\n"
        "table = hear(None)\n"
    )
    printed = sacrsa(f"train game.csv --listener {listener} --steps 64")
    assert re.search(r"Success +0\.6250", printed)  # 0.75² + 0.25²


def test_compare_writes_results_and_a_report_that_can_be_drawn_again(sacrsa):
    printed = sacrsa("compare --agent rsa --agent sac-rsa --seeds 2 --steps 100 --workers 0")
    assert re.search(r"SAC-RSA +0\.0000 ± 0\.0000 +0\.000 +0\.507", printed)
    assert len(pd.read_csv("results/results.csv")) == 4
    page = Path("results/report.html")
    assert all(title in page.read_text() for title in ("Actor loss", "Critic loss", "Entropy"))
    page.unlink()
    assert "SAC-RSA" in sacrsa("report results")
    assert "Listeners" in page.read_text()
    assert "different sweep" in sacrsa("compare --agent rsa --workers 0", 2)


def test_the_two_player_game_is_trained_and_reported(sacrsa):
    options = """--env '{kind="signalling", attributes=[2, 2], symbols=3}' --steps 2000"""
    printed = sacrsa(f"train {options}")
    game = SignallingGame(attributes=(2, 2), symbols=3)
    scores = pair_scores(game, SACRSA.load("agent.safetensors", game))
    assert re.search(rf"Success +{scores.success:.4f}", printed)
    assert "Accuracy" in sacrsa(f"compare {options} --seeds 2 --workers 0")
    page = Path("results/report.html").read_text()
    assert all(title in page for title in ("Learning: Success", "The language", "Cross-play"))


def test_a_sweep_with_failed_runs_says_so_and_exits_with_1(sacrsa):
    Path("broken_agent.py").write_text(
        "class make:\n    def __init__(self, env, temperature, seed): ...\n"
        "    def policy_table(self): return self.missing\n    learn = print\n"
    )
    Path("grid.toml").write_text("agents = 'broken_agent:make'\nseeds = 2\n")
    errors = sacrsa("sweep grid.toml --import broken_agent --workers 0", 1)
    assert "2 of 2 runs failed" in errors
    assert "AttributeError" in load_results("grid-results").runs["error"][0]
