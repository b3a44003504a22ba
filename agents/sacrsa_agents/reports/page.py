"""`report.html`: one file that needs no network and no script."""

import os
from dataclasses import replace
from typing import Any

import jinja2
import pandas as pd

from sacrsa_agents.experiments.results import Results
from sacrsa_agents.reports.details import details
from sacrsa_agents.reports.effects import effects
from sacrsa_agents.reports.plots.drawing import even_sample
from sacrsa_gym.tables import atomic_write, printable

MOST_ROWS = 300
MOST_PROBLEMS = 3
MOST_FAILURES = 20
MOST_VALUES = 12


def write_report(results: Results, path: str | os.PathLike[str]) -> None:
    """Write the page for a comparison or a sweep. Its size is bounded, however large the sweep.

    Args:
        results: What `compare`, `sweep` or `load_results` returned.
        path: The HTML file to write. One that exists is replaced.

    >>> from pathlib import Path
    >>> from tempfile import TemporaryDirectory
    >>> from sacrsa_agents import compare
    >>> with TemporaryDirectory() as folder:
    ...     write_report(compare(agents="rsa", workers=0), Path(folder, "report.html"))
    ...     "Speakers compared" in Path(folder, "report.html").read_text("utf-8")
    True
    """
    settings, runs = results.settings, results.runs
    finished = settings[settings.index.isin(runs.loc[runs["error"] == "", "setting"].unique())]
    problems = list(finished["problem"].unique())
    detailed = {
        problem: list(details(_only(results, problem), alone=len(problems) == 1))
        for problem in even_sample(problems, MOST_PROBLEMS)
    }
    render(
        "report.html",
        path,
        results=results,
        problems=list(settings["problem"].unique()),
        table=results.table(MOST_ROWS),
        effects=list(effects(results)),
        detailed=detailed,
        failed=int((runs["error"] != "").sum()),
        failures=_failures(results),
        settings=_settings(results),
    )


def render(template: str, path: str | os.PathLike[str], **values: Any) -> None:
    """Write one of this package's templates as a page, in which users' text stays text."""
    templates = jinja2.Environment(
        loader=jinja2.PackageLoader(__package__, ""),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        finalize=lambda value: printable(value) if type(value) is str else value,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    templates.filters["thousands"] = "{:,}".format
    page = templates.get_template(template).render(values)
    with atomic_write(path) as temporary:
        temporary.write_text(page, encoding="utf-8")


def _only(results: Results, problem: str) -> Results:
    settings = results.settings[results.settings["problem"] == problem]
    runs, curves = (f[f["setting"].isin(settings.index)] for f in (results.runs, results.curves))
    return replace(results, settings=settings, runs=runs, curves=curves)


def _failures(results: Results) -> list[dict[Any, Any]]:
    """The commonest errors, each with its count and the first run that met it."""
    failed = results.runs[results.runs["error"] != ""]
    errors = failed.groupby("error", observed=True).agg(
        count=("seed", "size"), setting=("setting", "first"), seed=("seed", "first")
    )
    commonest = errors.sort_values("count", ascending=False, kind="stable").head(MOST_FAILURES)
    named = commonest.reset_index().join(results.settings[["problem", "speaker"]], on="setting")
    return named.to_dict("records")


def _settings(results: Results) -> dict[str, str]:
    """The values that each setting took, as text."""
    columns = results.settings.drop(columns=["problem", "speaker", "exact"])
    columns = columns.dropna(axis=1, how="all")
    columns["budget"] = columns["budget"].mask(results.settings["exact"])
    listed = {str(name): _values(column) for name, column in columns.items()}
    return listed | {"seeds": _values(pd.Series(results.seeds))}


def _values(column: pd.Series) -> str:
    values = column.dropna().map(lambda v: f"{v:.10g}" if isinstance(v, float) else str(v)).unique()
    if len(values) <= MOST_VALUES:
        return ", ".join(values)
    return f"{', '.join(values[: MOST_VALUES - 1])}, …, {values[-1]} ({len(values):,} values)"
