import sys
from functools import partial
from types import SimpleNamespace

import pytest

from sacrsa_agents.cli import main


@pytest.mark.parametrize(
    ("arguments", "status", "words"),
    [
        ("sacrsa_agents:DiscreteSAC --observations index", 0, "Passed 15 rungs"),
        ("users_agent:faulty", 1, "Failed at 'termination'"),
        ("users_agent:absent", 2, "Cannot import 'users_agent:absent'"),
        ("users_agent.py", 2, "write agent:make"),
    ],
)
def test_the_exit_status_tells_the_outcome(soft_q, monkeypatch, capsys, arguments, status, words):
    module = SimpleNamespace(faulty=partial(soft_q, fault="termination ignored"), __spec__=None)
    monkeypatch.setitem(sys.modules, "users_agent", module)
    with pytest.raises(SystemExit) as stop:
        main(["check", *arguments.split(), "--steps", "1500"])
    assert stop.value.code == status
    assert words in "".join(capsys.readouterr())


def test_the_agent_is_named_as_in_the_other_commands(capsys):
    with pytest.raises(SystemExit, match="1"):
        main(["check", '{kind="discrete-sac", target_entropy=0.1}', "--observations", "index"])
    assert "Failed at" in capsys.readouterr().out
