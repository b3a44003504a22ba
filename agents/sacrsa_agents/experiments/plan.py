"""A grid spelled out as settings, with every check that can be made before anything runs."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import product
from typing import Any

from sacrsa_agents.experiments.grid import Grid, check_count, checked_steps
from sacrsa_agents.experiments.naming import Columns, differences, game_digest, label, told_apart
from sacrsa_agents.experiments.notes import notes_on
from sacrsa_agents.experiments.problems import Problem, Traits, blaming, problems_of
from sacrsa_agents.experiments.sources import Sources
from sacrsa_agents.experiments.speakers import SPEAKERS, Speaker, speaker_of
from sacrsa_gym import Game, checks

MAX_RUNS = 20_000_000
STEPS = {"continuous": 20_000}
LEAST_STEPS = 50_000
STEPS_PER_CELL = 40
MIRROR_UPDATES = 1_000


@dataclass(frozen=True)
class Setting:
    """One speaker on one problem, at one temperature, with a budget of steps."""

    index: int
    problem: Problem
    traits: Traits
    speaker: Speaker
    temperature: float
    steps: int

    @property
    def can_batch(self) -> bool:
        """Whether runs that differ only in seed and temperature can be one array program."""
        if self.speaker.is_exact:
            return self.traits.cells is not None and not self.traits.mirror
        return self._has_tables and self.traits.independent

    @property
    def copies(self) -> int:
        """How many copies of the environment a run steps at once. Large tables use more."""
        for_tables = min((self.traits.cells or 0) // 8, 1024) if self._has_tables else 0
        return self.speaker.copies or max(self.speaker.kind.copies, for_tables)

    @property
    def _has_tables(self) -> bool:
        speaker = self.speaker
        return speaker.kind.tabular and self.traits.indexed and "net_arch" not in speaker.settings


@dataclass(frozen=True)
class Plan:
    """`manifest` holds all that decides the numbers, in a form that JSON can store."""

    settings: list[Setting]
    games: dict[str, Game]
    manifest: dict[str, Any]


def make_plan(grid: Grid, sources: Sources) -> Plan:
    """The settings of `grid`. Any mistake in it raises ValueError here."""
    seeds = grid.seed_list()
    target = checks.number("target", grid.target, low=0)
    evaluations = checks.integer("evaluations", grid.evaluations, 1, 10_000)
    settings, described = [], []
    for setting, problem_columns in _settings(grid, sources):
        settings.append(setting)
        described.append(problem_columns)
    if len(settings) * len(seeds) > MAX_RUNS:
        raise ValueError(
            f"The sweep has {len(settings) * len(seeds):,} runs; the limit is {MAX_RUNS:,}. "
            "Split it into several sweeps."
        )
    _try_agents(settings)
    keys = [key for key in differences(described) or described[0] if not key.startswith("game.")]
    games = {one.problem.columns["game"]: one.traits.game for one in settings}
    manifest = {
        "seeds": list(seeds),
        "target": target,
        "evaluations": evaluations,
        "games": {name: game_digest(game) for name, game in games.items()},
        "settings": [_row(s, label(c, keys)) for s, c in zip(settings, described, strict=True)],
        "listener_digests": [setting.problem.listener_digest for setting in settings],
        "notes": notes_on(settings, described, keys, len(seeds)),
    }
    return Plan(settings, games, manifest)


def _settings(grid: Grid, sources: Sources) -> Iterator[tuple[Setting, Columns]]:
    """Each setting, with the columns that describe all of it but the speaker."""
    temperatures = [checks.number("temperature", t, low=0) for t in grid.axis("temperatures")]
    budgets = [checked_steps(steps) for steps in grid.axis("steps")]
    for name, values in (("temperatures", temperatures), ("steps", budgets)):
        if len(set(values)) < len(values):
            raise ValueError(f"{name} repeats a value. List each once.")
    if 0 in temperatures:
        raise ValueError("temperature must be above 0, since it is 1 / rationality.")
    named = grid.agents is not None
    specs = grid.axis("agents") if named else [n for n, k in SPEAKERS.items() if k.by_default]
    speakers = []
    for spec, columns in zip(specs, told_apart("agent", specs), strict=True):
        with blaming(columns):
            speakers.append(speaker_of(spec, columns, sources))
    problem_axes = (len(grid.axis(name)) for name in ("games", "environments", "listeners"))
    check_count(len(temperatures) * len(budgets) * (len(speakers) if named else 1), *problem_axes)

    index = 0
    used: set[str] = set()
    for problem, traits in problems_of(grid, sources):
        fitting = [one for one in speakers if _takes_part(one, problem, traits, named)]
        if not fitting:
            raise _misfit(speakers[0], problem.environment)
        used.update(speaker.name for speaker in fitting)
        for budget, temperature, speaker in product(budgets, temperatures, fitting):
            steps = speaker.steps or budget or _default_steps(problem, traits, speaker)
            steps = 0 if speaker.is_exact else steps
            columns = problem.columns | {"temperature": temperature}
            setting = Setting(index, problem, traits, speaker, temperature, steps)
            yield setting, columns | ({"steps": budget} if budget else {})
            index += 1
            check_count(index)
    for speaker in speakers:
        if named and speaker.name not in used:
            raise _misfit(speaker, problem.environment)


def _takes_part(speaker: Speaker, problem: Problem, traits: Traits, named: bool) -> bool:
    left_out_by_default = {
        "rsa-literal": problem.columns["listener"] == "literal",  # It would be RSA again.
        "sac-rsa": not traits.indexed,
    }
    fits = problem.environment in speaker.kind.environments
    return fits and (named or not left_out_by_default.get(speaker.name))


def _misfit(speaker: Speaker, environment: str) -> ValueError:
    fitting = [name for name, kind in SPEAKERS.items() if environment in kind.environments]
    return ValueError(
        f"{speaker.name} does not fit the {environment} environment. "
        f"Choose from: {', '.join(fitting)}."
    )


def _default_steps(problem: Problem, traits: Traits, speaker: Speaker) -> int:
    if traits.mirror and speaker.name == "sac-rsa":
        return MIRROR_UPDATES
    return max(STEPS.get(problem.environment, LEAST_STEPS), STEPS_PER_CELL * (traits.cells or 0))


def _try_agents(settings: list[Setting]) -> None:
    """Build an agent for each value of each agent setting: not for each combination of them."""
    tried: set[object] = set()
    ends = {extreme(one.temperature for one in settings) for extreme in (min, max)}
    for setting in settings:
        speaker, traits = setting.speaker, setting.traits
        where = (setting.problem.environment, traits.indexed, traits.mirror, speaker.name)
        values = [*speaker.columns.items(), *ends & {setting.temperature}]
        new = {(where, value) for value in values} - tried
        if new and not speaker.is_exact:
            tried |= new
            with blaming(speaker.columns):
                speaker.build(setting.problem.make(setting.copies), setting.temperature, 0)


def _row(setting: Setting, problem: str) -> Columns:
    speaker = setting.speaker
    return {
        "problem": problem,
        "speaker": speaker.title,
        "exact": speaker.is_exact,
        **setting.problem.columns,
        "temperature": setting.temperature,
        **speaker.columns,
        "agent": speaker.name,
        "budget": setting.steps,
    }
