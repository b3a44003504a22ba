"""`sacrsa check`: test a user's agent on tiny problems with exact answers."""

from functools import partial
from typing import Annotated

from typer import Argument, Exit, Option

from sacrsa_agents.cli import options
from sacrsa_agents.cli.terminal import say


def check(
    agent: Annotated[str, Argument(metavar="AGENT", help=options.AGENT_HELP)],
    steps: Annotated[int, Option(help="Steps in the first training run.")] = 3_000,
    seed: Annotated[int, Option(help="The agent's seed.")] = 0,
    actions: Annotated[
        str | None, Option(help="discrete or continuous.", show_default="the first that works")
    ] = None,
    observations: Annotated[
        str | None, Option(help="one_hot or index.", show_default="the first that works")
    ] = None,
) -> None:
    """Train a maximum-entropy agent on tiny problems, and say which part of it is wrong.

    Exits with 1 if it finds a fault, and with 3 if the agent is too slow to judge.
    """
    from rich.console import Console

    from sacrsa_agents.diagnostics import check_agent
    from sacrsa_agents.evaluation.names import Names
    from sacrsa_agents.evaluation.speakers import read_speaker

    speaker = read_speaker(options.inline("AGENT", agent), Names())
    if speaker.is_exact:
        raise ValueError(f"{speaker.name} is computed, not trained, so there is nothing to check.")
    if speaker.steps or speaker.num_envs:
        raise ValueError("steps and num_envs in an agent's table are for sweeps. Use --steps.")
    make = partial(speaker.maker, **speaker.arguments) if speaker.arguments else speaker.maker
    with Console(stderr=True).status("Training the agent"):
        diagnosis = check_agent(
            make, steps=steps, seed=seed, actions=actions, observations=observations
        )
    for line in str(diagnosis).splitlines():
        say(line)
    if not diagnosis:
        raise Exit(1 if diagnosis.fault else 3)
