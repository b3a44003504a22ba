"""What a fit's table of cells comes to: pooled shares, correlations and impossible choices."""

import math
from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd


def pooled(cells: pd.DataFrame) -> pd.DataFrame:
    """Each answer's share in each condition and task. Questions weigh by their totals."""
    shares = ["people", "model", "literal"]
    answer = cells["utterance"].where(cells["task"] == "production", cells["meaning"])
    expected = cells[shares].mul(cells["total"], axis=0).assign(count=cells["count"])
    keys = [cells["condition"], cells["task"], answer.rename("answer")]
    sums = expected.groupby(keys, sort=False).sum()
    total = sums.groupby(["condition", "task"])["count"].transform("sum")
    return sums[["count"]].assign(total=total).join(sums[shares].div(total, axis=0)).reset_index()


def correlation(model: pd.Series, people: pd.Series) -> float | None:
    """Pearson's r, or None if either is constant."""
    varies = min(np.ptp(model.to_numpy()), np.ptp(people.to_numpy())) > 1e-9
    return float(np.corrcoef(model, people)[0, 1]) if varies else None


def impossible(cells: pd.DataFrame) -> list[str]:
    """A note on the choices that the model rules out, if there are any."""
    ruled_out = cells[(cells["count"] > 0) & (cells["model"] == 0)]
    if ruled_out.empty:
        return []
    first = ruled_out.iloc[0]
    return [
        f"The model gives probability 0 to {ruled_out['count'].sum():,.10g} of the choices, such "
        f"as {first['utterance']!r} with {first['meaning']!r} in {first['task']}. So the "
        "log-likelihood is -inf, and the estimates rest on the other choices. "
        "Leave lapse free to account for them."
    ]


def finite(value: Any) -> Any:
    """`value` with None for what is infinite, which JSON cannot hold."""
    if isinstance(value, Mapping):
        return {name: finite(entry) for name, entry in value.items()}
    return None if isinstance(value, float) and math.isinf(value) else value
