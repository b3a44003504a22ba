"""The settings of SAC-RSA on the signalling game."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Self

from torch import nn

from sacrsa_agents.sac_rsa.pair.networks import KINDS, MakeModule
from sacrsa_gym import checks
from sacrsa_gym.signalling import SignallingGame

COUNTS: dict[str, tuple[int, ...]] = {
    "batch_size": (1,),
    "samples": (2,),
    "speakers": (1, 1000),
    "listeners": (1, 1000),
    "reset_every": (0,),
}
"""The least that each count may be, and the most."""


@dataclass(frozen=True)
class PairSettings:
    """The keyword arguments of `SACRSA` on a signalling game.

    Args:
        network: What both sides are. A "linear" network links each attribute's value directly to
            each position's symbol. An "mlp" has hidden layers, a "gru" says and hears one symbol at
            a time, and a "table" has a row for each meaning or message. The default is "linear";
            it is "mlp" if `net_arch` is given, and otherwise "table" for a `Game`.
        net_arch: The sizes of an "mlp"'s hidden layers, or of a "gru"'s one; by default [64].
        speaker_network: Your own speaker, in place of `network`: a function of the game that
            returns a torch module. The module is called with one-hot attributes [sample, value] and
            the one-hot symbols said so far [sample, position, choice], which are zeros from the
            current position on. It returns the next symbol's logits, [sample, choice].
        listener_network: Your own listener, likewise. Its module is called with one-hot messages
            [sample, position, choice], and returns each attribute's logits, [sample, value].
        learning_rate: Adam's step size. The default is 0.6 for "linear", 0.3 for "table", 0.015 for
            "mlp", 0.025 for "gru", and 0.01 for your own network.
        sparsity: The weight of a penalty on linear networks for linking one position to several
            attributes, which is what makes their languages compositional. It halves every 30
            updates. The default is 0.02, or 0 if there are fewer positions than attributes.
        batch_size: The meanings in each update; by default 100.
        samples: The messages sent for each of them; by default 4, and at least 2.
        speakers: How many speakers there are; by default 1. One, at random, plays in each update.
        listeners: The same for listeners; by default 1.
        reset_every: The steps after which the oldest listener is replaced by a new one, again and
            again. With the default, None, or with 0, none ever is.

    >>> PairSettings.given({"net_arch": [32, 32]}, SignallingGame()).network
    'mlp'
    """

    network: str = "linear"
    net_arch: Sequence[int] = ()
    speaker_network: MakeModule | None = None
    listener_network: MakeModule | None = None
    learning_rate: float | None = None
    sparsity: float = 0.02
    batch_size: int = 100
    samples: int = 4
    speakers: int = 1
    listeners: int = 1
    reset_every: int | None = None

    @classmethod
    def given(cls, settings: Mapping[str, Any], game: SignallingGame) -> Self:
        """The settings that a user's keyword arguments ask for. None asks for the default."""
        checks.known_settings("signalling game", cls, settings)
        chosen = {name: value for name, value in settings.items() if value is not None}
        for name in chosen.keys() & COUNTS:
            chosen[name] = checks.count(name, chosen[name], *COUNTS[name])
        usual = "linear" if game.lexicon is None else "table"
        chosen.setdefault("network", "mlp" if chosen.get("net_arch") else usual)
        if chosen["network"] in ("mlp", "gru"):
            chosen.setdefault("net_arch", [64])
        if chosen["network"] != "linear" or game.messages.length < len(game.attributes):
            chosen.setdefault("sparsity", 0.0)
        return cls(**chosen)

    def __post_init__(self) -> None:
        kind = KINDS[checks.one_of("network", self.network, KINDS)]
        if not isinstance(self.net_arch, list | tuple) or len(self.net_arch) not in kind.layers:
            raise ValueError(
                "net_arch must list the hidden layers: one or more for network='mlp', one for "
                f"'gru', and none for the others. Got {self.net_arch!r} for {self.network!r}."
            )
        for size in self.net_arch:
            checks.integer("Each of net_arch", size, 1, 4096)
        for name in ("speaker_network", "listener_network"):
            make = getattr(self, name)
            if make is not None and (isinstance(make, nn.Module) or not callable(make)):
                raise ValueError(
                    f"{name} must be a function of the game that returns a new torch module, such "
                    "as a class whose constructor takes the game."
                )
        if self.learning_rate is not None:
            checks.number("learning_rate", self.learning_rate, 1e-12, 1e3)
        if checks.number("sparsity", self.sparsity, 0, 1e3) and self.network != "linear":
            raise ValueError(
                f"sparsity acts on linear networks only, and this one is {self.network!r}."
            )
