"""Exact Rational Speech Act recursion.

`recursion` follows the formulas table by table, and `factored` is its shortcut through vectors,
whose sums are in `kernel` and `rows` (float64) and in `digits` (python-flint).
`precision` picks among them, and `convergence` picks the depth.
"""

from sacrsa_gym.rsa.convergence import ConvergenceError
from sacrsa_gym.rsa.precision import PrecisionError
from sacrsa_gym.rsa.solution import Solution
from sacrsa_gym.rsa.solver import solve

__all__ = ["ConvergenceError", "PrecisionError", "Solution", "solve"]
