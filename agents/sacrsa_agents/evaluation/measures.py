"""What sweeps measure of a speaker, or of a pair that learns together, for one run or a batch."""

from collections.abc import Callable, Mapping
from contextlib import suppress
from functools import partial
from numbers import Real
from typing import Any

import numpy as np

from sacrsa_agents.evaluation.exact import ExactSpeaker, rsa_policy
from sacrsa_agents.evaluation.plugin import Frequencies, is_sampled, own_temperature, policy_of
from sacrsa_gym import regret, success
from sacrsa_gym.listeners.custom import listener_table_of
from sacrsa_gym.policies import probability_function
from sacrsa_gym.probability import Floats, entropy, normalise
from sacrsa_gym.signalling import cross_play, language_measures, pair_scores

MEASURES = {
    "regret": "Regret",
    "held_out_regret": "Held-out regret",
    "distance": "Distance to RSA",
    "success": "Success",
    "held_out_success": "Held-out success",
    "vocabulary": "Vocabulary",
    "accuracy": "Accuracy",
    "held_out_accuracy": "Held-out accuracy",
    "speaker_regret": "Speaker's regret",
    "listener_regret": "Listener's regret",
    "topsim": "Topographic similarity",
    "posdis": "Positional disentanglement",
    "bosdis": "Bag-of-symbols disentanglement",
    "final_temperature": "Scored at temperature",
}
LEAST_ODDS = 1.5  # A pair babbles while its odds of success are under this many times chance.


def range_of(metric: str) -> tuple[float, float]:
    """The values that a metric can take, at which its intervals are cut off."""
    if metric not in MEASURES:
        return -np.inf, np.inf
    if metric == "topsim":
        return -1, 1
    return 0, (1 if metric.endswith(("success", "accuracy")) else np.inf)


def notes_on(metadata: Mapping[str, Any]) -> list[str]:
    """What a reader must be told about the measures in an environment."""
    notes = list(metadata.get("notes", ()))
    if is_pair(metadata):
        notes.append("Where both sides learn, the target is for the error, 1 − accuracy.")
    if _adapts(metadata):
        notes.append(
            "A listener who adapts is scored as each run has left it. Regret then says whether the "
            "speaker has settled, and success whether it is understood. A pair that does little "
            "better than chance is marked as babbling, and has reached no target."
        )
    if _has_new_states(metadata):
        notes.append("Where states are held out, the target is for held-out regret.")
    return notes


def is_pair(metadata: Mapping[str, Any]) -> bool:
    """Whether both seats of an environment are for agents."""
    return metadata.get("players") == 2


