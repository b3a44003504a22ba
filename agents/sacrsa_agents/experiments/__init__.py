"""Sweeps over games, environments, listeners, agents and seeds, and their stored results.

Names load on first use, from `__init__.pyi`, so that workers never import pandas.
"""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
