"""What `SACRSA` returns for a signalling game."""

import os
from collections.abc import Callable, Sequence
from contextlib import nullcontext
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from sacrsa_agents.core import checkpoint
from sacrsa_agents.core.agent import Trainable
from sacrsa_agents.core.history import TensorBoard, add_round, history_arrays, history_lists
from sacrsa_agents.core.runs import runs_of
from sacrsa_agents.core.spaces import Array
from sacrsa_agents.sac.training import as_device, from_arrays, threads_for, to_arrays
from sacrsa_agents.sac_rsa.pair.learner import METRICS, PairLearner
from sacrsa_agents.sac_rsa.pair.players import TrainedListener, TrainedSpeaker
from sacrsa_agents.sac_rsa.pair.settings import PairSettings
from sacrsa_gym import checks
from sacrsa_gym.probability import Floats, Ints
from sacrsa_gym.signalling.game import required_game
from sacrsa_gym.signalling.players import Population

NAME = "SACRSA on a signalling game"
OWN_NETWORKS = ("speaker_network", "listener_network")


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
        super().__init__()
        game = required_game(env)
        checks.known_settings("signalling game", PairSettings, settings)
        if gamma not in (None, 1):
            raise ValueError("An exchange is paid at once, so it has no discount. Leave gamma out.")
        if isinstance(temperature, str):
            raise ValueError("SACRSA's temperature is fixed: it is 1 / rationality. Give a number.")
        temperature = game.metadata["temperature"] if temperature is None else temperature
        self._seeds, self.run_axis = runs_of(seed, temperature)
        temperatures = np.full(len(self._seeds), checks.numbers("temperature", temperature, 0, 1e6))
        self.game, self.settings = game, PairSettings(**settings).checked(game)
        self.temperature = temperatures.copy() if self.run_axis else temperatures.item()
        self.learner = PairLearner(
            game, self._seeds, temperatures, self.settings, as_device(device)
        )
        self.history |= {name: [] for name in METRICS}
        self._board = None if tensorboard_log is None else TensorBoard(tensorboard_log, self)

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
            for run in range(len(self._seeds))
        ]

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write both sides to a checkpoint, from which `SACRSA.load` resumes bit for bit."""
        settings = vars(self.settings).copy()
        header = {
            "agent": NAME,
            "game": self.game.form(),
            "own_networks": [name for name in OWN_NETWORKS if settings.pop(name)],
            "arguments": {
                "temperature": self.temperature,
                "seed": np.reshape(self._seeds, self.run_axis),
                **settings,
            },
        }
        arrays = checkpoint.nest(
            learner=to_arrays(self.learner.tensors()),
            history=history_arrays(self.history),
            game={"held_out": self.game.held_out},
        )
        checkpoint.write(path, header, arrays)

    @classmethod
    def load(
        cls,
        path: str | os.PathLike[str],
        env: Any,
        device: str = "cpu",
        tensorboard_log: str | os.PathLike[str] | None = None,
        **settings: Any,
    ) -> Self:
        """What `SACRSA.load` returns for a signalling game. It has the same arguments."""
        game = required_game(env)
        header, arrays = checkpoint.read(path)
        with checkpoint.blaming(path):
            if header["agent"] != NAME:
                raise ValueError(f"it holds a {header['agent']!r} agent, not {NAME}.")
            game.check_form(header["game"])
            game.check_unseen(checkpoint.field(arrays, "game.held_out", game.held_out.shape, bool))
            if header["own_networks"] != [name for name in OWN_NETWORKS if settings.get(name)]:
                raise ValueError(
                    "a checkpoint holds weights and no code. Pass load the networks of your own "
                    f"that it was trained with, which are: {header['own_networks'] or 'none'}."
                )
            arguments = header["arguments"] | settings
            pair = cls(game, **arguments, device=device, tensorboard_log=tensorboard_log)
            from_arrays(pair.learner.tensors(), checkpoint.part(arrays, "learner"))
            pair.history = history_lists(checkpoint.part(arrays, "history"), pair.run_axis)
        pair.num_timesteps = max(pair.history["steps"], default=0)
        return pair

    def _train(self, steps: int, go_on: Callable[[], bool]) -> None:
        goal, each = self.num_timesteps + steps, self.learner.steps_an_update
        logging = self._board.open() if self._board else nullcontext()
        with threads_for(self.learner.listeners[0].network, each), logging:
            while self.num_timesteps < goal:
                metrics = self.learner.update(self.num_timesteps)
                self.num_timesteps += each
                add_round(self.history, self.num_timesteps, metrics, self.run_axis)
                if self._board:
                    self._board.write(metrics, self.num_timesteps)
                if not go_on():
                    break

    def _chosen(self, members: Sequence[Any], run: int, member: int) -> tuple[Any, int]:
        network = members[checks.integer("member", member, 0, len(members) - 1)].network
        return network, checks.integer("run", run, 0, len(self._seeds) - 1)

    def _by_run(self, of_run: Callable[[int], Array]) -> Any:
        arrays = np.stack([of_run(run) for run in range(len(self._seeds))])
        return arrays if self.run_axis else arrays[0]
