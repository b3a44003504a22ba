"""The `sacrsa` command. Commands import what they need when run, so that each starts quickly."""

import io
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Annotated

import typer

from sacrsa_agents.cli.catalogue import games, listeners
from sacrsa_agents.cli.check import check
from sacrsa_agents.cli.experiments import compare, report, sweep
from sacrsa_agents.cli.fit import fit
from sacrsa_agents.cli.solve import solve
from sacrsa_agents.cli.suite import suite
from sacrsa_agents.cli.terminal import say
from sacrsa_agents.cli.train import train

app = typer.Typer(
    no_args_is_help=True,
    add_completion=False,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
)
for command in (solve, train, compare, sweep, report, suite, fit, check, games, listeners):
    app.command()(command)


def _version(asked: bool) -> None:
    if asked:
        from importlib.metadata import version

        say(f"sacrsa {version('sacrsa')}")
        raise typer.Exit


@app.callback()
def _sacrsa(
    version: Annotated[
        bool, typer.Option("--version", callback=_version, help="Print the version.")
    ] = False,
) -> None:
    """Pragmatic language use as maximum-entropy reinforcement learning, with exact optima."""


def main(arguments: Sequence[str] | None = None) -> None:
    """Run one command and exit. Bad input prints one message and exits with 2."""
    # For module:name. It comes last, so that a stray file cannot stand in for a library.
    if str(Path.cwd()) not in sys.path:
        sys.path.append(str(Path.cwd()))
    if isinstance(sys.stdout, io.TextIOWrapper):  # A pipe on Windows cannot encode every label.
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        app(arguments, prog_name="sacrsa")
    except (ValueError, OSError) as error:
        say(f"Error: {error}", error=True)
        sys.exit(2)
