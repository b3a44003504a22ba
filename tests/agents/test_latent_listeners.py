"""An agent that talks to a listener with latent variables."""

import gymnasium as gym
import numpy as np

from sacrsa_agents import DiscreteSAC, sweep
from sacrsa_gym import optimum, regret, solve


def test_an_agent_learns_to_exaggerate_when_it_is_upset():
    game = "hyperbole"
    env = gym.make("RSAReferential-v0", game=game, listener="latent")
    second_speaker = solve(game, latents="hyperbole").second_speaker()[0]
    np.testing.assert_allclose(optimum(env).policy, second_speaker, atol=1e-6)

    agent = DiscreteSAC(env, seed=0).learn(10_000)
    assert regret(env, agent) < 0.01
    says = agent.action_probabilities(np.arange(2))
    calm, upset = says[:, 2:].sum(axis=1)  # 500 or more, of a price of 50.
    assert upset > 0.5 > calm
    np.testing.assert_allclose([calm, upset], second_speaker[:2, 2:].sum(axis=1), atol=0.02)


def test_a_sweep_file_names_a_model_of_the_catalogue(tmp_path):
    path = tmp_path / "scope.toml"
    path.write_text('games = "scope"\nlisteners = "latent"\nagents = "rsa"\nseeds = 1\n')
    rsa = solve("scope", latents="scope")
    success = (rsa.second_speaker()[0] * rsa.listener.T).sum(axis=1) @ rsa.game.prior
    np.testing.assert_allclose(sweep(path, workers=0).summary()["success"], success, atol=1e-6)
