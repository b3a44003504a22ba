"""SAC-RSA on the signalling game, where both sides learn from samples."""

from pathlib import Path

import gymnasium as gym
import numpy as np
import pytest
import torch
from torch import nn

from sacrsa_agents import SACRSA, DiscreteSAC
from sacrsa_agents.sac_rsa import loss
from sacrsa_agents.sac_rsa.pair.losses import sampled_loss
from sacrsa_gym import (
    Game,
    SignallingGame,
    cross_play,
    language_measures,
    pair_scores,
    regret,
    solve,
    success,
)

SMALL = SignallingGame((3, 3), symbols=6)


class OwnSpeaker(nn.Module):
    def __init__(self, game):
        super().__init__()
        choices = len(game.messages.numbers)
        self.layer = nn.Linear(sum(game.attributes) + game.messages.length * choices, 32)
        self.last = nn.Linear(32, choices)

    def forward(self, meaning, said):
        return self.last(self.layer(torch.cat([meaning, said.flatten(1)], 1)).relu())


def own_listener(game):
    inputs = game.messages.length * len(game.messages.numbers)
    return nn.Sequential(nn.Flatten(), nn.Linear(inputs, sum(game.attributes)))


OWN = {"speaker_network": OwnSpeaker, "listener_network": own_listener}
NETWORKS = [*({"network": name} for name in ("linear", "table", "mlp", "gru")), OWN]
IDS = ["linear", "table", "mlp", "gru", "own"]


def test_the_sampled_loss_is_unbiased_in_value_and_gradients():
    logits = torch.randn(2, 2, 3, dtype=torch.float64, generator=torch.Generator().manual_seed(0))
    logits.requires_grad_()
    log_policy, q = logits[0].log_softmax(-1), logits[1].log_softmax(0)
    temperature = torch.tensor(0.7)
    exact = loss(log_policy, q, torch.tensor([1.0, 0.0]), temperature)
    draws = torch.cartesian_prod(*[torch.arange(3)] * 3)  # Every way to draw three messages.
    each = sampled_loss(log_policy[0, draws][:, None], q[0, draws][:, None], temperature)
    mean = log_policy[0, draws].sum(-1).exp().detach() @ each
    torch.testing.assert_close(mean, exact)
    found, expected = (torch.autograd.grad(one, logits, retain_graph=True) for one in (mean, exact))
    torch.testing.assert_close(found, expected)


def test_the_defaults_form_a_compositional_language_and_the_penalty_is_why():
    signalling_v0 = pytest.importorskip("sacrsa_gym.signalling_v0")
    env = signalling_v0.parallel_env(attributes=(10, 10), symbols=19, length=2, held_out=0.2)
    pair = SACRSA(env, temperature=0.5, seed=range(5)).learn(50_000)
    scores = pair_scores(env, pair)
    assert scores.accuracy.min() > 0.98
    assert scores.success.mean() > 0.95
    assert scores.held_out_accuracy.mean() > 0.8
    topsims = [language_measures(env.rules.meanings, one).topsim for one in pair.language()]
    assert np.median(topsims) > 0.7
    across = cross_play(env, pair)
    np.testing.assert_allclose(across.diagonal(), scores.success)
    assert across[~np.eye(5, dtype=bool)].mean() < 0.05
    free = pair_scores(env, SACRSA(env, seed=range(5), sparsity=0).learn(50_000))
    assert free.accuracy.mean() > 0.97
    assert free.held_out_accuracy.mean() < 0.4


@pytest.mark.parametrize("settings", NETWORKS, ids=IDS)
def test_every_network_learns_and_its_table_is_what_it_says(settings):
    game = SignallingGame((2, 3), 4, 3, variable_length=True, symbol_cost=0.05, noise=0.02)
    pair = SACRSA(game, batch_size=32, **settings).learn(128 * 15)
    said = pair.speaker().speak(np.full(20_000, 4), np.random.default_rng(0))
    shares = (said[:, None] == game.messages.all).all(axis=-1).mean(axis=0)
    np.testing.assert_allclose(shares, pair.policy_table()[4], atol=0.012)
    guesses = pair.listener().guess(game.messages.all)
    np.testing.assert_allclose(
        pair.listener_table()[range(85), guesses], pair.listener_table().max(1)
    )
    assert pair_scores(game, pair.learn(128 * 100)).accuracy > 0.8


@pytest.mark.parametrize("settings", NETWORKS, ids=IDS)
def test_a_checkpoint_holds_both_sides_and_resumes_exactly(settings, tmp_path):
    crowd = {"speakers": 2, "listeners": 2, "reset_every": 1000}
    pair = SACRSA(SMALL, [0.4, 0.6], seed=3, **crowd, **settings).learn(1600)
    pair.save(tmp_path / "pair")
    loaded = SACRSA.load(tmp_path / "pair", SMALL, **(OWN if settings is OWN else {}))
    for one in (pair, loaded):
        one.learn(1600)
    assert (loaded.policy_table() == pair.policy_table()).all()
    assert (loaded.listener_table() == pair.listener_table()).all()
    np.testing.assert_equal(loaded.history, pair.history)


