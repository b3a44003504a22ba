"""Run the examples in the README and the manual, each page in a process and a folder of its own."""

import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]
BLOCK = re.compile(r"(?:<!-- (file|not run): ([^\n]*) -->\n+)?^```(\w*)\n(.*?)^```", re.M | re.S)

COMMAND = """
import shlex as _shlex, sys as _sys
from sacrsa_agents.cli import main as _main
_sys.argv = _shlex.split({line!r}, comments=True)
try:
    _main()
except SystemExit as _exit:
    assert not _exit.code, {line!r}
"""


def program(page):
    """The page's files, Python blocks and `sacrsa` commands, in order, as one script."""
    steps = []
    for mark, name, language, text in BLOCK.findall(page.read_text("utf-8")):
        if mark == "file":
            steps.append(f"__import__('pathlib').Path({name!r}).write_text({text!r}, 'utf-8')")
        elif not mark and language == "python":
            steps.append(text)
        elif not mark and language == "sh":
            lines = text.replace("\\\n", " ").splitlines()
            steps += [COMMAND.format(line=line) for line in lines if line.startswith("sacrsa ")]
    return "\n".join(steps)


@pytest.mark.parametrize("page", list(filter(program, PAGES)), ids=lambda page: page.name)
def test_examples_run(page, tmp_path):
    script = tmp_path / "examples.py"
    script.write_text(program(page), "utf-8")
    environment = os.environ | {"MPLBACKEND": "agg"}
    done = subprocess.run(
        [sys.executable, script], cwd=tmp_path, env=environment, capture_output=True, text=True
    )
    if "LocalEntryNotFoundError" in done.stderr:
        pytest.skip("The page needs a pretrained model, which this machine cannot download.")
    assert done.returncode == 0, done.stderr[-3000:]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    prose = BLOCK.sub("", page.read_text("utf-8"))
    targets = re.findall(r"\]\((?!https?:|#)([^)#]+)", prose)
    assert [target for target in targets if not (page.parent / target).exists()] == []
