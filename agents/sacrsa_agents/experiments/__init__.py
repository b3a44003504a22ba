"""Sweeps over games, environments, listeners, agents and seeds, and their stored results.

A sweep goes through these files in order:

- `specification` reads what was asked for, and spells it out as settings: each one speaker on one
  problem. A run is a setting and a seed.
- `manifest` records all that decides their numbers, and tells whether a stored sweep is part of it.
- `running` hands the runs that are missing to one of the `pools`, where `evaluation` does them.
- `store` keeps the finished runs.
- `results` reads them back as data frames.

Names load on first use, from `__init__.pyi`, so that workers never import pandas.
"""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
