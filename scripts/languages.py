"""Print the table in docs/sac-rsa.md: what each setting does to the language that emerges."""

import numpy as np

from sacrsa_agents import SACRSA
from sacrsa_gym import SignallingGame, language_measures, pair_scores

SEEDS = range(8)
ROWS = [  # The agent's settings, the game's, and the steps.
    ({}, {}, 50_000),
    ({"sparsity": 0}, {}, 50_000),
    ({"network": "mlp"}, {}, 50_000),
    ({"network": "gru"}, {}, 50_000),
    ({"network": "table"}, {}, 50_000),
    ({"temperature": 1}, {}, 50_000),
    ({"temperature": 0.01}, {}, 50_000),
    ({"sparsity": 0, "reset_every": 10_000}, {}, 200_000),
    ({"sparsity": 0, "speakers": 3, "listeners": 3}, {}, 200_000),
    ({}, {"noise": 0.1}, 50_000),
    ({}, {"distractors": 3}, 50_000),
    ({}, {"symbols": 10}, 50_000),
    ({}, {"attributes": (5, 5, 5)}, 50_000),
    ({}, {"attributes": (10,) * 4, "length": 4, "held_out": 0.9}, 50_000),
]


def main() -> None:
    print(
        "| Change | Accuracy | Success | Held-out accuracy | Topsim | Posdis |\n" + "|---" * 6 + "|"
    )
    for settings, rules, steps in ROWS:
        game = SignallingGame(**{"held_out": 0.2} | rules)
        pair = SACRSA(game, seed=SEEDS, **settings).learn(steps)
        scores = pair_scores(game, pair)
        topsim, posdis, _ = np.transpose(
            [language_measures(game.meanings, one) for one in pair.language()]
        )
        means = np.mean(
            [scores.accuracy, scores.success, scores.held_out_accuracy, topsim, posdis], 1
        )
        change = ", ".join(f"`{name}={value!r}`" for name, value in (settings | rules).items())
        longer = f", {steps:,} steps" if steps != 50_000 else ""
        print(f"| {change or 'None'}{longer} |", *(f"{mean:.2f} |" for mean in means), flush=True)


if __name__ == "__main__":
    main()
