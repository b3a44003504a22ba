"""The runs that are left, grouped into jobs."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from sacrsa_agents.experiments.plan import Plan, Setting
from sacrsa_gym.probability import Ints

BATCH_RUNS = 1_000
BATCH_CELLS = 2_000_000
BATCH_COPIES = 64_000
KEPT_SETTINGS = 500
KEPT_CELLS = 10_000_000


@dataclass(frozen=True)
class Part:
    """Some seeds of one setting. `keep` is the seed whose tables are stored, if any."""

    setting: Setting
    seeds: Ints
    keep: int | None = None

    @property
    def size(self) -> int:
        """How many runs it takes. An exact speaker is the same for every seed."""
        return 1 if self.setting.speaker.is_exact else len(self.seeds)


@dataclass(frozen=True)
class Job:
    """Runs that differ only in seed and temperature, and go to one worker together."""

    parts: tuple[Part, ...]
    target: float
    evaluations: int
    is_retry: bool = False

    @property
    def runs(self) -> int:
        return sum(len(part.seeds) for part in self.parts)

    def halves(self) -> list[Self]:
        """Two smaller jobs, in which to look for the run that failed; none if this is that run."""
        parts, first = self.parts, self.parts[0]
        if len(parts) == 1:
            if first.size == 1:
                return []
            parts = tuple(replace(first, seeds=seeds) for seeds in np.array_split(first.seeds, 2))
        middle = len(parts) // 2
        return [replace(self, parts=half) for half in (parts[:middle], parts[middle:])]


def jobs_of(plan: Plan, finished: Mapping[int, Ints]) -> Iterator[Job]:
    """Jobs for all runs but the `finished` seeds. They do not depend on the number of workers."""
    seeds = np.array(plan.manifest["seeds"], dtype=np.int64)
    groups: dict[object, list[Part]] = {}
    kept = kept_cells = 0
    for setting in plan.settings:
        keep = None
        if setting.problem.environment == "referential" and kept < KEPT_SETTINGS:
            cells = kept_cells + setting.traits.game.truth.size
            if cells <= KEPT_CELLS:
                keep, kept, kept_cells = int(seeds[0]), kept + 1, cells
        done = finished.get(setting.index)
        left = seeds if done is None else seeds[~np.isin(seeds, done)]
        if len(left):
            key = (id(setting.problem), id(setting.speaker), setting.steps)
            groups.setdefault(key, []).append(Part(setting, left, keep))
    for group in groups.values():
        for parts in _batches(group):
            yield Job(parts, plan.manifest["target"], plan.manifest["evaluations"])


def _batches(group: list[Part]) -> Iterator[tuple[Part, ...]]:
    setting, room = group[0].setting, 1
    if setting.can_batch:
        by_cells = BATCH_CELLS // (setting.traits.cells or 1)
        room = max(1, min(BATCH_RUNS, by_cells, BATCH_COPIES // setting.copies))
    batch: list[Part] = []
    size = 0
    for whole in group:
        for seeds in np.array_split(whole.seeds, -(-whole.size // room)):
            part = replace(whole, seeds=seeds)
            if size + part.size > room:
                yield tuple(batch)
                batch, size = [], 0
            batch.append(part)
            size += part.size
    yield tuple(batch)
