"""What a worker sends back for one setting, and its form as bytes."""

import zlib
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, Self, TypeAlias

import numpy as np
from numpy.typing import NDArray
from safetensors import numpy as safetensors

from sacrsa_gym.probability import Floats, Ints

MEASURES = {
    "regret": "Regret",
    "held_out_regret": "Held-out regret",
    "distance": "Distance to RSA",
    "success": "Success",
    "vocabulary": "Vocabulary",
}
TIMES = ("steps", "seconds", "steps_to_target", "seconds_to_target")
COLUMNS = (*MEASURES, *TIMES, "batch")
LOSSES = ("actor_loss", "critic_loss", "entropy")
METRICS = ("regret", "held_out_regret", *LOSSES)
MAX_BYTES = 1_000_000_000  # SQLite's own limit on one value.

Row: TypeAlias = tuple[int, int, str, bytes]
"""The setting, the first seed, the error and the arrays."""


@dataclass(frozen=True)
class Record:
    """The runs of one setting that trained together.

    Attributes:
        values: One number a seed, for those of `COLUMNS` that apply.
        curves: For each metric, three rows: the steps, the mean over these seeds and the sum of
            squares about it. Intervals need no more, and the size does not grow with the seeds.
        tables: The first seed's "speaker" and "listener", where they are kept.
    """

    setting: int
    seeds: Ints
    values: Mapping[str, Floats] = field(default_factory=dict)
    curves: Mapping[str, Floats] = field(default_factory=dict)
    tables: Mapping[str, Floats] = field(default_factory=dict)
    error: str = ""

    def to_row(self) -> Row:
        """The stored form."""
        parts = {"values": self.values, "curves": self.curves, "tables": self.tables}
        arrays = {f"{part}.{k}": v for part, named in parts.items() for k, v in named.items()}
        return self.setting, int(self.seeds[0]), self.error, pack({"seeds": self.seeds, **arrays})

    @classmethod
    def from_row(cls, row: Row) -> Self:
        """The inverse of `to_row`."""
        setting, _, error, content = row
        arrays = unpack(content)
        seeds = arrays.pop("seeds")
        parts: dict[str, dict[str, Floats]] = {"values": {}, "curves": {}, "tables": {}}
        for key, array in arrays.items():
            part, _, name = key.partition(".")
            parts[part][name] = array
        return cls(setting, seeds, parts["values"], parts["curves"], parts["tables"], error)


def moments(steps: Floats, values: Floats) -> Floats:
    """A `Record` curve, from `values[step, seed]`."""
    return np.stack([steps, values.mean(axis=1), values.var(axis=1) * values.shape[1]])


def pack(arrays: Mapping[str, NDArray[Any]]) -> bytes:
    """Named arrays as bytes, with no pickle. Compression brings a checksum with it."""
    return zlib.compress(
        safetensors.save({name: np.ascontiguousarray(a) for name, a in arrays.items()}), level=1
    )


def unpack(content: bytes) -> dict[str, NDArray[Any]]:
    """The inverse of `pack`."""
    return safetensors.load(inflate(content))


def inflate(content: bytes) -> bytes:
    """Decompress, within a limit."""
    stream = zlib.decompressobj()
    plain = stream.decompress(content, MAX_BYTES)
    if not stream.eof:
        raise zlib.error("a record is cut short or too large")
    return plain
