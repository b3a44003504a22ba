"""Run each block of docs/recipes.md as a program of its own, in a temporary folder.

python scripts/recipes.py [WORD ...]

Words choose the recipes whose headings contain them. It needs the dependency group `peers`.
"""

import os
import re
import subprocess
import sys
import tempfile
from pathlib import Path

PAGE = Path(__file__).parents[1] / "docs" / "recipes.md"
BLOCK = re.compile(r"^```(python|sh)\n(.*?)^```", re.M | re.S)
RUNNERS = {"python": [sys.executable], "sh": ["sh", "-e"]}


def run(recipe: str) -> bool:
    with tempfile.TemporaryDirectory() as folder:
        environment = os.environ | {
            "PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}",
            "MINARI_DATASETS_PATH": folder,
        }
        for language, text in BLOCK.findall(recipe):
            program = Path(folder, "recipe.py" if language == "python" else "recipe.sh")
            program.write_text(text, "utf-8")
            if subprocess.call([*RUNNERS[language], program], cwd=folder, env=environment):
                return False
    return True


if __name__ == "__main__":
    failed = []
    for recipe in PAGE.read_text("utf-8").split("\n## ")[1:]:
        heading = recipe.partition("\n")[0]
        if any(word.lower() in heading.lower() for word in sys.argv[1:] or [""]):
            print(f"\n## {heading}", flush=True)
            if not run(recipe):
                failed.append(heading)
    sys.exit(f"Failed: {', '.join(failed)}" if failed else 0)
