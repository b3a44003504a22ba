"""Checkpoints: one safetensors file of named arrays, with a JSON header and a checksum."""

import hashlib
import json
import os
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
import safetensors.numpy
from numpy.typing import DTypeLike

from sacrsa_agents.core.spaces import Array
from sacrsa_gym.tables import atomic_write

VERSION = 3  # Each part of an agent reads the earlier formats of its own arrays.


def write(
    path: str | os.PathLike[str], header: Mapping[str, Any], arrays: Mapping[str, Array]
) -> None:
    """Replace `path` atomically: a failed write leaves the earlier file whole."""
    tensors = {name: np.asarray(array, order="C") for name, array in arrays.items()}
    tensors["header"] = pack({**header, "version": VERSION})
    tensors["checksum"] = _checksum(tensors)
    with atomic_write(path) as draft, draft.open("wb") as file:
        file.write(safetensors.numpy.save(tensors))
        file.flush()
        os.fsync(file.fileno())


def read(path: str | os.PathLike[str]) -> tuple[dict[str, Any], dict[str, Array]]:
    """The header and the arrays that `write` was given."""
    try:
        arrays = safetensors.numpy.load(Path(path).expanduser().read_bytes())
        checksum = arrays.pop("checksum")
        intact = np.array_equal(checksum, _checksum(arrays))
        header = unpack(arrays.pop("header"))
        newer = header["version"] > VERSION
    except OSError as error:
        raise ValueError(f"Cannot read the checkpoint {str(path)!r}: {error.strerror}.") from None
    except (safetensors.SafetensorError, KeyError, TypeError, ValueError, RecursionError):
        intact = newer = False
    if newer and intact:
        raise ValueError(
            f"{str(path)!r} has checkpoint version {header['version']}, and this sacrsa reads up "
            f"to version {VERSION}. Upgrade sacrsa."
        )
    if not intact:
        raise ValueError(f"{str(path)!r} is damaged, or is not a sacrsa checkpoint.")
    if header["version"] < 3:  # Pairs and baselines had names of their own for these.
        header.setdefault("code", header.get("own_networks", []))
        if "seen_masks" in arrays:
            arrays["masks.seen"] = arrays.pop("seen_masks")
    return header, arrays


@contextmanager
def blaming(path: str | os.PathLike[str]) -> Iterator[None]:
    """Report whatever is wrong with a checkpoint's contents as one error that names the file."""
    try:
        yield
    except (ValueError, KeyError, TypeError, IndexError, OverflowError, AttributeError) as error:
        reason = error if isinstance(error, ValueError) else f"its contents are amiss ({error!r})"
        raise ValueError(f"Cannot load {str(path)!r}: {reason}") from None


def field(
    arrays: Mapping[str, Array], name: str, shape: tuple[int | None, ...], dtype: DTypeLike
) -> Array:
    """A writable copy of a stored array, which must have this type and shape (None: any size)."""
    array = arrays.get(name)
    if (
        array is None
        or array.dtype != dtype
        or array.ndim != len(shape)
        or any(size not in (None, found) for size, found in zip(shape, array.shape, strict=True))
    ):
        raise ValueError(f"its array {name!r} is missing, or is not {np.dtype(dtype)} {shape}")
    return array.copy()


def pack(value: object) -> Array:
    """A JSON value, such as the state of a NumPy generator, as an array of bytes."""
    return np.frombuffer(json.dumps(value, default=_plain).encode(), dtype=np.uint8)


def unpack(array: Array) -> Any:
    """The value that `pack` was given."""
    return json.loads(array.tobytes())


def nest(**parts: Mapping[str, Array]) -> dict[str, Array]:
    """The arrays of several parts, each under its part's name."""
    return {f"{part}.{name}": one for part, arrays in parts.items() for name, one in arrays.items()}


def part(arrays: Mapping[str, Array], name: str) -> dict[str, Array]:
    """The arrays that `nest` put under `name`."""
    prefix = f"{name}."
    return {key.removeprefix(prefix): one for key, one in arrays.items() if key.startswith(prefix)}


def _plain(value: Any) -> Any:
    return np.asarray(value).tolist()  # NumPy's numbers and arrays, and ranges.


def _checksum(arrays: Mapping[str, Array]) -> Array:
    digest = hashlib.sha256()
    for name, array in sorted(arrays.items()):
        digest.update(f"{name} {array.dtype} {array.shape}".encode())
        digest.update(array.tobytes())
    return np.frombuffer(digest.digest(), dtype=np.uint8)
