"""Plots. Each draws on the Matplotlib axes `ax`, or on a new figure, and returns the axes."""

from sacrsa_agents.reports.plots.curves import plot_learning_curves
from sacrsa_agents.reports.plots.fit import plot_fit
from sacrsa_agents.reports.plots.table import plot_table
from sacrsa_agents.reports.plots.tradeoff import plot_tradeoff

__all__ = ["plot_fit", "plot_learning_curves", "plot_table", "plot_tradeoff"]
