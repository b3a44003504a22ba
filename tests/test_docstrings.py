"""Run the examples in the docstrings, and check that every public name has one."""

import doctest
import importlib
import inspect
import re
from pathlib import Path

import pytest

import sacrsa_agents
import sacrsa_gym

ROOT = Path(__file__).parents[1]
MODULES = [
    ".".join(path.relative_to(package.parent).with_suffix("").parts).removesuffix(".__init__")
    for package in (ROOT / "sacrsa_gym", ROOT / "agents/sacrsa_agents")
    for path in sorted(package.rglob("*.py"))
    if ">>>" in path.read_text("utf-8")
]


@pytest.mark.parametrize("module", MODULES)
def test_examples_give_what_they_show(module, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("MPLBACKEND", "agg")
    flags = doctest.ELLIPSIS | doctest.NORMALIZE_WHITESPACE
    failed, attempted = doctest.testmod(importlib.import_module(module), optionflags=flags)
    assert attempted
    assert not failed


PUBLIC = {
    name: getattr(package, name)
    for package in (sacrsa_gym, sacrsa_agents, sacrsa_agents.baselines)
    for name in package.__all__
    if not inspect.ismodule(getattr(package, name))
}


@pytest.mark.parametrize("name", PUBLIC)
def test_help_gives_an_example_and_every_argument(name):
    public = PUBLIC[name]
    text = inspect.getdoc(public)
    assert ">>>" in text
    # Results and errors are never built by users.
    is_result = "Attributes:" in text or "Args:" not in text
    if not (inspect.isclass(public) and is_result):
        arguments = inspect.signature(public).parameters
        assert [one for one in arguments if not re.search(rf"\b{one}\b", text)] == []


def test_the_reference_lists_every_name_that_loads_lazily():
    listed = re.findall(r"^ +- (\w+)$", (ROOT / "docs/api/agents.md").read_text("utf-8"), re.M)
    assert {*listed, "baselines"} == set(sacrsa_agents.__all__)
