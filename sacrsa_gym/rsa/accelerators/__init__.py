"""Ways to get the tables of `rsa.recursion` sooner, or with more digits. No formula is new here.

`precision` picks the cheapest way that it can vouch for, and `convergence` picks the depth.
`factored` replaces each level's tables with one vector. `float_kernel` does its sums in float64,
and `digits` in python-flint's numbers. All of them work on a `batch` of parameter values.
"""