class SpeakerScorer:
    """Regret and success in a single agent's environment, and on what it holds out.

    Args:
        env: Where the agent trains, since a listener who adapts lives there.
        make: Makes the environment again, with other options.
        objective: The temperature (a number, or one for each run), gamma and reference.
        settings: The agent's own, which may give it another objective.
    """

    def __init__(
        self,
        env: Any,
        make: Callable[..., Any],
        objective: dict[str, Any],
        settings: dict[str, Any],
    ) -> None:
        self._env, self._dynamics = env, env.unwrapped.dynamics
        own = {key: settings[key] for key in ("gamma", "reference") if key in settings}
        self._objective, self._given_temperature = objective | own, settings.get("temperature")
        # Each split's environment, by the prefix of its measures' names.
        self._splits = {"": env}
        if env.metadata["has_held_out"]:
            self._splits["held_out_"] = make(split="held_out")
        self._followed_splits = ["held_out_"] if _has_new_states(env.metadata) else [*self._splits]
        self.followed = [
            split + name for split in self._followed_splits for name in ("regret", "success")
        ]
        """The measures that are taken during training too. The target is for the first."""
        self._speaker: Any = None

    def measures(self, agent: Any, final: bool) -> dict[str, Any]:
        """The `followed` measures, or at the end all that apply."""
        policy, temperature = policy_of(agent, self._env), self._temperature_of(agent)
        objective = self._objective | {"temperature": temperature}
        if not final:
            return self._scores(policy, objective, self._followed_splits)
        measures = self._final_scores(policy, objective, list(self._splits))
        if np.any(temperature != self._objective["temperature"]):
            measures["final_temperature"] = temperature
        return measures | {"sampled": is_sampled(agent)}

    def exact(self, speaker: ExactSpeaker) -> dict[str, Any]:
        """The measures of a speaker that is computed."""
        if speaker.regret is not None:
            return {"regret": speaker.regret(self._env, **self._objective)}
        assert speaker.policy is not None
        policy = speaker.policy(self._env, **self._objective)
        if self._env.metadata["open_seat"]:
            self._reflect(policy)
        # A table over the states of training says nothing of others.
        splits = [""] if _has_new_states(self._env.metadata) else list(self._splits)
        return self._final_scores(policy, self._objective, splits)

    def shortfall(self, measures: Mapping[str, Any]) -> Any:
        """What has to fall to the target. Two who ignore each other have solved nothing."""
        regrets = measures[self.followed[0]]
        if _adapts(self._env.metadata):
            return np.where(self._babbles(measures["success"]), np.inf, regrets)
        return regrets

    def tables(self, agent: Any, runs: slice) -> dict[str, Any]:
        """What the report shows of these runs, once the final measures are taken."""
        if self._speaker is None:
            return {}
        tables = {"speaker": self._speaker}
        if isinstance(agent, ExactSpeaker):
            tables["listener"] = agent.listener(self._env)
        elif hasattr(agent, "listener_table"):
            with suppress(ValueError):  # Rewards do not always reveal the listener.
                tables["listener"] = listener_table_of(agent, self._dynamics.game)
        return {name: one[runs.start] if one.ndim == 3 else one for name, one in tables.items()}

    def after_round(self, agent: Any) -> None:
        """Let a mirror adapt to an agent that has no listener of its own to show it."""
        if self._env.metadata["open_seat"] and not hasattr(agent, "listener_table"):
            self._reflect(self._table(policy_of(agent, self._env)))

    def _temperature_of(self, agent: Any) -> Any:
        """The agent's own. But on a problem of temperature 0, all are scored on reward alone."""
        asked, given = self._objective["temperature"], self._given_temperature
        return own_temperature(agent, given if isinstance(given, Real) else asked) * (asked > 0)

    def _reflect(self, speaker: Floats) -> None:
        """Make the mirror RSA's next listener: Bayes' rule, over what each word is true of."""
        game = self._dynamics.game
        self._env.unwrapped.seat(normalise(speaker.T * game.prior * (game.truth > 0)))

    def _table(self, policy: Any) -> Floats:
        dynamics, meanings = self._dynamics, np.arange(len(self._dynamics.prior))
        speaker = probability_function(policy, self._env)
        return speaker(dynamics.observe(meanings), dynamics.mask(meanings))

    def _scores(self, policy: Any, objective: dict[str, Any], splits: list[str]) -> dict[str, Any]:
        is_counted = isinstance(policy, Frequencies)
        if self._env.metadata["one_word"]:  # Ask the agent once, for all the scores.
            self._speaker = self._table(policy)
            policy = policy if is_counted else self._speaker
        scores = {}
        for split in splits:
            regret_of: Callable[[Any], Any] = partial(regret, self._splits[split], **objective)
            lost = policy.without_bias(regret_of) if is_counted else regret_of(policy)
            scores[f"{split}regret"] = lost
            scores[f"{split}success"] = success(self._splits[split], policy)
        return scores

    def _final_scores(
        self, policy: Any, objective: dict[str, Any], splits: list[str]
    ) -> dict[str, Any]:
        """The scores; and for a speaker who says one word, the measures of its table."""
        scores, prior = self._scores(policy, objective, splits), self._dynamics.prior
        if self._speaker is None:
            return scores
        scores["vocabulary"] = np.exp(entropy(prior @ self._speaker))
        # If the recursion cannot be trusted to converge, RSA's own row fails and says why.
        with suppress(ValueError):
            rsa = rsa_policy(self._env, **objective)
            scores["distance"] = np.abs(self._speaker - rsa).sum(axis=-1) / 2 @ prior
        if _adapts(self._env.metadata):
            scores["babbles"] = self._babbles(scores["success"])
        return scores

    def _babbles(self, understood: Any) -> Any:
        chance = self._dynamics.prior @ self._dynamics.prior
        return understood * (1 - chance) < LEAST_ODDS * chance * (1 - understood)


class PairScorer:
    """How well two who both learn understand each other. It has `SpeakerScorer`'s methods."""

    followed = ("accuracy", "success", "held_out_accuracy")

    def __init__(self, env: Any) -> None:
        self._env = env

    def measures(self, agent: Any, final: bool) -> dict[str, Any]:
        scores = pair_scores(self._env, agent)
        names = [*self.followed, "held_out_success", "speaker_regret", "listener_regret"]
        measures = {name: getattr(scores, name) for name in (names if final else self.followed)}
        if final:
            each = [language_measures(self._env.meanings, one) for one in _languages(agent)]
            for name in ("topsim", "posdis", "bosdis"):
                measures[name] = np.array([getattr(one, name) for one in each])
            measures["sampled"] = not scores.exact
        return measures

    def shortfall(self, measures: Mapping[str, Any]) -> Any:
        return 1 - measures["accuracy"]  # Not regret, which is 0 for two who ignore each other.

    def tables(self, agent: Any, runs: slice) -> dict[str, Any]:
        return {
            "meanings": self._env.meanings,
            "held_out": self._env.held_out,
            "language": _languages(agent)[runs.start],
            "cross_play": cross_play(self._env, [agent])[runs, runs],
        }

    def after_round(self, agent: Any) -> None:
        pass


def _languages(pair: Any) -> Any:
    language = pair.language()
    return language.reshape(-1, *language.shape[-2:])


def _adapts(metadata: Mapping[str, Any]) -> bool:
    return not metadata.get("independent_copies", True)


def _has_new_states(metadata: Mapping[str, Any]) -> bool:
    return bool(metadata.get("has_held_out") and metadata.get("held_out_states"))
