"""Sweeps over games, environments, listeners, agents and seeds, and their stored results.

A sweep goes through these files in order. `specification` reads what was asked for, and `settings`
spells it out. `running` groups the runs into jobs for `pools`, whose workers do the `training`.
Their records go into the `store`, from which the `results` are read.

Names load on first use, from `__init__.pyi`, so that workers never import pandas.
"""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
