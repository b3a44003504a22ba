"""`sacrsa fit`: RSA fitted to people's choices."""

import json
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

from sacrsa_agents.cli.terminal import say, show_table

RANGE = "VALUE|LOW:HIGH"


def fit(
    data: Annotated[
        Path,
        Argument(
            help="A CSV, TSV or xlsx file with the columns meaning and utterance, and any of task, "
            "count, game, condition and participant."
        ),
    ],
    games: Annotated[
        list[str],
        Argument(
            metavar="GAME...",
            help="Catalogue names or files. The game column calls a file by its name without "
            "the ending, or by NAME if it is given as NAME=FILE.",
        ),
    ],
    task: Annotated[
        str | None, Option(help="production or comprehension, for data without a task column.")
    ] = None,
    column: Annotated[
        list[str] | None,
        Option(metavar="ROLE=NAME", help="Another name for a column, as in utterance=query."),
    ] = None,
    priors: Annotated[
        Path | None, Option(help="A table with a condition column and a column for each meaning.")
    ] = None,
    rationality: Annotated[
        str | None, Option(metavar=RANGE, help="Fix it, or fit it in a range.", show_default="0:20")
    ] = None,
    depth: Annotated[str | None, Option(metavar=RANGE, show_default="1:5")] = None,
    cost_weight: Annotated[str | None, Option(metavar=RANGE, show_default="0:10")] = None,
    lapse: Annotated[
        str | None, Option(metavar=RANGE, help="The chance of a random pick.", show_default="0:1")
    ] = None,
    prior_in: Annotated[
        str, Option(help="The listeners that use the prior: all, pragmatic or last.")
    ] = "all",
    resamples: Annotated[int, Option(help="The size of the bootstrap.")] = 1_000,
    seed: Annotated[int, Option(help="The seed of the bootstrap.")] = 0,
    sheet: Annotated[str | None, Option(help="The sheet of the data, in a workbook.")] = None,
    encoding: Annotated[str | None, Option(help="The encoding of the data file.")] = None,
    plot: Annotated[
        Path | None, Option(help="Draw model against people in this PNG, PDF or SVG file.")
    ] = None,
    as_json: Annotated[bool, Option("--json", help="Print JSON, with every prediction.")] = False,
) -> None:
    """Fit rationality, depth, cost weight and a lapse rate to people's choices."""
    from sacrsa_agents import fitting

    if plot and plot.suffix.lower() not in (".png", ".pdf", ".svg"):
        raise ValueError(f"--plot must end in .png, .pdf or .svg, not {plot.name!r}.")
    given = {"rationality": rationality, "depth": depth, "cost_weight": cost_weight, "lapse": lapse}
    result = fitting.fit(
        data,
        _unique("GAME", [_named_game(text) for text in games]),
        task=task,
        columns=_unique("--column", [_mapped_column(text) for text in column or ()]),
        priors=priors,
        prior_in=prior_in,
        resamples=resamples,
        seed=seed,
        sheet=sheet,
        encoding=encoding,
        **{name: _range(name, text) for name, text in given.items() if text is not None},
    )
    if as_json:
        print(json.dumps(result.to_dict()))
    else:
        table = result.table()
        show_table("", ["", *table.columns], table.itertuples(name=None))
        for note in result.notes:
            say(note)
    if plot:
        from matplotlib.figure import Figure

        from sacrsa_agents.reports.plots import plot_fit
        from sacrsa_gym.tables import atomic_write

        figure = Figure((4.6, 5.0), dpi=200, layout="constrained")
        plot_fit(result, ax=figure.subplots())
        with atomic_write(plot) as temporary:
            figure.savefig(temporary)


def _named_game(text: str) -> tuple[str, str]:
    name, equals, source = text.partition("=")
    return (name, source) if equals and not Path(text).exists() else (Path(text).stem, text)


def _mapped_column(text: str) -> tuple[str, str]:
    role, _, name = text.partition("=")
    if not name:
        raise ValueError(f"--column takes ROLE=NAME, such as utterance=query; not {text!r}.")
    return role, name


def _unique(option: str, pairs: list[tuple[str, str]]) -> dict[str, str]:
    found: dict[str, str] = {}
    for name, value in pairs:
        if found.setdefault(name, value) != value:
            raise ValueError(f"{option} gives {name!r} twice: {found[name]} and {value}.")
    return found


def _range(name: str, text: str) -> Any:
    try:
        ends = [int(end) if name == "depth" else float(end) for end in text.split(":", 1)]
    except ValueError:
        raise ValueError(
            f"--{name.replace('_', '-')} takes a value or LOW:HIGH, such as 1 or 1:3; not {text!r}."
        ) from None
    return ends if len(ends) > 1 else ends[0]
