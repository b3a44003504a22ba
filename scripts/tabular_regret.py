"""The regret of DiscreteSAC's tables with default settings: the worst of five seeds.

python scripts/tabular_regret.py
"""

import gymnasium as gym

from sacrsa_agents import DiscreteSAC
from sacrsa_gym import Game, regret

SEEDS = range(5)
LISTENERS = ["literal", "pragmatic", "unknown", "noisy"]
GAMES = {  # Each with its copies for a run, and its steps; then its steps for noisy log rewards.
    "5×4": (Game.named("example"), 10, 1000, 1000),
    "50×40": (Game.random(50, 40), 250, 6000, 50_000),
    "200×200": (Game.random(200, 200), 1000, 60_000, 1_000_000),
}


def main() -> None:
    print(f"| Game | Reward | Steps | {' | '.join(LISTENERS)} |\n{'|---' * 7}|")
    for name, (game, copies, usual_steps, noisy_steps) in GAMES.items():
        for reward in ("log", "probability", "success"):
            cells = []
            for listener in LISTENERS:
                steps = noisy_steps if (listener, reward) == ("noisy", "log") else usual_steps
                settings = {"game": game, "listener": listener, "reward": reward}
                envs = gym.make_vec("RSAReferential-v0", copies * len(SEEDS), **settings)
                worst = regret(envs, DiscreteSAC(envs, seed=SEEDS).learn(steps)).max()
                cells.append(f"{worst:.4f}" + f" after {steps:,}" * (steps != usual_steps))
            print(f"| {name} | {reward} | {usual_steps:,} | {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    main()
