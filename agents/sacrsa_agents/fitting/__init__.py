"""Fit RSA to people's choices.

`estimation.fit` reads `trials`, builds the model's `lexica` and tallies the `choices`. From those,
`likelihood` gives each answer's chance, solving all `scenes` at once. `search` finds the peaks of
that `surface`, and `result.Fit` gets the rest from `bootstrap`, `profiles` and `posterior`.
"""

from sacrsa_agents.fitting.comparison import compare_fits
from sacrsa_agents.fitting.estimation import fit
from sacrsa_agents.fitting.posterior import PosteriorError
from sacrsa_agents.fitting.result import Fit, LiteralFit

__all__ = ["Fit", "LiteralFit", "PosteriorError", "compare_fits", "fit"]
