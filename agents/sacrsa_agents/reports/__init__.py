"""Plots, and the page that reports a comparison or a sweep."""

from sacrsa_agents.reports.language import plot_language
from sacrsa_agents.reports.page import write_report

__all__ = ["plot_language", "write_report"]
