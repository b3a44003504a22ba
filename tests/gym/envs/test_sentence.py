"""RSASentence-v0, against RSA's speaker, against soft policy iteration, and against sampling."""

import itertools
from dataclasses import replace

import gymnasium as gym
import numpy as np
import pytest

from sacrsa_gym import (
    Game,
    as_listener,
    grammar_game,
    harmless_floor,
    normalise,
    optimum,
    regret,
    sentence_policy,
    solve,
    success,
)
from sacrsa_gym.envs.finite import FiniteDynamics
from sacrsa_gym.envs.objective import Objective, soft_value
from sacrsa_gym.envs.policy_iteration import END, Model, evaluate, iterate

SENTENCES = ["a", "a b", "b a", "a b c", "c c c"]


def random_game(seed):
    rng = np.random.default_rng(seed)
    every = [" ".join(one) for n in (1, 2, 3, 4) for one in itertools.product("abc", repeat=n)]
    truth = rng.random((20, 5)) * (rng.random((20, 5)) < 0.4)
    truth[rng.integers(20, size=5), range(5)] = 1
    return Game(truth, rng.random(5) + 0.1, 30 * rng.random(20) ** 4, rng.permutation(every)[:20])


def spoken(env, policy, sentence, meaning):
    """The chance of a sentence, by saying it in the environment."""
    while env.reset()[0] != meaning:
        pass
    state, chance, words = meaning, 1.0, env.metadata["words"]
    for word in [*sentence.split(), "<end>"]:
        chance *= policy[state, words.index(word)]
        state, _, ended, _, _ = env.step(words.index(word))
        if ended:
            return chance
    raise AssertionError("The sentence did not end the episode.")


class Listed(FiniteDynamics):
    """The same problem as one table of all states, for the general solver."""

    observe = step = view = build_successes = None

    def __init__(self, env):
        self.sentence = env.unwrapped.dynamics
        super().__init__(self.sentence.game, "literal", "log", None, "train")

    def build_model(self):
        rules = self.sentence
        states, words = np.indices((rules.observation_space.n, rules.action_space.n))
        after, rewards, ended, _ = rules.step(states, words, np.zeros((1, *states.shape)))
        starts = np.pad(rules.prior, (0, len(states) - len(rules.prior)))
        allowed = rules.mask(states[:, 0]) > 0
        return Model(starts, rewards, allowed, np.where(ended, END, after), horizon=5)


@pytest.mark.parametrize("seed", range(5))
@pytest.mark.parametrize("rationality", [1, 3])
def test_the_optimum_is_rsas_speaker_over_sentences(seed, rationality):
    game = random_game(seed)
    env = gym.make("RSASentence-v0", game=game)
    policy, speaker = optimum(env, 1 / rationality).policy, solve(game, rationality).speaker
    said = [[spoken(env, policy, one, meaning) for one in game.utterances] for meaning in range(5)]
    np.testing.assert_allclose(said, speaker, atol=1e-6)
    np.testing.assert_allclose(policy.sentences(), said, atol=1e-12)
    assert regret(env, sentence_policy(env, speaker), 1 / rationality) < 1e-6


def test_any_fixed_listener_pays_as_for_a_single_word(game, fixed_listener):
    if isinstance(fixed_listener, dict) and "vocabulary" in fixed_listener:
        fixed_listener = fixed_listener | {"vocabulary": SENTENCES[:3:2]}
    settings = {"game": game.replace(utterances=SENTENCES), "listener": fixed_listener}
    by_word, whole = (
        gym.make(name, reward_floor=-30, **settings)
        for name in ("RSASentence-v0", "RSAReferential-v0")
    )
    np.testing.assert_allclose(
        optimum(by_word, 0.5).policy.sentences(), optimum(whole, 0.5).policy, atol=1e-9
    )
    speaker, usual = normalise(np.random.default_rng(0).random((2, 4, 5)))
    policy, reference = sentence_policy(by_word, speaker), sentence_policy(by_word, usual)
    assert success(by_word, policy) == pytest.approx(success(whole, speaker))
    assert regret(by_word, policy, reference=reference) == pytest.approx(
        regret(whole, speaker, reference=usual)
    )


