"""Networks from checkpoints of format 1, which held each as one flat vector, for one run.

The vector has each layer's matrix [member, output, input] and then its bias. For discrete actions
it ends with a shortcut's matrix. Adam's moments are not carried over, since its decay rates
differed, and the random streams start afresh from the seed.
"""

import math
from collections.abc import Mapping
from itertools import pairwise

import numpy as np

from sacrsa_agents.core import checkpoint
from sacrsa_agents.core.spaces import Array, Spaces
from sacrsa_agents.sac.settings import Settings


def from_version_1(
    old: Mapping[str, Array], spaces: Spaces, settings: Settings
) -> dict[str, Array]:
    """The arrays of a learner's state that format 1 determines, under their present names."""
    features, actions = spaces.n_features, spaces.n_actions
    actor_ends = (features, actions) if spaces.discrete else (features, 2 * actions)
    critic_ends = (features, actions) if spaces.discrete else (features + actions, 1)
    actor = _weights(old["actor"], 1, actor_ends, spaces, settings)
    if settings.constant_deviation:
        actor = _split_off_deviation(actor, actions)
    critics = _weights(old["critics"], 2, critic_ends, spaces, settings)
    parts = {
        "sac.actor.network": actor,
        "sac.average_actor.module.network": actor,
        "sac.critics.twins.network": critics,
        "sac.average_critics.module.twins.network": critics,
        "sac.targets.module.twins.network": _weights(
            old["targets"], 2, critic_ends, spaces, settings
        ),
        "buffer": _buffer(checkpoint.part(old, "buffer"), spaces),
    }
    updates = np.array(old["counts"][1], np.float32)
    return {"counts": old["counts"], "sac.updates": updates, **checkpoint.nest(**parts)}


def _weights(
    flat: Array, members: int, ends: tuple[int, int], spaces: Spaces, settings: Settings
) -> dict[str, Array]:
    inputs, outputs = ends
    prefix = "layers." if settings.shortcut else ""
    layers = [*(f"{prefix}hidden.{n}" for n in range(len(settings.net_arch))), f"{prefix}last"]
    sizes = pairwise([inputs, *settings.net_arch, outputs])
    shapes: dict[str, tuple[int, int, int]] = {}
    for layer, (into, out) in zip(layers, sizes, strict=True):
        shapes |= {f"{layer}.weight": (members, out, into), f"{layer}.bias": (members, out, 1)}
    if spaces.discrete:
        shapes["linear.weight"] = (members, outputs, inputs)
    pieces = np.split(flat, np.cumsum([math.prod(shape) for shape in shapes.values()])[:-1])
    weights = {
        name: piece.reshape(shape).mT
        for (name, shape), piece in zip(shapes.items(), pieces, strict=True)
    }
    if settings.shortcut and spaces.discrete:
        weights["linear.weight"] = weights["linear.weight"] / np.float32(settings.shortcut)
    elif spaces.discrete:
        raise ValueError("its networks have a shortcut, which cannot be turned off")
    return weights


def _split_off_deviation(actor: dict[str, Array], dimension: int) -> dict[str, Array]:
    """A constant deviation was the bias of outputs whose weights stayed at zero."""
    means = {name: one[..., :dimension] if "last." in name else one for name, one in actor.items()}
    (log_deviation,) = (one[..., dimension:] for name, one in actor.items() if "last.bias" in name)
    return {"log_deviation": log_deviation, **checkpoint.nest(network=means)}


def _buffer(old: Mapping[str, Array], spaces: Spaces) -> dict[str, Array]:
    names = ("observations", "actions", "rewards", "next_observations", "terminated")
    parts = [old[name] for name in names]
    if spaces.discrete:
        all_legal = np.ones((len(old["rewards"]), spaces.n_actions), bool)
        parts += [
            np.where(old.get(name, all_legal), 0, -np.inf) for name in ("masks", "next_masks")
        ]
    return {
        "stored": old["stored"].reshape(1),
        "rows": np.column_stack(parts)[None].astype(np.float32),
    }
