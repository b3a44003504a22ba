"""One fit in a process of its own, which imports only what it needs, and prints its result.

python -m benchmarks.fits_jobs JOB TRIALS.csv [PARAMETER ...]
"""

import json
import sys

import numpy as np
import pandas as pd
from benchmarks import fits_data as data


def our_fit(path, *names):
    from sacrsa_agents import fit

    free = {name: data.RANGES[name] for name in names}
    settings = {"task": "production", "semantics": "exponential", "depth": 1, "lapse": 0}
    return fit(path, data.model, free=free, **settings)


def our_best(path, *names):
    return {"log_likelihood": our_fit(path, *names).log_likelihood}


def our_posterior(path, *names):
    draws = our_fit(path, *names).posterior()
    return summary(draws[list(names)], draws.attrs["effective_size"])


def jax_log_likelihood(path):
    """A function of the parameters, over padded arrays with a row for each distinct question."""
    import jax
    import jax.numpy as jnp

    jax.config.update("jax_enable_x64", True)
    trials = pd.read_csv(path)
    counts = trials.groupby(["scene", "alternatives", "meaning"])["utterance"].value_counts()
    counts = counts.unstack(fill_value=0).reindex(columns=data.UTTERANCES, fill_value=0)
    present = np.array([[s.split("|").count(x) for x in data.OBJECTS] for s, _, _ in counts.index])
    offered = np.array([[x in a.split("|") for x in data.UTTERANCES] for _, a, _ in counts.index])
    target = np.array([data.OBJECTS.index(meaning) for _, _, meaning in counts.index])
    chosen = counts.to_numpy()

    def log_likelihood(rationality, **values):
        truth, costs = data.lexicon(**values, xp=jnp)
        log_literal = truth.T[target] - jnp.log(present @ jnp.exp(truth).T)
        scores = jnp.where(offered, rationality * (log_literal - costs), -1e30)
        return (chosen * jax.nn.log_softmax(scores)).sum()

    return log_likelihood


def jax_best(path, *names):
    import jax
    from scipy.optimize import minimize

    log_likelihood, bounds = jax_log_likelihood(path), [data.RANGES[name] for name in names]
    loss = jax.jit(
        jax.value_and_grad(lambda x: -log_likelihood(**dict(zip(names, x, strict=True))))
    )
    best = minimize(loss, np.mean(bounds, axis=1), jac=True, method="L-BFGS-B", bounds=bounds)
    return {"log_likelihood": -float(best.fun)}


def nuts_posterior(path, *names):
    import jax
    import numpyro
    from numpyro.diagnostics import effective_sample_size
    from numpyro.distributions import Uniform
    from numpyro.infer import MCMC, NUTS

    log_likelihood = jax_log_likelihood(path)

    def model():
        values = {name: numpyro.sample(name, Uniform(*data.RANGES[name])) for name in names}
        numpyro.factor("choices", log_likelihood(**values))

    sizes = {"num_warmup": 500, "num_samples": 1_000, "num_chains": 4}
    mcmc = MCMC(NUTS(model), chain_method="sequential", progress_bar=False, **sizes)
    mcmc.run(jax.random.key(0))
    worth = min(effective_sample_size(x) for x in mcmc.get_samples(group_by_chain=True).values())
    return summary(pd.DataFrame(mcmc.get_samples())[list(names)], worth)


def summary(draws, effective_size):
    return {"mean": list(draws.mean()), "sd": list(draws.std()), "worth": float(effective_size)}


def our_participants(path, game):
    from sacrsa_agents import fit

    ranges = {"rationality": (0, 20), "depth": (1, 5), "cost_weight": (0, 10)}
    return list(fit(path, game, **ranges).by_participant()["log_likelihood"])


def looped_participants(path, game, resamples):
    """This runs under version 0.1.0, whose default ranges are those above."""
    from sacrsa_agents import fit

    people = pd.read_csv(path).groupby("participant", sort=False)
    return [fit(trials, game, resamples=int(resamples)).log_likelihood for _, trials in people]


if __name__ == "__main__":
    job, *arguments = sys.argv[1:]
    print(json.dumps(globals()[job](*arguments)))
