"""`sacrsa train`: one agent, one seed, and its checkpoint."""

import math
from pathlib import Path
from typing import Annotated

from typer import Option

from sacrsa_agents.cli import options
from sacrsa_agents.cli.terminal import say, show_table


def train(
    game: options.GameName = None,
    out: Annotated[Path, Option(help="The checkpoint to write.")] = Path("agent.safetensors"),
    environment: options.Environment = "referential",
    listener: options.Listener = None,
    agent: Annotated[
        str | None,
        Option(help=options.AGENT_HELP, show_default="discrete-sac, or the one of ours that fits"),
    ] = None,
    temperature: options.Temperature = 1.0,
    steps: options.Steps = None,
    seed: Annotated[int, Option(help="Seeds the agent and its episodes.")] = 0,
    target: options.Target = 0.01,
    overwrite: Annotated[bool, Option("--overwrite", help="Replace an existing --out.")] = False,
) -> None:
    """Train one agent, print its exact scores, and save it."""
    from sacrsa_agents.experiments.grid import Grid, kind_and_settings
    from sacrsa_agents.experiments.jobs import jobs_of
    from sacrsa_agents.experiments.plan import make_plan
    from sacrsa_agents.experiments.records import MEASURES
    from sacrsa_agents.experiments.sources import Sources
    from sacrsa_agents.experiments.training import perform, records_of
    from sacrsa_gym.tables import atomic_write

    if out.is_dir() or (out.exists() and not overwrite):
        fix = "Name a file" if out.is_dir() else "Give --overwrite, or another --out"
        raise ValueError(f"{out} exists. {fix}.")
    place, partner = options.inline("--env", environment), options.inline("--listener", listener)
    if agent is None:
        agent = "sac-rsa" if partner in ("mirror", {"kind": "mirror"}) else "discrete-sac"
        agent = "sac" if kind_and_settings("--env", place)[0] == "continuous" else agent
    problem = [options.inline("GAME", game)], [place], [partner]
    grid = Grid(*problem, [options.inline("--agent", agent)], temperature, steps, [seed], target)
    plan = make_plan(grid, Sources())
    speaker = plan.settings[0].speaker
    if len(plan.settings) > 1:
        raise ValueError("train takes one value of everything. For each of several, use compare.")
    if speaker.is_exact:
        raise ValueError(f"{speaker.name} is computed, not trained. Use solve or compare.")
    (job,) = jobs_of(plan, {})
    with atomic_write(out) as temporary:  # Entered first, so that a bad path costs no training.
        outcome = perform(job, progress_bar=True)
        outcome.agent.save(temporary)

    found = {name: value[0] for name, value in records_of(job, outcome)[0].values.items()}
    steps_taken, needed = f"{found['steps']:,.0f}", found["steps_to_target"]
    rows = [(title, f"{found[name]:.4f}") for name, title in MEASURES.items() if name in found]
    rows += [
        ("Steps", steps_taken),
        (f"Steps to {target:g}", f"{needed:,.0f}" if math.isfinite(needed) else f"> {steps_taken}"),
        ("Seconds", f"{found['seconds']:.3g}"),
    ]
    show_table(plan.manifest["settings"][0]["problem"], ["Measure", speaker.title], rows)
    say(f"Wrote {out}. {type(outcome.agent).__name__}.load(path, env) opens it.")
