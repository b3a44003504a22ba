"""Files on disk: reading one within the size limit, decoding it, and replacing one safely."""

import json
import math
import os
import re
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path

MAX_BYTES = 1_500_000_000

_UNICODE = ["utf_8", "utf_16", "utf_32"]
_NOT_WESTERN = re.compile(rb"[\x80-\xff]{4}")  # Western words have no four accents in a row.


def names_file(value: object) -> bool:
    """Whether `value` is a dict of a "file" and settings for reading it, such as its "sheet"."""
    return isinstance(value, Mapping) and isinstance(value.get("file"), str | os.PathLike)


def how_to_give(setting: str, example: str, source: str) -> str:
    """Advice on giving a file's `setting`, wherever the user wrote its path, `source`."""
    file, value = (json.dumps(text, ensure_ascii=False) for text in (source, example))
    return (
        f'In place of the path, write {{"file": {file}, "{setting}": {value}}} in Python, or '
        f"{{file={file}, {setting}={value}}} in a sweep file or, in single quotes, in a command. "
        f"Game.load takes {setting}={value}."
    )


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


def decode(data: bytes, source: str, encoding: str | None) -> str:
    """`data` as text in the given encoding, or else in Unicode or Windows-1252.

    A few short labels cannot tell the older code pages apart, so no other is guessed.
    """
    from charset_normalizer import from_bytes

    if encoding is None:
        # Any amount of "mess" is allowed: labels are often symbols, and tables are mostly digits.
        unicode = from_bytes(data, cp_isolation=_UNICODE, threshold=math.inf).best()
        if unicode is None and _NOT_WESTERN.search(data):
            raise not_text(source)
        encoding = "cp1252" if unicode is None else unicode.encoding
    try:
        return data.decode(encoding).removeprefix("\ufeff")
    except LookupError:
        raise ValueError(f"Unknown encoding {encoding!r} for {source}. Try 'cp1251'.") from None
    except UnicodeError:
        raise not_text(source) from None


def not_text(source: str) -> ValueError:
    """The error for bytes that are not text in the chosen encoding."""
    return ValueError(
        f"{source} is not text in the expected encoding. Save it as UTF-8 or as xlsx, "
        f"or name its encoding. {how_to_give('encoding', 'cp1251', source)}"
    )


@contextmanager
def atomic_write(path: str | os.PathLike[str]) -> Iterator[Path]:
    """A temporary path to write to, which replaces `path` if the block succeeds."""
    target = Path(path).expanduser().resolve()
    temporary = target.with_name(f".{os.urandom(6).hex()}{target.suffix}")
    try:
        if target.exists() and not target.is_file():  # A device or a pipe must not be replaced.
            raise OSError("it is not an ordinary file")
        if not target.parent.exists():
            target.parent.mkdir(parents=True, exist_ok=True)
        temporary.touch()
        try:
            yield temporary
            if target.exists():
                temporary.chmod(target.stat().st_mode)
            temporary.replace(target)
        finally:
            temporary.unlink(missing_ok=True)
    except OSError as error:
        raise ValueError(f"Cannot write {path}: {error.strerror or error}.") from error
