"""From a path to bytes and their encoding."""

import codecs
import math
import os
import re
from pathlib import Path

MAX_BYTES = 1_500_000_000

# A few short labels cannot tell the older code pages apart, so only the Western one is assumed.
_UNICODE = ["utf_8", "utf_16", "utf_32"]
_NOT_WESTERN = re.compile(rb"[\x80-\xff]{4}")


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
    from charset_normalizer import from_bytes

    if given is None:
        # Any amount of "mess" is allowed: labels are often symbols, and tables are mostly digits.
        match = from_bytes(data, cp_isolation=_UNICODE, threshold=math.inf).best()
        if match is None and _NOT_WESTERN.search(data):
            raise undecodable(source)
        given = "cp1252" if match is None else match.encoding
    try:
        "".encode(given)
    except LookupError:
        raise ValueError(f"Unknown encoding {given!r} for {source}. Try 'cp1251'.") from None
    return "utf-8-sig" if codecs.lookup(given).name == "utf-8" else given


def undecodable(source: str) -> ValueError:
    """The error for bytes that are not text in the chosen encoding."""
    return ValueError(
        f"{source} is not text in the expected encoding. Save it as UTF-8 or as xlsx, "
        "or pass encoding=, such as 'cp1251'."
    )
