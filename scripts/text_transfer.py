"""A speaker learns against one language model and is scored against the others.

Needs the extra sacrsa[text]. Each cell is the exact chance that the listener guesses right.
"""

from itertools import product

import gymnasium as gym
import numpy as np
import pandas as pd

from sacrsa_agents import DiscreteSAC
from sacrsa_gym import regret, success
from sacrsa_gym.text import game_from_text

MODELS = [
    "sentence-transformers/all-MiniLM-L6-v2",
    "sentence-transformers/all-mpnet-base-v2",
    "cross-encoder/nli-deberta-v3-xsmall",
]
KINDS = {"dog": "animal", "cat": "animal", "car": "vehicle", "truck": "vehicle"}
COLOURS = ["black", "white"]
MEANINGS = [f"A {colour} {kind} is in the street." for colour, kind in product(COLOURS, KINDS)]
UTTERANCES = [
    f"It is {'not ' * negated}{phrase}."
    for negated in (False, True)
    for phrase in [
        *COLOURS,
        "an animal",
        "a vehicle",
        *(f"a {kind}" for kind in KINDS),
        *(f"a {colour} {group}" for colour, group in product(COLOURS, ["animal", "vehicle"])),
    ]
]
TEMPERATURE, STEPS, SEEDS = 0.1, 20_000, 5


def main():
    envs = {
        model.split("/")[1]: gym.make(
            "RSAReferential-v0", game=game_from_text(UTTERANCES, MEANINGS, model)
        )
        for model in MODELS
    }
    rows = {}
    for name, env in envs.items():
        speakers = np.array(
            [
                DiscreteSAC(env, temperature=TEMPERATURE, seed=seed).learn(STEPS).policy_table()
                for seed in range(SEEDS)
            ]
        )
        rows[name] = {other: success(envs[other], speakers).mean() for other in envs}
        rows[name]["own regret"] = regret(env, speakers, TEMPERATURE).mean()
    print(f"Rows: learned against. Columns: scored against. Chance is {1 / len(MEANINGS):.3f}.")
    print(pd.DataFrame(rows).T.to_string(float_format="{:.3f}".format))


if __name__ == "__main__":
    main()