@pytest.mark.parametrize("settings", NETWORKS, ids=IDS)
def test_a_run_is_the_same_alone_and_beside_others(settings):
    before = torch.get_rng_state()
    together = SACRSA(SMALL, [0.3, 0.5], seed=[1, 2], **settings).learn(1600)
    alone = SACRSA(SMALL, 0.5, seed=2, **settings).learn(1600)
    np.testing.assert_allclose(together.policy_table()[1], alone.policy_table(), atol=1e-3)
    assert np.abs(together.policy_table()[0] - alone.policy_table()).max() > 1e-3
    assert torch.equal(before, torch.get_rng_state())


@pytest.mark.parametrize(
    ("version", "steps", "then"), [(2, 8000, [0.8111, 0.9334]), (3, 4000, 0.4531)]
)
def test_a_stored_pair_opens_and_goes_on_learning(version, steps, then):
    stored = Path(__file__).parents[2] / "stored"
    pair = SACRSA.load(stored / f"checkpoint_v{version}_pair.safetensors", SMALL)
    assert pair.num_timesteps == steps
    before = pair_scores(SMALL, pair).success
    np.testing.assert_allclose(before, then, atol=1e-4)
    assert np.all(pair_scores(SMALL, pair.learn(8000)).success > before)


def test_a_population_shares_one_language():
    pair = SACRSA(SMALL, speakers=2, listeners=3).learn(60_000)
    tables = [
        (pair.speaker(0, s).table(), pair.listener(0, m).table()) for s, m in np.ndindex(2, 3)
    ]
    each = [pair_scores(SMALL, two).success for two in tables]
    assert min(each) > 0.9
    assert pair_scores(SMALL, pair).success == pytest.approx(np.mean(each))


def test_a_reset_listener_starts_at_chance_and_catches_up():
    history = SACRSA(SMALL, reset_every=12_000).learn(24_000).history["success"]
    assert history[30] == pytest.approx(1 / 9)
    assert min(history[29], history[-1]) > 0.8


def test_distractors_are_learned():
    game = SignallingGame((4, 4), symbols=6, distractors=3)
    pair = SACRSA(game).learn(30_000)
    scores = pair_scores(game, pair)
    assert scores.accuracy > 0.95
    assert np.mean(pair.history["success"][-5:]) == pytest.approx(scores.success, abs=0.05)


@pytest.mark.parametrize("network", [None, "mlp"])
def test_a_games_lexicon_is_where_both_sides_start(network):
    game, literal = SignallingGame(game="scalar"), solve("scalar", depth=0)
    pair = SACRSA(game, network=network)
    np.testing.assert_allclose(pair.policy_table(), literal.speaker, atol=1e-6)
    np.testing.assert_allclose(pair.listener_table(), literal.listener, atol=1e-6)
    said = [game.lexicon.utterances[one] for (one,) in pair.learn(20_000).language()]
    assert said == ["none", "some", "some", "all"]
    assert pair.listener_table()[1, 3] < 0.02  # "Some" has come to mean "not all".


@pytest.mark.parametrize("distractors", [0, 2])
def test_estimates_cover_the_exact_scores(distractors, monkeypatch):
    settings = {"variable_length": True, "symbol_cost": 0.1, "noise": 0.1, "held_out": 0.2}
    game = SignallingGame((4, 4), 5, 2, distractors=distractors, **settings)
    pair = SACRSA(game, seed=[0, 1]).learn(6000)
    exact, across = pair_scores(game, pair), cross_play(game, pair)
    monkeypatch.setattr("sacrsa_gym.signalling.exact.MOST_EXACT_CELLS", 0)
    estimated = pair_scores(game, pair)
    assert not estimated.exact
    assert str(estimated).startswith("Estimates")
    for name in ("success", "held_out_success", "cost", "speaker_regret", "listener_regret"):
        low, high = estimated.intervals[name]
        assert (low - 0.005 < getattr(exact, name)).all(), name
        assert (getattr(exact, name) < high + 0.005).all(), name
    np.testing.assert_allclose(estimated.accuracy, exact.accuracy, atol=0.02)
    np.testing.assert_allclose(cross_play(game, pair), across, atol=0.015)


