import runpy
from pathlib import Path
from types import SimpleNamespace

import pandas as pd
import pytest

from sacrsa_gym import Game

SCRIPTS = Path(__file__).parents[3] / "scripts"


@pytest.fixture(scope="session")
def simulated():
    """Simulated experiments, from recursions that are written apart from the package's."""
    return SimpleNamespace(**runpy.run_path(str(SCRIPTS / "benchmarks/fits_data.py")))


@pytest.fixture
def simulate(simulated):
    """Counts for every question of a game: sampled, or their expectations if `rng` is None."""
    return lambda game, size, rng=None, **values: simulated.both_tasks(rng, game, size, **values)


@pytest.fixture
def file(tmp_path):
    def write(text, name="data.csv", encoding="utf-8"):
        (tmp_path / name).write_text(text, encoding=encoding)
        return tmp_path / name

    return write


@pytest.fixture
def costly():
    return Game.named("example").replace(prior=[4, 1, 2, 3], costs=[0.0, 1.0, 0.4, 0.2, 0.7])


@pytest.fixture
def shapes():
    return Game(
        [[1, 1, 0], [0, 0, 1], [1, 0, 1], [0, 1, 0]],
        utterances=["blue", "green", "square", "circle"],
        meanings=["blue square", "blue circle", "green square"],
    )


@pytest.fixture
def heard_blue():
    """Hearing "blue" at depth 1, RSA picks the square with odds of (1 + 2^rationality) to 2."""

    def counts(square, circle, green=0):
        meanings = ["blue square", "blue circle", "green square"]
        return pd.DataFrame(
            {"task": "comprehension", "utterance": "blue", "meaning": meanings}
        ).assign(count=[square, circle, green])

    return counts
