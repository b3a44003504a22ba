"""Sweeps over games, environments, listeners, agents and seeds, and their stored results.

A sweep goes through these files in order. `specification` reads what was asked for, `problems`
makes its environments, and `settings` puts each agent on them. `running` groups the runs into jobs
for `pools`, whose workers do the `training`. Their records go into the `store`, under a `manifest`
that says what was run, in `labels` and `digests`. The `results` are read from there.

Names load on first use, from `__init__.pyi`, so that workers never import pandas.
"""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
