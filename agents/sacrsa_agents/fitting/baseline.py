"""The forms of the literal model, so that RSA cannot win by a convention or a cost alone."""

from dataclasses import replace
from itertools import product

from sacrsa_agents.fitting.model import UserModel
from sacrsa_agents.fitting.parameters import DEFAULTS, Parameter, ParameterSpace, for_costs


def literal_forms(
    model: UserModel, space: ParameterSpace
) -> list[tuple[UserModel, ParameterSpace]]:
    """The literal models to fit. `prior_in` and `semantics` are both RSA's and the default."""
    conventions = model.examples[0].conventions
    prior_ins = dict.fromkeys(["all", conventions.get("prior_in", "all")])
    semantics = dict.fromkeys(["direct", conventions.get("semantics", "direct")])
    no_reasoning = space.replacing(space["rationality"].fixed_at(1), space["depth"].fixed_at(0))
    return [
        (model.literal({"prior_in": prior_in, "semantics": one}), no_reasoning.replacing(weight))
        for prior_in, one, weight in product(prior_ins, semantics, _cost_weights(model, space))
    ]


def _cost_weights(model: UserModel, space: ParameterSpace) -> list[Parameter]:
    """A weight of any size, with the signs that RSA's may have. If the model moves costs, 1 too."""
    given, weight = space["cost_weight"], DEFAULTS["cost_weight"]
    spread, do_costs_move = model.cost_spread(space)
    if not spread or "cost_weight" in model.parameters:
        return [given]
    assert weight.start_range is not None
    start_low, start_high = weight.start_range
    low, start_low = (weight.low, start_low) if given.low < 0 else (0, 0)
    high, start_high = (weight.high, start_high) if given.high > 0 else (0, 0)
    weight = replace(weight, low=low, high=high, start_range=(start_low, start_high))
    weight = for_costs(weight, spread)
    return [weight.fixed_at(1), weight] if do_costs_move else [weight]
