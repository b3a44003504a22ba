"""The results of a sweep: tidy frames from its store, their summary over seeds, and their files."""

import json
import os
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import closing
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from sacrsa_agents.evaluation.intervals import interquartile_means, mean_and_interval, pooled
from sacrsa_agents.evaluation.measures import MEASURES, range_of
from sacrsa_agents.experiments.store import DATABASE, VERSION, Record, Store
from sacrsa_gym import Game
from sacrsa_gym.probability import Floats
from sacrsa_gym.tables import atomic_write, write_csv

TIMES = ("steps", "seconds", "processor_seconds", "steps_to_target", "seconds_to_target")
COLUMNS = (*list(MEASURES)[:6], *TIMES, "batch", "sampled")
"""Those that `Results.runs` always has. It has the others where they apply."""
TABULATED = (
    *("regret", "held_out_regret", "distance", "success"),
    *("accuracy", "held_out_accuracy", "topsim", "final_temperature"),
)
PIECE = 200_000  # Runs joined to their settings at a time.


@dataclass(frozen=True, eq=False, repr=False)
class Results:
    """What a sweep found. A setting is one agent on one problem; a run is a setting and a seed.

    Attributes:
        settings: One row a setting, indexed by `setting` (0, 1, ...). `problem` describes all
            but the agent, and `speaker` is the agent's label: the pair is unique. `exact` marks
            speakers that are computed, not trained; they have no curve. Then `agent`, `game` (a
            key of `games`), `environment`, `listener`, `temperature`, `budget` (steps), and one
            column for each option, as `listener.noise`.
        runs: One row a finished run: `setting`, `seed`, the measures (NaN where one does not
            apply), the times (`*_to_target` is inf if never reached), `batch` (how many runs
            trained together), `sampled` (1 if the measures are estimates) and `error` ("" if none).
        curves: Means over seeds with 95% intervals: `setting`, `metric`, `steps`, `mean`, `low`,
            `high`. The metrics are the measures taken in training, and the agent's own. With one
            seed, `low` and `high` are NaN.
        games: The games, by name.
        tables: By setting, the first seed's "speaker" and "listener", or its "language" with the
            "cross_play" between seeds. Of a large sweep, only the first few hundred have them.
        seeds: The seeds asked for. An unfinished sweep has fewer runs than settings × seeds.
        target: The regret that `steps_to_target` and `seconds_to_target` refer to.
        packages: The version of each package that the runs used.
        notes: Sentences that a reader needs in order to read the numbers rightly.

    >>> from sacrsa_agents import compare
    >>> results = compare(agents="discrete-sac", seeds=3, steps=200, workers=0)
    >>> results
    Results(1 settings, 3 runs, 0 failed)
    >>> bool(results.summary().loc[0, "regret_iqm"] < 0.01)
    True
    """

    settings: pd.DataFrame
    runs: pd.DataFrame
    curves: pd.DataFrame
    games: dict[str, Game]
    tables: dict[int, Mapping[str, Floats]] = field(default_factory=dict)
    seeds: tuple[int, ...] = ()
    target: float = 0.01
    packages: dict[str, str] = field(default_factory=dict)
    notes: tuple[str, ...] = ()
    _records: Sequence[Record] = ()

    def __repr__(self) -> str:
        failed = (self.runs["error"] != "").sum()
        return f"Results({len(self.settings):,} settings, {len(self.runs):,} runs, {failed} failed)"

    @property
    def speakers(self) -> dict[int, Floats]:
        """The first seed's table [meaning, utterance], by setting, where it says one word."""
        return {number: one["speaker"] for number, one in self.tables.items() if "speaker" in one}

    @property
    def listeners(self) -> dict[int, Floats]:
        """Likewise [utterance, meaning]: SAC-RSA's critic, and the listener whom RSA addresses."""
        return {number: one["listener"] for number, one in self.tables.items() if "listener" in one}

    def frame(self) -> pd.DataFrame:
        """One row a run, with its settings: the contents of `results.csv`."""
        words = self.settings.select_dtypes(exclude=["number", "bool"]).columns
        settings = self.settings.astype(dict.fromkeys(words, "category"))
        return settings.reset_index().merge(self.runs, on="setting")

    def seed_curves(self) -> pd.DataFrame:
        """One row each time a run was scored: `setting`, `seed`, `steps`, and each metric.

        A sweep of over 100,000 runs keeps only the means in `curves`.
        """
        frames = [pd.DataFrame({"setting": [], "seed": [], "steps": []}, dtype=int)]
        for record in self._records:
            metrics = {
                name: pd.DataFrame(rows, record.curves[name][0].astype(int), record.seeds).unstack()
                for name, rows in sorted(record.seed_curves.items())
            }
            if metrics:
                frame = pd.DataFrame(metrics).rename_axis(["seed", "steps"]).reset_index()
                frames.append(frame.assign(setting=record.setting))
        return pd.concat(frames, ignore_index=True)

    def summary(self) -> pd.DataFrame:
        """`settings`, with counts of `seeds` that finished, `failed` and `reached` the target.

        Each measure gives its mean with Student's 95% interval, `NAME_low` to `NAME_high`, and its
        interquartile mean `NAME_iqm` with a bootstrap interval, `NAME_iqm_low` to `NAME_iqm_high`.
        Each time gives its median, which is inf when at least half of the seeds missed the target.
        """
        return self._summary(with_iqm=True)

    def _summary(self, with_iqm: bool) -> pd.DataFrame:
        failed = self.runs["error"] != ""
        good = self.runs[~failed]
        groups = good.groupby("setting")
        counts = {
            "seeds": groups.size(),
            "failed": failed.groupby(self.runs["setting"]).sum(),
            "reached": np.isfinite(good["steps_to_target"]).groupby(good["setting"]).sum(),
            **{name: groups[name].sum() for name in ("sampled", "babbles") if name in good},
        }
        parts = [self.settings, pd.DataFrame(counts, self.settings.index).fillna(0).astype(int)]
        for name in (name for name in MEASURES if name in good):
            means = mean_and_interval(groups[name])
            means["low"] = means["low"].clip(lower=range_of(name)[0])
            parts.append(means.set_axis([name, f"{name}_low", f"{name}_high"], axis=1))
            if with_iqm:  # Its bootstrap takes longer than all the rest.
                iqms = interquartile_means(good[name], good["setting"])
                parts.append(iqms.add_prefix(f"{name}_"))
        return pd.concat([*parts, groups[list(TIMES)].median()], axis=1)

    def table(self, limit: int | None = None) -> pd.DataFrame:
        """The first `limit` rows of the summary (all by default) as text, less empty columns."""
        summary = self._summary(with_iqm=False).iloc[:limit]
        rows = summary.to_dict("records")
        table = {"Problem": list(summary["problem"]), "Speaker": list(summary["speaker"])}
        for name in (name for name in TABULATED if name in summary):
            table[MEASURES[name]] = [_estimate(row, name) for row in rows]
        table[f"Steps to {self.target:g}"] = [_time(row, "steps", ",.0f") for row in rows]
        table[f"Seconds to {self.target:g}"] = [_time(row, "seconds", ".3f") for row in rows]
        table["Remark"] = [_remark(row) for row in rows]
        table["Failed"] = [str(row["failed"] or "") for row in rows]
        return pd.DataFrame({k: v for k, v in table.items() if any(v)}, index=summary.index)


