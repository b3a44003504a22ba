import numpy as np
import pytest
import torch
from torch.testing import assert_close

from sacrsa_agents.neural.adam import BETAS, Adam
from sacrsa_agents.neural.networks import MLP


def make(members, sizes, shortcut=False):
    return MLP(members, sizes, np.random.default_rng(0), torch.device("cpu"), shortcut)


@pytest.mark.parametrize("shortcut", [False, True])
@pytest.mark.parametrize(
    ("members", "sizes", "samples"),
    [
        (1, [3, 2], 5),
        (2, [3, 8, 1], 1),
        (2, [4, 8, 6, 7, 3], 9),
        (2, [130, 140, 128, 150], 129),  # Wide enough for oneDNN in every product.
    ],
)
def test_outputs_and_gradients_match_autograd(
    members, sizes, samples, shortcut, normal, by_autograd
):
    network = make(members, sizes, shortcut)
    network.weights += normal(len(network.weights)) / 100
    for _ in range(2):  # The second pass reuses the memory of the first.
        inputs, slope = normal(samples, sizes[0]).T, normal(members, sizes[-1], samples)
        flat, point = network.weights.clone().requires_grad_(), inputs.clone().requires_grad_()
        expected = by_autograd(flat, members, sizes, point, shortcut)
        expected.backward(slope)

        assert_close(network.forward(inputs), expected)
        assert_close(network(2 * inputs), by_autograd(flat, members, sizes, 2 * inputs, shortcut))
        network.backward(slope)
        assert_close(network.gradient, flat.grad, atol=1e-4, rtol=1e-4)
        if not shortcut:
            network.forward(inputs)
            assert_close(network.input_slope(slope), point.grad)


def test_skipping_the_layers_changes_nothing_while_the_last_matrix_is_zero(normal):
    full, linear = make(2, [3, 8, 2], shortcut=True), make(2, [3, 8, 2], shortcut=True)
    linear.linear_only = True
    inputs, slope, direct = normal(3, 5), normal(2, 2, 5), normal(len(full.weights) - full.deep)
    for network in full, linear:
        network.weights[network.deep :] = direct
    assert_close(linear.forward(inputs), full.forward(inputs))
    for network in full, linear:
        network.backward(slope)
    assert_close(linear.gradient[linear.deep :], full.gradient[full.deep :])
    assert not linear.gradient[: linear.deep].any()


def test_twins_start_apart(normal):
    first, second = make(2, [3, 8, 2])(normal(3, 5))
    assert not torch.allclose(first, second)


def test_adam_matches_torch_at_both_rates(normal):
    network = make(2, [3, 4, 2], shortcut=True)
    cut = [network.deep, len(network.weights) - network.deep]
    assert cut[1] == 2 * 2 * (1 + 3)  # The last bias and the shortcut, of two members.
    deep, direct = (part.clone() for part in network.weights.split(cut))
    groups = [{"params": [deep], "lr": 0.01}, {"params": [direct], "lr": 0.3}]
    ours, theirs = Adam(network), torch.optim.Adam(groups, betas=BETAS)
    for _ in range(5):
        network.gradient.copy_(normal(len(network.weights)))
        deep.grad, direct.grad = network.gradient.split(cut)
        ours.step(0.01, 0.3)
        theirs.step()
    assert_close(network.weights, torch.cat([deep, direct]))


def test_a_huge_network_is_refused_before_it_is_built():
    with pytest.raises(ValueError, match="narrower net_arch"):
        make(2, [10**6, 8192, 2])
