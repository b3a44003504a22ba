import gymnasium as gym
import numpy as np
import pytest
from gymnasium.vector import AutoresetMode, SyncVectorEnv, VectorEnv


class SoftQ:
    """Tabular soft Q-learning with replay, correct unless it is given a fault."""

    def __init__(self, env, temperature, gamma, seed, reference=None, fault=None):
        self.envs = env if isinstance(env, VectorEnv) else SyncVectorEnv([lambda: env])
        self.mode = self.envs.metadata["autoreset_mode"]
        self.vector, self.fault = isinstance(env, VectorEnv), fault
        if not isinstance(self.envs.single_observation_space, gym.spaces.Discrete):
            raise TypeError("tables need indices")
        self.q = np.zeros((self.envs.single_observation_space.n, self.envs.single_action_space.n))
        wrong = {
            "no entropy bonus": 1e-3,
            "inverted temperature": 1 / temperature,
            "doubled temperature": 2 * temperature,
        }
        self.temperature = wrong.get(fault, temperature)
        self.gamma = {"gamma ignored": 0.99, "discounted twice": gamma**2}.get(fault, gamma)
        self.log_reference = np.zeros(self.q.shape)
        if reference is not None and fault != "reference ignored":
            self.log_reference = np.log(reference(np.arange(len(self.q)), None))
        self.log_reference /= temperature if fault == "reference unscaled" else 1
        self.rng = np.random.default_rng(seed)
        self.replay_rng = self.global_rng if fault == "unseeded buffer" else self.rng

    def policy(self, states, masks):
        scores = np.where(
            masks, self.q[states] / self.temperature + self.log_reference[states], -np.inf
        )
        weights = np.exp(scores - scores.max(axis=-1, keepdims=True))
        return weights / weights.sum(axis=-1, keepdims=True)

    def draw(self, weights):
        totals = weights.cumsum(axis=-1)
        return (totals < self.rng.random((len(totals), 1)) * totals[:, -1:]).sum(axis=-1)

    def predict(self, states, deterministic=False, action_masks=None):
        if action_masks is None or self.fault == "mask forgotten in predict":
            action_masks = True
        return self.draw(self.policy(states, action_masks)), None

    def learn(self, steps):
        replay, faulty = [], lambda name: self.fault == name
        states, infos = self.envs.reset()
        resetting = np.zeros(self.envs.num_envs, dtype=bool)
        while len(replay) < steps:
            masks = infos["action_mask"] | faulty("mask forgotten in warm-up")
            actions = self.draw(masks)
            following, rewards, terminated, truncated, infos = self.envs.step(actions)
            for i, last in enumerate(following):
                done = terminated[i] or truncated[i]
                if done and self.mode is AutoresetMode.SAME_STEP and not faulty("no final_obs"):
                    last = infos["final_obs"][i]
                if not resetting[i] or (self.vector and faulty("reset steps stored")):
                    ended = done if faulty("truncation ends the return") else terminated[i]
                    mask = infos["action_mask"][i]
                    replay.append(
                        [states[i], actions[i], rewards[i], last, ended, truncated[i], mask]
                    )
                elif replay[-1][5] and faulty("truncation bootstraps from the reset"):
                    replay[-1][3] = last
            resetting = (terminated | truncated) & (self.mode is AutoresetMode.NEXT_STEP)
            states = following
        columns = [np.array(column) for column in zip(*replay, strict=True)]
        for _ in range(30):
            batch = self.replay_rng.integers(len(replay), size=len(replay) // 2)
            self.update(*(column[batch] for column in columns))
        return self

    def update(self, states, actions, rewards, following, terminated, _, masks):
        fault = self.fault
        following = states if fault == "s for s′" else following
        policy = self.policy(following, True if fault == "mask forgotten in target" else masks)
        reduce = np.mean if fault == "mean for sum" else np.sum
        future = reduce(policy * self.q[following], axis=-1)
        entropy = -reduce(policy * np.log(policy + 1e-300), axis=-1)
        if fault != "entropy for divergence in backup":
            entropy += reduce(policy * self.log_reference[following], axis=-1)
        weights = {
            "no entropy in backup": 0,
            "entropy unscaled": 1,
            "entropy negated": -self.temperature,
            "entropy counted twice": 2 * self.temperature,
        }
        bonus = weights.get(fault, self.temperature) * entropy
        going = 1.0 if fault == "termination ignored" else ~terminated
        future = going * future + (1 if fault == "entropy past the end" else going) * bonus
        targets = (-rewards if fault == "sign flipped" else rewards) + self.gamma * future
        errors, counts = np.zeros((2, *self.q.shape))
        np.add.at(errors, (states, actions), targets - self.q[states, actions])
        np.add.at(counts, (states, actions), 1)
        self.q += errors / (counts + 1)


@pytest.fixture
def soft_q():
    SoftQ.global_rng = np.random.default_rng(0)  # Stands for np.random: runs share it.
    return SoftQ
