"""What a worker does with a job: train, score along the way, and make the records."""

import platform
import threading
import time
from dataclasses import dataclass, field
from functools import cache
from importlib.metadata import version
from typing import Any

import numpy as np

from sacrsa_agents.experiments.jobs import Job
from sacrsa_agents.experiments.records import LOSSES, Record, Row, moments
from sacrsa_agents.experiments.scoring import Judge
from sacrsa_gym.probability import Floats

PACKAGES = ("sacrsa", "numpy", "scipy", "gymnasium", "torch", "stable-baselines3")
LONGEST_ERROR = 500

# A Dask worker may have several threads, and SB3 draws from the process's one generator.
_ONE_AT_A_TIME = threading.Lock()


@dataclass
class Outcome:
    """A job's results. Each value has one entry a run, and each curve is [step, run]."""

    values: dict[str, Any]
    curves: dict[str, tuple[Floats, Floats]] = field(default_factory=dict)
    tables: dict[str, Floats] = field(default_factory=dict)
    agent: Any = None


def attempt(job: Job) -> tuple[list[Row], dict[str, str]] | str:
    """The job's records and the versions that made them, or else what went wrong."""
    try:
        with _ONE_AT_A_TIME:
            return [record.to_row() for record in records_of(job, perform(job))], _versions()
    except (Exception, SystemExit) as error:
        return describe(error)


def describe(error: BaseException) -> str:
    """An error as the results record it."""
    text = f"{type(error).__name__}: {error}".removesuffix(": ")
    return text[:LONGEST_ERROR].encode(errors="replace").decode()


def perform(job: Job, progress_bar: bool = False) -> Outcome:
    """Do a job's runs."""
    setting = job.parts[0].setting
    speaker = setting.speaker
    seeds = np.concatenate([part.seeds[: part.size] for part in job.parts])
    temperatures = np.concatenate([np.full(p.size, p.setting.temperature) for p in job.parts])
    # A run on its own takes plain numbers, as every kind of agent does.
    seed, temperature = (x.item() if len(x) == 1 else x for x in (seeds, temperatures))
    env = setting.problem.make(1 if speaker.is_exact else setting.copies * len(seeds))
    judge = Judge(setting, env, temperature)
    wants_tables = any(part.keep is not None for part in job.parts)
    if speaker.is_exact:
        policy, values = judge.exact(speaker.name)
        tables = {"speaker": policy, "listener": judge.listener()} if wants_tables else {}
        return Outcome(values, tables=tables)

    agent = speaker.build(env, temperature, seed)
    log = _Log(judge, agent, setting.steps, job.evaluations, setting.traits.mirror)
    options = {"progress_bar": True} if progress_bar else {}  # A user's agent need not take it.
    agent.learn(setting.steps, callback=log.after_round, **options)
    log.finish()
    policy = judge.policy(agent)
    values = judge.measures(policy) | log.times(job.target) | {"batch": len(seeds)}
    tables = {"speaker": policy} if wants_tables else {}
    if wants_tables and log.has_listener:
        tables["listener"] = agent.listener_table()
    return Outcome(values, log.curves(), tables, agent)


def records_of(job: Job, outcome: Outcome) -> list[Record]:
    """One record for each part of the job."""
    count = sum(part.size for part in job.parts)
    values = {k: np.broadcast_to(np.asarray(v, float), count) for k, v in outcome.values.items()}
    records, start = [], 0
    for part in job.parts:
        own = slice(start, start + part.size)
        keeps = part.seeds[0] == part.keep
        records.append(
            Record(
                part.setting.index,
                part.seeds,
                {k: v[own].repeat(len(part.seeds) // part.size) for k, v in values.items()},
                {k: moments(steps, rows[:, own]) for k, (steps, rows) in outcome.curves.items()},
                {k: v[start] if v.ndim == 3 else v for k, v in outcome.tables.items() if keeps},
            )
        )
        start = own.stop
    return records


class _Log:
    """Scores an agent at steps that grow geometrically. Its clock stands still meanwhile."""

    def __init__(self, judge: Judge, agent: Any, budget: int, count: int, mirror: bool) -> None:
        self._judge, self._agent = judge, agent
        self.has_listener = hasattr(agent, "listener_table")
        self._reflects = mirror and not self.has_listener
        self._due = np.geomspace(budget, 1 if mirror else min(32, budget), count).round()[::-1]
        self._points: dict[str, dict[int, Floats]] = {}
        self._seconds: dict[int, float] = {}
        self._trained = 0.0
        self._score()
        self._resumed = time.perf_counter()

    def after_round(self, _: object = None) -> None:
        self._trained += time.perf_counter() - self._resumed
        if self._reflects:
            self._judge.reflect(self._judge.policy(self._agent))
        if len(self._due) and self._agent.num_timesteps >= self._due[0]:
            self._score()
        self._resumed = time.perf_counter()

    def finish(self) -> None:
        self._trained += time.perf_counter() - self._resumed
        self._score()  # Also after the last round's own score: the agent may have gone on.

    def curves(self) -> dict[str, tuple[Floats, Floats]]:
        return {
            name: (np.array(list(points), dtype=np.float64), np.stack(list(points.values())))
            for name, points in self._points.items()
        }

    def times(self, target: float) -> dict[str, Any]:
        steps, regrets = self.curves()[self._judge.followed[0]]
        seconds = np.array(list(self._seconds.values()))
        reached = regrets <= target
        first = np.where(reached.any(axis=0), reached.argmax(axis=0), len(steps))
        return {
            "steps": steps[-1],
            "seconds": seconds[-1],
            "steps_to_target": np.append(steps, np.inf)[first],
            "seconds_to_target": np.append(seconds, np.inf)[first],
        }

    def _score(self) -> None:
        steps = int(self._agent.num_timesteps)
        found = self._judge.regrets(self._judge.policy(self._agent), self._judge.followed)
        if self.has_listener:
            history = self._agent.history
            found |= {name: history[name][-1] for name in LOSSES if history.get(name)}
        for name, value in found.items():
            self._points.setdefault(name, {})[steps] = np.array(value, np.float64, ndmin=1)
        self._seconds[steps] = self._trained
        self._due = self._due[self._due > steps]


@cache
def _versions() -> dict[str, str]:
    return {"python": platform.python_version()} | {name: version(name) for name in PACKAGES}
