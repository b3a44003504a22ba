"""What environments show the speaker: one-hot rows, their spaces, and action masks."""

from typing import Any

import numpy as np
from gymnasium import spaces

from sacrsa_gym import checks
from sacrsa_gym.probability import Floats


def one_hot(index: Any, size: int) -> Any:
    """float32 rows with a 1 at `index`."""
    return (np.asarray(index)[..., None] == np.arange(size)).astype(np.float32)


def wants_one_hot(observation: str) -> bool:
    """Whether the `observation` setting asks for one-hot rows, and not for indices."""
    return checks.one_of("observation", observation, ("index", "one_hot")) == "one_hot"


def word_masks(truth: Floats, truthful: bool) -> Any:
    """int8 `[meaning, utterance]`. A meaning that nothing describes allows everything."""
    masks = np.ones(truth.T.shape, dtype=np.int8)
    if checks.flag("truthful", truthful):
        masks[(truth.T == 0) & truth.T.any(axis=1, keepdims=True)] = 0
    return masks


def unit_box(size: int) -> spaces.Box:
    """The space of `size` features in [0, 1]."""
    return spaces.Box(0, 1, (size,), np.float32)
