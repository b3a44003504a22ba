"""`regret` and `success` take an agent of any kind, on its own objective."""

from functools import partial
from types import SimpleNamespace

import gymnasium as gym
import numpy as np
import pandas as pd
import pytest
import stable_baselines3 as sb3
from sb3_contrib import MaskablePPO
from stable_baselines3.common.vec_env import DummyVecEnv, VecNormalize

from sacrsa_gym import BayesianSpeaker, normalise, optimum, regret, sentence_policy, solve, success
from sacrsa_gym.policies import probability_function

ID = "RSAReferential-v0"


class Perfect:
    """An agent of a user's own, which has reached its optimum."""

    def __init__(self, env, temperature=0.1, gamma=0.5, reference=None):
        self.temperature, self.gamma, self.reference = temperature, gamma, reference
        self.table = optimum(env, temperature, gamma, reference).policy

    def action_probabilities(self, observations):
        return self.table[..., observations, :]

    def policy_table(self):
        return self.table


@pytest.mark.parametrize("reference", [None, [0.5, 0.1, 0.1, 0.1, 0, 0.2]])
def test_an_agent_and_its_methods_are_scored_on_its_own_objective(reference):
    env = gym.make("RSASequence-v0")
    agent = Perfect(env, reference=reference)
    method = agent.action_probabilities
    tabled = SimpleNamespace(**vars(agent), policy_table=agent.policy_table)
    for policy in (agent, method, partial(method), agent.policy_table, tabled):
        assert regret(env, policy) < 1e-12
        assert success(env, policy) == success(env, agent.table)
    assert regret(env, agent, 1, 1, False) == regret(env, agent.table) > 0.1
    assert regret(env, agent, gamma=1) > 0.01


def test_a_labelled_table_is_read_by_its_labels(game):
    env, speaker = gym.make(ID, game=game), solve(game).speaker
    backwards = pd.DataFrame(speaker, game.meanings, game.utterances).iloc[::-1, ::-1]
    assert regret(env, backwards) == regret(env, pd.DataFrame(speaker)) < 1e-6
    np.testing.assert_allclose(probability_function(backwards, env)(np.arange(4)), speaker)
    sentences = gym.make("RSASentence-v0", game=game)
    assert regret(sentences, sentence_policy(sentences, backwards)) < 1e-6
    habit = pd.Series([0.6, 0.1, 0.1, 0.1, 0.1], game.utterances)
    assert optimum(env, reference=habit[::-1]).value == optimum(env, reference=[*habit]).value
    with pytest.raises(ValueError, match="transpose it"):
        regret(env, backwards.T)


def test_what_an_agent_or_a_function_returns_is_read_by_its_labels(game):
    env, rsa = gym.make(ID, game=game), solve(game)
    speaker = pd.DataFrame(rsa.speaker, game.meanings, game.utterances)
    agent = SimpleNamespace(temperature=1, policy_table=lambda: speaker.iloc[::-1, ::-1])
    assert regret(env, agent) < 1e-6
    assert regret(env, lambda states, masks: speaker.iloc[states, ::-1]) < 1e-6
    assert regret(env, [speaker, speaker[::-1]]).max() < 1e-6
    with pytest.raises(ValueError, match="policy has the unknown label"):
        regret(env, speaker.rename(columns={game.utterances[0]: "other"}))

    mirror = gym.make(ID, game=game, listener="mirror")
    listener = pd.DataFrame(rsa.listener, game.utterances, game.meanings)
    agent.listener_table = lambda: rsa.listener
    expected = regret(mirror, agent)
    agent.listener_table = lambda: listener.iloc[::-1, ::-1]
    assert regret(mirror, agent) == expected


def test_a_tensor_with_a_gradient_counts_as_its_numbers(game):
    torch = pytest.importorskip("torch")
    literal = normalise(game.truth * game.prior)
    speaker, listener = (
        torch.tensor(table, requires_grad=True) for table in (solve(game).speaker, literal)
    )
    env = gym.make(ID, game=game, listener=lambda game: listener)
    assert regret(env, SimpleNamespace(temperature=1, policy_table=lambda: speaker)) < 1e-6
    assert regret(env, lambda states, masks: speaker[states]) < 1e-6
    with pytest.raises(ValueError, match="must hold only numbers"):
        regret(env, list(speaker))


@pytest.mark.parametrize(
    "use", [probability_function, lambda one, env: optimum(env, reference=one)]
)
def test_a_policy_over_sentences_is_refused_with_the_fix(use):
    env = gym.make("RSASentence-v0")
    table = solve(env.unwrapped.game).speaker
    for policy in (table, table[0], pd.Series(table[0], env.unwrapped.game.utterances)):
        with pytest.raises(ValueError, match=r"Pass sentence_policy\(env, "):
            use(policy, env)


