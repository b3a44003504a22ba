"""`sacrsa games` and `sacrsa listeners`: what there is to choose from."""

import inspect

from sacrsa_agents.cli.terminal import say, show_table


def games() -> None:
    """List the built-in games."""
    from sacrsa_gym.games import CATALOGUE, Game

    rows = [
        (name, "{} × {}".format(*Game.named(name).truth.shape), f"{game.effect} {game.citation}.")
        for name, game in CATALOGUE.items()
    ]
    show_table("", ["Game", "Size", "What it shows, and its source"], rows)
    say("Size is utterances × meanings. GAME may also be a CSV, TSV, xlsx or JSON file.")
    models = ", ".join(name for name, game in CATALOGUE.items() if game.latents)
    say(f"These need `solve --latents NAME`, or `--listener latent`, for their effect: {models}.")


def listeners() -> None:
    """List the kinds of listener and their settings."""
    from sacrsa_gym.listeners import LISTENERS

    rows = []
    for kind, factory in LISTENERS.items():
        settings = ", ".join(
            name if one.default in (one.empty, None) else f"{name}={one.default!r}"
            for name, one in inspect.signature(factory).parameters.items()
        )
        rows.append((kind, (inspect.getdoc(factory) or "").partition("\n")[0], settings))
    show_table("", ["Listener", "What it does", "Settings"], rows)
    say("Give --listener a name, a table file, module:name, or an inline table with settings:")
    say("  --listener '{kind=\"noisy\", noise=0.1}'")