@pytest.mark.parametrize("name", ["RSAReferential-v0", "RSASentence-v0"])
def test_a_new_speaker_learns_a_trained_listeners_language(name):
    pair = SACRSA(SMALL).learn(20_000)
    listener, table = pair.listener(), pair.listener_table()
    pair.learn(400)
    np.testing.assert_allclose(listener(SMALL.as_game()), table)
    envs = gym.make_vec(name, num_envs=64, game=SMALL.as_game(), listener=listener)
    newcomer = DiscreteSAC(envs, temperature=0.1).learn(5000)
    assert regret(envs, newcomer) < 0.01
    assert success(envs, newcomer) > 0.9
    with pytest.raises(ValueError, match="as_game"):
        gym.make(name, game="scalar", listener=listener)


def test_a_pair_is_refused_in_a_game_that_would_misread_it(tmp_path):
    pair, path = SACRSA(SignallingGame((3, 3), 6, held_out=0.3), **OWN), tmp_path / "pair"
    pair.save(path)
    others = {
        "symbols 6": SignallingGame((3, 3), 7),
        "holds out": SignallingGame((3, 3), 6, held_out=0.3, split_seed=1),
    }
    for message, other in others.items():
        with pytest.raises(ValueError, match=message):
            pair_scores(other, pair)
        with pytest.raises(ValueError, match=message):
            SACRSA.load(path, other, **OWN)
    with pytest.raises(ValueError, match="speaker_network"):
        SACRSA.load(path, pair.game)
    with pytest.raises(ValueError, match="signalling game"):
        SACRSA.load(path, gym.make("RSAReferential-v0"))
    reordered = Game(np.eye(2), utterances=["b", "a"])
    with pytest.raises(ValueError, match="'a', 'b'"):
        pair_scores(
            SignallingGame(game=reordered),
            SACRSA(SignallingGame(game=reordered.replace(utterances=["a", "b"]))),
        )


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"netwrk": "gru"}, "Did you mean 'network'"),
        ({"network": "lstm"}, "Choose from"),
        ({"network": "table", "net_arch": [8]}, "net_arch"),
        ({"network": "gru", "sparsity": 0.1}, "linear networks only"),
        ({"samples": 1}, "samples"),
        ({"batch_size": 10**8}, "smaller batch_size"),
        ({"temperature": "auto"}, "temperature"),
        ({"gamma": 0.9}, "no discount"),
        ({"reference": [1 / 36] * 36}, "no reference"),
        ({"speaker_network": nn.Linear(1, 1)}, "function of the game"),
        ({"listener_network": lambda _: nn.Linear(6, 6)}, r"\[sample, 6\]"),
    ],
)
def test_bad_settings_are_named(settings, message):
    with pytest.raises(ValueError, match=message):
        SACRSA(SMALL, **settings).learn(1)


def test_a_pair_is_a_sacrsa_and_a_subclass_is_never_dropped_in_silence(tmp_path):
    class Changed(SACRSA):
        pass

    game = SignallingGame((2, 2), 3)
    pair = SACRSA(env=game).learn(400)
    pair.save(tmp_path / "pair")
    assert isinstance(pair, SACRSA)
    assert isinstance(SACRSA.load(tmp_path / "pair", game), SACRSA)
    with pytest.raises(ValueError, match=r"Subclass .*Pair"):
        Changed(game)
    with pytest.raises(ValueError, match=r"gives its own with table\(\)"):
        pair_scores(game, (pair.speaker(), pair.listener()))


def test_load_takes_settings_in_place_of_the_stored_ones(tmp_path):
    game = SignallingGame((2, 2), 3)
    pair = SACRSA(game).learn(2000)
    pair.save(tmp_path / "pair")
    frozen = SACRSA.load(tmp_path / "pair", game, learning_rate=1e-12, temperature=0.1).learn(2000)
    assert frozen.temperature == 0.1
    np.testing.assert_allclose(frozen.policy_table(), pair.policy_table(), atol=1e-6)


@pytest.mark.parametrize("changed", [{"seed": 1}, {"network": "table"}, {"listeners": 1}], ids=str)
def test_load_refuses_to_change_what_the_weights_rest_on(changed, tmp_path):
    SACRSA(SMALL, listeners=2, sparsity=0).save(tmp_path / "pair")
    with pytest.raises(ValueError, match=f"rests on its own {next(iter(changed))}"):
        SACRSA.load(tmp_path / "pair", SMALL, **changed)


def test_dropout_in_your_own_network_follows_the_seed_alone():
    def listener(game):
        return torch.nn.Sequential(torch.nn.Flatten(), torch.nn.Dropout(), torch.nn.Linear(6, 4))

    game, before = SignallingGame((2, 2), 3), torch.get_rng_state()
    first, second = (SACRSA(game, listener_network=listener).learn(2000) for _ in range(2))
    assert (first.listener_table() == second.listener_table()).all()
    assert torch.equal(before, torch.get_rng_state())
