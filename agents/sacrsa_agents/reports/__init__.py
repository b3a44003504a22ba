"""Plots, and the page that reports a comparison or a sweep."""

from sacrsa_agents.reports.page import write_report
from sacrsa_agents.reports.plots.language import plot_language

__all__ = ["plot_language", "write_report"]
