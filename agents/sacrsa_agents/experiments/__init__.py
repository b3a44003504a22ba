"""Sweeps over games, environments, listeners, agents and seeds, and their stored results.

A sweep goes through these files in order:

- `specification` reads what was asked for.
- `plan` spells it out as settings, each one speaker on one problem. A run is a setting and a seed.
- `running` hands the runs that are missing to one of the `pools`, as `jobs`.
- `store` keeps the finished runs, and refuses a sweep whose settings or `digests` differ.
- `results` reads them back as data frames.

Names load on first use, from `__init__.pyi`, so that workers never import pandas.
"""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
