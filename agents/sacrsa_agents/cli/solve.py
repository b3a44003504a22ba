"""`sacrsa solve`: exact RSA, as labelled tables or JSON."""

import json
from collections.abc import Iterator, Sequence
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
    if as_json:
        print(json.dumps(_document(solution)))
        return
    _show_solution(solution)
    if latents is None and (models := models_for(loaded)):
        say(f"This is plain RSA. For the effect that this game shows, add --latents {models[0]}.")


def _document(solution: "Solution") -> dict[str, Any]:
    import numpy as np

    game = solution.game
    document: dict[str, Any] = {"utterances": game.utterances, "meanings": game.meanings}
    for name in ("speaker", "listener", "rationality", "depth", *_FIGURES):
        document[name] = np.asarray(getattr(solution, name)).tolist()
    for name, values, table in _posteriors(solution):
        posterior = {"values": values, "listener": table.tolist()}
        document.setdefault("posteriors", {})[name] = posterior
    return document


def _show_solution(solution: "Solution") -> None:
    """The tables and the measures at each rationality."""
    import numpy as np

    utterances, meanings = solution.game.utterances, solution.game.meanings
    posteriors = list(_posteriors(solution))
    for point, rationality in np.ndenumerate(solution.rationality):
        if any(point):  # A blank line between solutions.
            say("")
        level = f"depth {solution.depth}, rationality {rationality:g}"
        _show(f"Speaker at {level}", "meaning", solution.speaker[point], meanings, utterances)
        _show(f"Listener at {level}", "utterance", solution.listener[point], utterances, meanings)
        for name, values, table in posteriors:
            title = f"The listener's belief about {name}"
            _show(title, "utterance", table[point], utterances, values)
        figures = {name.replace("_", " "): getattr(solution, name)[point] for name in _FIGURES}
        say(", ".join(f"{name} {value:.4f}" for name, value in figures.items()))


def _posteriors(solution: "Solution") -> Iterator[tuple[str, list[str], "Floats"]]:
    """Each latent variable and feature, its values, and a table `[..., utterance, value]`."""
    from sacrsa_gym.rsa import LatentSolution

    if isinstance(solution, LatentSolution) and solution.depth == 1:
        for name in (*solution.latents.variables, *solution.latents.features):
            frame = solution.posterior(name)
            table = frame.to_numpy().reshape(*solution.listener.shape[:-1], -1)
            yield name, list(map(str, frame.columns)), table


def _depth(text: str) -> int | None:
    if text == "converged":
        return None
    if not (text.isdecimal() and len(text) < 20):
        raise ValueError(f"--depth must be a whole number from 0, or 'converged'; not {text!r}.")
    return int(text)


def _channel(text: str | None, game: "Game") -> Any:
    """Inline rows as they are, or a file's table in the order of the game's utterances."""
    from sacrsa_gym import Game, checks
    from sacrsa_gym.games import as_game
    from sacrsa_gym.tables import names_file

    channel = options.inline("--channel", text)
    if not (isinstance(channel, str) or names_file(channel)):
        return channel
    table = as_game(channel) if names_file(channel) else Game.load(channel)
    for side, labels in (("row", table.utterances), ("column", table.meanings)):
        if odd := sorted(set(labels) ^ set(game.utterances)):
            raise ValueError(
                f"{text} needs one {side} for each of the game's utterances, and no others; "
                f"check {odd[0]!r}."
            )
    rows = checks.positions("utterance", game.utterances, table.utterances, "--channel")
    columns = checks.positions("utterance", game.utterances, table.meanings, "--channel")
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
