"""The speakers that a sweep can run: agents that train, and exact ones to hold them against."""

import inspect
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from sacrsa_agents.experiments.grid import checked_steps, kind_and_settings
from sacrsa_agents.experiments.naming import Columns, label
from sacrsa_agents.experiments.sources import Sources, imported, names_code
from sacrsa_gym import checks

_WORDS = ("referential", "sequence", "context", "repeated")
_ALL = (*_WORDS, "continuous")


@dataclass(frozen=True)
class Kind:
    """A row of `SPEAKERS`.

    Attributes:
        maker: The agent's class, or its module:name. None for a speaker that is computed.
        copies: How many copies of the environment one run steps at once.
        tabular: Whether several runs can train as one array program, given index observations.
        by_default: Whether it takes part when no agents are named.
    """

    title: str
    environments: tuple[str, ...]
    maker: str | Callable[..., Any] | None = None
    copies: int = 1
    tabular: bool = False
    by_default: bool = True


SPEAKERS = {
    "rsa": Kind("RSA", ("referential",)),
    "rsa-literal": Kind("RSA as if literal", ("referential",)),
    "optimum": Kind("Optimum", ("sequence", "context", "continuous")),
    "upper-bound": Kind("Upper bound (knows its partner)", ("repeated",)),
    "best-gaussian": Kind("Best squashed Gaussian", ("continuous",)),
    "bayesian": Kind("Bayesian speaker", ("repeated",)),
    "sac-rsa": Kind("SAC-RSA", ("referential",), "sacrsa_agents:SACRSA", 16, tabular=True),
    "discrete-sac": Kind("Discrete SAC", _WORDS, "sacrsa_agents.sac:DiscreteSAC", 16, tabular=True),
    "sac": Kind("SAC", ("continuous",), "sacrsa_agents.sac:SAC", 8),
    "sb3-sac": Kind("SB3 SAC", ("continuous",), "sacrsa_agents.baselines:SB3SAC", 8),
    "ppo": Kind("PPO", _WORDS, "sacrsa_agents.baselines:PPO", 64),
    "a2c": Kind("A2C", _WORDS, "sacrsa_agents.baselines:A2C", 64),
    "dqn": Kind("DQN", _WORDS, "sacrsa_agents.baselines:DQN", 64),
    "maskable-ppo": Kind(
        "MaskablePPO", _WORDS, "sacrsa_agents.baselines:MaskablePPO", 64, by_default=False
    ),
}


@dataclass(frozen=True)
class Speaker:
    """A kind of speaker with its settings. `copies` and `steps` are None unless given."""

    name: str
    kind: Kind
    settings: dict[str, Any]
    columns: Columns
    copies: int | None
    steps: int | None

    @property
    def is_exact(self) -> bool:
        return self.kind.maker is None

    @property
    def title(self) -> str:
        """As "PPO learning_rate=0.01"."""
        number = self.columns["agent"].partition(" ")[2]
        settings = label(self.columns, list(self.columns)[1:])
        return " ".join(filter(None, [self.kind.title, number, settings]))

    def build(self, env: Any, temperature: Any, seed: Any) -> Any:
        """An untrained agent."""
        maker: Any = self.kind.maker
        maker = imported(maker) if isinstance(maker, str) else maker
        parameters = inspect.signature(maker).parameters.values()
        discounts = any(one.name == "gamma" or one.kind is one.VAR_KEYWORD for one in parameters)
        # Regret is undiscounted, and every episode ends.
        settings = {"gamma": 1.0} | self.settings if discounts else self.settings
        return maker(env, temperature=temperature, seed=seed, **settings)


def speaker_of(spec: Any, columns: Columns, sources: Sources) -> Speaker:
    """The speaker that an entry of `agents` stands for."""
    name, settings = kind_and_settings("agents", spec)
    if callable(name) or names_code(name):
        maker = name if callable(name) else sources.code(name)
        name, kind = _own(maker, columns["agent"].partition(" ")[0])
    else:
        kind = SPEAKERS[checks.one_of("agent", name, SPEAKERS)]
    if kind.maker is None and settings:
        raise ValueError(f"{name} is computed, so it takes no settings; remove {list(settings)}.")
    for key in settings.keys() & {"seed", "temperature"}:
        raise ValueError(f"{key} is set for all agents at once, not among one agent's settings.")
    copies, steps = settings.pop("num_envs", None), settings.pop("steps", None)
    if copies is not None:
        checks.integer("num_envs", copies, 1, 100_000)
    return Speaker(name, kind, settings, columns, copies, checked_steps(steps))


def _own(maker: Any, title: str) -> tuple[str, Kind]:
    """A class is one of ours, given as itself, or else the user's own."""
    if not callable(maker):
        raise ValueError(f"An agent must be a class or a function, and {title} is neither.")
    if str(getattr(maker, "__module__", "")).startswith("sacrsa_agents."):
        for name, kind in SPEAKERS.items():
            if str(kind.maker).endswith(f":{maker.__name__}"):
                return name, kind
    return title, Kind(title, _ALL, maker, copies=16)
