"""What a reader must be told about a sweep's numbers."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

from sacrsa_agents.experiments.naming import Columns, label

if TYPE_CHECKING:
    from sacrsa_agents.experiments.plan import Setting


def notes_on(
    settings: Sequence["Setting"], problems: Sequence[Columns], labelled: Sequence[str], seeds: int
) -> list[str]:
    """The notes that apply. `labelled` are the columns that the problems' labels show."""
    shared = [key for key in problems[0] if key not in labelled and not key.startswith("game.")]
    words = [one for one in settings if one.problem.environment == "referential"]
    notes = {
        f"In every problem: {label(problems[0], shared)}.": bool(shared),
        "RSA is the exact RSA speaker who knows the listener, which is the optimum.": any(
            not one.traits.mirror for one in words
        ),
        "With the mirror listener, RSA is the recursion run to convergence, and each speaker is "
        "scored against the listener who has adapted to it. From rationality 1 up, different "
        "tables can all have regret 0.": any(one.traits.mirror for one in words),
        "A learning listener changes as it listens: each run is scored against the listener that "
        "it has left behind, and exact speakers against the one at the start.": any(
            not one.traits.independent and not one.traits.mirror for one in settings
        ),
        "On the repeated environment, regret is measured from an upper bound: a speaker who is "
        "told its partner. Others cannot expect to reach 0.": any(
            one.problem.environment == "repeated" for one in settings
        ),
        "On the sequence environment, PPO, A2C and DQN do not back up the entropy of later "
        "steps, so their regret has a floor above 0.": any(
            one.problem.environment == "sequence" and one.speaker.name in ("ppo", "a2c", "dqn")
            for one in settings
        ),
        "On the context environment, the target is for regret on held-out scenes.": any(
            one.problem.environment == "context" and one.traits.held_out for one in settings
        ),
        "Tabular runs train together in batches, and their seconds are those of the whole "
        "batch.": seeds > 1 and any(one.can_batch and one.steps for one in settings),
    }
    return [note for note, applies in notes.items() if applies]
