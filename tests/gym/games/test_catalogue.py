"""Each classic shows its stated effect. Fractions are worked from the definition of RSA."""

from itertools import product

import numpy as np
from pytest import approx  # noqa: PT013

from sacrsa_gym.games import CATALOGUE, Game
from sacrsa_gym.listeners import as_listener
from sacrsa_gym.rsa import solve


def heard(game, utterance, **settings):
    return solve(game, **settings).listener[game.utterances.index(utterance)]


def test_every_entry_has_a_test():
    assert all(f"test_{name}" in globals() for name in CATALOGUE)


def test_example():
    game = Game.named("example")
    assert heard(game, "u1", depth=0) == approx([0, 1 / 3, 1 / 3, 1 / 3])
    assert heard(game, "u1", depth=None) == approx([0, 0.104, 0.587, 0.309], abs=1e-3)


def test_frank_goodman():
    # "blue" has 1/2 of the blue square's speaker and 1/3 of the blue circle's.
    assert heard(Game.named("frank_goodman"), "blue") == approx([3 / 5, 2 / 5, 0])


def test_scalar():
    # With all three, the speaker says "some" a quarter of the time; otherwise always.
    assert heard(Game.named("scalar"), "some") == approx([0, 4 / 9, 4 / 9, 1 / 9])


def test_symmetry():
    game = Game.named("symmetry")
    assert heard(game.replace(costs=None), "some") == approx([0.5, 0.5])
    says_some = 0.5 / (0.5 + np.exp(-2))
    assert heard(game, "some")[0] == approx(says_some / (says_some + 1 / 3))
    assert heard(game, "some")[0] > 0.7


def test_horn():
    game = Game.named("horn")
    assert solve(game, depth=10).listener == approx(np.tile(game.prior, (2, 1)))

    # Lexical uncertainty: each word may be narrowed, and a costly null utterance is always true.
    lexica = [[*rows, [1, 1]] for rows in product([[1, 1], [1, 0], [0, 1]], repeat=2)]
    speakers = [solve(Game(truth, game.prior, [*game.costs, 5])).speaker for truth in lexica]
    joint = np.mean(speakers, axis=0).T * game.prior
    short, long, _ = joint / joint.sum(axis=1, keepdims=True)
    assert long[1] > game.prior[1] > short[1]
    short, long = as_listener("lexical_uncertainty")(game)
    assert long[1] > game.prior[1] > short[1]


def test_ad_hoc_simple():
    assert heard(Game.named("ad_hoc_simple"), "glasses") == approx([0, 3 / 4, 1 / 4])


def test_ad_hoc_complex():
    # Literally, both words for the middle face are equally ambiguous.
    game = Game.named("ad_hoc_complex")
    assert solve(game, depth=1).speaker[1] == approx([0, 1 / 2, 1 / 2])
    assert solve(game, depth=2).speaker[1] == approx([0, 9 / 14, 5 / 14])
    assert heard(game, "glasses") == approx([0, 3 / 5, 2 / 5])


def test_overspecification():
    game = Game.named("overspecification")

    def says(game, meaning):
        return dict(zip(game.utterances, solve(game).speaker[meaning], strict=True))

    small_blue, big_red = says(game, 0), says(game, 2)
    assert small_blue["small blue"] / small_blue["small"] == approx((99 / 124) / (2 / 3))
    assert big_red["big red"] / big_red["red"] < 1.01  # A needless size word adds nothing.
    boolean = says(game.replace(truth=game.truth > 0.5), 0)
    assert boolean["small blue"] == approx(boolean["small"])

    # The same holds in the convention of its source.
    speaker = solve(game, 30, semantics="exponential").speaker
    assert speaker[0, 4] > speaker[0, 0]
    assert speaker[2, 6] < speaker[2, 3]


def test_hyperbole():
    rsa = solve("hyperbole", latents="hyperbole")
    assert solve("hyperbole").listener[8, 16:18].sum() == approx(1)  # Plain RSA takes it literally.
    assert rsa.posterior("price").loc["10000", 10_000] < 0.5
    assert rsa.posterior("mood").loc["10000", "upset"] > 0.9
    # A round number is heard more loosely than a sharp one.
    price = rsa.posterior("price")
    assert price.loc["1000", 1001] > price.loc["1001", 1000]


def test_threshold():
    rsa = solve("threshold", 2, latents="threshold")
    price, prices = rsa.posterior("meaning"), np.arange(2, 31, 4)
    assert price.loc["expensive"] @ prices > rsa.game.prior @ prices > price.loc["silence"] @ prices
    assert 2 < rsa.posterior("threshold").loc["expensive"].idxmax() < 30


def test_scope():
    beliefs = solve("scope", latents="scope").posterior("question", "scope").loc["every not"]
    assert beliefs["all", "inverse"] == approx(beliefs["all", "surface"])  # Both answer "no".
    assert beliefs["how many", "inverse"] > beliefs["how many", "surface"]


def test_knowledge():
    rsa = solve("knowledge", latents="knowledge")
    beliefs = rsa.posterior("seen", "meaning").loc["some"]
    all_red = {seen: beliefs[seen, "3"] / beliefs[seen].sum() for seen in (2, 3)}
    literal = 0.8**3 / (1 - 0.2**3)
    says_some = literal / (literal + 1)  # Having seen three red apples.
    assert all_red[3] == approx(literal * says_some / (1 - literal + literal * says_some), abs=1e-6)
    assert all_red[2] == approx(0.8**3 / (1 - 0.2**2), abs=1e-6)  # No implicature.


def test_politeness():
    rsa = solve("politeness", 10, latents="politeness")
    kind, honest = rsa.latent_speaker[[0, -1], 0]  # About work that deserves one star.
    assert kind.argmax() == 4
    assert honest.argmax() == 0
    stars = np.arange(1, 6)
    assert rsa.listener[4] @ stars < heard(rsa.game, "amazing", rationality=10) @ stars - 0.5
