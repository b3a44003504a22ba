"""The same fit on parts of the choices: all but a fold that is held out, or one participant's."""

from dataclasses import replace

import numpy as np
import pandas as pd

from sacrsa_agents.fitting.profiles import unidentified
from sacrsa_agents.fitting.search import CANDIDATES, SCOUTED, Peaks, find_peaks, refit
from sacrsa_agents.fitting.space import batches
from sacrsa_agents.fitting.surface import SMALLEST_PROBABILITY, Surface


def held_out(surface: Surface, peaks: Peaks, rows: pd.DataFrame, folds: int, seed: int) -> float:
    """The log-likelihood of each fold under a fit to the others, summed over the folds."""
    rng = np.random.default_rng(seed)
    person, names = pd.factorize(rows["participant"])
    counts = rows["count"].to_numpy()
    if len(names) > 1:
        folds = min(folds, len(names))
        shares = np.eye(folds)[rng.permutation(len(names))[person] % folds] * counts[:, None]
    else:
        whole = np.ceil(counts).astype(int)
        shares = rng.multinomial(whole, np.full(folds, 1 / folds)) * (counts / whole)[:, None]
    tests = np.array([np.bincount(rows["cell"], share) for share in shares.T])
    training = replace(surface, counts=(surface.counts - tests).clip(min=0))
    logs = surface.logs(refit(training, peaks.distinct(CANDIDATES).points).points)
    is_possible = logs[tests > 0].min() > np.log(SMALLEST_PROBABILITY)
    return float(np.vecdot(logs, tests).sum()) if is_possible else -np.inf


def each_participant(surface: Surface, rows: pd.DataFrame) -> pd.DataFrame:
    """A row for each participant: estimates, `log_likelihood`, `choices` and `unidentified`."""
    person, names = pd.factorize(rows["participant"])
    scenes = rows.groupby(person)["scene"].nunique().mean() / rows["scene"].nunique()
    # A batch solves every scene for everyone, which is a waste if people saw different ones.
    is_wasteful = surface.likelihood.size * (1 - scenes) > SCOUTED / 4
    width = 10**9 if is_wasteful else 10 * surface.counts.shape[1]
    tables = []
    for batch in batches(len(names), width):
        theirs = (batch.start <= person) & (person < batch.stop)
        cells, cell = np.unique(rows["cell"][theirs], return_inverse=True)
        counts = np.zeros((batch.stop - batch.start, len(cells)))
        np.add.at(counts, (person[theirs] - batch.start, cell), rows["count"][theirs])
        own, peaks = find_peaks(replace(surface.among(cells), counts=counts))
        best, parameters = peaks.best(), np.array(own.space.names)
        lowest = np.where(counts > 0, own.logs(best.points), 0).min(axis=1)
        table = pd.DataFrame(own.space.values(best.points), names[batch], parameters).assign(
            log_likelihood=np.where(lowest > np.log(SMALLEST_PROBABILITY), best.heights, -np.inf),
            choices=counts.sum(axis=1),
            unidentified=[", ".join(parameters[row]) for row in unidentified(own, peaks)],
        )
        tables.append(table)
    return pd.concat(tables).rename_axis("participant")
