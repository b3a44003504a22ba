"""Loading and saving games. The peer is pandas, reading the same file to the same numbers."""

import tempfile
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import numpy as np
from benchmarks.harness import Row, in_turns

from sacrsa_gym import Game


def rows() -> Iterator[Row]:
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        for size in (100, 1000, 5000):
            yield _against_pandas(folder, "Boolean", Game.random(size, size))
        graded = Game(np.random.default_rng(0).random((1000, 1000)))
        yield _against_pandas(folder, "graded", graded)
        for ending, size in (("csv", 1000), ("json", 1000), ("xlsx", 300)):
            game, path = Game.random(size, size), folder / f"game.{ending}"
            save, load = in_turns(partial(game.save, path), partial(Game.load, path), repeats=3)
            assert Game.load(path) == game
            yield Row(f"Save a {size:,}×{size:,} game as {ending}", save)
            if ending != "csv":
                yield Row(f"Load a {size:,}×{size:,} game from {ending}", load)
        game, path = Game.random(500, 500), folder / "long.csv"
        game.to_frame().stack().rename("value").to_csv(path)
        assert Game.load(path) == game
        yield Row("Load 250,000 rows of long form", *in_turns(partial(Game.load, path), repeats=3))


def _against_pandas(folder: Path, kind: str, game: Game) -> Row:
    import pandas as pd

    def peer() -> np.ndarray:
        return pd.read_csv(path, index_col=0, float_precision="round_trip").to_numpy(float)

    game.save(path := folder / "game.csv")
    assert np.array_equal(Game.load(path).truth, peer())
    ours, theirs = in_turns(partial(Game.load, path), peer, repeats=3)
    size = len(game.truth)
    return Row(f"Load a {size:,}×{size:,} {kind} game from CSV", ours, "pandas", theirs)
