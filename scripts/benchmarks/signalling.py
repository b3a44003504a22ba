"""Forming a language, beside EGG (github.com/facebookresearch/EGG), which must be importable.

Times are processor seconds on one thread until 99% of the training meanings get through, each side
taking its likeliest choice. They leave out imports and those checks. EGG runs its own
`basic_games.play` with the best of 29 settings that were tried on 2 attributes of 10 values, and
on more attributes with the best of 7 that were tried on 3 attributes of 5 values.
"""

import tempfile
import time
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from unittest import mock

import numpy as np
import torch
from benchmarks.harness import Row

from sacrsa_agents import SACRSA
from sacrsa_gym import SignallingGame, language_measures

EGG_SETTINGS = (
    "--mode rf --vocab_size 20 --batch_size 100 --lr 0.02 --sender_entropy_coeff 0.7 "
    "--sender_cell gru --receiver_cell gru --sender_hidden 64 --receiver_hidden 64 "
    "--sender_embedding 16 --receiver_embedding 32 --n_epochs 1000000 --validation_freq 0 --no_cuda"
)
EGG_ON_3_BY_5 = "--batch_size 125 --sender_entropy_coeff 0.25"


class Referee:
    """Times a learner, and stops it at 99% accuracy or after 5 seconds (20 in a large game)."""

    def __init__(self, game: SignallingGame) -> None:
        self.game, self.seconds, self.held_out, self.arrived = game, 0.0, np.nan, False
        self.started = time.process_time()

    def go_on(self, understood) -> bool:
        """`understood(meanings)` says which of these meanings' indices get through."""
        self.seconds += time.process_time() - self.started
        self.arrived = understood(np.flatnonzero(~self.game.held_out)).mean() >= 0.99
        done = self.arrived or self.seconds > (5 if len(self.game.meanings) < 1000 else 20)
        if done and self.game.held_out.any():
            self.held_out = understood(np.flatnonzero(self.game.held_out)).mean()
        self.started = time.process_time()
        return not done


def ours(game: SignallingGame, seed: int, **settings) -> Referee:
    def understood(pair, meanings):
        return pair.listener().guess(pair.speaker().speak(meanings)) == meanings

    referee = Referee(game)
    pair = SACRSA(game, seed=seed, **settings)
    pair.learn(10**9, lambda pair: referee.go_on(partial(understood, pair)))
    return referee


def egg(game: SignallingGame, seed: int, tuned: str = "") -> Referee:
    from egg import core
    from egg.zoo.basic_games import play

    referee = Referee(game)

    class Watch(core.Callback):
        def on_train_begin(self, trainer):
            self.trainer, referee.started = trainer, time.process_time()

        def on_epoch_end(self, *_):
            self.trainer.should_stop = not referee.go_on(self.understood)

        @torch.no_grad()
        def understood(self, meanings):
            labels = torch.tensor(game.meanings[meanings])
            inputs = torch.nn.functional.one_hot(labels, game.attributes[0]).flatten(1).float()
            return self.trainer.game.eval()(inputs, labels)[1].aux["acc"].numpy()

    def in_process(*data, **options):
        return torch.utils.data.DataLoader(*data, **options | {"num_workers": 0})

    with (
        tempfile.TemporaryDirectory() as folder,
        mock.patch.object(core, "ConsoleLogger", return_value=Watch()),
        mock.patch.object(play, "DataLoader", in_process),
        mock.patch.object(play, "print", create=True),
    ):
        data = Path(folder, "meanings.txt")
        np.savetxt(data, game.meanings[~game.held_out], "%d")
        sizes = (
            f"--n_attributes {len(game.attributes)} --n_values {game.attributes[0]} "
            f"--max_len {game.messages.length} --random_seed {seed}"
        )
        files = ["--train_data", str(data), "--validation_data", str(data)]
        play.main([*f"{EGG_SETTINGS} {tuned} {sizes}".split(), *files])
    return referee


def race(name: str, game: SignallingGame, seeds: int, tuned: str, *entries) -> Iterator[Row]:
    """A row for each entry of ours, which is its settings and its target. All take turns."""
    contestants = [partial(egg, tuned=tuned), *(partial(ours, **one) for one, _ in entries)]
    by_seed = [[run(game, seed) for run in contestants] for seed in range(seeds)]
    peer, *own = zip(*by_seed, strict=True)
    peer_seconds = [run.seconds for run in peer]
    for (settings, target), runs in zip(entries, own, strict=True):
        seconds = [run.seconds for run in runs]
        arrived = [sum(bool(run.arrived) for run in side) for side in (runs, peer)]
        note = (
            f"Of {seeds} seeds, {arrived[0]} of ours and {arrived[1]} of EGG's got there; "
            f"{min(peer_seconds) / np.median(seconds):.1f}× against its quickest"
        )
        if game.held_out.any():
            shares = (np.mean([run.held_out for run in side]) for side in (runs, peer))
            note += "; held-out accuracy then {:.0%} against {:.0%}".format(*shares)
        label = ", ".join(f"{key} {value}" for key, value in settings.items()) or "defaults"
        job, gave_up = f"To 99% accuracy, {name}, {label}", arrived[1] <= seeds / 2
        yield Row(job, seconds, "EGG", peer_seconds, target, peer_gave_up=gave_up, note=note)


def topographic_similarity() -> Row:
    from egg.core.language_analysis import TopographicSimilarity

    rng = np.random.default_rng(0)
    meanings, messages = rng.integers(10, size=(1000, 3)), rng.integers(1, 20, size=(1000, 5))
    jobs = (
        lambda: language_measures(meanings, messages).topsim,
        lambda: TopographicSimilarity.compute_topsim(meanings, messages.tolist()),
    )
    times, values = np.zeros((2, 3)), np.zeros(2)
    for repeat, side in np.ndindex(3, 2):
        start = time.process_time()
        values[side] = jobs[side]()
        times[side, repeat] = time.process_time() - start
    np.testing.assert_allclose(*values, atol=1e-9)
    job, note = "Topographic similarity of 1,000 messages", "Ours includes posdis and bosdis"
    return Row(job, times[0], "EGG", times[1], 100, note=note)


def rows() -> Iterator[Row]:
    torch.set_num_threads(1)
    for warm_up in (ours, egg):
        warm_up(SignallingGame((2, 2)), 0)
    gru = {"network": "gru"}
    yield from race("2×10", SignallingGame((10, 10)), 5, "", ({}, 20), (gru, 3))
    three = SignallingGame((5, 5, 5), length=3)
    yield from race("3×5", three, 5, EGG_ON_3_BY_5, ({}, 20), (gru | {"temperature": 0.3}, 3))
    yield from race("2×10, a fifth held out", SignallingGame(held_out=0.2), 5, "", ({}, None))
    large = SignallingGame((10,) * 4, length=4, held_out=0.9)
    yield from race("4×10, a tenth seen", large, 2, EGG_ON_3_BY_5, ({}, 1))
    yield topographic_similarity()
