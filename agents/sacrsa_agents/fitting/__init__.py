"""Fit RSA to people's choices."""

from sacrsa_agents.fitting.estimation import fit
from sacrsa_agents.fitting.result import Baseline, Fit

__all__ = ["Baseline", "Fit", "fit"]
