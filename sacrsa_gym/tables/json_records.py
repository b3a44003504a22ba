"""JSON files, and the rows of those that hold records, as jsPsych and pandas write them."""

import json
import re
from collections import Counter
from collections.abc import Iterator
from typing import Any, TypeGuard


def parse_json(text: str, source: str, first_line: int = 1) -> Any:
    """The value in `text`, which begins on `first_line` of its file. NaN stays text."""
    try:
        return json.loads(text, object_pairs_hook=_unique_keys, parse_constant=str)
    except json.JSONDecodeError as error:
        fix = " If each line is a record, call the file .jsonl." * (error.msg == "Extra data")
        raise ValueError(
            f"{source}, line {first_line + error.lineno - 1}, column {error.colno}: "
            f"not valid JSON. {error.msg}.{fix}"
        ) from None
    except (ValueError, RecursionError) as error:
        raise ValueError(f"{source}: {error}") from None


def parse_json_lines(text: str, source: str) -> list[Any]:
    """The value on each line that is not empty."""
    lines = enumerate(re.split(r"\r\n?|\n", text), start=1)
    return [parse_json(line, source, number) for number, line in lines if line.strip()]


def record_rows(document: object, source: str) -> Iterator[list[Any]]:
    """A header and then a row for each record, from a list of records or an object with one."""
    candidates = document.values() if isinstance(document, dict) else [document]
    lists = list(filter(is_records, candidates))
    if len(lists) != 1:
        raise ValueError(
            f'{source} must hold a list of records, such as [{{"utterance": "some", ...}}, ...]. '
            'From pandas, use to_json(orient="records").'
        )
    [records] = lists
    names = list(dict.fromkeys(name for record in records for name in record))
    yield names
    for record in records:
        yield list(map(record.get, names))


def is_records(value: object) -> TypeGuard[list[dict[str, Any]]]:
    """Whether `value` is a list of JSON objects."""
    return isinstance(value, list) and set(map(type, value)) == {dict}


def _unique_keys(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    """A JSON object. By default, the last of two equal keys would win in silence."""
    entries = dict(pairs)
    if len(entries) < len(pairs):
        [(key, _)] = Counter(key for key, _ in pairs).most_common(1)
        raise ValueError(f"{key!r} is repeated in one object. Rename one of them.")
    return entries
