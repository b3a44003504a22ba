"""Run `check_agent` on our agents, on SB3's SAC, and on SB3's SAC with three wrong settings.

python scripts/check_agents.py [SEED]
"""

import sys
import time
from functools import partial

import stable_baselines3 as sb3

from sacrsa_agents import SAC, DiscreteSAC, check_agent


def sb3_sac(env, temperature, gamma, seed, width=64, changes=None):
    settings = {"ent_coef": temperature, "gamma": gamma, **(changes or {})}
    return sb3.SAC("MlpPolicy", env, seed=seed, policy_kwargs={"net_arch": [width] * 2}, **settings)


def wrong(**mistake):
    return partial(sb3_sac, changes=mistake)


CASES = [  # Name, factory, observations, and the rung that should fail.
    ("DiscreteSAC, tables", DiscreteSAC, "index", None),
    ("DiscreteSAC, networks", DiscreteSAC, "one_hot", None),
    ("SAC", SAC, "one_hot", None),
    ("SB3's SAC, 64×64", sb3_sac, "one_hot", None),
    ("SB3's SAC, its default 256×256", partial(sb3_sac, width=256), "one_hot", None),
    ("SB3's SAC, slow", partial(sb3_sac, changes={"train_freq": 8}), "one_hot", None),
    ("SB3's SAC, temperature tuned", wrong(ent_coef="auto"), "one_hot", "entropy bonus"),
    ("SB3's SAC, gamma left at 0.99", wrong(gamma=0.99), "one_hot", "discount"),
    (
        "SB3's SAC, time limits ignored",
        wrong(replay_buffer_kwargs={"handle_timeout_termination": False}),
        "one_hot",
        "truncation",
    ),
]

if __name__ == "__main__":
    surprises = []
    for name, factory, observations, fault in CASES:
        start = time.process_time()
        diagnosis = check_agent(factory, observations=observations, seed=int(*sys.argv[1:2]))
        print(f"\n{name} ({time.process_time() - start:.0f} s of CPU)\n{diagnosis}", flush=True)
        if diagnosis.fault != fault:
            surprises.append(name)
    sys.exit(f"Unexpected result for: {'; '.join(surprises)}" if surprises else 0)
