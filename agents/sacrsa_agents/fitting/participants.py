"""The same model fitted to each participant alone."""

from dataclasses import replace

import numpy as np
import pandas as pd

from sacrsa_agents.fitting.likelihood import Likelihood
from sacrsa_agents.fitting.multistart import SAMPLE_SIZE, find_maxima
from sacrsa_agents.fitting.predictions import IN_MEMORY, batches
from sacrsa_agents.fitting.profile_likelihood import unidentified


def fit_each_participant(likelihood: Likelihood, rows: pd.DataFrame) -> pd.DataFrame:
    """A row for each participant: estimates, `log_likelihood`, `choices` and `unidentified`."""
    person, names = pd.factorize(rows["participant"])
    # If people saw different scenes of a large design, each is fitted alone. A batch would search
    # in a sample of the scenes, which holds too few of any one person's to find their maximum.
    share_seen = rows.groupby(person)["scene"].nunique().mean() / rows["scene"].nunique()
    goes_alone = likelihood.predictions.size * (1 - share_seen) > SAMPLE_SIZE / 4
    width = IN_MEMORY if goes_alone else 10 * likelihood.counts.shape[1]
    tables = []
    for batch in batches(len(names), width):
        theirs = rows[(batch.start <= person) & (person < batch.stop)]
        tables.append(_fit_together(likelihood, theirs))
    return pd.concat(tables).rename_axis("participant")


def _fit_together(likelihood: Likelihood, rows: pd.DataFrame) -> pd.DataFrame:
    """One search, in which each participant in `rows` is a dataset."""
    person, names = pd.factorize(rows["participant"])
    cells, cell = np.unique(rows["cell"], return_inverse=True)
    counts = np.zeros((len(names), len(cells)))
    np.add.at(counts, (person, cell), rows["count"])
    likelihood = replace(likelihood.of_cells(cells), counts=counts)
    maxima = find_maxima(likelihood)
    best = maxima.best().points
    return pd.DataFrame(likelihood.space.values(best), index=names).assign(
        log_likelihood=likelihood.reported(best),
        choices=counts.sum(axis=1),
        unidentified=[", ".join(parameters) for parameters in unidentified(likelihood, maxima)],
    )
