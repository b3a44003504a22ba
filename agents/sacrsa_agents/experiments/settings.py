"""A sweep spelled out as settings: each speaker on each problem that it fits."""

import inspect
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any

from sacrsa_agents.core.traits import Traits, declares_traits
from sacrsa_agents.exact import ExactSpeaker
from sacrsa_agents.experiments.digests import code_digest
from sacrsa_agents.experiments.labels import Columns, Namer, blaming, label
from sacrsa_agents.experiments.problems import Environment, Problem, environments_of, problems_in
from sacrsa_agents.experiments.specification import (
    MAX_STEPS,
    Sources,
    Specification,
    bounded,
    split_kind,
)
from sacrsa_agents.measures import is_pair
from sacrsa_agents.plugin import build_agent, calls_back, takes
from sacrsa_agents.registry import SPEAKERS, imported
from sacrsa_gym import checks
from sacrsa_gym.policies import probability_function

FEW_COPIES = 16
FEWEST_STEPS_A_COPY = 64


@dataclass(frozen=True, eq=False)
class Speaker:
    """An entry of `agents`. Its `label`, `steps` and `num_envs` are for the sweep, if given."""

    maker: Any
    settings: dict[str, Any]
    columns: Columns
    digest: str
    label: str | None = None
    steps: int | None = None
    num_envs: int | None = None

    @property
    def name(self) -> str:
        return self.columns["agent"]

    @property
    def is_exact(self) -> bool:
        return isinstance(self.maker, type) and issubclass(self.maker, ExactSpeaker)


@dataclass(frozen=True)
class Setting:
    """One speaker on one problem."""

    problem: Problem
    speaker: Speaker
    traits: Traits

    @property
    def steps(self) -> int:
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

    def build(self, env: Any, temperature: Any, seed: Any) -> Any:
        """An untrained agent, for problems of this temperature: a number, or one for each run."""
        temperature = temperature + self.traits.least_temperature * (temperature == 0)
        arguments = self.problem.objective | {"temperature": temperature} | self.speaker.settings
        if arguments["reference"] is not None and not declares_traits(self.speaker.maker):
            arguments["reference"] = probability_function(arguments["reference"], env, "reference")
        return build_agent(self.speaker.maker, env, seed=seed, **arguments)


def settings_of(
    specification: Specification, sources: Sources, default_agents: Iterable[str] = SPEAKERS
) -> list[Setting]:
    """Every setting of a sweep. Any mistake in it raises ValueError here."""
    namer, settings = Namer(), list[Setting]()
    misfits: dict[str, tuple[Environment, Any]] = {}
    for name_column, grid in specification.grids():
        are_named = grid["agents"][0] is not None
        entries = grid["agents"] if are_named else default_agents
        speakers = [_speaker(entry, specification.device, sources, namer) for entry in entries]
        for environment, env in environments_of(grid, sources, namer):
            fitting = {}
            for speaker in speakers:
                traits = _traits(speaker, environment, env)
                if traits and (are_named or traits.by_default):
                    fitting[speaker] = traits
                elif are_named:
                    misfits[speaker.name] = environment, env
            if not fitting:
                raise _misfit(speakers[0].name, environment, env)
            for problem in problems_in(environment, env, grid, sources, namer):
                problem = replace(problem, columns=name_column | problem.columns)
                for speaker, traits in fitting.items():
                    if are_named or traits.takes_reference or "reference" not in problem.columns:
                        settings.append(Setting(problem, speaker, traits))
                bounded(len(settings))
    for unused in misfits.keys() - {setting.speaker.name for setting in settings}:
        raise _misfit(unused, *misfits[unused])
    return settings


def try_agents(settings: list[Setting]) -> None:
    """Build an agent for each value of each agent setting: not for each combination of them."""
    tried: set[object] = set()
    temperatures = [one.problem.columns["temperature"] for one in settings]
    extremes = {min(temperatures), max(temperatures)}
    for setting in settings:
        speaker, problem = setting.speaker, setting.problem.columns
        where = (speaker.name, problem["environment"], setting.problem.metadata.get("open_seat"))
        objective = (problem.get("gamma", 1) == 1, "reference" in problem)
        values = [*speaker.columns.items(), *(extremes & {problem["temperature"]}), objective]
        untried = {(where, value) for value in values} - tried
        if untried and not speaker.is_exact:
            tried |= untried
            with blaming(speaker.columns):
                env = setting.problem.environment.make(setting.copies)
                setting.build(env, problem["temperature"], 0)


def _speaker(entry: Any, device: str | None, sources: Sources, namer: Namer) -> Speaker:
    columns = namer.columns("agent", entry)
    with blaming(columns):
        kind, settings = split_kind("agents", entry)
        if not callable(maker := sources.code(kind)):
            maker = imported(SPEAKERS[checks.one_of("agent", kind, SPEAKERS)])
        elif declares_traits(maker):  # One of ours, given as itself, goes by its usual name.
            names = (name for name, path in SPEAKERS.items() if path.endswith(f":{maker.__name__}"))
            columns["agent"] = next(names, columns["agent"])
        if "seed" in settings:
            raise ValueError("seed is set for all agents at once, not among one agent's settings.")
        title = str(settings.pop("label")) if "label" in settings else None
        speaker = Speaker(maker, settings, columns, code_digest(maker), title)
        if speaker.is_exact and settings:
            raise ValueError(f"{kind} is computed, so it takes no settings; remove {[*settings]}.")
        counts: dict[str, Any] = {
            key: checks.count(key, settings.pop(key), 1, most)
            for key, most in (("steps", MAX_STEPS), ("num_envs", 100_000))
            if key in settings
        }
        if device is not None and "device" in inspect.signature(maker).parameters:
            settings.setdefault("device", device)
    return replace(speaker, **counts)


def _traits(speaker: Speaker, environment: Environment, env: Any) -> Traits | None:
    """How the speaker trains in this environment, or None if it does not fit."""
    if declares_traits(speaker.maker):
        traits = speaker.maker.traits(env, speaker.settings)
    else:
        traits = None if is_pair(env.metadata) else _guessed_traits(speaker, environment)
    if traits is None:
        return None
    own_settings = label(speaker.columns, list(speaker.columns)[1:])
    batches = env.metadata.get("independent_copies", True) and "temperature" not in speaker.settings
    return replace(
        traits,
        title=speaker.label or f"{traits.title} {own_settings}".rstrip(),
        runs=traits.runs if batches else 1,
    )


def _guessed_traits(speaker: Speaker, environment: Environment) -> Traits:
    """A user's agent gets a single environment, unless it has our agents' interface."""
    if hasattr(speaker.maker, "learn") and not takes(speaker.maker.learn, "callback"):
        return Traits(speaker.name)  # A class shows this without being built.
    arguments = {"temperature": 1.0, "seed": 0} | speaker.settings
    with suppress(Exception):  # Most refuse a vector environment, each in its own way.
        if calls_back(build_agent(speaker.maker, environment.make(FEW_COPIES), **arguments)):
            return Traits(speaker.name, FEW_COPIES)
    return Traits(speaker.name)


def _misfit(agent: str, environment: Environment, env: Any) -> ValueError:
    fitting = [name for name, path in SPEAKERS.items() if imported(path).traits(env, {})]
    return ValueError(
        f"{agent} does not fit the {environment.columns['environment']} environment. "
        f"Choose from: {', '.join(fitting)}."
    )
