"""Reproduce the published correlations between RSA and people in the pragmods experiments.

    python scripts/pragmods.py FOLDER

The data are those of Frank, Gomez Emilsson, Peloquin, Goodman and Potts, from
github.com/langcog/pragmods. docs/fitting.md says what FOLDER must hold.
"""

import argparse
import json
from pathlib import Path
from typing import Any

import pandas as pd

from sacrsa_agents import fit
from sacrsa_gym import Game

# Depth, rationality and the correlation that the authors report.
PUBLISHED = [(0, 1, 0.74), (1, 1, 0.86), (2, 1, 0.93), (3, 1, 0.95), (1, 3.1, 0.95), (2, 1.4, 0.95)]


def experiments(folder: Path) -> dict[str, Any]:
    """The data, the games and the measured priors, as arguments of `fit`."""
    lexica = json.loads((folder / "matrices.json").read_text(encoding="utf-8"))
    data = pd.read_csv(folder / "models.csv", dtype={"cond": str})
    data["condition"] = data["expt"] + " " + data["cond"]
    return {
        "trials": data,
        "model": {
            name: Game(list(words.values()), utterances=list(words), meanings=lexica["meanings"])
            for name, words in lexica["matrices"].items()
        },
        "priors": data[["condition", *lexica["meanings"]]],
        "columns": {"game": "matrix", "utterance": "query", "meaning": "object"},
        "task": "comprehension",
        "prior_in": "last",
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("folder", type=Path, help="holds models.csv and matrices.json")
    arguments = experiments(parser.parse_args().folder)
    print("depth  rationality  published   ours")
    for depth, rationality, published in PUBLISHED:
        result = fit(**arguments, depth=depth, rationality=rationality, lapse=0, resamples=0)
        print(f"{depth:5}  {rationality:11g}  {published:9.2f}  {result.correlation:.3f}")
    print(f"\nWith every parameter free:\n{fit(**arguments)}")


if __name__ == "__main__":
    main()
