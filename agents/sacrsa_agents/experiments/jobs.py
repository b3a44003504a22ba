"""Jobs: the runs that train together, and how a worker trains them and scores them on the way."""

import platform
import threading
import time
from bisect import bisect
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cache, partial
from importlib.metadata import version
from itertools import chain, groupby, islice
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from sacrsa_agents.exact import is_exact
from sacrsa_agents.experiments.plan import Setting
from sacrsa_agents.experiments.store import Record, Row
from sacrsa_agents.intervals import moments
from sacrsa_agents.measures import MEASURES, PairJudge, SpeakerJudge, is_pair
from sacrsa_agents.plugin import calls_back, learn_more
from sacrsa_gym.probability import Floats

PACKAGES = ("sacrsa", "numpy", "scipy", "gymnasium", "torch", "stable-baselines3")
BATCH_COPIES = 64_000
KEPT_SETTINGS, KEPT_CELLS = 500, 10_000_000  # Whose tables are stored.
KEPT_CURVES = 100_000  # Runs. A larger sweep stores only the curves' means and spreads.
FIRST_SCORE = 32  # Steps. Against the mirror a step can be a whole update, so it is 1 there.
MIRROR_ROUND = 100  # Steps after which the mirror adapts to an agent that reports no rounds.
RESERVED = {"setting", "seed", "steps", *MEASURES}

Curves: TypeAlias = dict[str, tuple[list[int], Floats]]
"""For each metric, the steps at which it was taken, and its values `[step, run]`."""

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


class JobResult(NamedTuple):
    """A job's records and the versions of the packages that made them, or else an error."""

    rows: list[Row]
    packages: dict[str, str]
    error: str = ""


