"""Exact Rational Speech Act reasoning. Read it in this order:

`steps`         The literal listener, the speaker and the listener: the whole model.
`recursion`     Those steps in turn, in each variant.
`latent_steps`  The first speaker, when it knows something that the listener does not. Users
                describe that with `latents`, and ask about it through a `latent_solution`.
`incremental`   The speaker who chooses one word at a time.
`solver`        `solve`, which checks its arguments and returns a `solution`.
`accelerators`  The same tables, sooner or with more digits.
"""

from sacrsa_gym.rsa.accelerators.convergence import ConvergenceError
from sacrsa_gym.rsa.accelerators.precision import PrecisionError
from sacrsa_gym.rsa.incremental import IncrementalSolution
from sacrsa_gym.rsa.latent_solution import LatentSolution
from sacrsa_gym.rsa.latents import Latents
from sacrsa_gym.rsa.solution import Solution
from sacrsa_gym.rsa.solver import solve

__all__ = [
    "ConvergenceError",
    "IncrementalSolution",
    "LatentSolution",
    "Latents",
    "PrecisionError",
    "Solution",
    "solve",
]