def load_results(folder: str | os.PathLike[str]) -> Results:
    """Open the results that a sweep or a comparison has stored so far.

    Args:
        folder: What the sweep was given as `out`.

    Returns:
        The `Results`.

    >>> from tempfile import TemporaryDirectory
    >>> from sacrsa_agents import compare
    >>> with TemporaryDirectory() as folder:
    ...     _ = compare(agents="rsa", out=folder, workers=0)
    ...     load_results(folder)
    Results(1 settings, 5 runs, 0 failed)
    """
    path = Path(folder).expanduser() / DATABASE
    if not path.is_file():
        raise ValueError(
            f"{path.parent} is not a folder with {DATABASE} in it. Give the folder that a sweep or "
            "a comparison wrote."
        )
    with closing(Store(path)) as store:  # With no lock, since its sweep may still be running.
        return read_results(store)


def read_results(store: Store) -> Results:
    """The contents of a store."""
    manifest = store.manifest()
    if manifest is None:
        raise ValueError(f"{store.place} is empty: its sweep did not begin. Run the sweep again.")
    records = store.records()
    with store.reading():
        settings = pd.DataFrame(manifest["settings"]).rename_axis("setting")
        if any(record.setting not in settings.index for record in records):
            raise ValueError("a record belongs to no setting")
        runs, packages = _runs(records, manifest["seeds"]), store.packages()
        asked, notes = len(settings) * len(manifest["seeds"]), list(manifest["notes"])
        if len(runs) < asked:
            notes.insert(0, f"The sweep is unfinished: {len(runs):,} of {asked:,} runs are stored.")
        for name, versions in packages.items():
            if "," in versions:
                notes.append(f"The runs were made with different versions of {name}: {versions}.")
        return Results(
            settings,
            runs,
            _curves(records),
            store.games(),
            {one.setting: one.tables for one in records if one.tables},
            tuple(manifest["seeds"]),
            float(manifest["target"]),
            packages,
            tuple(notes),
            records,
        )


