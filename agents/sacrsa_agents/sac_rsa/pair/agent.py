"""What `SACRSA` returns for a signalling game."""

import os
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from sacrsa_agents.core import checkpoint
from sacrsa_agents.core.spaces import Array
from sacrsa_agents.core.trainable import Rounds, Trainable, runs_of
from sacrsa_agents.sac.training import as_device, from_arrays, threads_for, to_arrays
from sacrsa_agents.sac_rsa.pair.learner import METRICS, PairLearner
from sacrsa_agents.sac_rsa.pair.players import TrainedListener, TrainedSpeaker
from sacrsa_agents.sac_rsa.pair.settings import PairSettings
from sacrsa_gym import checks
from sacrsa_gym.probability import Floats, Ints
from sacrsa_gym.signalling.game import required_game
from sacrsa_gym.signalling.players import Population

NAME = "SACRSA on a signalling game"


class Pair(Trainable):
    """A speaker (the actor) and a listener (the critic), who descend one loss and form a language.

    Make it with `SACRSA(env, ...)`, which has the arguments. A step is one message sent, and
    `learn` rounds up to whole updates. Several runs put an axis in front of each array.

    Attributes:
        game: The `SignallingGame`.
        settings: The `PairSettings`.
        temperature: The weight of the speaker's entropy, or one for each run.
        history: For each update, its "steps", the shared loss as "actor_loss", the listener's mean
            −log L(m|u) as "critic_loss", the "entropy" of messages, and the mean "success".

    >>> from sacrsa_agents import SACRSA
    >>> from sacrsa_gym import SignallingGame
    >>> pair = SACRSA(SignallingGame(attributes=(3, 3), symbols=5), seed=[0, 1]).learn(10_000)
    >>> pair.language().shape, pair.num_timesteps
    ((2, 9, 2), 10000)
    """

    gamma, reference = 1.0, None
    _fixed = ("seed", "network", "net_arch", "speakers", "listeners")

    def __init__(
        self,
        env: Any,
        temperature: ArrayLike | None = None,
        seed: int | Sequence[int] | Array = 0,
        *,
        gamma: float | None = None,
        device: str = "cpu",
        tensorboard_log: str | os.PathLike[str] | None = None,
        **settings: Any,
    ) -> None:
        game = required_game(env)
        if gamma not in (None, 1):
            raise ValueError("An exchange is paid at once, so it has no discount. Leave gamma out.")
        temperature = game.metadata["temperature"] if temperature is None else temperature
        self.seeds, run_axis = runs_of(seed, temperature)
        temperatures = np.full(len(self.seeds), checks.numbers("temperature", temperature, 0, 1e6))
        self.game, self.settings = game, PairSettings.given(settings, game)
        self.temperature = temperatures.copy() if run_axis else temperatures.item()
        self.learner = PairLearner(game, self.seeds, temperatures, self.settings, as_device(device))
        super().__init__(run_axis, tensorboard_log)
        self.history |= {name: [] for name in METRICS}
        self._arguments = {
            "temperature": self.temperature,
            "seed": np.reshape(self.seeds, run_axis),
            **vars(self.settings),
        }

    def __repr__(self) -> str:
        return f"<SACRSA pair on {self.game!r}, after {self.num_timesteps:,} steps>"

    def language(self) -> Ints:
        """Each meaning's likeliest message, `[meaning, position]`, held-out meanings included.

        The rows follow `game.meanings`. Of a population, it is the first speaker's.
        """
        return self._by_run(lambda run: self.speaker(run).language())

    def policy_table(self) -> Floats:
        """The (first) speaker, `[meaning, message]`. Messages follow `game.messages.all`."""
        return self._by_run(lambda run: self.speaker(run).table())

    def listener_table(self) -> Floats:
        """The (oldest) listener, `[message, meaning]`."""
        return self._by_run(lambda run: self.listener(run).table())

    def speaker(self, run: int = 0, member: int = 0) -> TrainedSpeaker:
        """A frozen copy of one speaker, which later learning leaves as it is.

        Args:
            run: Which run's; by default the first.
            member: Which of that run's speakers; by default the first.
        """
        return TrainedSpeaker(self.game, *self._chosen(self.learner.speakers, run, member))

    def listener(self, run: int = 0, member: int = 0) -> TrainedListener:
        """A frozen copy of one listener, which a single-agent environment takes as `listener=`.

        Args:
            run: Which run's; by default the first.
            member: Which of that run's listeners; by default the oldest.
        """
        return TrainedListener(self.game, *self._chosen(self.learner.listeners, run, member))

    def populations(self) -> list[Population]:
        """Frozen copies of every speaker and listener, by run."""
        return [
            (
                [self.speaker(run, member) for member in range(self.settings.speakers)],
                [self.listener(run, member) for member in range(self.settings.listeners)],
            )
            for run in range(len(self.seeds))
        ]

    def _rounds(self, goal: int, has_callback: bool) -> Rounds:
        learner = self.learner
        with threads_for(learner.listeners[0].network, learner.steps_an_update):
            while self.num_timesteps < goal:
                metrics = learner.update(self.num_timesteps)
                self.num_timesteps += learner.steps_an_update
                yield metrics

    def _state(self) -> tuple[dict[str, Any], dict[str, Array]]:
        weights = to_arrays(self.learner.tensors())
        arrays = checkpoint.nest(learner=weights, game={"held_out": self.game.held_out})
        return {"agent": NAME, "game": self.game.form()}, arrays

    @classmethod
    def _check_match(cls, header: Mapping[str, Any], arrays: Mapping[str, Array], env: Any) -> None:
        game = required_game(env)
        if header["agent"] != NAME:
            raise ValueError(f"it holds a {header['agent']!r} agent, not {NAME}.")
        game.check_form(header["game"])
        game.check_unseen(checkpoint.field(arrays, "game.held_out", game.held_out.shape, bool))

    def _restore(self, header: Mapping[str, Any], arrays: Mapping[str, Array]) -> None:
        from_arrays(self.learner.tensors(), checkpoint.part(arrays, "learner"))
        self.num_timesteps = max(self.history["steps"], default=0)

    def _chosen(self, members: Sequence[Any], run: int, member: int) -> tuple[Any, int]:
        network = members[checks.integer("member", member, 0, len(members) - 1)].network
        return network, checks.integer("run", run, 0, len(self.seeds) - 1)

    def _by_run(self, of_run: Callable[[int], Array]) -> Any:
        arrays = np.stack([of_run(run) for run in range(len(self.seeds))])
        return arrays if self.run_axis else arrays[0]
