"""Fit RSA to people's choices. `estimation.fit` is the way in, and `result.Fit` the way out.

The data        `trials` reads the table, by the roles of its `columns`, and `tally` counts answers,
                within any `categories`.
The model       `model` calls the user's function, with any `priors`. `parameters` has the ranges,
                and `baseline` the literal model.
The likelihood  `scenes` solves RSA in many scenes at once, `predictions` reads off the probability
                of each answer, and `likelihood` sums their logarithms.
Its maximum     `optimiser` climbs to the nearest maximum, and `multistart` finds the highest.
Uncertainty     `intervals` by the bootstrap, `profile_likelihood`, and the `posterior` by
                `importance_sampling`. `notes` puts into words what needs a warning.
Further fits    `comparison` of models, `cross_validation`, and a fit to each of the `participants`.
"""

from sacrsa_agents.fitting.comparison import compare_fits
from sacrsa_agents.fitting.estimation import fit
from sacrsa_agents.fitting.importance_sampling import PosteriorError
from sacrsa_agents.fitting.result import Fit, LiteralFit

__all__ = ["Fit", "LiteralFit", "PosteriorError", "compare_fits", "fit"]
