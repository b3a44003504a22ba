"""The ladder's answers, against soft value iteration on what the environment really does."""

import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env
from scipy.special import logsumexp

from sacrsa_agents.diagnostics import ladder
from sacrsa_agents.diagnostics.forks import ForkEnv

RUNGS = [*ladder.BASICS, ladder.MASKED_BACKUP, ladder.NEXT_STEP, ladder.SAME_STEP]


def exact_log_odds(actions):
    forks, _ = ladder.layout(RUNGS)
    if actions == "discrete":
        grid, volume, right = np.arange(8), 1.0, np.arange(8) >= 4
    else:  # The midpoint rule is exact here up to a factor that both sides share.
        axis = [-0.75, -0.25, 0.25, 0.75]
        grid = np.stack(np.meshgrid(axis, axis, axis), axis=-1).reshape(-1, 3)
        volume, right = 1 / 8, grid[:, 0] > 0
    rewards, following, going = np.zeros((3, len(forks), len(grid)))
    for state, name in enumerate(forks):
        env = ForkEnv(forks, [name], actions, "index")
        for index, action in enumerate(grid):
            _, info = env.reset()
            following[state, index], reward, terminated, _, _ = env.step(action)
            legal = actions != "discrete" or info["action_mask"][index]
            rewards[state, index], going[state, index] = reward if legal else -1e9, not terminated
    q = rewards
    for _ in range(5):
        values = ladder.TEMPERATURE * logsumexp(q / ladder.TEMPERATURE, b=volume, axis=-1)
        q = rewards + ladder.GAMMA * going * values[following.astype(int)]
    scores = q / ladder.TEMPERATURE
    odds = logsumexp(scores[:, right], axis=-1) - logsumexp(scores[:, ~right], axis=-1)
    return dict(zip(forks, odds, strict=True))


@pytest.mark.parametrize("actions", ["discrete", "continuous"])
def test_each_rung_states_its_exact_answer(actions):
    odds = exact_log_odds(actions)
    for rung in RUNGS:
        if actions == "discrete" or rung is not ladder.MASKED_BACKUP:
            assert odds[rung.name] == pytest.approx(rung.exact, abs=1e-9), rung.name
            assert rung.band[0] < rung.exact < rung.band[1]


@pytest.mark.parametrize("actions", ["discrete", "continuous"])
@pytest.mark.parametrize("observations", ["index", "one_hot"])
def test_the_forks_are_a_valid_environment(actions, observations):
    forks, _ = ladder.layout(RUNGS)
    check_env(ForkEnv(forks, ["discount"], actions, observations), skip_render_check=True)
