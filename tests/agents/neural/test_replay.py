import gymnasium as gym
import numpy as np
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st

from sacrsa_agents.core.learner import Transitions
from sacrsa_agents.core.spaces import Spaces
from sacrsa_agents.neural.replay import ReplayBuffer

SPACES = Spaces(gym.make("CartPole-v1"))


def numbered(start, count, masked=False):
    """Transitions whose reward and observation are their serial number."""
    serial = np.arange(start, start + count)
    observations = np.repeat(serial[:, None], 4, axis=1).astype(np.float32)
    masks = np.tile([True, False], (count, 1)) if masked else None
    zeros = np.zeros(count, np.int64)
    return Transitions(
        observations, zeros, 1.0 * serial, -observations, zeros > 0, masks, None, zeros
    )


@settings(derandomize=True, deadline=None, max_examples=40)
@given(st.integers(1, 12), st.lists(st.tuples(st.integers(1, 15), st.booleans()), min_size=1))
def test_the_latest_transitions_are_kept_whole(capacity, parts):
    buffer, masked = ReplayBuffer(SPACES, capacity), []
    for count, has_masks in parts:
        buffer.add(numbered(len(masked), count, has_masks))
        masked += [has_masks] * count
    restored = ReplayBuffer(SPACES, capacity)
    restored.restore(buffer.state())
    batch = restored.sample(400, np.random.default_rng(0), torch.device("cpu"))

    serial = batch.rewards.long()
    assert set(serial.tolist()) == set(range(len(masked))[-capacity:])
    assert (batch.observations == serial).all()
    assert (batch.next_observations == -serial).all()
    assert (restored.lowest, restored.highest) == (0, len(masked) - 1)
    if any(masked):
        assert batch.masks[1].tolist() == [not masked[one] for one in serial]
        assert batch.next_masks.all()
    else:
        assert batch.masks is None


def test_a_large_capacity_costs_nothing_until_it_is_used():
    buffer = ReplayBuffer(SPACES, 2**40)
    buffer.add(numbered(0, 3))
    assert len(buffer) == 3


def test_a_nan_observation_is_refused_and_not_stored():
    buffer, transitions = ReplayBuffer(SPACES, 10), numbered(0, 3)
    transitions.next_observations[1, 2] = np.nan
    with pytest.raises(ValueError, match="observation that is NaN"):
        buffer.add(transitions)
    assert len(buffer) == 0