@pytest.mark.parametrize("temperature", [0, 0.3, 10])
@pytest.mark.parametrize("gamma", [0, 0.8, 1])
@pytest.mark.parametrize("with_reference", [False, True])
def test_scores_agree_with_soft_policy_iteration(temperature, gamma, with_reference):
    env = gym.make("RSASentence-v0", game=random_game(7))
    listed, rng = Listed(env), np.random.default_rng(1)
    straying, reference = normalise(rng.random((2, *listed.model.rewards.shape)))
    objective = np.array(temperature, float), gamma, reference if with_reference else None
    ours, theirs = optimum(env, *objective), listed.optimum(Objective(*objective))
    assert ours.value == pytest.approx(theirs.value)
    np.testing.assert_allclose(ours.q, theirs.q)
    keeping = normalise(straying * listed.model.allowed)
    expected = listed.regret(keeping, Objective(*objective))
    assert regret(env, keeping, *objective) == pytest.approx(expected)

    # Under a floor that suits the objective, straying loses just what the environment takes.
    rarest = reference.min() ** 5 if with_reference else 1
    floor = harmless_floor(env, temperature) + temperature * np.log(rarest)
    env = gym.make("RSASentence-v0", game=env.game, reward_floor=floor)
    model = replace(Listed(env).model, reference=objective[2])
    q = evaluate(model, straying, temperature, gamma)
    earned = model.starts @ soft_value(q, straying, temperature, model.reference)
    lost = regret(env, straying, *objective)
    assert lost == pytest.approx(optimum(env, *objective).value - earned)


def test_under_too_high_a_floor_leaving_the_tree_does_not_beat_the_optimum():
    env = gym.make("RSASentence-v0", game=random_game(7))
    model = Listed(env).model
    unmasked = iterate(replace(model, allowed=np.ones_like(model.allowed)), 30, 1)[0]
    assert regret(env, unmasked, 30) > 1
    assert regret(env, np.asarray(optimum(env, 30).policy) + 1e-300, 30) < 1e-9


def test_a_dead_end_of_the_reference_costs_the_floor_and_no_more():
    env = gym.make("RSASentence-v0", game=Game([[1], [1]], utterances=["a", "b b"]))
    reference = [[0.5, 0.5, 0], [1, 0, 0]]  # After "b" it says "a", which is off the tree.
    assert regret(env, reference, reference=reference) == pytest.approx(np.log(0.5) + 10)


def test_a_uniform_speaker_earns_its_exact_value_in_the_default_game(make_vec, play, assert_mean):
    envs = make_vec("Sentence")

    def uniform(observations, masks):
        return np.full(masks.shape, 0.1)

    assert_mean(play(envs, uniform, 1, 1)[0], optimum(envs).value - regret(envs, uniform))


@pytest.mark.parametrize("reward", ["log", "success"])
def test_sampled_episodes_earn_the_exact_value(reward, game, make_vec, play, assert_mean):
    game = game.replace(utterances=SENTENCES)
    envs = make_vec("Sentence", game=game, listener="noisy", reward=reward)

    def sloppy(observations, masks):
        return normalise(masks + 0.05 * (1 + observations[:, None] % 3))

    returns, successes = play(envs, sloppy, 0.7, 0.9)
    assert_mean(returns, optimum(envs, 0.7, 0.9).value - regret(envs, sloppy, 0.7, 0.9))
    assert_mean(successes, success(envs, sloppy))


def test_order_matters_and_a_word_off_the_tree_earns_the_floor():
    env = gym.make("RSASentence-v0", game=Game([[1], [1]], utterances=["a b", "b b c"]))
    assert env.reset(seed=0)[1]["action_mask"].tolist() == [1, 1, 0, 0]
    _, reward, ended, _, info = env.step(1)
    assert (reward, ended, info["action_mask"].tolist()) == (0, False, [0, 1, 0, 0])
    _, reward, ended, _, info = env.step(0)
    assert (reward, ended, info["is_success"]) == (env.metadata["reward_floor"], True, False)


