from functools import cache, partial

import numpy as np
import pytest
from scipy.special import log_softmax, softmax

from sacrsa_agents.diagnostics import check_agent

STEPS = 750

PLANTED = {
    "sign flipped": ("reward", "signs"),
    "no entropy bonus": ("entropy bonus", "too greedy"),
    "inverted temperature": ("entropy bonus", "inverted"),
    "doubled temperature": ("entropy bonus", "too random"),
    "s for s′": ("next state", "s for s′"),
    "mean for sum": ("next state", "mean over actions"),
    "termination ignored": ("termination", "bootstraps after termination"),
    "gamma ignored": ("discount", "more than gamma"),
    "discounted twice": ("discount", "less than gamma"),
    "entropy past the end": ("entropy at the end", "past the end"),
    "no entropy in backup": ("entropy backup", "leaves out"),
    "entropy negated": ("entropy backup", "sign"),
    "entropy unscaled": ("entropy backup", "scale it by the temperature"),
    "entropy counted twice": ("entropy backup", "counted twice"),
    "truncation ends the return": ("truncation", "truncation for termination"),
    "truncation bootstraps from the reset": ("truncation", "after the reset"),
    "mask forgotten in warm-up": ("masked actions", "warm-up"),
    "mask forgotten in predict": ("masked actions", "predict"),
    "mask forgotten in target": ("masked backup", "counts masked actions"),
    "reference ignored": ("reference", "ignored"),
    "reference unscaled": ("reference", "not scaled"),
    "entropy for divergence in backup": ("reference backup", "entropy in its place"),
    "reset steps stored": ("next-step autoreset", "drop that step"),
    "no final_obs": ("same-step autoreset", "final_obs"),
    "unseeded buffer": ("seeding", "replay buffer"),
}


def statuses(diagnosis):
    return {finding.rung: finding.status for finding in diagnosis.findings}


@pytest.mark.parametrize("seed", range(2))
def test_a_correct_agent_passes_every_rung(soft_q, seed):
    diagnosis = check_agent(soft_q, steps=STEPS, seed=seed)
    assert set(statuses(diagnosis).values()) == {"passed"}, str(diagnosis)
    assert diagnosis
    assert (diagnosis.actions, diagnosis.observations) == ("discrete", "index")


@pytest.mark.parametrize("fault", PLANTED)
def test_a_planted_fault_is_caught_and_named(soft_q, fault):
    rung, words = PLANTED[fault]
    diagnosis = check_agent(partial(soft_q, fault=fault), steps=STEPS)
    assert diagnosis.fault == rung, str(diagnosis)
    assert words in diagnosis.verdict
    assert not diagnosis
    assert list(statuses(diagnosis).values()).count("failed") == 1


def test_rungs_that_do_not_apply_are_skipped(soft_q):
    class Plain(soft_q):
        def __init__(self, env, temperature, gamma, seed):
            assert not hasattr(env, "num_envs")
            super().__init__(env, temperature, gamma, seed)

        def predict(self, states, deterministic=False):
            return super().predict(states)

    diagnosis = check_agent(Plain, steps=STEPS)
    skipped = [rung for rung, status in statuses(diagnosis).items() if status == "skipped"]
    assert skipped == [
        "masked actions",
        "masked backup",
        "reference",
        "reference backup",
        "next-step autoreset",
        "same-step autoreset",
    ]
    assert diagnosis.verdict == "Passed 9 rungs; 6 did not apply."


class MonteCarlo:
    """Soft policy iteration on whole returns. It has a table for a policy, and takes no gamma."""

    gamma, rate = 1.0, 0.3

    def __init__(self, env, temperature, seed):
        self.env, self.temperature, self.rng = env, temperature, np.random.default_rng(seed)
        self.q = np.zeros((env.observation_space.n, env.action_space.n))

    def policy_table(self):
        return softmax(self.q / self.temperature, axis=1)

    def learn(self, steps):
        while steps > 0:
            (state, _), episode, over = self.env.reset(), [], False
            while not over:
                action = self.rng.integers(self.q.shape[1])
                if episode:  # Only the first action explores.
                    action = self.rng.choice(self.q.shape[1], p=self.policy_table()[state])
                after, reward, terminated, truncated, _ = self.env.step(action)
                episode.append((state, action, reward))
                state, over, steps = after, terminated or truncated, steps - 1
            future = 0
            for state, action, reward in reversed(episode):
                total = reward + self.gamma * future
                surprise = -log_softmax(self.q[state] / self.temperature)[action]
                future = total + self.temperature * surprise
                self.q[state, action] += self.rate * (total - self.q[state, action])


def test_a_monte_carlo_learner_passes():
    diagnosis = check_agent(MonteCarlo, steps=2000)
    assert diagnosis, str(diagnosis)
    assert statuses(diagnosis)["truncation"] == "skipped"


@pytest.mark.parametrize(("rate", "verdict"), [(0.03, "Passed"), (0.001, "Undecided")])
def test_slowness_is_no_fault(rate, verdict):
    diagnosis = check_agent(type("Slow", (MonteCarlo,), {"rate": rate}), steps=1000)
    assert diagnosis.verdict.startswith(verdict), str(diagnosis)
    assert (diagnosis.fault, bool(diagnosis)) == (None, verdict == "Passed")


def test_a_slow_agent_with_a_fault_is_still_caught():
    slow = type("Slow", (MonteCarlo,), {"rate": 0.05, "gamma": 0.7})
    assert check_agent(slow, steps=1000).fault == "discount"


def test_the_spaces_are_those_that_the_agent_runs_in_and_not_just_is_built_in(soft_q):
    class Lazy:
        def __init__(self, env, temperature, gamma, seed):
            self.build = cache(lambda: soft_q(env, temperature, gamma, seed))

        def learn(self, steps):
            self.build().learn(steps)

        def predict(self, states, deterministic):
            return self.build().predict(states)

    diagnosis = check_agent(Lazy)
    assert diagnosis
    assert diagnosis.observations == "index"


def test_an_agent_that_does_not_learn_fails(soft_q):
    class Idle(soft_q):
        def learn(self, steps):
            return self

    assert check_agent(Idle, steps=STEPS).fault == "reward"


@pytest.mark.parametrize("actions", [np.full(4000, np.nan), np.full(4000, 8), np.array(3)])
def test_a_crash_or_an_impossible_action_is_a_finding(soft_q, actions):
    class Broken(soft_q):
        def predict(self, states, deterministic=False):
            return actions, None

    assert "expected 4,000 of Discrete(8)" in check_agent(Broken, steps=100).verdict


@pytest.mark.parametrize(
    ("factory", "options", "words"),
    [
        (lambda env: None, {}, "factory must be callable as"),
        ("agent", {}, "factory must be callable as"),
        (lambda env, **_: None, {}, "needs learn and one of"),
        (lambda env, **_: 1 / 0, {}, "ZeroDivisionError"),
        (lambda env, **_: None, {"steps": 0}, "steps must be"),
        (lambda env, **_: None, {"actions": "continous"}, "Did you mean 'continuous'"),
    ],
)
def test_bad_arguments_are_named(factory, options, words):
    with pytest.raises(ValueError, match=words):
        check_agent(factory, **options)
