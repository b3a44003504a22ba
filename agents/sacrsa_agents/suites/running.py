"""The suite as one sweep."""

import os
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from sacrsa_agents.experiments import sweep
from sacrsa_agents.experiments.store import DATABASE
from sacrsa_agents.suites.scores import SuiteScores, scored
from sacrsa_agents.suites.tasks import TASKS, VERSION
from sacrsa_gym import checks
from sacrsa_gym.tables import write_csv

FIXED = {"temperature", "target_entropy", "gamma", "reference", "steps"}
RUNS, SCORES, BY_RUN, REPORT = "runs", "scores.csv", "scores_by_run.csv", "report.html"


def suite(
    agents: Any,
    seeds: int | Sequence[int] = 3,
    *,
    tasks: str | Sequence[str] = tuple(TASKS),
    out: str | os.PathLike[str] | None = None,
    **options: Any,
) -> SuiteScores:
    """Train an agent on tasks that each need one ability, and score each from 0 to 1.

    Args:
        agents: One or a list, as `sweep` takes them: a name, a class, "module:name", or a table
            with "kind", the agent's settings, and perhaps a "label".
        seeds: How many, counted from 0, or a list. Default 3.
        tasks: By default all: exploration, credit, noise, generalisation, adaptation, drift,
            low_temperature and reference.
        out: A folder for `scores.csv`, `report.html` and the runs. The same call resumes it.
            By default nothing is written.
        options: `workers`, `scheduler`, `device`, `retry_failed`, `progress_bar` and
            `evaluations`, as in `sweep`. By default each run is scored only at its end.

    Returns:
        The `SuiteScores`. A task that the agent cannot run scores 0.

    >>> scores = suite("discrete-sac", seeds=1, tasks="noise", workers=0)
    >>> scores.runs["size"].tolist(), bool(scores.table()["score"].item() > 0.5)
    ([10, 30, 80], True)
    """
    allowed = ("workers", "scheduler", "device", "retry_failed", "progress_bar", "evaluations")
    for name in options:
        checks.one_of("option of suite", name, allowed)
    for agent in agents if isinstance(agents, list | tuple) else [agents]:
        if fixed := isinstance(agent, Mapping) and FIXED & agent.keys():
            raise ValueError(f"The suite's tasks set {' and '.join(sorted(fixed))}. Leave it out.")
    options.setdefault("evaluations", 1)
    folder = None if out is None else _free_folder(out)

    chosen = [checks.one_of("task", one, TASKS) for one in _listed(tasks)]
    rungs = {f"{task} {size}": (task, size) for task in chosen for size in TASKS[task].sizes}
    problems = [
        {"name": name, "steps": TASKS[task].steps, **TASKS[task].problem(size)}
        for name, (task, size) in rungs.items()
    ]
    results = sweep(
        problems=problems,
        agents=agents,
        seeds=seeds,
        out=folder and folder / RUNS,
        check_first=False,
        **options,
    )
    scores = scored(results, rungs)
    if folder is not None:
        from sacrsa_agents.suites.report import write_suite_report

        for name, frame in (SCORES, scores.table()), (BY_RUN, scores.runs.assign(version=VERSION)):
            write_csv(folder / name, [frame.columns, *frame.itertuples(index=False)])
        write_suite_report(scores, folder / REPORT)
    return scores


def _listed(tasks: str | Sequence[str]) -> Sequence[str]:
    return [tasks] if isinstance(tasks, str) else tasks


def _free_folder(out: str | os.PathLike[str]) -> Path:
    folder = Path(out).expanduser()
    for name in SCORES, BY_RUN, REPORT:
        if (folder / name).exists() and not (folder / RUNS / DATABASE).exists():
            raise ValueError(f"{folder / name} is not from a suite. Choose another folder.")
    return folder
