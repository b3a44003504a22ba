"""Classic games, as arguments of `Game`."""

from typing import Any

CATALOGUE: dict[str, dict[str, Any]] = {
    "example": {"truth": [[0, 1, 1, 1], [0, 1, 0, 0], [1, 0, 1, 0], [1, 1, 0, 1], [1, 0, 0, 1]]},
    "frank_goodman": {
        "truth": [[1, 1, 0], [0, 0, 1], [1, 0, 1], [0, 1, 0]],
        "utterances": ["blue", "green", "square", "circle"],
        "meanings": ["blue_square", "blue_circle", "green_square"],
    },
    "scalar": {
        "truth": [[1, 0, 0, 0], [0, 1, 1, 1], [0, 0, 0, 1]],
        "utterances": ["none", "some", "all"],
        "meanings": ["0", "1", "2", "3"],
    },
}