@pytest.mark.parametrize("observation", ["one_hot", "features"])
def test_every_observation_gives_the_same_scores(observation):
    env, indexed = gym.make("RSASentence-v0", observation=observation), gym.make("RSASentence-v0")
    policy = optimum(env, 0.5).policy
    seen_only = regret(env, lambda observations, masks: policy(observations))
    assert seen_only == pytest.approx(regret(indexed, np.asarray(policy)))
    assert seen_only > 0.05


def test_features_are_the_objects_own_words():
    game = grammar_game(objects=["large red star", "small blue star"])
    env = gym.make("RSASentence-v0", game=game, observation="features")
    words = np.array(env.metadata["words"][:-1])
    seen = {frozenset(words[env.reset(seed=n)[0][: len(words)] > 0]) for n in range(20)}
    assert seen == {frozenset(one.split()) for one in game.meanings}


def test_held_out_objects_never_come_up_in_training(make_vec):
    train, held_out = (
        set(make_vec("Sentence", 2000, held_out=0.2, split=split).reset(seed=0)[0])
        for split in ("train", "held_out")
    )
    assert (len(train), len(held_out), len(train | held_out)) == (22, 5, 27)
    env = gym.make("RSASentence-v0", held_out=0.2)
    memorised = solve(env.unwrapped.game).speaker.copy()
    memorised[list(held_out)] = 1
    policy = sentence_policy(env, memorised)
    assert regret(env, policy) < 1e-6
    assert regret(gym.make("RSASentence-v0", held_out=0.2, split="held_out"), policy) > 10


def test_a_phrase_is_true_of_the_objects_that_have_all_its_words():
    game = grammar_game(objects=10, word_cost=0.5, seed=3)
    assert game.truth.shape == (48, 10)
    for phrase, row, cost in zip(game.utterances, game.truth, game.costs, strict=True):
        assert row.tolist() == [set(phrase.split()) <= set(one.split()) for one in game.meanings]
        assert cost == len(phrase.split()) / 2
    assert grammar_game(optional=False).utterances == grammar_game().meanings


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"game": Game([[1], [1]], utterances=["a b", "a  b"])}, "the same words"),
        ({"game": Game([[1]], utterances=["a <end>"])}, "reserved"),
        ({"game": Game([[1, 1]]), "observation": "features"}, "features are alike"),
        ({"held_out": 1}, "some on each side"),
        ({"listener": "learning"}, "stays the same"),
    ],
)
def test_impossible_settings_are_refused(settings, message):
    with pytest.raises(ValueError, match=message):
        gym.make("RSASentence-v0", **settings)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"features": {"size": "big"}}, "list of words"),
        ({"features": {"size": ["very big"]}}, "not one word"),
        ({"features": {"a": ["x"], "b": ["x"]}}, "already"),
        ({"features": {n: [f"{n}{m}" for m in "abcdefghi"] for n in "abcdefghi"}}, "limit"),
        ({"objects": ["small red stra"]}, "Did you mean"),
    ],
)
def test_impossible_grammars_are_refused(arguments, message):
    with pytest.raises(ValueError, match=message):
        grammar_game(**arguments)


def test_policies_of_the_wrong_kind_are_refused():
    env, other = gym.make("RSASentence-v0"), gym.make("RSASentence-v0", game=random_game(0))
    with pytest.raises(ValueError, match="sentence_policy"):
        regret(env, solve(env.unwrapped.game).speaker)
    with pytest.raises(ValueError, match="other sentences"):
        regret(env, optimum(other).policy)
    with pytest.raises(ValueError, match="at least 0"):
        regret(env, optimum(env).q)


def test_a_finished_sentence_is_rendered_with_the_listeners_mean_belief(game):
    game, listener = game.replace(utterances=SENTENCES), {"kind": "noisy", "base": "population"}
    rules = gym.make("RSASentence-v0", game=game, listener=listener).dynamics
    view = rules.view(rules.tree.find("b") * 4 + 2, rules.tree.words.index("a"))
    assert (view.said, view.target) == ("b a", 2)
    np.testing.assert_allclose(view.belief, as_listener(listener)(game)[SENTENCES.index("b a")])
