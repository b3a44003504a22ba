"""Agents, baselines, experiments and reports.

Names load on first use, from `__init__.pyi`, so that commands which train nothing skip torch.
"""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
