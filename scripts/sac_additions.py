"""What each of DiscreteSAC's additions to the published algorithm buys, alone and with the rest.

python scripts/sac_additions.py
"""

import numpy as np
from network_regret import context_regrets, one_hot_regrets

from sacrsa_agents.sac.settings import TEXTBOOK, Settings
from sacrsa_gym import Game

# `scale_rewards` does nothing in sacrsa's environments.
ON = {name: getattr(Settings, name) for name in TEXTBOOK if name != "scale_rewards"}


def main() -> None:
    cases = {"`textbook=True`": dict(TEXTBOOK)}
    cases |= {f"with `{name}` alone": TEXTBOOK | {name: on} for name, on in ON.items()}
    cases["The defaults"] = {}
    cases |= {f"without `{name}`": {name: TEXTBOOK[name]} for name in ON}
    print("| Settings | One-hot 50×40 | Context |\n|---|---|---|")
    for name, settings in cases.items():
        one_hot = one_hot_regrets(Game.random(50, 40), 25_000, seed=range(3), **settings)
        context = context_regrets(20_000, seed=range(3), **settings)
        print(f"| {name} | {np.mean(one_hot):.2g} | {np.mean(context):.2g} |", flush=True)


if __name__ == "__main__":
    main()
