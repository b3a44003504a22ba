"""Print the known values of the `example` game, from exact RSA and from SAC-RSA.

python scripts/known_values.py
"""

from typing import Any

import gymnasium as gym
import numpy as np

from sacrsa_agents import SACRSA
from sacrsa_gym import Game, solve

EXACT = {"depth 1": (1.0, 1), "converged": (1.0, None), "converged, rationality 0.25": (0.25, None)}
LEARNED: dict[str, tuple[int, dict[str, Any]]] = {
    "1 natural step": (1, {}),
    "300 natural steps": (300, {}),
    "600 natural steps of size 0.5": (600, {"learning_rate": 0.5}),
    "300 natural steps, temperature 4": (300, {"temperature": 4}),
    "6,000 SGD steps of size 0.5": (6000, {"method": "sgd", "learning_rate": 0.5}),
}


def show(run: str, listener: np.ndarray, speaker: np.ndarray, loss: float) -> None:
    on_u1, on_m2 = (" / ".join(f"{100 * p:.1f}" for p in row) for row in (listener[0], speaker[1]))
    print(f"| {run} | {on_u1} | {on_m2} | {loss:.6f} |")


def main() -> None:
    print("| Run | Listener on u1 (%) | Speaker on m2 (%) | Loss |\n|---|---|---|---|")
    for run, (rationality, depth) in EXACT.items():
        rsa = solve(Game.named("example"), rationality, depth)
        show(f"RSA, {run}", rsa.listener, rsa.speaker, -rsa.objective / rationality)
    for run, (steps, settings) in LEARNED.items():
        agent = SACRSA(gym.make("RSAReferential-v0", listener="mirror"), **settings).learn(steps)
        tables = agent.listener_table(), agent.policy_table()
        # A step records its loss before it moves, so one more step gives the loss of these tables.
        show(f"SAC-RSA, {run}", *tables, agent.learn(1).history["actor_loss"][-1])


if __name__ == "__main__":
    main()
