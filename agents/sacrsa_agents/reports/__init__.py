"""Plots, and the page that reports a comparison or a sweep.

`page.py` fills the template with the galleries of `effects.py` and `details.py`. They draw with
the functions in `plots/`, and `pictures.py` turns each drawing into an image.
"""

from sacrsa_agents.reports.page import write_report

__all__ = ["write_report"]
