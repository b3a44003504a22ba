"""`sacrsa fit`: RSA fitted to people's choices."""

import json
import pkgutil
import re
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Option

from sacrsa_agents.cli import options
from sacrsa_agents.cli.terminal import say, show_table

if TYPE_CHECKING:
    from pandas import DataFrame

    from sacrsa_agents.fitting import Fit

RANGE = "VALUE|LOW:HIGH"


def fit(
    trials: Annotated[
        str,
        Argument(
            help="A CSV, TSV, xlsx or JSON file with the columns meaning and utterance, and any of "
            "task, count, participant, condition, game, alternatives, and scene or else target "
            "and distractors."
        ),
    ],
    games: Annotated[
        list[str],
        Argument(
            metavar="GAME...",
            help="Catalogue names or files, or one module:function that takes the --free "
            "parameters. The game column calls a file by its name without the ending, or by NAME "
            "if it is given as NAME=FILE.",
        ),
    ],
    free: Annotated[
        list[str] | None,
        Option(metavar="NAME=LOW:HIGH", help="A parameter of the function, as in size=0.5:1."),
    ] = None,
    rationality: Annotated[
        str | None, Option(metavar=RANGE, help="Fix it, or fit it in a range.", show_default="free")
    ] = None,
    depth: Annotated[
        str | None, Option(metavar=RANGE, help="Or converged.", show_default="free")
    ] = None,
    cost_weight: Annotated[str | None, Option(metavar=RANGE, show_default="free")] = None,
    lapse: Annotated[
        str | None, Option(metavar=RANGE, help="The chance of a random pick.", show_default="free")
    ] = None,
    task: Annotated[
        str | None, Option(help="production or comprehension, for data without a task column.")
    ] = None,
    column: Annotated[
        list[str] | None,
        Option(
            metavar="ROLE=NAME",
            help="Another name for a column, as in utterance=query or distractors=left,right. "
            "ROLE= says that there is no such column.",
        ),
    ] = None,
    priors: Annotated[
        str | None, Option(help="A table with a condition column and a column for each meaning.")
    ] = None,
    categories: Annotated[
        str | None, Option(help="A table with the columns answer and category.")
    ] = None,
    skip_unknown: Annotated[
        bool, Option("--skip-unknown", help="Leave out and count answers that were not on offer.")
    ] = False,
    prior_in: Annotated[
        str, Option(help="The listeners that use the prior: all, pragmatic or last.")
    ] = "all",
    semantics: Annotated[str, Option(help="direct, or exponential: L0 ∝ exp(value).")] = "direct",
    variant: Annotated[
        str | None,
        Option(help="Other arguments of solve, as in '{objective=\"rate_distortion\"}'."),
    ] = None,
    resamples: Annotated[int, Option(help="The size of the bootstrap.")] = 1_000,
    seed: Annotated[int, Option(help="The seed of the bootstrap and the posterior.")] = 0,
    sheet: Annotated[str | None, Option(help="The sheet of the trials, in a workbook.")] = None,
    encoding: Annotated[str | None, Option(help="The encoding of the trials.")] = None,
    compare: Annotated[
        bool, Option("--compare", help="Add AIC, the Bayes factor and the held-out likelihood.")
    ] = False,
    posterior: Annotated[
        Path | None, Option(help="Write draws from the posterior to this CSV file.")
    ] = None,
    by_participant: Annotated[
        Path | None, Option(help="Write a fit for each participant to this CSV file.")
    ] = None,
    plot: Annotated[
        Path | None, Option(help="Draw model against people in this PNG, PDF or SVG file.")
    ] = None,
    as_json: Annotated[bool, Option("--json", help="Print JSON, with every prediction.")] = False,
) -> None:
    """Fit RSA, or a model of your own, to people's choices.

    In place of any file, '{file="study.xlsx", sheet="priors"}' gives its sheet or its encoding.
    """
    from sacrsa_agents import fitting
    from sacrsa_gym import checks, solve

    if plot and plot.suffix.lower() not in (".png", ".pdf", ".svg"):
        raise ValueError(f"--plot must end in .png, .pdf or .svg, not {plot.name!r}.")
    further = options.inline("--variant", variant or "{}")
    if not isinstance(further, dict):
        raise ValueError(
            f"--variant takes a table, such as '{{incremental=true}}'; not {variant!r}."
        )
    checks.known_settings("--variant", solve, further)
    own = {"rationality": rationality, "depth": depth, "cost_weight": cost_weight, "lapse": lapse}
    columns = _assignments("--column", column, "ROLE=NAME, such as utterance=query")
    ranges = _assignments("--free", free, "NAME=LOW:HIGH, such as size=0.5:1")
    result = fitting.fit(
        _table("TRIALS", trials),
        _model(games),
        free={name: _range(f"--free {name}", text) for name, text in ranges.items()},
        task=task,
        columns={
            role: name.split(",") if name and role == "distractors" else name or None
            for role, name in columns.items()
        },
        priors=_table("--priors", priors),
        categories=_table("--categories", categories),
        skip_unknown=skip_unknown,
        resamples=resamples,
        seed=seed,
        sheet=sheet,
        encoding=encoding,
        **{"prior_in": prior_in, "semantics": semantics}
        | further
        | {name: _range(f"--{name.replace('_', '-')}", text) for name, text in own.items() if text},
    )
    models = {"RSA": result, "Literal": result.literal}
    _print(result, fitting.compare_fits(models, seed=seed) if compare else None, as_json)
    if plot:
        _draw(result, plot)
    if by_participant:
        _write(result.by_participant().reset_index(), by_participant)
    if posterior:
        _write(result.posterior(), posterior)


