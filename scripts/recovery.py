"""Simulate experiments with known parameters, and see how well fits recover them.

python scripts/recovery.py [EXPERIMENTS]
"""

import argparse

import numpy as np
import pandas as pd
from benchmarks import fits_data as data

from sacrsa_agents.fitting import compare_fits, fit
from sacrsa_gym import Game

SETTINGS = {"task": "production", "semantics": "exponential", "depth": 1, "lapse": 0}
FREE = {"rationality": (2, 20), "size": (0.6, 1), "colour": (0.6, 1)}
GAME = Game.named("example").replace(prior=[4, 1, 2, 3], costs=[0.0, 1.0, 0.4, 0.2, 0.7])


def coverage(rng: np.random.Generator, experiments: int, resamples: int = 400) -> pd.DataFrame:
    """How often 95% intervals hold values that are drawn from the ranges, in 18 scenes."""
    rows = []
    for seed in range(experiments):
        true = {name: rng.uniform(*ends) for name, ends in FREE.items()}
        trials = data.production(rng, 18, 1_800, **true)
        result = fit(trials, data.model, free=FREE, resamples=resamples, seed=seed, **SETTINGS)
        draws = result.posterior()
        for name, value in true.items():
            intervals = result.intervals[name], draws[name].quantile([0.025, 0.975])
            holds = (low <= value <= high for low, high in intervals)
            rows.append((name, value, result.estimates[name], *holds))
    table = pd.DataFrame(rows, columns=["parameter", "true", "found", "bootstrap", "posterior"])
    by_name = table.groupby("parameter", sort=False)
    correlation = by_name[["true", "found"]].corr().xs("true", level=1)["found"]
    return by_name[["bootstrap", "posterior"]].mean().assign(correlation=correlation)


def selection(rng: np.random.Generator, experiments: int) -> pd.DataFrame:
    """How often each score picks the model that made the data, at 30 answers to a question."""
    rows = []
    for true, depth in [("RSA", 1), ("literal", 0)] * experiments:
        result = fit(data.both_tasks(rng, GAME, 30, depth=depth), GAME, depth=1)
        scores = compare_fits({"RSA": result, "literal": result.literal})
        picks = scores.assign(aic=-scores["aic"])[["aic", "log_bayes_factor", "held_out"]].idxmax()
        rows.append((picks == true).rename(true))
    return pd.DataFrame(rows).groupby(level=0).mean()


def participants(rng: np.random.Generator, people: int) -> pd.Series:
    """How well a fit for each participant recovers theirs, at 100 answers to a question."""
    true = pd.DataFrame({"rationality": rng.uniform(0.5, 3, people)})
    true["depth"] = rng.integers(1, 4, people)
    trials = pd.concat(
        data.both_tasks(rng, GAME, 100, **values).assign(participant=name)
        for name, values in true.to_dict("index").items()
    )
    found = fit(trials, GAME, cost_weight=1).by_participant().reset_index()
    correlation = found["rationality"].corr(true["rationality"])
    return pd.Series(
        {"r, rationality": correlation, "depth": found["depth"].eq(true["depth"]).mean()}
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("experiments", type=int, nargs="?", default=200)
    experiments, rng = parser.parse_args().experiments, np.random.default_rng(0)
    for study, size in (coverage, experiments), (selection, experiments // 8), (participants, 60):
        print(f"\n{study.__doc__}\n{study(rng, max(size, 1)).round(3).to_string()}", flush=True)


if __name__ == "__main__":
    main()
