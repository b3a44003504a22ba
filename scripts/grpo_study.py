"""Where RLOO, GRPO and SAC settle on sentences, by exact regret. See docs/grpo.md.

python scripts/grpo_study.py [PICTURE]
"""

import sys
from functools import partial
from itertools import product

import gymnasium as gym
import numpy as np
from grpo.agent import GRPO, RLOO, GroupPolicyGradient
from grpo.expected import ExpectedUpdate

from sacrsa_gym import grammar_game, normalise, regret, sentence_policy
from sacrsa_gym.words import WordTree

TEMPERATURE, SEEDS = 0.2, range(3)
STEPS = np.geomspace(100, 200_000, 18).astype(int)
GAME = grammar_game({"size": ["small", "big"], "colour": ["red", "blue"], "thing": ["ball"]})
# Each word halves a sentence's weight, and so does "blue".
REFERENCE = normalise(np.array([0.5 ** (len(u.split()) + ("blue" in u)) for u in GAME.utterances]))
VARIANTS = [
    {"by_deviation": deviation, "by_length": length, "kl_in_loss": loss}
    for loss, deviation, length in product([False, True], repeat=3)
]


def environment(make=gym.make):
    """The environment, which pays 1 if the listener guesses right, and its reference policy."""
    env = make("RSASentence-v0", game=GAME, reward="success")
    return env, sentence_policy(env, REFERENCE)


def expected_updates(choices, noisy=True, group_size=4):
    """One for each meaning. The listener is the literal one."""
    tree = WordTree(GAME.utterances)
    return [
        ExpectedUpdate(tree, REFERENCE, success, noisy, TEMPERATURE, group_size, **choices)
        for success in normalise(GAME.truth).T
    ]


def at_rest(choices, **options):
    """The regret where the expected update is 0, and the mean number of words there."""
    env, reference = environment()
    speaker = [update.fixed_point() for update in expected_updates(choices, **options)]
    words = np.mean(speaker, axis=0) @ [len(sentence.split()) for sentence in GAME.utterances]
    return regret(env, sentence_policy(env, speaker), TEMPERATURE, reference=reference), words


def curves(factory, make=gym.make, **settings):
    """Regret `[seed, step]`."""
    regrets = []
    for seed in SEEDS:
        env, reference = environment(make)
        agent = factory(env, temperature=TEMPERATURE, seed=seed, reference=reference, **settings)
        for more in np.diff(STEPS, prepend=0):
            agent.learn(more)
            regrets.append(regret(env, agent))
    return np.reshape(regrets, (len(SEEDS), -1))


def name(choices):
    if choices in (RLOO, GRPO):
        return "RLOO" if choices == RLOO else "GRPO"
    words = ("÷ deviation", "÷ length", "KL in the loss")
    return ", ".join(word for word, chosen in zip(words, choices.values(), strict=True) if chosen)


def draw(runs, path):
    """A panel for each place of the KL term. `runs` holds (label, panel, curves, fixed point)."""
    from matplotlib.figure import Figure

    figure = Figure((10, 4.2), layout="constrained")
    panels = figure.subplots(1, 2, sharey=True)
    for label, panel, regrets, resting in runs:
        [line] = panels[panel].loglog(STEPS, regrets.mean(axis=0), label=label)
        panels[panel].fill_between(
            STEPS, regrets.min(0), regrets.max(0), color=line.get_color(), alpha=0.15, lw=0
        )
        if resting > 1e-5:
            panels[panel].axhline(resting, color=line.get_color(), linestyle=":")
    for panel, place in zip(panels, ("reward", "loss"), strict=True):
        panel.set(title=f"KL in the {place}", xlabel="Steps")
        panel.legend(loc="lower left", frameon=False)
    panels[0].set_ylabel("Exact regret (dotted: at the fixed point)")
    figure.savefig(path, dpi=100)


def main(picture="grpo.png"):
    from sacrsa_agents import DiscreteSAC

    env, reference = environment()
    print(f"The reference's regret: {regret(env, reference, TEMPERATURE, reference=reference):.4f}")
    print("\n| Agent | Trained (range) | Fixed point | Words | Groups of 2 | Of 6 | No noise |")
    print("|---" * 7 + "|")
    runs = []

    def report(label, panel, regrets, resting=0.0, *others):
        runs.append((label, panel, regrets, resting))
        last = regrets[:, -1]
        trained = f"{last.mean():.4f} ({last.min():.4f} to {last.max():.4f})"
        cells = [f"{resting:.4f}", *others] if others else [""] * 5
        print("|", " | ".join([label, trained, *cells]), "|", flush=True)

    for choices in VARIANTS:
        resting, words = at_rest(choices)
        changes = ({"group_size": 2}, {"group_size": 6}, {"noisy": False})
        others = [f"{at_rest(choices, **change)[0]:.4f}" for change in changes]
        regrets = curves(GroupPolicyGradient, **choices)
        report(name(choices), int(choices["kl_in_loss"]), regrets, resting, f"{words:.2f}", *others)
    report("DiscreteSAC", 0, curves(DiscreteSAC, partial(gym.make_vec, num_envs=16), gamma=1.0))
    draw(runs, picture)


if __name__ == "__main__":
    main(*sys.argv[1:])
