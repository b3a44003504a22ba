"""`sacrsa check`: test a user's agent on tiny problems with exact answers."""

from typing import Annotated

from typer import Argument, Exit, Option

from sacrsa_agents.cli.terminal import say


def check(
    factory: Annotated[
        str,
        Argument(
            metavar="MODULE:FACTORY",
            help="A function or class that makes the agent from env, temperature, gamma and seed.",
        ),
    ],
    steps: Annotated[int, Option(help="Steps in the first training run.")] = 3_000,
    seed: Annotated[int, Option(help="The agent's seed.")] = 0,
    actions: Annotated[
        str | None, Option(help="discrete or continuous.", show_default="the first accepted")
    ] = None,
    observations: Annotated[
        str | None, Option(help="one_hot or index.", show_default="the first accepted")
    ] = None,
) -> None:
    """Train a maximum-entropy agent on tiny problems, and say which part of it is wrong.

    Exits with 1 if it finds a fault, and with 3 if the agent is too slow to judge.
    """
    from rich.console import Console

    from sacrsa_agents.diagnostics import check_agent
    from sacrsa_agents.registry import imported

    make = imported(factory)
    with Console(stderr=True).status("Training the agent"):
        diagnosis = check_agent(
            make, steps=steps, seed=seed, actions=actions, observations=observations
        )
    for line in str(diagnosis).splitlines():
        say(line)
    if not diagnosis:
        raise Exit(1 if diagnosis.fault else 3)