def jobs_of(
    settings: list[Setting], manifest: Mapping[str, Any], stored: Sequence[Record] = ()
) -> Iterator[Job]:
    """Jobs for all the runs that are not `stored`. They do not depend on the number of workers."""
    seeds, finished = manifest["seeds"], defaultdict(set)
    for record in stored:
        finished[record.setting].update(record.seeds.tolist())
    games = [one.problem.game for one in settings[:KEPT_SETTINGS]]
    cells = np.cumsum([0 if game is None else game.truth.size for game in games])
    with_tables = range(np.count_nonzero(cells <= KEPT_CELLS))
    keeps_curves = len(settings) * len(seeds) <= KEPT_CURVES

    def runs_of(number: int) -> Iterator[Run]:
        setting, done = settings[number], finished.pop(number, ())
        left = [seed for seed in seeds if seed not in done]
        for own in (
            [left] if left and is_exact(setting.speaker.maker) else ([seed] for seed in left)
        ):
            yield Run(number, setting, own, number in with_tables and own[0] == seeds[0])

    alike = defaultdict(list)  # Settings that differ only in temperature.
    for number, one in enumerate(settings):
        objective = one.problem.objective["gamma"], id(one.problem.objective["reference"])
        alike[one.problem.make, one.speaker, one.steps, objective].append(number)
    for numbers in alike.values():
        first, runs = settings[numbers[0]], chain.from_iterable(map(runs_of, numbers))
        room = max(1, min(first.traits.runs, BATCH_COPIES // (first.copies or 1)))
        while batch := list(islice(runs, room)):
            yield Job(batch, manifest["target"], manifest["evaluations"], keeps_curves)


def attempt(job: Job) -> JobResult:
    """Do a job, whatever goes wrong."""
    try:
        with _ONE_AT_A_TIME:
            return JobResult([record.to_row() for record in perform(job)[0]], _versions())
    except (Exception, SystemExit) as error:
        return JobResult([], {}, describe(error))


def describe(error: BaseException) -> str:
    """An error as the results record it."""
    text = f"{type(error).__name__}: {error}".removesuffix(": ")
    return text[:500].encode(errors="replace").decode()


def perform(job: Job, progress_bar: bool = False) -> tuple[list[Record], Any]:
    """Do a job's runs. Returns one record for each of its settings, and the trained agent."""
    setting = job.runs[0].setting
    seed: Any = np.array([run.seeds[0] for run in job.runs])
    temperature: Any = np.array([run.setting.problem.objective["temperature"] for run in job.runs])
    if len(job.runs) == 1:  # Every kind of agent takes plain numbers.
        seed, temperature = seed.item(), temperature.item()
    copies, make = setting.copies, setting.problem.make
    env = make(None if copies is None else copies * len(job.runs))
    if is_pair(env.metadata):
        judge: Any = PairJudge(env)
    else:
        objective = setting.problem.objective | {"temperature": temperature}
        judge = SpeakerJudge(env, make, objective, setting.speaker.settings)
        if copies is None:
            env.reset(seed=seed)  # A user's agent may never seed its environment.

    curves: Curves = {}
    if is_exact(setting.speaker.maker):
        agent = setting.speaker.maker
        values = judge.exact(agent)
    else:
        agent = setting.build(env, temperature, seed)
        values, curves = _Training(judge, agent, env, job).run(progress_bar)
    return list(_records(job, values, curves, partial(judge.tables, agent))), agent


def _records(
    job: Job, values: dict[str, Any], curves: Curves, tables: Callable[[slice], Any]
) -> Iterator[Record]:
    """Share out a batch's numbers among its settings."""
    values = {name: np.full(len(job.runs), value, float) for name, value in values.items()}
    start = 0
    for number, group in groupby(job.runs, lambda run: run.number):
        runs = list(group)
        own = slice(start, start + len(runs))
        start = own.stop
        seed_curves = {name: rows[:, own] for name, (_, rows) in curves.items()}
        yield Record(
            number,
            np.concatenate([run.seeds for run in runs]),
            {name: column[own].repeat(len(runs[0].seeds)) for name, column in values.items()},
            {name: moments(steps, seed_curves[name]) for name, (steps, _) in curves.items()},
            seed_curves if job.keeps_seed_curves else {},
            tables(own) if runs[0].keeps_tables else {},
        )


class _Training:
    """Trains an agent, and scores it at steps that grow geometrically, with the clocks stopped."""

    def __init__(self, judge: SpeakerJudge | PairJudge, agent: Any, env: Any, job: Job) -> None:
        self._judge, self._agent, self._job = judge, agent, job
        self._env = getattr(env, "unwrapped", env)
        self._budget = job.runs[0].setting.steps
        self._is_mirror = job.runs[0].setting.problem.metadata.get("open_seat")
        first = 1 if self._is_mirror else min(FIRST_SCORE, self._budget)
        later = np.geomspace(first, self._budget, job.evaluations).round()[:-1].tolist()
        self._due = [0, *later] if later else []  # When to score, before the end.
        self._steps = 0
        self._points: dict[str, dict[int, Floats]] = defaultdict(dict)  # By metric and step.
        self._seconds_at: dict[int, Floats] = {}  # By step: on the clock, and of the processor.
        self._seconds, self._resumed = np.zeros(2), _clocks()

    def run(self, progress_bar: bool) -> tuple[dict[str, Any], Curves]:
        """The final measures and the times, and the curves."""
        self._after_round()
        if calls_back(self._agent):
            options = {"progress_bar": True} if progress_bar else {}  # A user's need not take it.
            self._agent.learn(self._budget, callback=self._after_round, **options)
        else:
            self._learn_in_rounds()
        self._pause()
        final = self._judge.measures(self._agent, final=True)
        self._note({name: final[name] for name in self._judge.followed})
        curves = {
            name: (list(points), np.stack(list(points.values())))
            for name, points in self._points.items()
        }
        return final | self._times(curves), curves

    def _learn_in_rounds(self) -> None:
        """For an agent with no callback: one call of `learn` from each score to the next."""
        while self._steps < self._budget:
            goal = int(self._due[0]) if self._due else self._budget
            if self._is_mirror:
                goal = min(goal, self._steps + MIRROR_ROUND)
            # An agent that trains in whole rollouts may have fallen behind.
            learn_more(self._agent, goal - (self._steps_taken() or self._steps))
            self._steps = goal
            self._after_round()

    def _after_round(self, _: object = None) -> None:
        self._pause()
        self._judge.after_round(self._agent)
        if self._due and self._due[0] <= self._steps < self._budget:
            self._note(self._judge.measures(self._agent, final=False))
        self._resumed = _clocks()

    def _pause(self) -> None:
        self._seconds = self._seconds + (_clocks() - self._resumed)
        self._steps = max(self._steps, self._steps_taken())

    def _steps_taken(self) -> int:
        """As the agent or a single environment has counted them; 0 if neither has."""
        counts = getattr(self._agent, "num_timesteps", 0), getattr(self._env, "steps_taken", 0)
        return int(max(counts))

    def _note(self, measures: Mapping[str, Any]) -> None:
        for name, value in {**_own_metrics(self._agent), **measures}.items():
            with suppress(TypeError, ValueError):  # An agent may log what is not one number a run.
                self._points[name][self._steps] = np.full(len(self._job.runs), value, float)
        self._seconds_at[self._steps] = self._seconds
        del self._due[: bisect(self._due, self._steps)]

    def _times(self, curves: Curves) -> dict[str, Any]:
        """How long the training took, and when each run first reached the target."""
        steps = list(self._seconds_at)
        wall, processor = np.transpose(list(self._seconds_at.values()))
        shortfall = self._judge.shortfall({name: rows for name, (_, rows) in curves.items()})
        reached = shortfall <= self._job.target
        first, ever = reached.argmax(axis=0), reached.any(axis=0)
        return {
            "steps": steps[-1],
            "seconds": wall[-1],
            "processor_seconds": processor[-1] / len(self._job.runs),
            "steps_to_target": np.where(ever, np.take(steps, first), np.inf),
            "seconds_to_target": np.where(ever, wall[first], np.inf),
            "batch": len(self._job.runs),
        }


def _own_metrics(agent: Any) -> dict[str, Any]:
    """The latest entry of each list in the agent's `history`, but for names that results use."""
    history = getattr(agent, "history", None)
    if not isinstance(history, Mapping):
        return {}
    return {
        str(name): entries[-1]
        for name, entries in history.items()
        if isinstance(entries, list) and entries and name not in RESERVED
    }


def _clocks() -> Floats:
    return np.array([time.perf_counter(), time.process_time()])


@cache
def _versions() -> dict[str, str]:
    return {"python": platform.python_version()} | {name: version(name) for name in PACKAGES}
