"""Adam on a network's flat vector of weights."""

from typing import Any

import torch

from sacrsa_agents.neural.networks import MLP

# Shorter memories than the usual 0.9 and 0.999: the first errors, at rewards near -20, are a
# hundred times the later ones, and would otherwise overshoot and then stall the steps.
BETAS = (0.7, 0.99)


class Adam:
    """Adam (Kingma and Ba, 2015) on one network."""

    def __init__(self, network: MLP) -> None:
        self.network = network
        self.mean = torch.zeros_like(network.weights)
        self.square = torch.zeros_like(network.weights)
        self.steps = network.weights.new_zeros(())
        self._make_views()

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state)
        self._make_views()

    def step(self, *rates: float) -> None:
        """Descend `gradient`, at one rate for the layers and another for any shortcut."""
        steps = [self.steps.add_(1)]
        for (weights, gradient, mean, square), rate in zip(self._groups, rates, strict=False):
            # The kernel of torch.optim.Adam(fused=True), whose wrapper takes ten times as long a
            # step, and a second to import.
            torch._fused_adam_(
                weights,
                gradient,
                mean,
                square,
                [],
                steps,
                lr=rate,
                beta1=BETAS[0],
                beta2=BETAS[1],
                weight_decay=0.0,
                eps=1e-8,
                amsgrad=False,
                maximize=False,
            )

    def _make_views(self) -> None:
        vectors = self.network.weights, self.network.gradient, self.mean, self.square
        parts = slice(self.network.deep), slice(self.network.deep, None)
        self._groups = [[[vector[part]] for vector in vectors] for part in parts]
