"""Training one speaker on one problem, for a batch of runs, and scoring it on the way."""

import time
from bisect import bisect
from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from typing import Any, TypeAlias

import numpy as np

from sacrsa_agents.core.traits import Traits
from sacrsa_agents.evaluation.measures import MEASURES, PairScorer, SpeakerScorer, is_pair
from sacrsa_agents.evaluation.plugin import build_agent, calls_back, learn_more
from sacrsa_agents.evaluation.problems import Problem
from sacrsa_agents.evaluation.speakers import FEW_COPIES, Speaker
from sacrsa_gym.policies import probability_function
from sacrsa_gym.probability import Floats

FEWEST_STEPS_A_COPY = 64
FIRST_SCORE = 32  # Steps. Against the mirror a step can be a whole update, so it is 1 there.
MIRROR_ROUND = 100  # Steps after which the mirror adapts to an agent that reports no rounds.
RESERVED = {"setting", "seed", "steps", *MEASURES}

Curves: TypeAlias = dict[str, tuple[list[int], Floats]]
"""For each metric, the steps at which it was taken, and its values `[step, run]`."""


@dataclass(frozen=True)
class Setting:
    """One speaker on one problem. A run is a setting and a seed."""

    problem: Problem
    speaker: Speaker
    traits: Traits

    @property
    def steps(self) -> int:
        """The budget of each run."""
        if self.speaker.is_exact:
            return 0
        given = self.speaker.steps or self.problem.columns.get("steps")
        return given or self.traits.steps or self.problem.usual_steps

    @property
    def copies(self) -> int | None:
        """Of the environment, for one run. Too many would spend a small budget on the warm-up."""
        if self.speaker.num_envs or self.traits.copies is None:
            return self.speaker.num_envs
        return min(self.traits.copies, max(FEW_COPIES, self.steps // FEWEST_STEPS_A_COPY))

    def objective(self, temperature: Any) -> dict[str, Any]:
        """The problem's objective at this temperature, as keywords for an agent or for `regret`."""
        problem = self.problem
        return {"temperature": temperature, "gamma": problem.gamma, "reference": problem.reference}

    def build(self, env: Any, temperature: Any, seed: Any) -> Any:
        """An untrained agent. `temperature` and `seed` are numbers, or have one for each run."""
        temperature = temperature + self.traits.least_temperature * (temperature == 0)
        arguments = self.objective(temperature) | self.speaker.arguments
        if arguments["reference"] is not None and not self.speaker.declares_traits:
            arguments["reference"] = probability_function(arguments["reference"], env, "reference")
        return build_agent(self.speaker.maker, env, seed=seed, **arguments)


@dataclass(frozen=True)
class Evaluation:
    """What `evaluate` found.

    Attributes:
        agent: The trained agent, or the exact speaker.
        values: The final measures and the times, each with one number for a run.
        curves: The measures that were taken during training, and the agent's own metrics.
        tables: Gives what a report shows of a slice of the runs.
    """

    agent: Any
    values: dict[str, Floats]
    curves: Curves
    tables: Callable[[slice], dict[str, Any]]


def evaluate(
    setting: Setting,
    seeds: Sequence[int],
    temperatures: Sequence[float],
    target: float,
    evaluations: int,
    progress_bar: bool = False,
) -> Evaluation:
    """Train one agent for a batch of runs, each a seed and a temperature, and score them.

    The `temperatures` stand in for the problem's, so that settings which differ only in that can
    share a batch. `target` is the regret whose steps and seconds are recorded, and `evaluations` is
    the most times that the runs are scored after they start.
    """
    runs, speaker, make = len(seeds), setting.speaker, setting.problem.make
    # Every kind of agent takes plain numbers, but only some take arrays.
    seed, temperature = (np.array(one) if runs > 1 else one[0] for one in (seeds, temperatures))
    env = make(None if setting.copies is None else setting.copies * runs)
    if is_pair(env.metadata):
        scorer: Any = PairScorer(env)
    else:
        scorer = SpeakerScorer(env, make, setting.objective(temperature), speaker.arguments)
        if setting.copies is None:
            env.reset(seed=seed)  # A user's agent may never seed its environment.

    curves: Curves = {}
    if speaker.is_exact:
        agent, values = speaker.maker, scorer.exact(speaker.maker)
    else:
        agent = setting.build(env, temperature, seed)
        training = _Training(scorer, agent, env, runs, setting.steps, evaluations)
        values, curves = training.run(target, progress_bar)
    by_run = {name: np.full(runs, value, float) for name, value in values.items()}
    return Evaluation(agent, by_run, curves, partial(scorer.tables, agent))


class _Training:
    """Trains an agent, and scores it at steps that grow geometrically, with the clocks stopped."""

    def __init__(
        self,
        scorer: SpeakerScorer | PairScorer,
        agent: Any,
        env: Any,
        runs: int,
        budget: int,
        evaluations: int,
    ) -> None:
        self._scorer, self._agent, self._runs, self._budget = scorer, agent, runs, budget
        self._env = getattr(env, "unwrapped", env)
        self._is_mirror = env.metadata.get("open_seat")
        first = 1 if self._is_mirror else min(FIRST_SCORE, budget)
        later = np.geomspace(first, budget, evaluations).round()[:-1].tolist()
        self._due = [0, *later] if later else []  # When to score, before the end.
        self._steps = 0
        self._points: dict[str, dict[int, Floats]] = defaultdict(dict)  # By metric and step.
        self._seconds_at: dict[int, Floats] = {}  # By step: on the clock, and of the processor.
        self._seconds, self._resumed = np.zeros(2), _clocks()

    def run(self, target: float, progress_bar: bool) -> tuple[dict[str, Any], Curves]:
        """The final measures and the times, and the curves."""
        self._after_round()
        if calls_back(self._agent):
            options = {"progress_bar": True} if progress_bar else {}  # A user's need not take it.
            self._agent.learn(self._budget, callback=self._after_round, **options)
        else:
            self._learn_in_rounds()
        self._pause()
        final = self._scorer.measures(self._agent, final=True)
        self._note({name: final[name] for name in self._scorer.followed})
        curves = {
            name: (list(points), np.stack(list(points.values())))
            for name, points in self._points.items()
        }
        return final | self._times(curves, target), curves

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
        self._scorer.after_round(self._agent)
        if self._due and self._due[0] <= self._steps < self._budget:
            self._note(self._scorer.measures(self._agent, final=False))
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
                self._points[name][self._steps] = np.full(self._runs, value, float)
        self._seconds_at[self._steps] = self._seconds
        del self._due[: bisect(self._due, self._steps)]

    def _times(self, curves: Curves, target: float) -> dict[str, Any]:
        """How long the training took, and when each run first reached the target."""
        steps = list(self._seconds_at)
        wall, processor = np.transpose(list(self._seconds_at.values()))
        shortfall = self._scorer.shortfall({name: rows for name, (_, rows) in curves.items()})
        reached = shortfall <= target
        first, ever = reached.argmax(axis=0), reached.any(axis=0)
        return {
            "steps": steps[-1],
            "seconds": wall[-1],
            "processor_seconds": processor[-1] / self._runs,
            "steps_to_target": np.where(ever, np.take(steps, first), np.inf),
            "seconds_to_target": np.where(ever, wall[first], np.inf),
            "batch": self._runs,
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