def export(
    results: Results, manifest: Mapping[str, Any], out: str | os.PathLike[str] | None
) -> None:
    """Write the CSV and JSON files, if there is a folder. They hold only what the store holds."""
    if out is None or not len(results.runs):
        return
    folder = Path(out).expanduser()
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


def _runs(records: list[Record], seeds: list[int]) -> pd.DataFrame:
    sizes = [len(record.seeds) for record in records]
    others = sorted({name for record in records for name in record.values} - set(COLUMNS))
    values = {name: np.full(sum(sizes), np.nan) for name in [*COLUMNS, *others]}
    for record, end in zip(records, np.cumsum(sizes), strict=True):
        for name, column in record.values.items():
            values[name][end - len(record.seeds) : end] = column
    errors = [str(record.error) for record in records]
    runs = pd.DataFrame(
        {
            "setting": np.repeat(np.array([record.setting for record in records], np.int64), sizes),
            "seed": np.concatenate([np.empty(0, np.int64), *(record.seeds for record in records)]),
            **values,
            "error": pd.Categorical(errors, sorted({"", *errors})).repeat(sizes),
        },
        copy=False,
    )
    order = np.lexsort((pd.Index(seeds).get_indexer(pd.Index(runs["seed"])), runs["setting"]))
    return runs.take(order).reset_index(drop=True)


def _curves(records: list[Record]) -> pd.DataFrame:
    """Each setting's curves, pooled over its records. A metric that some lack is left out."""
    found = defaultdict(list)
    for record in records:
        for metric, curve in sorted(record.curves.items()):
            found[record.setting, metric].append((len(record.seeds), curve))
    finished = Counter(record.setting for record in records if not record.error)
    parts = {key: alike for key, alike in found.items() if len(alike) == finished[key[0]]}
    curves = [np.array(pooled(alike)) for alike in parts.values()]
    lengths = [curve.shape[1] for curve in curves]
    steps, mean, error = np.concatenate([np.empty((3, 0)), *curves], axis=1)
    metrics = pd.Categorical([metric for _, metric in parts]).repeat(lengths)
    ranges = np.reshape([range_of(metric) for _, metric in parts], (-1, 2)).repeat(lengths, axis=0)
    with np.errstate(invalid="ignore"):  # A regret can be infinite.
        low, high = np.clip([mean - error, mean + error], *ranges.T)
    numbers = np.array([setting for setting, _ in parts], int).repeat(lengths)
    columns = {"setting": numbers, "metric": metrics, "steps": steps.astype(int)}
    frame = pd.DataFrame(columns | {"mean": mean, "low": low, "high": high})
    return frame.dropna(subset="mean", ignore_index=True)


def _estimate(row: dict[Any, Any], name: str) -> str:
    mean, error = row[name], row[f"{name}_high"] - row[name]
    if np.isnan(mean):
        return ""
    style = ".4f" if name.endswith("regret") else ".3f"
    is_bare = row["exact"] or np.isnan(error) or name in ("distance", "success")
    return f"{mean:{style}}" if is_bare else f"{mean:{style}} ± {error:{style}}"


def _time(row: dict[Any, Any], name: str, style: str) -> str:
    """As "1,024", or "> 20,000 (2/5)" when only two seeds of five got there in 20,000."""
    needed = row[f"{name}_to_target"]
    if np.isnan(needed):
        return ""
    median = format(needed, style) if np.isfinite(needed) else f"> {row[name]:{style}}"
    some_missed = 0 < row["reached"] < row["seeds"]
    return f"{median} ({row['reached']}/{row['seeds']})" if some_missed else median


def _remark(row: dict[Any, Any]) -> str:
    remarks = {
        "estimated from samples": row["sampled"],
        f"babbling ({row.get('babbles')}/{row['seeds']})": row.get("babbles"),
    }
    return ", ".join(remark for remark, applies in remarks.items() if applies)
