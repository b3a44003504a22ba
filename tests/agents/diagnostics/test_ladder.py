"""The ladder's answers, against soft value iteration on what the environment really does."""

from dataclasses import replace

import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env
from scipy.special import logsumexp

from sacrsa_agents.diagnostics import ladder
from sacrsa_agents.diagnostics.forks import ForkEnv

RUNGS = list(ladder.rungs(ladder.GAMMA).values())


def exact_log_odds(actions, gamma, with_reference):
    forks, _ = ladder.layout(list(ladder.rungs(gamma).values()))
    forks = {name: replace(fork, looks_like=None) for name, fork in forks.items()}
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
    if with_reference:
        rewards += ladder.TEMPERATURE * np.log(env.reference(np.arange(len(forks))))
    q = rewards
    for _ in range(5):
        values = ladder.TEMPERATURE * logsumexp(q / ladder.TEMPERATURE, b=volume, axis=-1)
        q = rewards + gamma * going * values[following.astype(int)]
    scores = q / ladder.TEMPERATURE
    odds = logsumexp(scores[:, right], axis=-1) - logsumexp(scores[:, ~right], axis=-1)
    return dict(zip(forks, odds, strict=True))


@pytest.mark.parametrize("actions", ["discrete", "continuous"])
@pytest.mark.parametrize("gamma", [ladder.GAMMA, 1.0])
def test_each_rung_states_its_exact_answer(actions, gamma):
    for rung in ladder.rungs(gamma).values():
        if actions == "discrete" or not rung.name.startswith(("masked", "reference")):
            odds = exact_log_odds(actions, gamma, rung.name.startswith("reference"))
            assert odds[rung.name] == pytest.approx(rung.exact, abs=1e-9), rung.name
            assert rung.admits(rung.exact - 0.1), rung.name
            assert rung.admits(rung.exact + 0.1), rung.name


@pytest.mark.parametrize("actions", ["discrete", "continuous"])
@pytest.mark.parametrize("observations", ["index", "one_hot"])
def test_the_forks_are_a_valid_environment(actions, observations):
    forks, _ = ladder.layout(RUNGS)
    check_env(ForkEnv(forks, ["discount"], actions, observations), skip_render_check=True)
