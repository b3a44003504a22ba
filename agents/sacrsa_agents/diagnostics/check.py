"""Train an agent on the ladder, and name the first part of it that is wrong."""

import inspect
from collections.abc import Callable, Iterator, Sequence
from contextlib import nullcontext, suppress
from typing import Any

import numpy as np
from gymnasium.vector import AutoresetMode

from sacrsa_agents.diagnostics.diagnosis import Diagnosis, Finding
from sacrsa_agents.diagnostics.ladder import BASICS
from sacrsa_agents.diagnostics.trial import Subject, Trial
from sacrsa_agents.evaluation import plugin
from sacrsa_gym import checks
from sacrsa_gym.probability import Floats

ACTIONS = ("discrete", "continuous")
OBSERVATIONS = ("one_hot", "index")
PROBE_STEPS = 20  # To find out which spaces an agent is written for.
LATER_SHARE, SEEDING_SHARE = 2 / 3, 1 / 15  # Of the steps that the basic rungs took.

_MASKS = ("masked actions", "masked backup")
_REFERENCE = ("reference", "reference backup")
_AUTORESET = {
    "next-step autoreset": AutoresetMode.NEXT_STEP,
    "same-step autoreset": AutoresetMode.SAME_STEP,
}
_MONTE_CARLO = "it learns from whole returns, so it has no value to bootstrap from"


def check_agent(
    factory: Callable[..., Any],
    *,
    steps: int = 3_000,
    seed: int = 0,
    actions: str | None = None,
    observations: str | None = None,
) -> Diagnosis:
    """Test a maximum-entropy agent on tiny problems with exact answers.

    Args:
        factory: A class or function, called as `factory(env, temperature=, seed=)`, and with
            `gamma=` and `reference=` if it takes them. Its agent has `learn(steps)` and a policy:
            SB3's `predict`, `action_probabilities`, `policy_table` or `log_density`.
        steps: The length of the first training run, 3,000 by default. An agent that misses a rung
            trains on, up to 16 times as long, to tell slowness from a fault.
        seed: Passed to the factory. 0 by default.
        actions: "discrete" or "continuous". By default, the first that the agent runs in.
        observations: "one_hot" or "index". By default, the first that the agent runs in.

    Returns:
        A `Diagnosis`, which is true if every rung that applies was passed. Print it to see them.

    >>> class Idle:
    ...     def __init__(self, env, temperature, seed):
    ...         self.shape = env.observation_space.n, env.action_space.n
    ...
    ...     def learn(self, steps):
    ...         pass
    ...
    ...     def policy_table(self):
    ...         return np.full(self.shape, 1 / self.shape[1])
    >>> check_agent(Idle).fault
    'reward'
    """
    try:
        optional = [name for name in ("gamma", "reference") if plugin.takes_keyword(factory, name)]
        inspect.signature(factory).bind(None, **dict.fromkeys(["temperature", "seed", *optional]))
    except (TypeError, ValueError) as error:
        raise ValueError(
            f"factory must be callable as factory(env, temperature=, gamma=, seed=): {error}."
        ) from None
    steps = checks.integer("steps", steps, 100, 10_000_000)
    seed = checks.integer("seed", seed, 0, 2**32 - 1)
    candidates = [
        Subject(factory, steps, seed, action_kind, observation_kind)
        for observation_kind in _kinds("observations", observations, OBSERVATIONS)
        for action_kind in _kinds("actions", actions, ACTIONS)
    ]
    subject = _first_that_runs(candidates)
    findings: list[Finding] = []
    for names, stage in _STAGES:
        outcomes = stage(subject)
        for name in names:
            if any(finding.status in ("failed", "slow") for finding in findings):
                findings.append(Finding(name, "skipped", "it rests on a rung that did not pass"))
                continue
            try:
                findings.append(next(outcomes))
            except Exception as error:  # The agent is a stranger's code: a crash is a finding.
                findings.append(Finding(name, "failed", "it crashed", f"{plugin.describe(error)}."))
    return Diagnosis(tuple(findings), subject.actions, subject.observations)


def _kinds(name: str, given: str | None, choices: Sequence[str]) -> Sequence[str]:
    return choices if given is None else [checks.one_of(name, given, choices)]


