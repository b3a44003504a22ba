import sys

import pandas as pd
import pytest

SCRIPTED = '''
import os, signal, time
from pathlib import Path
from sacrsa_agents.sac import DiscreteSAC


class Agent(DiscreteSAC):
    """Notes each run that it starts, and obeys files such as `die-3` in `folder`."""

    def __init__(self, env, temperature, seed, folder):
        super().__init__(env, temperature, seed)
        self.seed, self.folder = seed, Path(folder)

    def learn(self, steps, callback=None):
        def told(what):
            return (self.folder / f"{what}-{self.seed}").exists()

        with (self.folder / "started").open("a") as log:
            log.write(f"{self.seed} {os.getpid()}\\n")
        if told("die-once"):
            (self.folder / f"die-once-{self.seed}").unlink()
            os.kill(os.getpid(), signal.SIGKILL)
        if told("die"):
            os.kill(os.getpid(), signal.SIGKILL)
        if told("fail"):
            raise RuntimeError("as told")
        while told("wait"):
            time.sleep(0.02)
        return super().learn(steps, callback)
'''


class Scripted:
    """A sweep of five runs by an agent that fails, dies or waits on the seeds it is told to."""

    def __init__(self, folder):
        self.folder = folder
        self.file = folder / "scripted.toml"
        (folder / "scripted.py").write_text(SCRIPTED)
        self.file.write_text(
            f"steps = 200\nlisteners = 'noisy'\n"
            f"agents = {{kind = 'scripted:Agent', folder = '{folder}'}}\n"
        )

    def sweep(self, **arguments):
        from sacrsa_agents import sweep

        return sweep(self.file, imports=["scripted"], **arguments)

    def tell(self, order):
        (self.folder / order).touch()

    def started(self):
        """The seed and the process of each run that has started."""
        log = self.folder / "started"
        lines = log.read_text().splitlines() if log.exists() else []
        return [tuple(map(int, line.split())) for line in lines]

    def seeds_started(self):
        return [seed for seed, _ in self.started()]


@pytest.fixture
def scripted(tmp_path, monkeypatch):
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.delitem(sys.modules, "scripted", raising=False)
    return Scripted(tmp_path)


@pytest.fixture
def assert_same_numbers():
    def check(one, other):
        clocks = ["seconds", "processor_seconds", "seconds_to_target"]
        runs = (results.runs.drop(columns=clocks) for results in (one, other))
        pd.testing.assert_frame_equal(*runs, check_exact=True)
        pd.testing.assert_frame_equal(one.curves, other.curves, check_exact=True)

    return check
