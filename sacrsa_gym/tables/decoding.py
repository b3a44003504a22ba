"""From a path to bytes and their encoding."""

import codecs
import os
from pathlib import Path

MAX_BYTES = 1_500_000_000

# A few short labels are too little to tell the older code pages apart, so the others are named.
_ENCODINGS = ["utf_8", "utf_16", "utf_32", "cp1252"]


def read_bytes(path: str | os.PathLike[str]) -> bytes:
    """The contents of a file within the size limit."""
    try:
        file = Path(path).expanduser()
        if (size := file.stat().st_size) > MAX_BYTES:
            raise ValueError(
                f"{path} is too large: it has {size:,} bytes, and the limit is {MAX_BYTES:,}."
            )
        return file.read_bytes()
    except OSError as error:
        raise ValueError(f"Cannot read {path}: {error.strerror}.") from error


def encoding_of(data: bytes, source: str, given: str | None) -> str:
    """The codec that reads `data` and drops its byte-order mark."""
    import charset_normalizer

    if given is None:
        matches = charset_normalizer.from_bytes(data, cp_isolation=_ENCODINGS, threshold=100)
        given = next((m.encoding for m in matches if "utf" in m.encoding), "cp1252")
    try:
        "".encode(given)
    except LookupError:
        raise ValueError(f"Unknown encoding {given!r} for {source}. Try 'cp1251'.") from None
    return "utf-8-sig" if codecs.lookup(given).name == "utf-8" else given


def undecodable(source: str) -> ValueError:
    """The error for bytes that are not text in the chosen encoding."""
    return ValueError(
        f"{source} is not text in a known encoding. Save it as UTF-8, or pass its encoding=."
    )
