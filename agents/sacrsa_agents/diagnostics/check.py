"""Train an agent on the ladder, and name the first part of it that is wrong."""

import inspect
import math
import traceback
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from gymnasium.vector import AutoresetMode, SyncVectorEnv

from sacrsa_agents.diagnostics import ladder
from sacrsa_agents.diagnostics.diagnosis import Diagnosis, Finding
from sacrsa_agents.diagnostics.forks import ForkEnv
from sacrsa_agents.diagnostics.ladder import Rung
from sacrsa_gym import checks
from sacrsa_gym.probability import Floats

ACTIONS = ("discrete", "continuous")
OBSERVATIONS = ("one_hot", "index")
SAMPLES = 4_000  # Of each policy: the standard error of even log-odds is then 0.03.


def check_agent(
    factory: Callable[..., Any],
    *,
    steps: int = 3_000,
    seed: int = 0,
    actions: str | None = None,
    observations: str | None = None,
) -> Diagnosis:
    """Test a maximum-entropy agent on tiny problems with exact answers.

    `factory(env, temperature=..., gamma=..., seed=...)` returns a new agent with SB3's
    `learn(steps)` and `predict(observations, deterministic=False)`. The first eight rungs share
    one training run of `steps` steps, and later runs are shorter. `actions` ("discrete" or
    "continuous") and `observations` ("one_hot" or "index") default to the first that the factory
    accepts. The result is true if no rung failed; print it to see them all.
    """
    try:
        inspect.signature(factory).bind(None, temperature=1.0, gamma=1.0, seed=0)
    except (TypeError, ValueError) as error:
        raise ValueError(
            f"factory must be callable as factory(env, temperature=, gamma=, seed=): {error}."
        ) from None
    subject = _accepted_subject(
        [
            _Subject(
                factory,
                checks.integer("steps", steps, 100, 10_000_000),
                checks.integer("seed", seed, 0, 2**32 - 1),
                checks.one_of("actions", action_kind, ACTIONS),
                checks.one_of("observations", observation_kind, OBSERVATIONS),
            )
            for observation_kind in (OBSERVATIONS if observations is None else [observations])
            for action_kind in (ACTIONS if actions is None else [actions])
        ]
    )
    findings: list[Finding] = []
    for names, stage in _STAGES:
        outcomes = stage(subject)
        for name in names:
            if any(finding.status == "failed" for finding in findings):
                findings.append(Finding(name, "skipped", "it rests on the rung that failed"))
                continue
            try:
                findings.append(next(outcomes))
            except Exception as error:  # The agent is a stranger's code: a crash is a finding.
                findings.append(Finding(name, "failed", "it crashed", _describe(error)))
    return Diagnosis(tuple(findings), subject.actions, subject.observations)


@dataclass(frozen=True)
class _Subject:
    """The agent under test, and the spaces that it is tested in."""

    factory: Callable[..., Any]
    steps: int
    seed: int
    actions: str
    observations: str
    takes_masks: bool = False

    def env(self, rungs: Sequence[Rung]) -> ForkEnv:
        return ForkEnv(*ladder.layout(rungs), self.actions, self.observations)

    def build(self, env: object) -> Any:
        return self.factory(env, temperature=ladder.TEMPERATURE, gamma=ladder.GAMMA, seed=self.seed)

    def train(self, env: object, share: float) -> Any:
        agent = self.build(env)
        agent.learn(round(self.steps * share))
        return agent

    def sample(self, agent: Any, env: ForkEnv, state: str) -> Floats:
        """Actions that the agent takes in `state`, as points."""
        observations = np.repeat([env.observe(state)], SAMPLES, axis=0)
        masks = np.repeat([env.mask(state)], SAMPLES, axis=0).astype(bool)
        extra = {"action_masks": masks} if self.takes_masks else {}
        actions, _ = agent.predict(observations, deterministic=False, **extra)
        return env.points(actions, SAMPLES)

    def weigh(self, agent: Any, env: ForkEnv, rung: Rung) -> Finding:
        rights = np.count_nonzero(self.sample(agent, env, rung.name)[:, 0] > 0)
        log_odds = math.log((rights + 0.5) / (SAMPLES - rights + 0.5))
        detail = f"log-odds {log_odds:+.2f}, exact {rung.exact:+.2f}"
        low, high = rung.band
        if low <= log_odds <= high:
            return Finding(rung.name, "passed", detail)
        return Finding(
            rung.name, "failed", detail, rung.too_left if log_odds < low else rung.too_right
        )


