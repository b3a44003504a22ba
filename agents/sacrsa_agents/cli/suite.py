"""`sacrsa suite`: score agents on the benchmark's tasks."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Exit, Option

from sacrsa_agents.cli import options
from sacrsa_agents.cli.experiments import resumable
from sacrsa_agents.cli.terminal import say, show_table


def suite(
    agents: Annotated[list[str], Argument(metavar="AGENT", help=options.AGENT_HELP)],
    seeds: Annotated[int, Option(help="Runs of each agent at each size.")] = 3,
    out: options.Folder = Path("suite-results"),
    task: Annotated[
        list[str] | None, Option(help="Run only this task. Repeat it for several.")
    ] = None,
    workers: options.Workers = None,
    scheduler: options.Scheduler = None,
    retry_failed: options.RetryFailed = False,
) -> None:
    """Score agents from 0 to 1 on eight tasks that each need one ability.

    A task that an agent cannot run scores 0. Exits with 1 if no run at all succeeds.
    """
    from sacrsa_agents import suites
    from sacrsa_agents.suites.report import beside_stored
    from sacrsa_agents.suites.tasks import TASKS

    with resumable(out):
        scores = suites.suite(
            [options.inline("AGENT", agent) for agent in agents],
            seeds,
            tasks=task or tuple(TASKS),
            out=out,
            workers=workers,
            scheduler=scheduler,
            retry_failed=retry_failed,
            progress_bar=True,
        )
    table = beside_stored(scores)
    table = table.assign(mean=table.mean(axis=1)).T.map("{:.2f}".format).reset_index()
    show_table("", ["Task", *table.columns[1:]], table.to_numpy().tolist())
    failed = scores.runs[scores.runs["error"] != ""]
    for run in failed.drop_duplicates(["agent", "task"]).to_dict("records"):
        say(f"{run['agent']} failed on {run['task']}: {run['error']}", error=True)
    say(f"Wrote {out / 'scores.csv'} and {out / 'report.html'}.")
    if len(failed) == len(scores.runs):
        raise Exit(1)
