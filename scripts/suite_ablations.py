"""Show that each task of the suite measures its ability, by taking that ability from DiscreteSAC.

python scripts/suite_ablations.py [TASK ...]
"""

import sys

import gymnasium as gym
import numpy as np

from sacrsa_agents import DiscreteSAC, suite


def scrambled(observations):
    """Each object's 12 features become a code of its own, which says nothing of other objects."""
    key = np.random.default_rng(0).normal(0, 100, (12, 12))
    codes = np.sin(observations[:, :12] @ key) > 0
    return np.hstack([codes, observations[:, 12:]], dtype=np.float32)


def without_guesses(observations):
    """The meaning and the round, which come before the counts of the partner's guesses."""
    words = round(observations.shape[1] ** 0.5) - 1
    return observations * (np.arange(observations.shape[1]) <= words)


STRIPPED = {
    "exploration": ("acts by its policy alone", {"explore": False}),
    "credit": ("ignores later rewards", {"gamma": 0}),
    "noise": ("keeps only the latest rewards", {"learning_rate": 0.5}),
    "generalisation": ("sees codes in place of features", {"see": scrambled}),
    "adaptation": ("cannot see its partner's guesses", {"see": without_guesses}),
    "drift": ("never forgets", {"learning_rate": 0}),
    "low_temperature": ("learns at temperature 0.2", {"temperature": 0.2}),
    "reference": ("ignores the reference", {"reference": None}),
}


class Seeing(gym.vector.VectorWrapper):
    def __init__(self, env, see):
        super().__init__(env)
        self.see = see

    def reset(self, **arguments):
        observations, infos = self.env.reset(**arguments)
        return self.see(observations), infos

    def step(self, actions):
        observations, *rest = self.env.step(actions)
        return self.see(observations), *rest


class Stripped:
    """DiscreteSAC without the ability that the task `lacks` needs, scored on the true objective."""

    def __init__(self, env, temperature, seed, gamma=1.0, reference=None, lacks=None):
        settings = {"temperature": temperature, "gamma": gamma, "reference": reference}
        settings |= STRIPPED[lacks][1] if lacks else {}
        self.see = settings.pop("see", np.asarray)
        self.agent = DiscreteSAC(Seeing(env, self.see), seed=seed, **settings)

    @property
    def num_timesteps(self):
        return self.agent.num_timesteps

    def learn(self, steps, callback=None):
        self.agent.learn(steps, callback)

    def action_probabilities(self, observations, action_masks):
        return self.agent.action_probabilities(self.see(observations), action_masks)


if __name__ == "__main__":
    print("| Task | The stripped agent | Whole | Stripped |\n|---|---|---|---|")
    for task in sys.argv[1:] or STRIPPED:
        # Networks see features, and get as many copies as DiscreteSAC asks a sweep for.
        whole = {"kind": Stripped, "num_envs": 256 if "see" in STRIPPED[task][1] else 16}
        agents = [whole, whole | {"lacks": task}]
        scores = suite(agents, tasks=task)
        assert (scores.runs["error"] == "").all(), scores.runs["error"].max()
        figures = " | ".join(f"{score:.2f}" for score in scores.table()["score"])
        print(f"| `{task}` | {STRIPPED[task][0]} | {figures} |", flush=True)
