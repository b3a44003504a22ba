"""Make the scores that ship with the suite.

python scripts/suite_scores.py tune    # Choose each task's SB3 peer, into suite_peers.json.
python scripts/suite_scores.py store   # Score the shipped agents and those peers.

Tuning uses a seed that the stored scores do not. Runs are kept under results/, so both resume.
"""

import json
import sys
from itertools import product
from pathlib import Path

import pandas as pd

from sacrsa_agents import SuiteScores, baselines, suite
from sacrsa_agents.suites import scores as shipped
from sacrsa_agents.suites.scores import environment_of
from sacrsa_agents.suites.tasks import TASKS, VERSION

PEERS = Path(__file__).with_name("suite_peers.json")
STORED = Path(shipped.__file__).with_name(f"stored_v{VERSION}.csv")
RUNS = Path("results/suite")
SHIPPED = ["discrete-sac", "maskable-ppo", "ppo", "a2c", "dqn"]
SEEDS, TUNING_SEED = 3, 100
FORGETFUL = {"halving_steps": 10**9}

# Each is tried at its default learning rate times 1/3, 1 and 3. With no masks, MaskablePPO is PPO.
GRID = [
    ("maskable-ppo", baselines.MaskablePPO, {}),
    ("maskable-ppo", baselines.MaskablePPO, {"gae_lambda": 1.0} | FORGETFUL),
    ("a2c", baselines.A2C, {}),
    ("dqn", baselines.DQN, {}),
    ("dqn", baselines.DQN, {"exploration_final_eps": 0.2, "buffer_size": 1000} | FORGETFUL),
]


def tune():
    peers = {}
    for name, task in TASKS.items():
        env, tried = environment_of(task.problem(task.sizes[0])), {}
        for (kind, agent, settings), factor in product(GRID, (1 / 3, 1, 3)):
            rate = round(factor * agent(env).settings["learning_rate"], 4)
            tried[str(len(tried))] = {"kind": kind, "learning_rate": rate, **settings}
        agents = [agent | {"label": label} for label, agent in tried.items()]
        scores = suite(agents, [TUNING_SEED], tasks=name, out=RUNS / f"tuning-{name}").overall()
        peers[name] = tried[scores.index[0]]
        print(name, f"{scores['score'].max():.2f}", peers[name], flush=True)
    PEERS.write_text(json.dumps(peers, indent=2) + "\n")


def store():
    parts = [suite(agent, SEEDS, out=RUNS / agent) for agent in SHIPPED]
    for task, peer in json.loads(PEERS.read_text()).items():
        tuned = peer | {"label": "Best tuned SB3"}
        parts.append(suite(tuned, SEEDS, tasks=task, out=RUNS / f"tuned-{task}"))
    runs = pd.concat([part.runs for part in parts])
    assert (runs["error"] == "").all(), runs["error"].max()
    runs.drop(columns="error").round(4).to_csv(STORED, index=False)
    print(SuiteScores(runs), "\n\nBy seed:")
    print(runs.pivot_table("score", "seed", "agent").round(2))


if __name__ == "__main__":
    {"tune": tune, "store": store}[sys.argv[1]]()
