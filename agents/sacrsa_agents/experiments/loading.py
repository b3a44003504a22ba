"""From a store to `Results`, and from `Results` to the files that other programs open."""

import json
import os
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from itertools import groupby
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from sacrsa_agents.experiments.records import COLUMNS, METRICS, Record
from sacrsa_agents.experiments.results import Results, margin
from sacrsa_agents.experiments.store import VERSION, Store, visit
from sacrsa_gym.probability import Floats
from sacrsa_gym.tables import atomic_write, write_csv

PIECE = 200_000  # Runs joined to their settings at a time.


def load_results(folder: str | os.PathLike[str]) -> Results:
    """The results that a sweep or a comparison has stored in `folder` so far."""
    with visit(folder) as store:
        return read_results(store)


def read_results(store: Store) -> Results:
    """The contents of a store."""
    manifest = store.manifest()
    if manifest is None:
        raise ValueError(f"{store.place} is empty: its sweep did not begin. Run the sweep again.")
    with store.reading():
        settings = pd.DataFrame(manifest["settings"]).rename_axis("setting")
        records = list(store.records())
        if any(record.setting not in settings.index for record in records):
            raise ValueError("a record belongs to no setting")
        runs = _runs(records)
        asked = len(settings) * len(manifest["seeds"])
        unfinished = f"The sweep is unfinished: {len(runs):,} of {asked:,} runs are stored."
        return Results(
            settings,
            runs,
            _curves(records),
            store.games(),
            {one.setting: one.tables["speaker"] for one in records if "speaker" in one.tables},
            {one.setting: one.tables["listener"] for one in records if "listener" in one.tables},
            tuple(manifest["seeds"]),
            float(manifest["target"]),
            store.packages(),
            (*([unfinished] if len(runs) < asked else []), *manifest["notes"]),
        )


def export(results: Results, manifest: Mapping[str, Any], folder: Path) -> None:
    """Write the CSV and JSON files. They hold nothing that the store does not."""
    pieces = (
        replace(results, runs=results.runs[start : start + PIECE]).frame().assign(version=VERSION)
        for start in range(0, len(results.runs), PIECE)
    )
    write_csv(folder / "results.csv", _rows(pieces))
    write_csv(folder / "summary.csv", _rows([results.summary().reset_index()]))
    write_csv(folder / "curves.csv", _rows([results.curves]))
    described = {"version": VERSION, "packages": results.packages, **manifest}
    with atomic_write(folder / "sweep.json") as temporary:
        temporary.write_text(json.dumps(described, indent=1), encoding="utf-8")


def _rows(frames: Iterable[pd.DataFrame]) -> Iterator[Iterable[object]]:
    for number, frame in enumerate(frames):
        if number == 0:
            yield frame.columns
        yield from frame.itertuples(index=False, name=None)


def _runs(records: list[Record]) -> pd.DataFrame:
    sizes = [len(record.seeds) for record in records]
    values = np.full((len(COLUMNS), sum(sizes)), np.nan)
    for record, end in zip(records, np.cumsum(sizes), strict=True):
        for name, column in record.values.items():
            values[COLUMNS.index(name), end - len(record.seeds) : end] = column
    runs = pd.DataFrame(values.T, columns=list(COLUMNS), copy=False)
    runs.insert(0, "setting", np.repeat(np.array([r.setting for r in records], np.int64), sizes))
    runs.insert(1, "seed", np.concatenate([np.empty(0, np.int64), *(r.seeds for r in records)]))
    errors = [str(record.error) for record in records]
    runs["error"] = pd.Categorical(errors, sorted({"", *errors})).repeat(sizes)
    return runs


def _curves(records: list[Record]) -> pd.DataFrame:
    table = np.concatenate([np.empty((6, 0)), *_pooled_curves(records)], axis=1)
    setting, metric, steps, count, mean, squares = table
    error = margin(np.sqrt(squares / np.maximum(count - 1, 1)), count)
    is_regret = np.array([name.endswith("regret") for name in METRICS])[metric.astype(int)]
    return pd.DataFrame(
        {
            "setting": setting.astype(int),
            "metric": pd.Categorical.from_codes(metric.astype(int), pd.Index(METRICS)),
            "steps": steps.astype(int),
            "mean": mean,
            "low": np.maximum(mean - error, np.where(is_regret, 0, -np.inf)),
            "high": mean + error,
        }
    )


def _pooled_curves(records: list[Record]) -> Iterator[Floats]:
    """Each setting's curves over all its records: count, mean and sum of squares at each step."""
    for setting, group in groupby(records, lambda record: record.setting):
        parts = list(group)
        for code, metric in enumerate(METRICS):
            having = [part for part in parts if metric in part.curves]
            if not having:
                continue
            steps, means, squares = np.concatenate([part.curves[metric] for part in having], axis=1)
            counts = np.repeat(
                [len(part.seeds) for part in having],
                [part.curves[metric].shape[1] for part in having],
            )
            steps, point = np.unique(steps, return_inverse=True)
            count = np.bincount(point, counts)
            mean = np.bincount(point, counts * means) / count
            squares = np.bincount(point, squares + counts * (means - mean[point]) ** 2)
            yield np.stack(np.broadcast_arrays(setting, code, steps, count, mean, squares))
