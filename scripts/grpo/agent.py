"""REINFORCE with a leave-one-out baseline (RLOO), and GRPO, as one agent with three switches.

RLOO is from Ahmadian et al. (2024), and GRPO from Shao et al. (2024). Each group is used for one
update, so GRPO's ratio is 1 and its clipping never acts.
"""

from collections import Counter, defaultdict

import numpy as np

RLOO = {"by_deviation": False, "by_length": False, "kl_in_loss": False}
GRPO = {"by_deviation": True, "by_length": True, "kl_in_loss": True}


class GroupPolicyGradient:
    """A table policy, π ∝ reference · exp(logits), trained on groups of episodes. RLOO by default.

    Args:
        by_deviation: Divide advantages by the standard deviation of their group's rewards.
        by_length: Divide each episode's gradient by its number of steps.
        kl_in_loss: Put GRPO's estimate of the KL in the loss, not log(π / reference) in the reward.
        group_size: How many episodes from one first state make an update.
        learning_rate: Times 1 / temperature, the step size. It has halved after 300 updates.
    """

    def __init__(
        self,
        env,
        temperature,
        seed,
        reference=None,
        by_deviation=False,
        by_length=False,
        kl_in_loss=False,
        group_size=4,
        learning_rate=0.4,
    ):
        self.env, self.temperature, self.reference = env, temperature, reference
        self.by_deviation, self.by_length, self.kl_in_loss = by_deviation, by_length, kl_in_loss
        self.group_size, self.learning_rate = group_size, learning_rate
        self.logits = np.zeros((env.observation_space.n, env.action_space.n))
        self.base = np.ones(self.logits.shape)
        if reference is not None:
            self.base = reference(np.arange(len(self.base)), self.base)
        self.groups, self.updates = defaultdict(list), Counter()
        self.rng = np.random.default_rng(seed)
        env.reset(seed=seed)

    def action_probabilities(self, states, masks):
        weights = masks * self.base[states] * np.exp(self.logits[states])
        return weights / weights.sum(axis=-1, keepdims=True)

    def learn(self, steps):
        while steps > 0:
            episode = self.play()
            steps -= len(episode[0])
            prompt = episode[0][0]
            self.groups[prompt].append(episode)
            if len(self.groups[prompt]) == self.group_size:
                self.updates[prompt] += 1
                step_size = self.learning_rate / self.temperature / (1 + self.updates[prompt] / 300)
                self.logits += step_size * self.gradient(self.groups.pop(prompt))

    def play(self):
        """One episode: its states, its actions, the policy in each state, and its rewards."""
        (state, info), steps, over = self.env.reset(), [], False
        while not over:
            policy = self.action_probabilities(state, info["action_mask"])
            action = policy.cumsum().searchsorted(self.rng.random(), side="right")
            after, reward, terminated, truncated, info = self.env.step(action)
            steps.append((state, action, policy, reward))
            state, over = after, terminated or truncated
        return [np.array(column) for column in zip(*steps, strict=True)]

    def gradient(self, group):
        """The mean over the group of Σ weight · ∇ log π(action | state)."""
        ratios = [  # reference / π, at each step.
            self.base[states, actions] / policy[range(len(actions)), actions]
            for states, actions, policy, _ in group
        ]
        returns = np.array([rewards.sum() for *_, rewards in group])
        if not self.kl_in_loss:
            returns += self.temperature * np.array([np.log(ratio).sum() for ratio in ratios])
        advantages = returns - returns.mean()
        if self.by_deviation:
            advantages /= returns.std(ddof=1) + 1e-4
        else:  # The return less the mean of the others.
            advantages *= len(group) / (len(group) - 1)

        total = np.zeros(self.logits.shape)
        for (states, actions, policy, _), ratio, advantage in zip(
            group, ratios, advantages, strict=True
        ):
            weights = np.full(len(states), advantage)
            if self.kl_in_loss:  # −∇(ratio − log ratio − 1) = (ratio − 1) · ∇ log π.
                weights += self.temperature * (ratio - 1)
            if self.by_length:
                weights /= len(states)
            score = np.eye(policy.shape[1])[actions] - policy
            np.add.at(total, states, weights[:, None] * score)
        return total / len(group)
