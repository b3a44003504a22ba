"""`sacrsa train`: one agent, one seed, and its checkpoint."""

import math
from pathlib import Path
from typing import Annotated

from typer import Option

from sacrsa_agents.cli import options
from sacrsa_agents.cli.terminal import say, show_table

OURS = ("discrete-sac", "sac", "sac-rsa")


def train(
    game: options.GameName = None,
    out: Annotated[Path, Option(help="The checkpoint to write.")] = Path("agent.safetensors"),
    environment: options.Environment = "referential",
    listener: options.Listener = None,
    agent: Annotated[
        str | None,
        Option(help=options.AGENT_HELP, show_default="discrete-sac, or the one of ours that fits"),
    ] = None,
    temperature: options.Temperature = None,
    gamma: options.Gamma = None,
    reference: options.Reference = None,
    steps: options.Steps = None,
    seed: Annotated[int, Option(help="Seeds the agent and its episodes.")] = 0,
    target: options.Target = 0.01,
    device: options.Device = None,
    overwrite: Annotated[bool, Option("--overwrite", help="Replace an existing --out.")] = False,
) -> None:
    """Train one agent, print its exact scores, and save it."""
    from sacrsa_agents.evaluation.measures import MEASURES
    from sacrsa_agents.evaluation.names import Names
    from sacrsa_agents.evaluation.training import evaluate
    from sacrsa_agents.experiments.manifest import manifest_of
    from sacrsa_agents.experiments.specification import Specification, try_agents
    from sacrsa_gym.tables import atomic_write

    if out.is_dir() or (out.exists() and not overwrite):
        fix = "Name a file" if out.is_dir() else "Give --overwrite, or another --out"
        raise ValueError(f"{out} exists. {fix}.")
    specification = Specification(
        games=[options.inline("GAME", game)],
        environments=[options.inline("--env", environment)],
        listeners=[options.inline("--listener", listener)],
        agents=agent and [options.inline("--agent", agent)],
        temperatures=temperature,
        gamma=gamma,
        reference=options.inline("--reference", reference),
        steps=steps,
        seeds=[seed],
        target=target,
        device=device,
    )
    settings = specification.settings(Names(), default_agents=OURS)
    if agent is None:  # SAC-RSA is for listeners who learn with it; otherwise it is second choice.
        chosen = settings[-1 if settings[0].problem.metadata.get("open_seat") else 0].speaker
        settings = [setting for setting in settings if setting.speaker is chosen]
    if len(settings) > 1:
        raise ValueError("train takes one value of everything. For each of several, use compare.")
    (setting,), (row,) = settings, manifest_of(specification, settings)["settings"]
    if row["exact"]:
        raise ValueError(f"{row['agent']} is computed, not trained. Use solve or compare.")
    try_agents(settings)
    with atomic_write(out) as temporary:  # Entered first, so that a bad path costs no training.
        temperatures, evaluations = [setting.problem.temperature], specification.evaluations
        trained = evaluate(setting, [seed], temperatures, target, evaluations, progress_bar=True)
        if not hasattr(trained.agent, "save"):
            raise ValueError(f"{row['agent']} has no method save(path). To score it, use compare.")
        trained.agent.save(temporary)

    found = {name: value for name, (value,) in trained.values.items() if not math.isnan(value)}
    steps_taken, needed = f"{found['steps']:,.0f}", found["steps_to_target"]
    rows = [(title, f"{found[name]:.4f}") for name, title in MEASURES.items() if name in found]
    rows += [
        ("Steps", steps_taken),
        (f"Steps to {target:g}", f"{needed:,.0f}" if math.isfinite(needed) else f"> {steps_taken}"),
        ("Seconds", f"{found['seconds']:.3g}"),
    ]
    show_table(row["problem"], ["Measure", row["speaker"]], rows)
    if found.get("babbles"):
        say("The pair is babbling: the listener does little better than chance.")
    if found["sampled"]:
        say("These are estimated from samples.")
    say(f"Wrote {out}. {setting.speaker.maker.__name__}.load(path, env) opens it.")
