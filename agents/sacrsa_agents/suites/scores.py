"""From exact regrets to scores from 0 to 1."""

from dataclasses import dataclass
from functools import cache
from importlib.resources import files
from typing import Any

import gymnasium as gym
import numpy as np
import pandas as pd

from sacrsa_agents.evaluation.intervals import interquartile_means
from sacrsa_agents.experiments import Results
from sacrsa_agents.suites.tasks import TASKS, VERSION
from sacrsa_gym import regret
from sacrsa_gym.envs import ENVIRONMENTS

TUNED = "The agent changed its temperature, which is part of the task."


@dataclass(frozen=True, eq=False, repr=False)
class SuiteScores:
    """What `suite` found.

    Attributes:
        runs: One row for each `agent`, `task`, `size` and `seed`, with its `regret` and `score`.
            A run that failed scores 0, and `error` says why.
        results: The sweep behind them. None for the scores that ship with sacrsa.

    >>> stored = SuiteScores.stored()
    >>> list(stored.table().columns)
    ['agent', 'task', 'score']
    >>> stored.overall().index[0]
    'Discrete SAC'
    """

    runs: pd.DataFrame
    results: Results | None = None

    @classmethod
    def stored(cls) -> "SuiteScores":
        """The scores of our agent and of Stable-Baselines3's, from `scripts/suite_scores.py`."""
        with (files("sacrsa_agents.suites") / f"stored_v{VERSION}.csv").open("rb") as file:
            return cls(pd.read_csv(file).assign(error=""))

    def table(self) -> pd.DataFrame:
        """Each `agent`'s `score` on each `task`: the mean over its sizes and the seeds."""
        return self.runs.groupby(["agent", "task"], sort=False)[["score"]].mean().reset_index()

    def overall(self) -> pd.DataFrame:
        """For each agent, best first, the mean `score` over the tasks.

        Then the interquartile mean of the seeds' scores, `iqm`, and its 95% bootstrap interval
        from `iqm_low` to `iqm_high`.
        """
        seeds = self.runs.groupby(["agent", "seed"])[["score"]].mean().reset_index()
        means = seeds.groupby("agent")[["score"]].mean()
        middle = interquartile_means(seeds["score"], seeds["agent"])
        return means.join(middle).sort_values("score", ascending=False)

    def __repr__(self) -> str:
        table = self.table().pivot(index="task", columns="agent", values="score")
        table = table.loc[self.runs["task"].unique()]
        return pd.concat([table, table.mean().to_frame("mean").T]).round(2).to_string()


def scored(results: Results, rungs: dict[str, tuple[str, int]]) -> SuiteScores:
    """score = (naive regret − regret) / (naive regret − expert's regret), within 0 and 1.

    `rungs` gives the task and the size that each problem's name stands for.
    """
    frame = results.frame().sort_values(["setting", "seed"], ignore_index=True)
    tasks, sizes = zip(*(rungs[name] for name in frame["name"]), strict=True)
    naive, expert = np.transpose(list(map(anchors, tasks, sizes)))
    regrets = frame["held_out_regret"].fillna(frame["regret"])
    errors = frame["error"].astype(str)
    if "final_temperature" in frame:
        errors = errors.mask(frame["final_temperature"].notna(), TUNED)
    runs = {
        "agent": frame["speaker"].astype(str),
        "task": tasks,
        "size": sizes,
        "seed": frame["seed"],
        "regret": regrets,
        "score": ((naive - regrets) / (naive - expert)).clip(0, 1).where(errors == "", 0.0),
        "error": errors,
    }
    return SuiteScores(pd.DataFrame(runs), results)


@cache
def anchors(task: str, size: int) -> tuple[float, float]:
    """The regrets that score 0 and 1."""
    problem = TASKS[task].problem(size)
    env, temperature = environment_of(problem), problem["temperature"]
    naive, expert = (
        regret(env, speaker(env, temperature), temperature, reference=problem.get("reference"))
        if speaker
        else 0.0
        for speaker in (TASKS[task].naive, TASKS[task].expert)
    )
    return naive, expert


def environment_of(problem: dict[str, Any]) -> Any:
    """The environment that a problem is scored in: its held-out split, if it has one."""
    options = problem["environment"] | {
        k: problem[k] for k in problem.keys() & {"game", "listener"}
    }
    split = "held_out" if options.get("held_out") else "train"
    return gym.make(ENVIRONMENTS[options.pop("kind")], split=split, **options)
