"""Choose the SB3 peer of each learning benchmark, and write benchmarks/learning_peers.json.

python scripts/tune_baselines.py [PROBLEM ...]

The grid has 21 settings. Each of PPO, A2C and DQN tries its default learning rate times 1/3, 1 and
3. PPO and A2C try rollouts of their default length and of four times that. DQN tries its default
updates, many small ones, and a few large ones on longer rollouts. Where the default is an MLP,
each setting is also tried with a linear network, at rates around 0.1.

The fastest to arrive wins. If none arrives in the time allowed, the lowest regret wins. A run is
cut short once it can no longer win. Tuning uses seeds that the benchmark does not.
"""

import json
import sys
from functools import partial
from itertools import product
from statistics import median

from benchmarks.learning import PEERS
from benchmarks.race import PROBLEMS, race, warm_up

from sacrsa_agents import baselines

SEEDS = (100, 101, 102)
ALLOWED = {  # Seconds for a run, and how many seeds.
    "example, literal": (0.3, 3),
    "example, noisy": (0.3, 3),
    "50×40, literal": (0.6, 3),
    "50×40, noisy": (3.0, 1),
    "200×200, literal": (7.0, 1),
    "200×200, noisy": (5.0, 1),
    "context": (1.5, 3),
}


def grid(problem):
    for name in ("DQN", "A2C", "PPO"):
        defaults = getattr(baselines, name)(problem.train_envs()).settings
        if name == "DQN":
            paces = [
                {},
                {"gradient_steps": 32, "batch_size": 128},
                {"gradient_steps": 2, "batch_size": 2048, "train_freq": 4 * defaults["train_freq"]},
            ]
        else:
            longer = {
                key: 4 * defaults[key] for key in ("n_steps", "batch_size") if key in defaults
            }
            paces = [{}, longer]
        networks = [({"net_arch": []}, 0.1)] if defaults["net_arch"] else []
        networks.append(({}, defaults["learning_rate"]))
        for (network, rate), pace, factor in product(networks, paces, (1, 3, 1 / 3)):
            yield name, {"learning_rate": round(factor * rate, 4), **network, **pace}


def tune(title):
    problem, (cap, seeds) = PROBLEMS[title], ALLOWED[title]
    tried = []
    for name, settings in grid(problem):
        make = partial(getattr(baselines, name), **settings)
        if not tried:
            warm_up(make, problem)
        runs = [race(partial(make, seed=seed), problem, cap) for seed in SEEDS[:seeds]]
        seconds = median(run.seconds if run.arrived else float("inf") for run in runs)
        regret = median(run.regret for run in runs)
        print(f"{title}: {name} {settings}: {seconds:.3f} s, regret {regret:.3f}", flush=True)
        tried.append((seconds, regret, {"agent": name, "settings": settings}))
        cap = min(cap, seconds)
    return min(tried, key=lambda entry: entry[:2])[2]


if __name__ == "__main__":
    peers = json.loads(PEERS.read_text("utf-8")) if PEERS.exists() else {}
    for title in sys.argv[1:] or PROBLEMS:
        peers[title] = tune(title)
        PEERS.write_text(json.dumps(peers, indent=2, ensure_ascii=False) + "\n", "utf-8")
