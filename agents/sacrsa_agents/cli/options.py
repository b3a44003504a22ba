"""Options that several commands share, and the inline values that they take."""

import json
import tomllib
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

AGENT_HELP = (
    "A name such as sac-rsa, discrete-sac, sac, ppo, a2c, dqn or sb3-sac; module:name; or an "
    "inline table with settings, such as '{kind=\"ppo\", learning_rate=0.01}'."
)
FOLDER_HELP = "The folder for results. The same command resumes it."

GameName = Annotated[
    str | None,
    Argument(metavar="GAME", help="A name from `sacrsa games`, or a CSV, TSV, xlsx or JSON file."),
]
Environment = Annotated[
    str,
    Option(
        "--env",
        help="referential, sequence, sentence, continuous, context, repeated or signalling; or an "
        "inline table with options, such as '{kind=\"sequence\", max_utterances=2}'.",
    ),
]
Listener = Annotated[
    str | None,
    Option(
        help="A name from `sacrsa listeners`, an inline table such as "
        "'{kind=\"noisy\", noise=0.1}', a table file, or module:name.",
    ),
]
Temperature = Annotated[
    float | None,
    Option(
        help="The weight of entropy: 1 / rationality.", show_default="1; signalling has its own"
    ),
]
Gamma = Annotated[float | None, Option(help="The discount.", show_default="1")]
Reference = Annotated[
    str | None,
    Option(help="A policy to stay near: inline rows of probabilities, or module:name."),
]
Device = Annotated[str | None, Option(help="Where networks live: cpu or cuda.", show_default="cpu")]
Steps = Annotated[
    float | None,  # So that 1e5 will do.
    Option(metavar="N", help="Environment steps for each run. The default suits the environment."),
]
Target = Annotated[float, Option(help="The regret whose steps and seconds are reported.")]
Folder = Annotated[Path, Option(help=FOLDER_HELP)]
Workers = Annotated[
    int | None, Option(help="Local processes: one a core by default; 0 runs in this process.")
]
Scheduler = Annotated[
    str | None, Option(metavar="ADDRESS", help="Run on the Dask scheduler at this address.")
]
RetryFailed = Annotated[
    bool, Option("--retry-failed", help="Run again the runs that are recorded as failed.")
]


def inline(option: str, text: str | None) -> Any:
    """The table or list that `text` spells in JSON or TOML. A name or a path stays as it is."""
    if text is None or not text.lstrip().startswith(("{", "[")):
        return text
    try:
        # JSON is the one that quotes its first key and puts a colon after it.
        is_json = text.partition(":")[0].rstrip().endswith('"') and "=" not in text.split(":")[0]
        return json.loads(text) if is_json else tomllib.loads(f"value={text}")["value"]
    except (ValueError, RecursionError) as error:
        raise ValueError(
            f"{option} {text[:200]} is neither JSON nor TOML: {error}. "
            "Quote the whole for your shell, and words inside it: '{kind=\"noisy\", noise=0.1}'."
        ) from None
