"""`sacrsa solve`: exact RSA, as labelled tables or JSON."""

import json
from collections.abc import Sequence
from typing import TYPE_CHECKING, Annotated, Any

from typer import Option

from sacrsa_agents.cli import options
from sacrsa_agents.cli.terminal import say, show_table

if TYPE_CHECKING:
    from sacrsa_gym import Game
    from sacrsa_gym.probability import Floats
    from sacrsa_gym.rsa import Solution

MAX_SHOWN = 40
_FIGURES = ("objective", "entropy", "mutual_information", "success")


def solve(
    game: options.GameName = "example",
    rationality: Annotated[
        list[float] | None,
        Option(help="1 / temperature. Repeat it for several solutions.", show_default="1"),
    ] = None,
    depth: Annotated[str, Option(metavar="N|converged", help="Levels of recursion.")] = "1",
    prior_in: Annotated[
        str, Option(help="The listeners that use the prior: all, pragmatic or last.")
    ] = "all",
    objective: Annotated[str, Option(help="entropy or rate_distortion.")] = "entropy",
    semantics: Annotated[
        str, Option(help="direct, or exponential for a literal listener ∝ exp(truth).")
    ] = "direct",
    channel: Annotated[
        str | None,
        Option(help="The chance of hearing each word, by intended word: a file or inline rows."),
    ] = None,
    cost_weight: Annotated[float, Option(help="A factor on the game's costs.")] = 1.0,
    latents: Annotated[
        str | None,
        Option(help="What the listener also infers: a model from `sacrsa games`, or inline."),
    ] = None,
    incremental: Annotated[
        bool, Option("--incremental", help="The speaker chooses one word at a time.")
    ] = False,
    word_costs: Annotated[
        str | None, Option(help="What words cost, as an inline table: '{red=0.5}'.")
    ] = None,
    as_json: Annotated[bool, Option("--json", help="Print JSON, with all digits.")] = False,
) -> None:
    """Print the RSA speaker and listener of a game."""
    import numpy as np

    from sacrsa_gym import rsa
    from sacrsa_gym.games import as_game
    from sacrsa_gym.rsa.latents import models_for

    loaded = as_game(options.inline("GAME", game))
    values = rationality or [1.0]
    solution = rsa.solve(
        loaded,
        values if len(values) > 1 else values[0],
        _depth(depth),
        prior_in=prior_in,
        objective=objective,
        semantics=semantics,
        channel=_channel(channel, loaded),
        cost_weight=cost_weight,
        latents=options.inline("--latents", latents),
        incremental=incremental,
        word_costs=options.inline("--word-costs", word_costs),
    )
    names = ("speaker", "listener", "rationality", "depth", *_FIGURES)
    found = {name: np.asarray(getattr(solution, name)) for name in names}
    posteriors = _posteriors(solution)
    if as_json:
        labels: dict[str, Any] = {"utterances": loaded.utterances, "meanings": loaded.meanings}
        document = labels | {name: array.tolist() for name, array in found.items()}
        if posteriors:
            document["posteriors"] = {
                name: {"values": columns, "listener": table.tolist()}
                for name, (columns, table) in posteriors.items()
            }
        print(json.dumps(document))
        return
    for index, value in enumerate(values):
        one = {k: v[index] if len(values) > 1 and v.ndim else v for k, v in found.items()}
        level = f"depth {one['depth']}, rationality {value:g}"
        _show(f"Speaker at {level}", "meaning", one["speaker"], loaded.meanings, loaded.utterances)
        _show(
            f"Listener at {level}", "utterance", one["listener"], loaded.utterances, loaded.meanings
        )
        for name, (columns, tables) in posteriors.items():
            table = tables[index] if len(values) > 1 else tables
            _show(
                f"The listener's belief about {name}",
                "utterance",
                table,
                loaded.utterances,
                columns,
            )
        say(", ".join(f"{name.replace('_', ' ')} {one[name]:.4f}" for name in _FIGURES))
        if index + 1 < len(values):
            say("")
    if latents is None and (models := models_for(loaded)):
        say(f"This is plain RSA. For the effect that this game shows, add --latents {models[0]}.")


def _posteriors(solution: "Solution") -> dict[str, tuple[list[str], "Floats"]]:
    """For each latent variable and feature, its values and a table `[..., utterance, value]`."""
    from sacrsa_gym.rsa import LatentSolution

    if not isinstance(solution, LatentSolution) or solution.depth != 1:
        return {}
    names, rows = (
        [*solution.latents.variables, *solution.latents.features],
        solution.listener.shape[:-1],
    )
    frames = {name: solution.posterior(name) for name in names}
    return {
        name: (list(map(str, frame.columns)), frame.to_numpy().reshape(*rows, -1))
        for name, frame in frames.items()
    }


def _depth(text: str) -> int | None:
    if text == "converged":
        return None
    if not (text.isdecimal() and len(text) < 20):
        raise ValueError(f"--depth must be a whole number from 0, or 'converged'; not {text!r}.")
    return int(text)


def _channel(text: str | None, game: "Game") -> Any:
    """Inline rows as they are, or a file's table in the order of the game's utterances."""
    from sacrsa_gym import Game, checks

    channel = options.inline("--channel", text)
    if not isinstance(channel, str):
        return channel
    table = Game.load(channel)
    for side, labels in (("row", table.utterances), ("column", table.meanings)):
        if odd := sorted(set(labels) ^ set(game.utterances)):
            raise ValueError(
                f"{channel} needs one {side} for each of the game's utterances, and no others; "
                f"check {odd[0]!r}."
            )
    rows = checks.positions("utterance", game.utterances, table.utterances, channel)
    columns = checks.positions("utterance", game.utterances, table.meanings, channel)
    return table.truth[rows][:, columns]


def _show(
    title: str, corner: str, table: "Floats", rows: Sequence[str], columns: Sequence[str]
) -> None:
    shown = table[:MAX_SHOWN, :MAX_SHOWN]
    if shown.shape != table.shape:
        title += " (the first {} × {} of {:,} × {:,}; --json gives all)".format(
            *shown.shape, *table.shape
        )
    cells = ([f"{value:.3f}" if value else "0" for value in row] for row in shown)
    body = ([label, *row] for label, row in zip(rows, cells, strict=False))
    show_table(title, [corner, *columns[:MAX_SHOWN]], body)
