"""The log-likelihood of choices that were held out of the fit."""

from dataclasses import replace

import numpy as np
import pandas as pd

from sacrsa_agents.fitting.likelihood import Likelihood
from sacrsa_agents.fitting.multistart import REFIT_STARTS, refit
from sacrsa_agents.fitting.optimiser import Candidates
from sacrsa_gym.probability import Floats


def held_out(
    likelihood: Likelihood, maxima: Candidates, rows: pd.DataFrame, folds: int, seed: int
) -> float:
    """The log-likelihood of each fold under a fit to the others, summed over the folds."""
    dealt = _deal(rows, folds, np.random.default_rng(seed))
    test = np.array([np.bincount(rows["cell"], counts) for counts in dealt.T], dtype=float)
    training = replace(likelihood, counts=(likelihood.counts - test).clip(min=0))
    fitted = refit(training, maxima.best_at_each_depth(REFIT_STARTS).points)
    return float(replace(likelihood, counts=test).reported(fitted.points).sum())


def _deal(rows: pd.DataFrame, folds: int, rng: np.random.Generator) -> Floats:
    """Each row's count in each fold, [row, fold]. A participant's choices stay together."""
    person, names = pd.factorize(rows["participant"])
    counts = rows["count"].to_numpy()
    if len(names) > 1:
        folds = min(folds, len(names))
        fold_of_person = rng.permutation(len(names)) % folds
        return np.eye(folds)[fold_of_person[person]] * counts[:, None]
    whole = np.ceil(counts).astype(int)
    return rng.multinomial(whole, np.full(folds, 1 / folds)) * (counts / whole)[:, None]
