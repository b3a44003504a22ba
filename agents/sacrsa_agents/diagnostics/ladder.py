"""The rungs of the check: tiny problems with exact answers, each of which tests one thing.

Only the agent's actions are visible, so values are weighed on a balance. One side of a fork leads
to something whose exact soft value is known, and the other pays that value at once. A correct
agent is indifferent, whatever its family of policies; a wrong backup tips the balance.

A rung may assume that those before it passed, which is what lets it name a single fault.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

from sacrsa_agents.diagnostics.forks import CELLS, Fork, Move

# Far from the usual defaults, so that an agent which ignores them is caught. Tuned temperatures
# start at 1 and fall, so a value below 1 could be met by chance.
TEMPERATURE = 2.0
GAMMA = 0.7
PRIZE = 3 * TEMPERATURE
TOLERANCE = 0.45  # In log-odds. The faults tip their balances by 0.7 or more.

BASICS = (
    *("reward", "entropy bonus", "next state", "termination", "discount"),
    *("entropy at the end", "entropy backup", "truncation"),
)


@dataclass(frozen=True)
class Rung:
    """A fork, the exact log-odds of going right there, and what a lean to each side means.

    An agent passes within `TOLERANCE` of `exact`, or, where that is given, at `at_least` or above.
    """

    name: str
    fork: Fork
    too_left: str = ""
    too_right: str = ""
    exact: float = 0.0
    at_least: float | None = None

    def admits(self, log_odds: float) -> bool:
        if self.at_least is not None:
            return log_odds >= self.at_least
        return abs(log_odds - self.exact) <= TOLERANCE


def _level(reward: float, legal: int = len(CELLS)) -> Fork:
    return Fork(Move(reward), Move(reward), legal=legal)


def _slope(log_odds: float) -> Fork:
    return Fork(Move(0.0), Move(0.0), slope=log_odds * TEMPERATURE)


_PLACES = {
    "end": _level(0.0),
    "idle": _level(0.0),
    "rich": _level(PRIZE),
    "poor": _level(-PRIZE),
    "narrow": _level(-PRIZE, legal=1),
    # Ends by showing "rich", so that a step which only resets looks like a move from there.
    "costly": Fork(Move(-PRIZE, "rich"), Move(-PRIZE, "rich")),
    "poor in disguise": replace(_level(-PRIZE), looks_like="rich"),
    # The reward leans right and the reference left, by amounts that make its soft value 0.
    "contrary": Fork(Move(-PRIZE), Move(PRIZE), reference=-PRIZE / TEMPERATURE),
}


def rungs(gamma: float) -> dict[str, Rung]:
    """Every rung by name, balanced for the discount `gamma`."""
    gap = gamma * 2 * PRIZE  # The rich state is worth this much more than the poor, a step earlier.
    freedom = gamma * TEMPERATURE * math.log(len(CELLS))  # The worth of a free choice, likewise.
    cut_short = Fork(Move(gap / 2, "poor", "truncated"), Move(-gap / 2, "rich", "truncated"))
    ladder = [
        Rung(
            "reward",
            _slope(4.0),
            too_left="It does not prefer the action that pays more: check the signs of the "
            "losses, and that updates happen.",
            exact=4.0,
            at_least=TOLERANCE,
        ),
        Rung(
            "entropy bonus",
            _slope(1.5),
            too_left="The policy is too random: the entropy bonus weighs more than the "
            "temperature given.",
            too_right="The policy is too greedy: the entropy bonus is missing, the temperature is "
            "inverted, ignored or tuned, predict does not sample, or a squashed log-density lacks "
            "its Jacobian.",
            exact=1.5,
        ),
        Rung(
            "next state",
            Fork(Move(gap / 6, "poor", None), Move(-gap / 6, "rich", None)),
            too_left="The next state's value does not reach the target: it uses s for s′, or a "
            "mean over actions where the expectation is a sum.",
            exact=gap * 2 / 3 / TEMPERATURE,
            at_least=0.0,
        ),
        Rung(
            "termination",
            Fork(Move(0.0, "poor"), Move(0.0, "rich")),
            too_left="The target depends on the observation after termination.",
            too_right="The target bootstraps after termination: multiply its future by 1 − "
            "terminated.",
        ),
        Rung(
            "discount",
            Fork(Move(gap / 2, "poor", None), Move(-gap / 2, "rich", None)),
            too_left="The future counts for less than gamma: is it discounted twice?",
            too_right="The future counts for more than gamma: the discount is missing, or not the "
            "one given.",
        ),
        Rung(
            "entropy at the end",
            Fork(Move(0.0, "reward"), Move(0.0, "idle")),  # A sure policy, and an indifferent one.
            too_left="The target depends on the policy after termination.",
            too_right="Entropy is backed up past the end: 1 − terminated must multiply the "
            "entropy too.",
        ),
        Rung(
            "entropy backup",
            Fork(Move(freedom), Move(0.0, "idle", None)),
            too_left="The target leaves out the next state's entropy, has its sign wrong, or does "
            "not scale it by the temperature.",
            too_right="The target counts the next state's entropy too heavily: is it counted "
            "twice?",
        ),
        Rung(
            "truncation",
            cut_short,
            too_left="A truncated episode must bootstrap from its last observation. This agent "
            "takes truncation for termination, or bootstraps from the observation after the "
            "reset.",
            too_right="A truncated episode bootstraps too much: is it discounted?",
        ),
        Rung(
            "masked backup",
            Fork(Move(-freedom / 2, "poor", None), Move(freedom / 2, "narrow", None)),
            too_left="Masked actions lower the target: leave them out of the next state's value.",
            too_right="The target counts masked actions: store the next state's mask, and apply "
            "it.",
        ),
        Rung(
            "next-step autoreset",
            # Both sides cost, so that a move from the rich state back to here would be a loss.
            Fork(Move(-gap / 2, "costly", None), Move(-gap * 3 / 2, "rich", None)),
            too_left="It learns from the step after an episode ends, which only resets: drop that "
            "step.",
            too_right="It mishandles the step after an episode ends, which only resets: drop that "
            "step.",
        ),
        Rung(
            "same-step autoreset",
            cut_short,
            too_left="It bootstraps from the observation after the reset: use infos['final_obs'].",
            too_right="It mishandles the last step of an episode: use infos['final_obs'].",
        ),
        Rung(
            "reference",
            replace(_slope(0.75), reference=-2.0),
            too_left="The reference weighs too much: the policy has not left it, or it counts "
            "twice.",
            too_right="The reference weighs too little: it is ignored, its sign is wrong, or its "
            "logarithm is not scaled by the temperature.",
            exact=-1.25,
        ),
        Rung(
            "reference backup",
            Fork(Move(0.0), Move(0.0, "contrary", None)),
            too_left="The target counts the next state's divergence from the reference too "
            "heavily.",
            too_right="The target leaves out the next state's divergence from the reference, or "
            "has the entropy in its place.",
        ),
        Rung(
            # Both sides show the same state, which then pays differently. Only a learner from whole
            # returns, with no bootstrapping, comes to prefer a side.
            "whole returns",
            Fork(Move(0.0, "poor in disguise", None), Move(0.0, "rich", None)),
            exact=gap / TEMPERATURE,
            at_least=gap / TEMPERATURE / 2,
        ),
    ]
    return {rung.name: rung for rung in ladder}


def layout(chosen: Sequence[Rung]) -> tuple[dict[str, Fork], list[str]]:
    """The states that the `chosen` rungs need, and those where episodes start."""
    forks = {rung.name: rung.fork for rung in chosen}
    starts = list(forks)
    moves = [move for rung in chosen for move in (rung.fork.left, rung.fork.right)]
    entered = {move.to for move in moves if move.ending is None}
    # The agent must have learned a state's value before it can bootstrap from it.
    starts += sorted({move.to for move in moves if move.ending == "truncated"} - entered)
    shown = {move.to for move in moves} | {"end", "idle", "rich", "poor", "narrow"}
    return forks | {name: fork for name, fork in _PLACES.items() if name in shown}, starts
