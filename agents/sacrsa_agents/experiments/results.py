"""The results of a sweep as tidy frames, and their summary over seeds."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import stdtrit

from sacrsa_agents.experiments.records import MEASURES, TIMES
from sacrsa_gym import Game
from sacrsa_gym.probability import Floats


@dataclass(frozen=True, eq=False, repr=False)
class Results:
    """What a sweep found. A setting is one agent on one problem; a run is a setting and a seed.

    Attributes:
        settings: One row a setting, indexed by `setting` (0, 1, ...). `problem` describes all
            but the agent, and `speaker` the agent with its options ("PPO", "SAC-RSA method=sgd"):
            the pair is unique. `exact` marks speakers that are computed, not trained; they have
            no curve. Then `agent`, `game` (a key of `games`), `environment`, `listener`,
            `temperature`, `budget` (steps), and one column for each option, as `listener.noise`.
        runs: One row a finished run: `setting`, `seed`, the `MEASURES` (NaN where one does not
            apply), the `TIMES` (`*_to_target` is inf if never reached), `batch` (how many runs
            shared those seconds) and `error` ("" if none).
        curves: Means over seeds with 95% intervals: `setting`, `metric`, `steps`, `mean`, `low`,
            `high`. Metrics are "regret", "held_out_regret" and, for SAC-RSA, "actor_loss",
            "critic_loss" and "entropy". With one seed `low` and `high` are NaN.
        games: The games, by name.
        speakers: The first seed's table [meaning, utterance], by setting. Only settings on the
            referential environment have one, and of a large sweep only the first few hundred.
        listeners: Likewise [utterance, meaning]: SAC-RSA's critic, and the listener RSA addresses.
        seeds: The seeds asked for. An unfinished sweep has fewer runs than settings × seeds.
        target: The regret that `steps_to_target` and `seconds_to_target` refer to.
        packages: The version of each package that the runs used.
        notes: Sentences that a reader needs in order to read the numbers rightly.
    """

    settings: pd.DataFrame
    runs: pd.DataFrame
    curves: pd.DataFrame
    games: dict[str, Game]
    speakers: dict[int, Floats] = field(default_factory=dict)
    listeners: dict[int, Floats] = field(default_factory=dict)
    seeds: tuple[int, ...] = ()
    target: float = 0.01
    packages: dict[str, str] = field(default_factory=dict)
    notes: tuple[str, ...] = ()

    def __repr__(self) -> str:
        failed = (self.runs["error"] != "").sum()
        return f"Results({len(self.settings):,} settings, {len(self.runs):,} runs, {failed} failed)"

    def frame(self) -> pd.DataFrame:
        """One row a run, with its settings: the contents of `results.csv`."""
        words = self.settings.select_dtypes(exclude=["number", "bool"]).columns
        settings = self.settings.astype(dict.fromkeys(words, "category"))
        return settings.reset_index().merge(self.runs, on="setting")

    def summary(self) -> pd.DataFrame:
        """`settings`, with counts of `seeds` that finished, `failed` and `reached` the target.

        Each measure gives its mean and a 95% interval, `NAME_low` to `NAME_high`. Each time
        gives its median, which is inf when at least half of the seeds missed the target.
        """
        failed = self.runs["error"] != ""
        good = self.runs[~failed]
        groups = good.groupby("setting")
        counts = pd.DataFrame(
            {
                "seeds": groups.size(),
                "failed": failed.groupby(self.runs["setting"]).sum(),
                "reached": np.isfinite(good["steps_to_target"]).groupby(good["setting"]).sum(),
            },
            index=self.settings.index,
        )
        columns = {name: counts[name].fillna(0).astype(int) for name in counts.columns}
        for name in MEASURES:
            mean, error = groups[name].mean(), margin(groups[name].std(), groups[name].count())
            columns[name] = mean
            columns[f"{name}_low"] = (mean - error).clip(lower=0)
            columns[f"{name}_high"] = mean + error
        return self.settings.assign(**columns).join(groups[list(TIMES)].median())

    def table(self, limit: int | None = None) -> pd.DataFrame:
        """The first `limit` rows of the summary as text, without the columns that are empty."""
        summary = self.summary().iloc[:limit]
        rows = summary.to_dict("records")
        table = {"Problem": list(summary["problem"]), "Speaker": list(summary["speaker"])}
        for name in ("regret", "held_out_regret", "distance", "success"):
            table[MEASURES[name]] = [_estimate(row, name) for row in rows]
        table[f"Steps to {self.target:g}"] = [_time(row, "steps", ",.0f") for row in rows]
        table[f"Seconds to {self.target:g}"] = [_time(row, "seconds", ".3f") for row in rows]
        table["Failed"] = [str(row["failed"] or "") for row in rows]
        return pd.DataFrame({k: v for k, v in table.items() if any(v)}, index=summary.index)


def margin(deviation: Any, count: Any) -> Any:
    """Half the width of Student's 95% interval for a mean. NaN for fewer than two values."""
    return stdtrit(count - 1, 0.975) * deviation / np.sqrt(np.maximum(count, 1))


def _estimate(row: dict[Any, Any], name: str) -> str:
    mean, error = row[name], row[f"{name}_high"] - row[name]
    if np.isnan(mean):
        return ""
    if not name.endswith("regret"):
        return f"{mean:.3f}"
    return f"{mean:.4f}" if row["exact"] or np.isnan(error) else f"{mean:.4f} ± {error:.4f}"


def _time(row: dict[Any, Any], name: str, style: str) -> str:
    """As "1,024", or "> 20,000 (2/5)" when only two seeds of five got there in 20,000."""
    needed = row[f"{name}_to_target"]
    if np.isnan(needed):
        return ""
    median = format(needed, style) if np.isfinite(needed) else f"> {row[name]:{style}}"
    some_missed = 0 < row["reached"] < row["seeds"]
    return f"{median} ({row['reached']}/{row['seeds']})" if some_missed else median
