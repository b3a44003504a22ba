"""JSON files, and the rows of those that hold records, as jsPsych and pandas write them."""

import json
from collections import Counter
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

from sacrsa_gym.tables.decoding import encoding_of, undecodable

JSON_ENDINGS = (".json", ".jsonl", ".ndjson")


def unique_keys(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    """A JSON object. By default, the last of two equal keys would win in silence."""
    entries = dict(pairs)
    if len(entries) < len(pairs):
        [(key, _)] = Counter(key for key, _ in pairs).most_common(1)
        raise ValueError(f"{key!r} is repeated in one object. Rename one of them.")
    return entries


def parse_json(
    data: bytes,
    source: str,
    encoding: str | None,
    read_object: Callable[[list[tuple[str, Any]]], Any] = unique_keys,
) -> Any:
    """The value in a .json file, or the list of values in a file that has one on each line."""
    try:
        text = data.decode(encoding_of(data, source, encoding))
    except UnicodeError:
        raise undecodable(source) from None
    del data  # At the size limit, there is no room for the bytes, the text and the numbers.
    if Path(source).suffix.lower() != ".json":
        text = "[" + text.strip().replace("}\r\n", "},\n").replace("}\n", "},\n") + "]"
    try:
        return json.loads(text, object_pairs_hook=read_object, parse_constant=str)
    except json.JSONDecodeError as error:
        fix = " If each line is a record, call the file .jsonl." * (error.msg == "Extra data")
        raise ValueError(
            f"{source}, line {error.lineno}, column {error.colno}: "
            f"not valid JSON. {error.msg}.{fix}"
        ) from None
    except (ValueError, RecursionError, OverflowError) as error:
        raise ValueError(f"{source}: {error}") from None


def record_rows(document: object, source: str) -> Iterator[list[Any]]:
    """A header and then a row for each record."""
    records = _records(document)
    if records is None:
        raise ValueError(
            f'{source} must hold a list of records, such as [{{"utterance": "some", ...}}, ...]. '
            'From pandas, use to_json(orient="records").'
        )
    names = list(dict.fromkeys(name for record in records for name in record))
    yield names
    for record in records:
        yield list(map(record.get, names))


def _records(document: object) -> list[dict[str, Any]] | None:
    """The document if it is a list of records, or else the one such list that it holds."""
    candidates = document.values() if isinstance(document, dict) else [document]
    lists = [
        value
        for value in candidates
        if isinstance(value, list) and value and all(isinstance(item, dict) for item in value)
    ]
    return lists[0] if len(lists) == 1 else None
