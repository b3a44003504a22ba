"""What a worker does with a job: train, score along the way, and make the records."""

import platform
import threading
import time
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from functools import cache
from importlib.metadata import version
from itertools import groupby
from typing import Any, NamedTuple

import numpy as np

from sacrsa_agents.experiments.settings import Setting
from sacrsa_agents.experiments.store import Record, Row
from sacrsa_agents.intervals import moments
from sacrsa_agents.measures import PairJudge, SpeakerJudge, is_pair
from sacrsa_agents.plugin import calls_back, learn_more
from sacrsa_gym.probability import Floats

PACKAGES = ("sacrsa", "numpy", "scipy", "gymnasium", "torch", "stable-baselines3")
FIRST_SCORE = 32  # Steps. Against the mirror a step can be a whole update, so it is 1 there.
MIRROR_ROUND = 100  # Steps after which the mirror adapts to an agent that reports no rounds.

# A Dask worker may have several threads, and SB3 draws from the process's one generator.
_ONE_AT_A_TIME = threading.Lock()


class Run(NamedTuple):
    """One seed of the setting with this number. An exact speaker's run stands for all its seeds."""

    number: int
    setting: Setting
    seeds: list[int]
    keeps_tables: bool


@dataclass(frozen=True)
class Job:
    """Runs that differ only in seed and temperature, and go to one worker together."""

    runs: list[Run]
    target: float
    evaluations: int
    keeps_seed_curves: bool


def attempt(job: Job) -> tuple[list[Row], dict[str, str]] | str:
    """The job's records and the versions that made them, or else what went wrong."""
    try:
        with _ONE_AT_A_TIME:
            return [record.to_row() for record in perform(job)[0]], _versions()
    except (Exception, SystemExit) as error:
        return describe(error)


def describe(error: BaseException) -> str:
    """An error as the results record it."""
    text = f"{type(error).__name__}: {error}".removesuffix(": ")
    return text[:500].encode(errors="replace").decode()


def perform(job: Job, progress_bar: bool = False) -> tuple[list[Record], Any]:
    """Do a job's runs. Returns one record for each of its settings, and the trained agent."""
    setting, count = job.runs[0].setting, len(job.runs)
    each = [(run.seeds[0], run.setting.problem.objective["temperature"]) for run in job.runs]
    # A run on its own takes plain numbers, as every kind of agent does.
    seed, temperature = each[0] if count == 1 else map(np.array, zip(*each, strict=True))
    copies, make = setting.traits.copies, setting.problem.environment.make
    env = make(copies and copies * count)
    given = {k: v for k, v in setting.speaker.settings.items() if k in ("gamma", "reference")}
    objective = setting.problem.objective | given | {"temperature": temperature}
    judge: Any = PairJudge(env) if is_pair(env.metadata) else SpeakerJudge(env, make, objective)
    curves: dict[str, Any] = {}
    if setting.speaker.is_exact:
        agent = setting.speaker.maker
        values = judge.exact(agent)
    else:
        if copies is None and not is_pair(env.metadata):
            env.reset(seed=seed)  # A user's agent may never seed its environment.
        agent = setting.build(env, temperature, seed)
        values, curves = _Training(judge, agent, job).run(progress_bar)

    records, start = [], 0
    for number, group in groupby(job.runs, lambda run: run.number):
        runs = list(group)
        own, repeats = slice(start, start + len(runs)), len(runs[0].seeds)
        by_seed = {name: rows[:, own] for name, (_, rows) in curves.items()}
        record = Record(
            number,
            np.concatenate([run.seeds for run in runs]),
            {name: np.full(count, v, float)[own].repeat(repeats) for name, v in values.items()},
            {name: moments(curves[name][0], rows) for name, rows in by_seed.items()},
            by_seed if job.keeps_seed_curves else {},
            judge.tables(agent, own) if runs[0].keeps_tables else {},
        )
        records.append(record)
        start = own.stop
    return records, agent


class _Training:
    """Trains an agent, and scores it at steps that grow geometrically, with the clocks stopped."""

    def __init__(self, judge: SpeakerJudge | PairJudge, agent: Any, job: Job) -> None:
        self._judge, self._agent, self._job = judge, agent, job
        setting = job.runs[0].setting
        self._budget, self._is_mirror = setting.steps, setting.problem.metadata.get("open_seat")
        first = 1 if self._is_mirror else min(FIRST_SCORE, self._budget)
        later = np.geomspace(self._budget, first, job.evaluations).round()[:0:-1]
        self._due = np.r_[0, later] if len(later) else later
        self._steps = 0
        self._points: dict[str, dict[int, Floats]] = {}
        self._times: dict[int, Floats] = {}
        self._trained, self._resumed = np.zeros(2), _clocks()

    def run(self, progress_bar: bool) -> tuple[dict[str, Any], dict[str, tuple[Any, Floats]]]:
        """The final measures and the times; and for each metric, the steps and [step, run]."""
        agent, judge, runs = self._agent, self._judge, len(self._job.runs)
        self._after_round()
        if calls_back(agent):
            options = {"progress_bar": True} if progress_bar else {}  # A user's need not take it.
            agent.learn(self._budget, callback=self._after_round, **options)
        while not calls_back(agent) and self._steps < self._budget:
            mirrored = [self._steps + MIRROR_ROUND] if self._is_mirror else []
            goal = int(min([self._budget, *self._due[:1], *mirrored]))
            learn_more(agent, goal - self._steps)
            self._steps = goal
            self._after_round()
        self._pause()
        final = judge.measures(agent, final=True)
        self._note({name: final[name] for name in judge.followed})

        curves = {k: (list(v), np.stack(list(v.values()))) for k, v in self._points.items()}
        steps, (wall, processor) = list(self._times), np.transpose(list(self._times.values()))
        reached = judge.shortfall({k: curves[k][1] for k in judge.followed}) <= self._job.target
        first = np.where(reached.any(axis=0), reached.argmax(axis=0), len(steps))
        times = {
            "steps": steps[-1],
            "seconds": wall[-1],
            "processor_seconds": processor[-1] / runs,
            "steps_to_target": np.append(steps, np.inf)[first],
            "seconds_to_target": np.append(wall, np.inf)[first],
        }
        return final | times | {"batch": runs}, curves

    def _after_round(self, _: object = None) -> None:
        self._pause()
        self._judge.after_round(self._agent)
        if len(self._due) and self._due[0] <= self._steps < self._budget:
            self._note(self._judge.measures(self._agent, final=False))
        self._resumed = _clocks()

    def _pause(self) -> None:
        self._trained = self._trained + (_clocks() - self._resumed)
        self._steps = max(self._steps, int(getattr(self._agent, "num_timesteps", 0)))

    def _note(self, measures: Mapping[str, Any]) -> None:
        """Keep the measures, and the latest entry of each list in the agent's own `history`."""
        history = getattr(self._agent, "history", None)
        lists = history.items() if isinstance(history, Mapping) else ()
        own = {k: v[-1] for k, v in lists if isinstance(v, list) and v and k != "steps"}
        for name, value in {**own, **measures}.items():
            with suppress(TypeError, ValueError):  # An agent may log what is not one number a run.
                row = np.full(len(self._job.runs), value, float)
                self._points.setdefault(str(name), {})[self._steps] = row
        self._times[self._steps] = self._trained
        self._due = self._due[self._due > self._steps]


def _clocks() -> Floats:
    return np.array([time.perf_counter(), time.process_time()])


@cache
def _versions() -> dict[str, str]:
    return {"python": platform.python_version()} | {name: version(name) for name in PACKAGES}