def _print(result: "Fit", comparison: "DataFrame | None", as_json: bool) -> None:
    if as_json:
        more = {} if comparison is None else {"comparison": json.loads(comparison.T.to_json())}
        print(json.dumps(result.to_dict() | more))
        return
    table = result.table()
    show_table("", ["", *table.columns], table.itertuples(name=None))
    if comparison is not None:
        scores = comparison.T.map(lambda score: f"{score:,.2f}".removesuffix(".00"))
        show_table("", ["", *scores.columns], scores.itertuples(name=None))
    for note in result.notes:
        say(note)


def _draw(result: "Fit", path: Path) -> None:
    from matplotlib.figure import Figure

    from sacrsa_agents.reports.plots.fit import plot_fit
    from sacrsa_gym.tables import atomic_write

    figure = Figure((4.6, 5.0), dpi=200, layout="constrained")
    plot_fit(result, ax=figure.subplots())
    with atomic_write(path) as temporary:
        figure.savefig(temporary)


def _write(table: "DataFrame", path: Path) -> None:
    from sacrsa_gym.tables import write_csv

    write_csv(path, [table.columns, *table.itertuples(index=False)])


def _table(option: str, text: str | None) -> Any:
    """An inline table, or else a path, which may start with a bracket as an inline list does."""
    return text if text and text.startswith("[") else options.inline(option, text)


def _model(games: list[str]) -> Any:
    """The function that a lone module:function names, or else the games by name."""
    if len(games) > 1 or not re.fullmatch(r"[\w.]+:\w+", games[0]):
        named = _unique("GAME", [_named_game(text) for text in games])
        return {name: options.inline("GAME", source) for name, source in named.items()}
    try:
        return pkgutil.resolve_name(games[0].replace(".py:", ":"))
    except (ImportError, AttributeError) as error:
        raise ValueError(f"Cannot load the model {games[0]}: {error}.") from None


def _named_game(text: str) -> tuple[str, str]:
    from sacrsa_gym.tables import names_file

    name, equals, source = text.partition("=")
    is_named = equals and not text.startswith("{") and not Path(text).exists()
    if is_named:
        return name, source
    game = options.inline("GAME", text)
    return Path(game["file"] if names_file(game) else text).stem, text


def _assignments(option: str, texts: list[str] | None, form: str) -> dict[str, str]:
    for text in texts or ():
        if "=" not in text:
            raise ValueError(f"{option} takes {form}; not {text!r}.")
    return _unique(option, [text.partition("=")[::2] for text in texts or ()])


def _unique(option: str, pairs: list[tuple[str, str]]) -> dict[str, str]:
    found: dict[str, str] = {}
    for name, value in pairs:
        if found.setdefault(name, value) != value:
            raise ValueError(f"{option} gives {name!r} twice: {found[name]} and {value}.")
    return found


def _range(option: str, text: str) -> Any:
    if (option, text) == ("--depth", "converged"):
        return None
    try:
        ends = [int(end) if "depth" in option else float(end) for end in text.split(":", 1)]
    except ValueError:
        raise ValueError(
            f"{option} takes a value or LOW:HIGH, such as 1 or 1:3; not {text!r}."
        ) from None
    return ends if len(ends) > 1 else ends[0]