def _first_that_runs(candidates: list[Subject]) -> Subject:
    """The first candidate in whose spaces the agent runs. Failing that, the first that is built."""
    built, refusals = [], []
    for subject in candidates:
        try:
            trial = Trial(subject, BASICS)
            built.append(subject)
            trial.train(PROBE_STEPS)
        except plugin.NotAnAgentError:
            raise
        except Exception as error:
            refusals.append(f"{subject.actions}, {subject.observations}: {plugin.describe(error)}.")
        else:
            return subject
    if not built:
        raise ValueError("factory refused every environment. " + " ".join(refusals))
    return built[0]  # Its crash will be a finding.


def _skipped(names: Sequence[str], reason: str) -> Iterator[Finding]:
    return (Finding(name, "skipped", reason) for name in names)


def _is_monte_carlo(subject: Subject) -> bool:
    return not Trial(subject, ["whole returns"]).train(LATER_SHARE * subject.steps).misses()


def _basics(subject: Subject) -> Iterator[Finding]:
    # The problems share no choice, so one run learns them all, in a fraction of the updates.
    trial = Trial(subject, BASICS).train(subject.steps)
    findings = trial.findings(BASICS[:-1])
    subject.steps = trial.steps
    if trial.misses() != ["truncation"]:
        yield from (*findings, *trial.findings(["truncation"]))
    elif _is_monte_carlo(subject):
        yield from (*findings, *_skipped(["truncation"], _MONTE_CARLO))
    else:
        yield from trial.findings(BASICS)


def _masks(subject: Subject) -> Iterator[Finding]:
    if subject.actions != "discrete":
        yield from _skipped(_MASKS, "actions are continuous")
        return
    trial = Trial(subject, ["masked backup"])
    if hasattr(trial.agent, "predict"):
        takes_masks = plugin.predicts_with_masks(trial.agent)
    else:
        takes_masks = not trial.masked_samples()
    if not takes_masks:
        yield from _skipped(_MASKS, "its policy takes no action_masks")
        return
    trial.train(LATER_SHARE * subject.steps)
    in_learn, in_predict = trial.env.masked_actions_taken, trial.masked_samples()
    detail = f"{in_learn:,} taken in learn, {in_predict:,} in predict"
    if in_learn or in_predict:
        cause = "It takes masked actions. The mask applies in warm-up and in predict too."
        yield Finding("masked actions", "failed", detail, cause)
    else:
        yield Finding("masked actions", "passed", detail)
    yield from trial.findings(["masked backup"])


def _reference(subject: Subject) -> Iterator[Finding]:
    if subject.actions != "discrete":
        yield from _skipped(_REFERENCE, "actions are continuous")
        return
    # A factory that takes any keyword may pass the reference on, drop it, or fail on it.
    is_named = "reference" in inspect.signature(subject.factory).parameters
    trial = None
    with nullcontext() if is_named else suppress(Exception):
        trial = Trial(subject, _REFERENCE, with_reference=True)
    if trial and (is_named or getattr(trial.agent, "reference", None) is not None):
        yield from trial.train(LATER_SHARE * subject.steps).findings(_REFERENCE)
    else:
        yield from _skipped(_REFERENCE, "the factory takes no reference")


def _autoreset(subject: Subject) -> Iterator[Finding]:
    for name, mode in _AUTORESET.items():
        try:
            trial = Trial(subject, [name], autoreset=mode).train(LATER_SHARE * subject.steps)
        except Exception as error:  # A loud refusal corrupts nothing, and is within its rights.
            reason = f"it refuses this vector environment ({type(error).__name__})"
            yield from _skipped([name], reason)
            continue
        if trial.misses() and mode is AutoresetMode.SAME_STEP and _is_monte_carlo(subject):
            yield from _skipped([name], _MONTE_CARLO)
        else:
            yield from trial.findings([name])


def _seeding(subject: Subject) -> Iterator[Finding]:
    def run() -> Floats:
        trial = Trial(subject, BASICS).train(SEEDING_SHARE * subject.steps)
        return np.concatenate([trial.env.tried, *map(trial.sample, trial.env.forks)])

    if np.array_equal(run(), run()):
        yield Finding("seeding", "passed", "two runs with one seed agree")
    else:
        cause = "Seed every generator: the networks', the replay buffer's and the action space's."
        yield Finding("seeding", "failed", "two runs with one seed differ", cause)


# The rungs in order. Each stage yields a finding for each of its names, as they are asked for.
_STAGES = [
    (BASICS, _basics),
    (_MASKS, _masks),
    (_REFERENCE, _reference),
    (tuple(_AUTORESET), _autoreset),
    (("seeding",), _seeding),
]
