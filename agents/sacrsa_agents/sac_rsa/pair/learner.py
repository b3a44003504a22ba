"""One update of SAC-RSA on the signalling game: play a batch, and descend the shared loss."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Generic, Literal

import numpy as np
import torch
from torch import Tensor

from sacrsa_agents.sac.streams import Streams
from sacrsa_agents.sac.training import adam, descend, tensors_of
from sacrsa_agents.sac_rsa.pair.losses import link_penalty, sampled_loss
from sacrsa_agents.sac_rsa.pair.networks import KINDS, OWN
from sacrsa_agents.sac_rsa.pair.settings import PairSettings
from sacrsa_agents.sac_rsa.pair.sides import ListenerNetwork, Network, SpeakerNetwork
from sacrsa_gym import checks
from sacrsa_gym.probability import Floats
from sacrsa_gym.signalling import SignallingGame

BETAS = (0.5, 0.9)
"""Adam's memories are short, since each side's problem changes as the other side learns."""
METRICS = ("actor_loss", "critic_loss", "entropy", "success")


@dataclass(frozen=True)
class Member(Generic[Network]):
    """One speaker or listener of the population, in every run."""

    network: Network
    optimiser: torch.optim.Optimizer

    def penalty(self) -> Tensor | float:
        """Its `link_penalty`, by the count of its own updates; 0 unless it is linear."""
        links = self.network.links()
        if links is None:
            return 0.0
        updates = next(iter(self.optimiser.state.values()))["step"]
        return link_penalty(links, updates)


class PairLearner:
    """The speakers and listeners of every run, and the update that trains them."""

    def __init__(
        self,
        game: SignallingGame,
        seeds: Sequence[int],
        temperature: Floats,
        settings: PairSettings,
        device: torch.device,
    ) -> None:
        self.game, self.settings, self._device = game, settings, device
        self._seeds = tuple(seeds)
        self.steps_an_update = settings.batch_size * settings.samples
        width = game.messages.length * len(game.messages.numbers) + sum(game.attributes)
        fix = "Use a smaller batch_size, or fewer runs at once."
        checks.cells("One update", len(seeds) * self.steps_an_update * width, fix, 2**28)
        self._temperature = self._tensor(temperature).float()[:, None, None]
        self._for_weights, self._for_play = Streams(seeds, purpose=0), Streams(seeds, purpose=1)
        self.speakers = [self._new_member("speaker") for _ in range(settings.speakers)]
        self.listeners = [self._new_member("listener") for _ in range(settings.listeners)]

    @torch.enable_grad()
    def update(self, steps: int) -> dict[str, Floats]:
        """The update that follows `steps` steps. Returns its metrics, each [run]."""
        self._reset_a_listener(steps)
        speaker, listener = self._partners(steps)
        with torch.random.fork_rng(devices=[]):  # For dropout, in a network of the user's own.
            torch.default_generator.manual_seed(hash((self._seeds, steps)))
            log_policy, log_belief, cost = self._play(speaker.network, listener.network)
        loss = sampled_loss(log_policy, log_belief - cost, self._temperature)
        sparsity = self.settings.sparsity
        penalty = sparsity * (speaker.penalty() + listener.penalty()) if sparsity else 0
        descend(loss + penalty, speaker.optimiser, listener.optimiser)
        with torch.no_grad():
            means = torch.stack([-log_belief, -log_policy, log_belief.exp()]).mean((2, 3))
            metrics = torch.cat([loss[None], means]).double().cpu().numpy()
        if not np.isfinite(metrics).all():
            raise FloatingPointError("The loss is no longer finite. Lower the learning_rate.")
        return dict(zip(METRICS, metrics, strict=True))

    def _play(
        self, speaker: SpeakerNetwork, listener: ListenerNetwork
    ) -> tuple[Tensor, Tensor, Tensor]:
        """log π(u|m), log L(m|heard) and cost(u), each [run, meaning, sample]."""
        game, batch, samples = self.game, self.settings.batch_size, self.settings.samples
        candidates = self._tensor(game.training.draw(self._uniform(batch, 1 + game.distractors)))
        meanings = candidates[..., 0]  # Their distractors follow.
        speaking, hearing = self._uniform(2, batch, samples, game.messages.length).swapaxes(0, 1)

        messages, log_policy = speaker(meanings, self._tensor(speaking))
        said = messages.cpu().numpy()
        heard = self._tensor(game.messages.hear(said, hearing))
        log_beliefs = listener(heard.flatten(1, 2), candidates.repeat_interleave(samples, dim=1))
        if game.distractors:
            log_beliefs = log_beliefs.log_softmax(-1)
        cost = self._tensor(game.messages.cost(said)).float()
        return log_policy, log_beliefs[..., 0].view_as(log_policy), cost

    def _partners(self, steps: int) -> tuple[Member[SpeakerNetwork], Member[ListenerNetwork]]:
        """A speaker and a listener at random, the same in every run."""
        sizes = [len(self.speakers), len(self.listeners)]
        speaker, listener = np.random.default_rng(steps).integers(sizes)
        return self.speakers[speaker], self.listeners[listener]

    def _reset_a_listener(self, steps: int) -> None:
        """Replace the oldest listener, if the last update passed a multiple of `reset_every`."""
        every = self.settings.reset_every
        if every and steps and steps // every > (steps - self.steps_an_update) // every:
            self.listeners = [*self.listeners[1:], self._new_member("listener")]

    def tensors(self) -> dict[str, Tensor]:
        """Everything that the rest of the run depends on."""
        parts: dict[str, Any] = {"first_weights": self._for_weights, "luck": self._for_play}
        sides: dict[str, list[Any]] = {"speaker": self.speakers, "listener": self.listeners}
        for role, members in sides.items():
            for place, one in enumerate(members):
                parts |= {f"{role}{place}": one.network, f"{role}{place}_adam": one.optimiser}
        return tensors_of(**parts)

    def _new_member(self, role: Literal["speaker", "listener"]) -> Member[Any]:
        settings = self.settings
        own = getattr(settings, f"{role}_network")
        kind, arguments = (OWN, [own]) if own else (KINDS[settings.network], settings.net_arch)
        network = getattr(kind, role)(self.game, self._for_weights, *arguments).to(self._device)
        rate = settings.learning_rate or kind.learning_rate
        return Member(network, adam(network, rate, betas=BETAS))

    def _uniform(self, *shape: int) -> Floats:
        """[run, *shape], in float64, which a prior over a million meanings needs."""
        return self._for_play.integers(2**53, *shape).numpy() / 2**53

    def _tensor(self, array: np.ndarray) -> Tensor:
        return torch.as_tensor(array, device=self._device)
