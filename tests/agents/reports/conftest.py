from itertools import product

import numpy as np
import pandas as pd
import pytest

from sacrsa_agents.experiments.results import COLUMNS, Results
from sacrsa_gym import Game, solve


@pytest.fixture
def awkward():
    return ["<b>", "$5", "$a$", r"$\frac$", "_x", "[red]", "=1+1", "синий", "{{ 7*7 }}"]


@pytest.fixture
def make_results():
    """Results in which regret is noise × size + seed / 100, with tables for the first problem."""

    def make(game=None, noises=(0.1,), sizes=(1,), seeds=3, speakers=("RSA", "SAC-RSA", "PPO")):
        game = game or Game.named("example")
        settings = pd.DataFrame(
            {
                "problem": f"noise={noise:g} size={size}",
                "speaker": speaker,
                "exact": speaker == "RSA",
                "agent": speaker.lower(),
                "game": "mine",
                "environment": "referential",
                "listener": f"noisy noise={noise:g}",
                "temperature": 1.0,
                "budget": 1_000 * len(speaker),
                "listener.noise": noise,
                "listener.size": size,
            }
            for noise, size, speaker in product(noises, sizes, speakers)
        ).rename_axis("setting")
        runs = settings.reset_index().merge(pd.Series(range(seeds), name="seed"), how="cross")
        regret = runs["listener.noise"] * runs["listener.size"] + runs["seed"] / 100
        runs = runs[["setting", "seed"]].assign(**dict.fromkeys(COLUMNS, np.nan))
        curves = pd.DataFrame(
            [
                (setting, metric, steps, mean, mean / 2, mean * 2)
                for setting, speaker in settings.loc[~settings["exact"], "speaker"].items()
                for metric in [
                    "regret",
                    *["actor_loss", "critic_loss", "entropy"] * (speaker == "SAC-RSA"),
                ]
                for steps, mean in [(0, 4.0), (10, 2.0), (100, 1.0)]
            ],
            columns=["setting", "metric", "steps", "mean", "low", "high"],
        )
        rsa = solve(game)
        return Results(
            settings,
            runs.assign(regret=regret, error=""),
            curves,
            {"mine": game},
            {number: {"speaker": rsa.speaker} for number in range(len(speakers))}
            | {0: {"speaker": rsa.speaker, "listener": rsa.listener}},
            tuple(range(seeds)),
            packages={"numpy": "2.0.1"},
        )

    return make
