"""The settings of SAC-RSA on the signalling game."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from torch import nn

from sacrsa_agents.sac_rsa.pair.networks import KINDS, MakeModule
from sacrsa_gym import checks
from sacrsa_gym.signalling import SignallingGame

SPARSITY = 0.02
MOST_MEMBERS = 1_000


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
            again. By default none ever is.

    >>> PairSettings(net_arch=[32, 32]).checked(SignallingGame()).network
    'mlp'
    """

    network: str | None = None
    net_arch: Sequence[int] | None = None
    speaker_network: MakeModule | None = None
    listener_network: MakeModule | None = None
    learning_rate: float | None = None
    sparsity: float | None = None
    batch_size: int = 100
    samples: int = 4
    speakers: int = 1
    listeners: int = 1
    reset_every: int | None = None

    def checked(self, game: SignallingGame) -> "PairSettings":
        """These settings, after a check, with the defaults that depend on the network filled in."""
        usual = "linear" if game.lexicon is None else "table"
        usual = "mlp" if self.net_arch else usual
        network = checks.one_of("network", self.network or usual, KINDS)
        for name in ("speaker_network", "listener_network"):
            make = getattr(self, name)
            if make is not None and (isinstance(make, nn.Module) or not callable(make)):
                raise ValueError(
                    f"{name} must be a function of the game that returns a new torch module, such "
                    "as a class whose constructor takes the game."
                )
        if self.learning_rate is not None:
            checks.number("learning_rate", self.learning_rate, 1e-12, 1e3)
        if self.sparsity and network != "linear":
            raise ValueError(f"sparsity acts on linear networks only, and this one is {network!r}.")
        has_room = game.messages.length >= len(game.attributes)
        usual_sparsity = SPARSITY if network == "linear" and has_room else 0
        sparsity = usual_sparsity if self.sparsity is None else self.sparsity
        return replace(
            self,
            network=network,
            net_arch=self._hidden_sizes(network),
            sparsity=checks.number("sparsity", sparsity, 0, 1e3),
            batch_size=checks.count("batch_size", self.batch_size, 1),
            samples=checks.count("samples", self.samples, 2),
            speakers=checks.count("speakers", self.speakers, 1, MOST_MEMBERS),
            listeners=checks.count("listeners", self.listeners, 1, MOST_MEMBERS),
            reset_every=self.reset_every and checks.count("reset_every", self.reset_every, 1),
        )

    def _hidden_sizes(self, network: str) -> list[int]:
        fewest, most = {"mlp": (1, 100), "gru": (1, 1)}.get(network, (0, 0))
        sizes = [64] * fewest if self.net_arch is None else self.net_arch
        if not (isinstance(sizes, list | tuple) and fewest <= len(sizes) <= most):
            raise ValueError(
                "net_arch must list the hidden layers: one or more for network='mlp', one for "
                f"'gru', and none for the others. Got {sizes!r} for {network!r}."
            )
        return [checks.integer("Each of net_arch", size, 1, 4096) for size in sizes]
