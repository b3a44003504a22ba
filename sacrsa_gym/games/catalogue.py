"""Classic games, each with its source and the effect that it shows."""

from typing import Any, NamedTuple


class Classic(NamedTuple):
    """A catalogue entry. `arguments` are those of `Game`."""

    effect: str
    citation: str
    arguments: dict[str, Any]


_BERGEN = "Bergen, Levy and Goodman (2016), Pragmatic reasoning through semantic inference"
_FRANK = (
    "Frank, Emilsson, Peloquin, Goodman and Potts (2016), "
    "Rational speech act models of pragmatic reasoning in reference games"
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
        "Degen, Hawkins, Graf, Kreiss and Goodman (2020), When redundancy is useful",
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
}
