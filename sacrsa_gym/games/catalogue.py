"""Classic games, each with its source and the effect that it shows."""

from collections.abc import Mapping
from math import comb
from typing import Any, NamedTuple

import numpy as np


class Classic(NamedTuple):
    """A catalogue entry. `arguments` are those of `Game`, and `latents` of `Latents.cross`."""

    effect: str
    citation: str
    arguments: dict[str, Any]
    latents: Mapping[str, Any] = {}


_BERGEN = "Bergen, Levy and Goodman (2016), Pragmatic reasoning through semantic inference"
_FRANK = (
    "Frank, Emilsson, Peloquin, Goodman and Potts (2016), "
    "Rational speech act models of pragmatic reasoning in reference games"
)

_TEXTBOOK = "Scontras, Tessler and Franke, Probabilistic language understanding"


def _hyperbole() -> Classic:
    prices = np.array([50, 51, 500, 501, 1000, 1001, 5000, 5001, 10_000, 10_001])
    chances = [0.4205, 0.3865, 0.0533, 0.0538, 0.0223, 0.0211, 0.0112, 0.0111, 0.0083, 0.012]
    upset = np.repeat([0.3173, 0.792, 0.8933, 0.9524, 0.9864], 2)
    price, mood = prices.repeat(2), np.tile(["calm", "upset"], len(prices))
    answers = {
        "price": [price],
        "mood": [mood],
        "price and mood": [price, mood],
        "rough price": [price // 10],
        "rough price and mood": [price // 10, mood],
    }
    return Classic(
        "Hyperbole: 'the kettle cost 10000' is heard as a lower price and an upset speaker.",
        "Kao, Wu, Bergen and Goodman (2014), Nonliteral understanding of number words, "
        f"with the values in {_TEXTBOOK}",
        {
            "truth": prices[:, None] == price,
            "prior": (np.transpose([1 - upset, upset]) * np.c_[chances]).ravel(),
            "costs": prices % 10,
            "utterances": prices.tolist(),
            "meanings": [f"{one} {other}" for one, other in zip(price, mood, strict=True)],
        },
        {
            "variables": {"question": list(answers)},
            "questions": lambda question: zip(*answers[question], strict=True),
            "features": {"price": price, "mood": mood},
        },
    )


def _threshold() -> Classic:
    price = np.arange(2, 31, 4)
    return Classic(
        "A vague adjective: 'expensive' means above a threshold, which the listener must infer.",
        "Lassiter and Goodman (2013), Context, scale structure, and statistics in the "
        f"interpretation of positive-form adjectives, with the values in {_TEXTBOOK}",
        {
            "truth": np.ones((2, len(price))),
            "prior": [1, 2, 3, 4, 4, 3, 2, 1],
            "costs": [1, 0],
            "utterances": ["expensive", "silence"],
            "meanings": price.tolist(),
        },
        {
            "variables": {"threshold": price},
            "truth": lambda threshold: [price >= threshold, price > 0],
        },
    )


def _scope() -> Classic:
    red = np.arange(4)
    readings = {"surface": red == 0, "inverse": red < 3}
    answers = {"how many": red, "all": red == 3, "none": red == 0}
    return Classic(
        "Scope ambiguity: 'every apple is not red' means none or not all, as the question asks.",
        "Savinelli, Scontras and Pearl (2017), Modeling scope ambiguity resolution as pragmatic "
        f"inference, with the values in {_TEXTBOOK}",
        {
            "truth": [red >= 0, red < 3],
            "utterances": ["silence", "every not"],
            "meanings": red.tolist(),
        },
        {
            "variables": {"scope": list(readings), "question": list(answers)},
            "truth": lambda scope: [red >= 0, readings[scope]],
            "questions": lambda question: answers[question],
        },
    )


def _knowledge() -> Classic:
    red = np.arange(4)

    def observation(seen: int) -> list[list[float]]:
        """The chance of finding each number of red apples among those seen."""
        ways = [[comb(n, k) * comb(3 - n, seen - k) if k <= seen else 0 for k in red] for n in red]
        return [[count / comb(3, seen) for count in row] for row in ways]

    return Classic(
        "Speaker knowledge: 'some' suggests not all only if the speaker has seen all the apples.",
        "Goodman and Stuhlmüller (2013), Knowledge and implicature, "
        f"with the values in {_TEXTBOOK}",
        {
            "truth": [red == 3, red > 0, red == 0, red >= 0],
            "prior": [1, 12, 48, 64],  # Each of three apples is red with probability 0.8.
            "costs": [0, 0, 0, np.log(1e7)],  # Silence is a last resort.
            "utterances": ["all", "some", "none", "silence"],
            "meanings": red.tolist(),
        },
        {"variables": {"seen": range(4)}, "observation": observation},
    )


def _politeness() -> Classic:
    stars = np.arange(1, 6)
    return Classic(
        "White lies: a kind speaker calls poor work good, so the listener discounts praise.",
        "Yoon, Tessler, Goodman and Frank (2016), Talking with tact, "
        f"with the values in {_TEXTBOOK}",
        {
            "truth": [
                [0.95, 0.85, 0.02, 0.02, 0.02],
                [0.85, 0.95, 0.02, 0.02, 0.02],
                [0.02, 0.25, 0.95, 0.65, 0.35],
                [0.02, 0.05, 0.55, 0.95, 0.93],
                [0.02, 0.02, 0.02, 0.65, 0.95],
            ],
            "utterances": ["terrible", "bad", "okay", "good", "amazing"],
            "meanings": stars.tolist(),
        },
        {
            "variables": {"honesty": np.arange(1, 19) / 20},
            "informativeness": lambda honesty: honesty,
            "social": lambda honesty: 1 - honesty,
            "values": 1.25 * stars,
        },
    )


CATALOGUE: dict[str, Classic] = {
    "example": Classic(
        "Recursion sharpens an ambiguous word: u1 comes to mean m3.",
        "The SAC-RSA write-up",
        {"truth": [[0, 1, 1, 1], [0, 1, 0, 0], [1, 0, 1, 0], [1, 1, 0, 1], [1, 0, 0, 1]]},
    ),
    "frank_goodman": Classic(
        "Informativeness: 'blue' suggests the square, since the circle has a word of its own.",
        "Frank and Goodman (2012), Predicting pragmatic reasoning in language games",
        {
            "truth": [[1, 1, 0], [0, 0, 1], [1, 0, 1], [0, 1, 0]],
            "utterances": ["blue", "green", "square", "circle"],
            "meanings": ["blue_square", "blue_circle", "green_square"],
        },
    ),
    "scalar": Classic(
        "Scalar implicature: 'some' suggests not all.",
        "Goodman and Stuhlmüller (2013), Knowledge and implicature",
        {
            "truth": [[1, 0, 0, 0], [0, 1, 1, 1], [0, 0, 0, 1]],
            "utterances": ["none", "some", "all"],
            "meanings": ["0", "1", "2", "3"],
        },
    ),
    "symmetry": Classic(
        "The symmetry problem: 'some' suggests not all only because saying so costs more.",
        _BERGEN,
        {
            "truth": [[1, 1], [0, 1], [1, 0]],
            "costs": [0, 0, 2],
            "utterances": ["some", "all", "some but not all"],
            "meanings": ["not_all", "all"],
        },
    ),
    "horn": Classic(
        "Horn's division of labour: the costly synonym suggests the rare meaning. "
        "It takes lexical uncertainty; plain RSA hears both as the prior.",
        _BERGEN,
        {
            "truth": [[1, 1], [1, 1]],
            "prior": [2, 1],
            "costs": [1, 2],
            "utterances": ["short", "long"],
            "meanings": ["frequent", "rare"],
        },
    ),
    "ad_hoc_simple": Classic(
        "Ad-hoc implicature: 'glasses' suggests the face without a hat.",
        _FRANK,
        {
            "truth": [[0, 1, 1], [0, 0, 1]],
            "utterances": ["glasses", "hat"],
            "meanings": ["plain", "glasses_only", "glasses_hat"],
        },
    ),
    "ad_hoc_complex": Classic(
        "A second-order implicature: both words for the middle face are ambiguous, "
        "and only from depth 2 does the speaker prefer 'glasses'.",
        _FRANK,
        {
            "truth": [[0, 0, 1], [0, 1, 1], [1, 1, 0]],
            "utterances": ["hat", "glasses", "moustache"],
            "meanings": ["moustache_only", "glasses_moustache", "glasses_hat"],
        },
    ),
    "overspecification": Classic(
        "Over-specification: size words are less reliable than colour words, "
        "so the speaker prefers 'small blue' where 'small' would do.",
        "After Degen, Hawkins, Graf, Kreiss and Goodman (2020), When redundancy is useful, "
        "whose own literal listener is that of semantics='exponential'",
        {
            # A size word holds to 0.8 and a colour word to 0.99; a phrase is their product.
            "truth": [
                [0.8, 0.2, 0.2],
                [0.2, 0.8, 0.8],
                [0.99, 0.99, 0.01],
                [0.01, 0.01, 0.99],
                [0.792, 0.198, 0.002],
                [0.198, 0.792, 0.008],
                [0.002, 0.008, 0.792],
            ],
            "utterances": ["small", "big", "blue", "red", "small blue", "big blue", "big red"],
            "meanings": ["small_blue", "big_blue", "big_red"],
        },
    ),
    "hyperbole": _hyperbole(),
    "threshold": _threshold(),
    "scope": _scope(),
    "knowledge": _knowledge(),
    "politeness": _politeness(),
}