def _accepted_subject(candidates: list[_Subject]) -> _Subject:
    """The first candidate whose spaces the factory accepts."""
    refusals = []
    for subject in candidates:
        try:
            agent = subject.build(subject.env(ladder.BASICS))
        except Exception as error:
            refusals.append(f"{subject.actions}, {subject.observations}: {_describe(error)}")
            continue
        if not (hasattr(agent, "learn") and hasattr(agent, "predict")):
            raise ValueError(
                f"factory must return an agent with learn and predict, not {type(agent).__name__}."
            )
        masks = "action_masks" in inspect.signature(agent.predict).parameters
        return replace(subject, takes_masks=masks and subject.actions == "discrete")
    raise ValueError("factory refused every environment. " + " ".join(refusals))


def _describe(error: Exception) -> str:
    place = traceback.extract_tb(error.__traceback__)[-1]
    return f"{type(error).__name__}: {error} ({place.filename}, line {place.lineno})."


def _basics(subject: _Subject) -> Iterator[Finding]:
    # The problems share no choice, so one run learns them all, in a fraction of the updates.
    env = subject.env(ladder.BASICS)
    agent = subject.train(env, share=1)
    for rung in ladder.BASICS:
        yield subject.weigh(agent, env, rung)


def _masks(subject: _Subject) -> Iterator[Finding]:
    rung = ladder.MASKED_BACKUP
    if not subject.takes_masks:
        discrete = subject.actions == "discrete"
        reason = "predict takes no action_masks" if discrete else "actions are continuous"
        yield from (Finding(name, "skipped", reason) for name in ("masked actions", rung.name))
        return
    env = subject.env([rung])
    agent = subject.train(env, share=2 / 3)
    strays = (subject.sample(agent, env, "narrow") != env.points(0, count=1)).any(axis=1).sum()
    detail = f"{env.masked_actions_taken:,} taken in learn, {strays:,} in predict"
    if env.masked_actions_taken or strays:
        cause = "It takes masked actions. The mask applies in warm-up and in predict too."
        yield Finding("masked actions", "failed", detail, cause)
    else:
        yield Finding("masked actions", "passed", detail)
    yield subject.weigh(agent, env, rung)


def _autoreset(subject: _Subject) -> Iterator[Finding]:
    for rung, mode in [
        (ladder.NEXT_STEP, AutoresetMode.NEXT_STEP),
        (ladder.SAME_STEP, AutoresetMode.SAME_STEP),
    ]:
        envs = SyncVectorEnv([lambda rung=rung: subject.env([rung])] * 2, autoreset_mode=mode)
        try:
            agent = subject.train(envs, share=2 / 3)
        except Exception as error:  # A loud refusal corrupts nothing, and is within its rights.
            reason = f"it refuses this vector environment ({type(error).__name__})"
            yield Finding(rung.name, "skipped", reason)
        else:
            yield subject.weigh(agent, subject.env([rung]), rung)


def _seeding(subject: _Subject) -> Iterator[Finding]:
    def run() -> Floats:
        env = subject.env(ladder.BASICS)
        agent = subject.train(env, share=1 / 15)
        samples = [subject.sample(agent, env, state) for state in env.forks]
        return np.concatenate([env.tried, *samples])

    if np.array_equal(run(), run()):
        yield Finding("seeding", "passed", "two runs with one seed agree")
    else:
        cause = "Seed every generator: the networks', the replay buffer's and the action space's."
        yield Finding("seeding", "failed", "two runs with one seed differ", cause)


_STAGES = [
    ([rung.name for rung in ladder.BASICS], _basics),
    (["masked actions", ladder.MASKED_BACKUP.name], _masks),
    ([ladder.NEXT_STEP.name, ladder.SAME_STEP.name], _autoreset),
    (["seeding"], _seeding),
]