@pytest.mark.parametrize(
    ("reference", "shape"),
    [([0.5, 0.5], "(n, 2)"), (lambda states, masks: np.zeros(len(masks)), "(n,)")],
)
def test_a_shape_error_does_not_quote_the_size_of_the_batch(game, reference, shape):
    with pytest.raises(ValueError, match=r"must have shape \(n, 5\)") as error:
        optimum(gym.make(ID, game=game), reference=reference)
    assert str(error.value).endswith(f"they have {shape}.")


def test_what_is_no_policy_is_refused_with_the_fix():
    env = gym.make("RSARepeated-v0")
    for wrong, fix in [
        (None, "an agent, a table or a function, not NoneType"),
        (optimum(env), r"its \.policy"),
        (BayesianSpeaker(env).predict, "Pass the agent"),
        ([1, 1, 1, 1], "policy sums to 4"),
    ]:
        with pytest.raises(ValueError, match=fix):
            regret(env, wrong)


def test_an_unknown_objective_is_refused_unless_given():
    env = gym.make(ID)
    agent = Perfect(env)
    del agent.temperature
    with pytest.raises(ValueError, match="pass temperature="):
        regret(env, agent)
    assert regret(env, agent, 0.1) < 1e-12


@pytest.mark.parametrize("name", ["Referential", "Repeated", "Continuous"])
def test_each_run_of_an_agent_has_its_own_temperature_and_score(name):
    env, temperatures = gym.make(f"RSA{name}-v0"), np.array([0.3, 2.0])
    if name == "Continuous":
        method, runs = "log_density", [optimum(env, one / 2).policy for one in temperatures]
    elif name == "Repeated":
        method = "action_probabilities"
        runs = [BayesianSpeaker(env, one).action_probabilities for one in temperatures]
    else:
        method, tables = "action_probabilities", normalise(np.arange(40.0).reshape(2, 4, 5))
        runs = [lambda seen, _, table=table: table[seen] for table in tables]
    together = {method: lambda *arguments: np.array([run(*arguments) for run in runs])}
    agent = SimpleNamespace(temperature=temperatures, **together)
    alone = [regret(env, *pair) for pair in zip(runs, temperatures, strict=True)]
    np.testing.assert_allclose(regret(env, agent), alone)
    np.testing.assert_allclose(success(env, agent), [success(env, run) for run in runs])


@pytest.mark.parametrize("algorithm", [sb3.A2C, sb3.PPO, MaskablePPO, sb3.DQN, sb3.SAC])
def test_a_stable_baselines_model_is_scored_as_it_acts(algorithm, make_vec, assert_mean):
    name = "Continuous" if algorithm is sb3.SAC else "Referential"
    settings = {} if algorithm is sb3.SAC else {"truthful": True}
    envs = make_vec(name, 20_000, **settings)
    model = algorithm("MlpPolicy", gym.make(f"RSA{name}-v0", **settings), seed=0, device="cpu")
    for weights in model.policy.parameters():
        weights.data.normal_(0, 0.1)
    seen, infos = envs.reset(seed=0)
    masking = {"action_masks": infos["action_mask"] > 0} if algorithm is MaskablePPO else {}
    actions = model.predict(seen, deterministic=algorithm is sb3.DQN, **masking)[0]
    _, returns, _, _, infos = envs.step(actions)
    temperature = 0
    if algorithm is sb3.SAC:
        temperature, model.log_ent_coef.data[:] = 0.5, np.log(0.5)
        log_density = model.actor.action_log_prob(model.policy.obs_to_tensor(seen)[0])[1]
        returns = returns - temperature * log_density.detach().numpy()
    assert_mean(returns, optimum(envs, temperature).value - regret(envs, model))
    assert_mean(infos["is_success"], success(envs, model))


def test_a_model_whose_objective_or_policy_is_unknown_is_refused():
    env, signals = gym.make(ID, observation="one_hot"), gym.make("RSAContinuous-v0")
    model = sb3.PPO("MlpPolicy", env, ent_coef=0.5, gamma=0.9)
    with pytest.raises(ValueError, match="normalize_advantage=False"):
        regret(env, model)
    model.normalize_advantage = False
    assert regret(env, model) == regret(env, model, 0.5) != regret(env, model, 1)
    with pytest.raises(ValueError, match="VecNormalize"):
        regret(env, sb3.A2C("MlpPolicy", VecNormalize(DummyVecEnv([lambda: env]))))
    with pytest.raises(ValueError, match="clipped"):
        regret(signals, sb3.A2C("MlpPolicy", signals), 1)


def test_each_run_is_scored_against_its_own_listener_where_the_seat_is_open(game):
    env, temperatures = gym.make(ID, game=game, listener="mirror"), np.array([1.0, 0.8])
    rsa = solve(game, 1 / temperatures, depth=None)
    pair = SimpleNamespace(
        temperature=temperatures,
        policy_table=lambda: rsa.speaker,
        listener_table=lambda: rsa.listener,
    )
    assert regret(env, pair).max() < 1e-6 < 0.01 < regret(env, rsa.speaker, temperatures).min()
    expected = np.einsum("m,rmu,rum->r", game.prior, rsa.speaker, rsa.listener)
    np.testing.assert_allclose(success(env, pair), expected)
