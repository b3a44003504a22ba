"""Exact Rational Speech Act recursion."""

from sacrsa_gym.rsa.solution import Solution
from sacrsa_gym.rsa.solver import solve

__all__ = ["Solution", "solve"]
