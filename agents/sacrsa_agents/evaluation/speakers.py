"""The speakers that commands and sweeps take: their names, their settings, and where they fit."""

import inspect
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any

from sacrsa_agents.core.traits import Traits
from sacrsa_agents.evaluation.digests import code_digest
from sacrsa_agents.evaluation.exact import EXACT_SPEAKERS, ExactSpeaker
from sacrsa_agents.evaluation.measures import is_pair
from sacrsa_agents.evaluation.names import (
    HOW_TO_NAME_CODE,
    Columns,
    Names,
    blaming,
    imported,
    label,
    split_kind,
)
from sacrsa_agents.evaluation.plugin import build_agent, calls_back, is_ours, takes_keyword
from sacrsa_agents.evaluation.problems import MAX_STEPS, Environment
from sacrsa_gym import checks

AGENTS = {
    "sac-rsa": "sacrsa_agents:SACRSA",
    "discrete-sac": "sacrsa_agents:DiscreteSAC",
    "sac": "sacrsa_agents:SAC",
    "sb3-sac": "sacrsa_agents.baselines:SB3SAC",
    "ppo": "sacrsa_agents.baselines:PPO",
    "a2c": "sacrsa_agents.baselines:A2C",
    "dqn": "sacrsa_agents.baselines:DQN",
    "maskable-ppo": "sacrsa_agents.baselines:MaskablePPO",
}
"""Each is imported only when it is used. Its class declares the rest, as `Traits`."""
EXACT = {speaker.name: speaker for speaker in EXACT_SPEAKERS}
SPEAKERS = (*EXACT, *AGENTS)

FEW_COPIES = 16
MAX_COPIES = 100_000


@dataclass(frozen=True, eq=False)
class Speaker:
    """One entry of a sweep's `agents`.

    Attributes:
        maker: An agent's class or factory, or an `ExactSpeaker`.
        arguments: The agent's own settings, as keywords for `maker`.
        columns: The entry as the results show it.
        digest: A hash of its code, if that is the user's.
        label: Its name in tables and plots, if the entry gives one. Likewise `steps`, its budget,
            and `num_envs`, the copies of the environment for one run.
    """

    maker: Any
    arguments: dict[str, Any]
    columns: Columns
    digest: str = ""
    label: str | None = None
    steps: int | None = None
    num_envs: int | None = None

    @property
    def name(self) -> str:
        return self.columns["agent"]

    @property
    def is_exact(self) -> bool:
        return isinstance(self.maker, ExactSpeaker)

    @property
    def declares_traits(self) -> bool:
        """A user's subclass of our agents needs traits of its own: its arguments may differ."""
        maker = self.maker
        return hasattr(maker, "traits") and (is_ours(maker) or "traits" in vars(maker))

    def traits_in(self, environment: Environment) -> Traits | None:
        """How this speaker trains there, or None if it does not fit."""
        metadata = environment.example.metadata
        if self.declares_traits:
            traits = self.maker.traits(environment.example, self.arguments)
        else:
            traits = None if is_pair(metadata) else self._guessed_traits(environment)
        if traits is None:
            return None
        own_settings = label(self.columns, list(self.columns)[1:])
        can_batch = metadata.get("independent_copies", True) and "temperature" not in self.arguments
        return replace(
            traits,
            title=self.label or f"{traits.title} {own_settings}".rstrip(),
            runs=traits.runs if can_batch else 1,
        )

    def _guessed_traits(self, environment: Environment) -> Traits:
        """A user's agent gets a single environment, unless it has our agents' interface."""
        if hasattr(self.maker, "learn") and not takes_keyword(self.maker.learn, "callback"):
            return Traits(self.name)  # A class shows this without being built.
        arguments = {"temperature": 1.0, "seed": 0} | self.arguments
        with suppress(Exception):  # Most refuse a vector environment, each in its own way.
            if calls_back(build_agent(self.maker, environment.make(FEW_COPIES), **arguments)):
                return Traits(self.name, FEW_COPIES)
        return Traits(self.name)


def read_speaker(entry: Any, names: Names, device: str | None = None) -> Speaker:
    """The speaker that a name, a class, or a table with "kind" and settings asks for."""
    columns = names.columns("agent", entry)
    with blaming(columns):
        kind, settings = split_kind("agents", entry)
        maker = names.code(kind)
        if isinstance(maker, str):
            maker = _built_in(maker)
        elif not callable(maker):
            raise ValueError(f"An agent is a name, a class or a function, not {maker!r}.")
        elif name := _built_in_name(maker):
            columns["agent"] = name
        if "seed" in settings:
            raise ValueError("seed is set for all agents at once, not among one agent's settings.")
        title = str(settings.pop("label")) if "label" in settings else None
        if isinstance(maker, ExactSpeaker):
            if settings:
                raise ValueError(
                    f"{kind} is computed, so it takes no settings; remove {[*settings]}."
                )
            return Speaker(maker, {}, columns, label=title)
        steps, num_envs = (
            checks.count(key, settings.pop(key), 1, most) if key in settings else None
            for key, most in (("steps", MAX_STEPS), ("num_envs", MAX_COPIES))
        )
        if device is not None and "device" in inspect.signature(maker).parameters:
            settings.setdefault("device", device)
        return Speaker(maker, settings, columns, code_digest(maker), title, steps, num_envs)


def names_that_fit(environment: Environment) -> Iterator[str]:
    """The built-in speakers that can take part there."""
    return (name for name in SPEAKERS if _built_in(name).traits(environment.example, {}))


def _built_in(name: str) -> Any:
    try:
        checks.one_of("agent", name, SPEAKERS)
    except ValueError as error:
        raise ValueError(f"{error} {HOW_TO_NAME_CODE}") from None
    return EXACT[name] if name in EXACT else imported(AGENTS[name])


def _built_in_name(maker: Any) -> str | None:
    """The name of one of our agents, which a user may give as its class."""
    if not is_ours(maker):
        return None
    names = (name for name, path in AGENTS.items() if path.endswith(f":{maker.__name__}"))
    return next(names, None)
