"""`sacrsa compare`, `sacrsa sweep` and `sacrsa report`."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Exit, Option

from sacrsa_agents.cli import options
from sacrsa_agents.cli.terminal import say, show_table

if TYPE_CHECKING:
    from sacrsa_agents.experiments import Results

MAX_ROWS = 60
MAX_TITLED_PROBLEMS = 5


def compare(
    game: options.GameName = None,
    out: options.Folder = Path("results"),
    environment: options.Environment = "referential",
    listener: options.Listener = None,
    agent: Annotated[
        list[str] | None,
        Option(
            help=f"{options.AGENT_HELP} Repeat it for several.",
            show_default="all that fit the environment",
        ),
    ] = None,
    temperature: options.Temperature = None,
    gamma: options.Gamma = None,
    reference: options.Reference = None,
    steps: options.Steps = None,
    seeds: Annotated[int, Option(help="Runs of each agent.")] = 5,
    target: options.Target = 0.01,
    device: options.Device = None,
    workers: options.Workers = None,
    scheduler: options.Scheduler = None,
    retry_failed: options.RetryFailed = False,
) -> None:
    """Train our agents and SB3's, and hold them against exact RSA."""
    from sacrsa_agents import experiments

    with resumable(out):
        results = experiments.compare(
            options.inline("GAME", game),
            environment=options.inline("--env", environment),
            listener=options.inline("--listener", listener),
            agents=[options.inline("--agent", one) for one in agent] if agent else None,
            temperature=temperature,
            gamma=gamma,
            reference=options.inline("--reference", reference),
            steps=steps,
            seeds=seeds,
            target=target,
            device=device,
            out=out,
            workers=workers,
            scheduler=scheduler,
            retry_failed=retry_failed,
            progress_bar=True,
        )
        _conclude(results, out)


def sweep(
    file: Annotated[Path, Argument(metavar="FILE.toml", help="The grid.")],
    out: Annotated[
        Path | None, Option(help=options.FOLDER_HELP, show_default="FILE-results")
    ] = None,
    imports: Annotated[
        list[str] | None,
        Option(
            "--import",
            metavar="MODULE",
            help="Import this first, and let the file refer to MODULE:name. It can be repeated.",
        ),
    ] = None,
    device: options.Device = None,
    workers: options.Workers = None,
    scheduler: options.Scheduler = None,
    retry_failed: options.RetryFailed = False,
) -> None:
    """Run a grid of games, environments, listeners, agents and seeds."""
    from sacrsa_agents import experiments

    out = out or Path(f"{file.stem}-results")
    keys: dict[str, Any] = {"device": device} if device else {}
    with resumable(out):
        results = experiments.sweep(
            file,
            out=out,
            workers=workers,
            scheduler=scheduler,
            imports=imports or (),
            retry_failed=retry_failed,
            progress_bar=True,
            **keys,
        )
        _conclude(results, out)


def report(
    folder: Annotated[Path, Argument(metavar="DIR", help="A folder of results.")],
    out: Annotated[
        Path | None, Option(help="Where to write the page.", show_default="DIR/report.html")
    ] = None,
) -> None:
    """Draw the table and the report again, from stored runs."""
    from sacrsa_agents.experiments import load_results
    from sacrsa_agents.reports import write_report

    if out is not None and out.exists():
        raise ValueError(f"{out} exists. Move it, or choose another --out.")
    results = load_results(folder)
    out = out or folder / "report.html"
    write_report(results, out)
    _show(results)
    say(f"Wrote {out}.")


@contextmanager
def resumable(folder: Path) -> Iterator[None]:
    """Meet Ctrl-C with a line that says how to resume."""
    try:
        yield
    except KeyboardInterrupt:
        say(f"Stopped. Finished runs are kept in {folder}; the same command resumes.", error=True)
        raise Exit(130) from None


def _conclude(results: "Results", folder: Path) -> None:
    from sacrsa_agents.reports import write_report

    write_report(results, folder / "report.html")  # First, in case the output's pipe has closed.
    _show(results)
    say(f"Wrote {folder / 'results.csv'} and {folder / 'report.html'}.")
    failed = results.runs[results.runs["error"] != ""]
    if len(failed):
        first = failed.iloc[0]
        setting = results.settings.loc[first["setting"]]
        say(
            f"{len(failed):,} of {len(results.runs):,} runs failed (--retry-failed repeats them). "
            f"The first is {setting['speaker']} on {setting['problem']}, seed {first['seed']}: "
            f"{first['error']}",
            error=True,
        )
        raise Exit(1)


def _show(results: "Results") -> None:
    table = results.table(MAX_ROWS)
    remarks = table[table["Remark"] != ""] if "Remark" in table else table[:0]
    table = table.drop(columns="Remark", errors="ignore")  # They go below, where there is room.
    if table["Problem"].nunique() > MAX_TITLED_PROBLEMS:
        show_table("", list(table.columns), table.to_numpy().tolist(), labels=2)
    else:
        for problem, rows in table.groupby("Problem", sort=False):
            own = rows.drop(columns="Problem").loc[:, lambda frame: (frame != "").any()]
            show_table(str(problem), list(own.columns), own.to_numpy().tolist())
    for row in remarks.to_dict("records"):
        say(f"{row['Speaker']} on {row['Problem']}: {row['Remark']}.")
    if len(table) < len(results.settings):
        say(f"These are the first {len(table)} of {len(results.settings):,}; summary.csv has all.")
    if len(results.seeds) > 1:
        say(f"Means over {len(results.seeds):,} seeds ± 95% intervals; medians for the target.")
    for note in results.notes:
        say(note)
