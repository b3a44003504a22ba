"""The sentences under a fit, which a reader needs in order to read its numbers rightly."""

from collections import Counter
from collections.abc import Collection, Iterator

import pandas as pd

from sacrsa_agents.fitting.likelihood import Likelihood
from sacrsa_agents.fitting.optimiser import PLAUSIBLE, Candidates
from sacrsa_agents.fitting.profile_likelihood import TIED, profile_interval
from sacrsa_agents.fitting.tally import Tally


def on_the_data(tally: Tally, resamples: int) -> Iterator[str]:
    """What was read, and what was not."""
    questions, people = tally.rows[["question", "participant"]].nunique()
    note = f"Choices: {tally.counts.sum():,.10g}. Distinct questions: {questions:,}."
    if resamples:
        unit = f"the {people:,} participants" if people > 1 else "the choices"
        note += f" Intervals come from {resamples:,} resamples of {unit}."
    yield note
    if tally.unused:
        yield f"Columns not used: {', '.join(tally.unused)}."
    if tally.left_out:
        commonest = Counter(tally.left_out).most_common(8)
        listed = ", ".join(f"{answer!r} ({count:,.10g})" for answer, count in commonest)
        total = sum(tally.left_out.values())
        yield f"Left out as unknown answers: {total:,.10g} choices. Most often: {listed}."


def on_impossible_choices(cells: pd.DataFrame) -> Iterator[str]:
    """A note on the choices that the model rules out, if there are any."""
    ruled_out = cells[(cells["count"] > 0) & (cells["model"] == 0)]
    if len(ruled_out):
        first = ruled_out.iloc[0]
        yield (
            f"The model gives probability 0 to {ruled_out['count'].sum():,.10g} of the choices, "
            f"such as {first['utterance']!r} with {first['meaning']!r} in {first['task']}. So the "
            "log-likelihood is -inf, and the estimates rest on the other choices. "
            "Leave lapse free to account for them."
        )


def on_the_estimates(
    likelihood: Likelihood, maxima: Candidates, unidentified: Collection[str]
) -> Iterator[str]:
    """A sentence on each parameter whose estimate cannot be taken at its face value."""
    space = likelihood.space
    if space["cost_weight"].has_no_effect:
        yield "These data do not identify cost_weight: all utterances cost the same."
    estimates = space.values(maxima.best().points)[0]
    for parameter in space.free:
        name, estimate = parameter.name, estimates[parameter.name]
        is_natural_end = estimate == 0 or (name in ("depth", "lapse") and estimate == 1)
        is_cut_off = estimate in (parameter.low, parameter.high) and not is_natural_end
        if is_cut_off and parameter.is_open and name != "depth":
            yield f"These data set no limit to {name}. Fix it, or give it a range."
        elif name in unidentified:
            low, high = profile_interval(likelihood, maxima, parameter, TIED)
            yield (
                f"These data do not identify {name}: values from {low:.3g} to {high:.3g} "
                "fit equally well. Fix it or a parameter that it trades against, "
                "or add conditions that tell its values apart."
            )
        elif name == "depth" and parameter.is_open:
            if maxima.within(PLAUSIBLE).deepest() == maxima.deepest():
                yield f"Depths past {maxima.deepest():g} were not tried, and may fit as well."
        elif is_cut_off:
            yield f"{name} is at the end of its range, {estimate:g}. A wider range may fit better."
