"""What `fit` returns."""

import html
import math
from dataclasses import dataclass
from typing import Any

import pandas as pd


@dataclass(frozen=True)
class Baseline:
    """The literal model, which is depth 0, with its own best lapse rate if that is free."""

    lapse: float
    log_likelihood: float
    correlation: float | None


@dataclass(frozen=True, eq=False, repr=False)
class Fit:
    """RSA fitted to people's choices.

    Attributes:
        estimates: The value of each parameter, fixed ones too, at the greatest likelihood.
        intervals: A 95% interval for each free parameter. Empty if there were no resamples.
        unidentified: The free parameters whose estimate is one of many that fit equally well.
        log_likelihood: Σ count · log probability, in nats; -inf if a choice was impossible.
        correlation: Pearson's r of `cells["model"]` and `cells["people"]`; None if one is constant.
        literal: The baseline to compare with.
        cells: A row for each possible answer to each question asked: `game`, `condition`, `task`,
            `meaning`, `utterance`, `count`, the question's `total`, and the answer's share among
            `people`, under the `model` and under the `literal` baseline.
        resamples: The estimates from each bootstrap resample, a column for each parameter.
        fixed: The parameters that were not fitted.
        notes: Sentences that a reader needs in order to read the numbers rightly.
    """

    estimates: dict[str, float]
    intervals: dict[str, tuple[float, float]]
    unidentified: tuple[str, ...]
    log_likelihood: float
    correlation: float | None
    literal: Baseline
    cells: pd.DataFrame
    resamples: pd.DataFrame
    fixed: tuple[str, ...]
    notes: tuple[str, ...]

    def table(self) -> pd.DataFrame:
        """The fit beside the literal baseline, as text for people."""
        literal = {"depth": "0", "lapse": f"{self.literal.lapse:.3g}"}
        rows = {}
        for name, value in self.estimates.items():
            estimate = "not identified" if name in self.unidentified else f"{value:.3g}"
            interval = "fixed" if name in self.fixed else ""
            if name in self.intervals:
                interval = "{:.3g} to {:.3g}".format(*self.intervals[name])
            rows[name] = [estimate, interval, literal.get(name, "")]
        for name, style in (("log_likelihood", ",.2f"), ("correlation", ".3f")):
            both = getattr(self, name), getattr(self.literal, name)
            ours, theirs = ("undefined" if x is None else format(x, style) for x in both)
            rows[name] = [ours, "", theirs]
        return pd.DataFrame.from_dict(rows, "index", columns=["RSA", "95% interval", "Literal"])

    def to_dict(self) -> dict[str, Any]:
        """All but the resamples, ready for JSON. A log-likelihood of -inf becomes None."""
        contents = {name: value for name, value in vars(self).items() if name != "resamples"}
        contents |= {"literal": dict(vars(self.literal)), "cells": self.cells.to_dict("records")}
        for model in (contents, contents["literal"]):
            if math.isinf(model["log_likelihood"]):
                model["log_likelihood"] = None
        return contents

    def __repr__(self) -> str:
        return "\n".join([self.table().to_string(), *self.notes])

    def _repr_html_(self) -> str:
        return self.table().to_html() + "".join(f"<p>{html.escape(n)}</p>" for n in self.notes)
