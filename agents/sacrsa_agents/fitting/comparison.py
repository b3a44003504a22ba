"""Fitted models side by side."""

from collections.abc import Mapping

import pandas as pd

from sacrsa_agents.fitting.importance_sampling import PosteriorError
from sacrsa_agents.fitting.result import Fit


def compare_fits(fits: Mapping[str, Fit], *, folds: int = 10, seed: int = 0) -> pd.DataFrame:
    """Compare models that were fitted to the same choices.

    Args:
        fits: Each model's `Fit`, under its name. A fit's `literal` is one too.
        folds: How many parts the choices are dealt into for the held-out likelihood, 10 by default.
        seed: The seed of that deal, which all models share. 0 by default.

    Returns:
        A data frame with a row for each model, the lowest AIC first. Its columns are `parameters`,
        `log_likelihood`, `aic`, `log_marginal_likelihood`, `log_bayes_factor`, which is against the
        model with the highest marginal likelihood, and `held_out`. Logarithms are natural.

    Raises:
        PosteriorError: A model's marginal likelihood cannot be computed reliably.

    Example:
        >>> from sacrsa_agents import fit
        >>> heard = pd.DataFrame({"meaning": ["blue_square", "blue_circle"], "count": [40, 10]})
        >>> heard = heard.assign(utterance="blue", task="comprehension")
        >>> result = fit(heard, "frank_goodman", depth=1, lapse=0)
        >>> compare_fits({"RSA": result, "literal": result.literal})["aic"].round().to_dict()
        {'RSA': 52.0, 'literal': 69.0}
    """
    if not (isinstance(fits, Mapping) and fits and all(isinstance(x, Fit) for x in fits.values())):
        raise ValueError("Give the fits by name, as in {'RSA': result, 'literal': result.literal}.")
    (first_name, first), rows = next(iter(fits.items())), {}
    for name, one in fits.items():
        if not one.trials.equals(first.trials):
            raise ValueError(
                f"{name!r} and {first_name!r} were fitted to different choices, so their scores "
                "cannot be compared. Use the same rows, categories and answers left out."
            )
    for name, one in fits.items():
        try:
            log_marginal_likelihood = one.log_marginal_likelihood
        except PosteriorError as error:
            raise PosteriorError(f"{name}: {error}") from None
        rows[name] = {
            "parameters": one.n_parameters,
            "log_likelihood": one.log_likelihood,
            "aic": one.aic,
            "log_marginal_likelihood": log_marginal_likelihood,
            "held_out": one.held_out(folds, seed),
        }
    table = pd.DataFrame.from_dict(rows, "index").rename_axis("model")
    evidence = table["log_marginal_likelihood"]
    table.insert(4, "log_bayes_factor", evidence - evidence.max())
    return table.sort_values("aic", kind="stable")
