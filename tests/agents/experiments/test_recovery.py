import os
import signal
import sqlite3
import subprocess
import sys
import time

import psutil
import pytest

from sacrsa_agents import DiscreteSAC, compare, load_results
from sacrsa_agents.experiments.running import DIED

pytestmark = pytest.mark.skipif(os.name != "posix", reason="It sends POSIX signals.")


def wait_until(condition):
    deadline = time.monotonic() + 300  # Only so that a failure ends.
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)


def is_running(pid):
    try:
        return psutil.Process(pid).status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


@pytest.mark.parametrize("how", ["ctrl-c", "kill -9"])
def test_a_stopped_sweep_leaves_no_worker_and_resumes(scripted, assert_same_numbers, how):
    scripted.tell("wait-2")
    command = "sweep scripted.toml --import scripted --out out --workers 1"
    process = subprocess.Popen(
        [sys.executable, "-m", "sacrsa_agents.cli", *command.split()],
        cwd=scripted.folder,
        stderr=subprocess.PIPE,
        text=True,
        start_new_session=True,
        # A shell starts background jobs, such as this test may be in, with Ctrl-C ignored.
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    )
    wait_until(lambda: 2 in scripted.seeds_started() or process.poll() is not None)
    out = scripted.folder / "out"
    if how == "ctrl-c":
        os.killpg(process.pid, signal.SIGINT)  # As a terminal does: to the workers too.
    else:
        wait_until(lambda: len(load_results(out).runs) == 2)
        process.kill()
    errors = process.communicate(timeout=300)[1]
    wait_until(lambda: not is_running(scripted.started()[-1][1]))
    if how == "ctrl-c":
        assert process.returncode == 130
        assert "the same command resumes" in errors
        assert "Traceback" not in errors
        assert len((out / "results.csv").read_text().splitlines()) == 1 + 2

    assert "unfinished: 2 of 5" in load_results(out).notes[0]
    (scripted.folder / "wait-2").unlink()
    resumed = scripted.sweep(out=out, workers=0)
    assert scripted.seeds_started() == [0, 1, 2, 2, 3, 4]
    assert_same_numbers(resumed, scripted.sweep(workers=0))


def test_a_sweep_exits_on_a_machine_without_pgrep(tmp_path):
    program = "from sacrsa_agents import compare; print(compare(agents='rsa', workers=1))"
    done = subprocess.run(
        [sys.executable, "-c", f"{program}; import sys; print('torch' in sys.modules)"],
        env=os.environ | {"PATH": str(tmp_path)},
        capture_output=True,
        text=True,
        timeout=300,
    )
    assert done.stdout.splitlines() == ["Results(1 settings, 5 runs, 0 failed)", "False"]


def test_a_full_disk_stops_the_sweep_and_loses_nothing(scripted, monkeypatch, assert_same_numbers):
    def cramped(*arguments, connect=sqlite3.connect, **keywords):
        database = connect(*arguments, **keywords)
        database.execute("PRAGMA max_page_count = 10")  # SQLite then fails as on a full disk.
        return database

    out = scripted.folder / "out"
    with monkeypatch.context() as patch:
        patch.setattr(sqlite3, "connect", cramped)
        with pytest.raises(ValueError, match=r"disk is full.*same command resumes"):
            scripted.sweep(out=out, workers=0, seeds=30)
    stored = len(load_results(out).runs)
    assert 0 < stored < 30
    resumed = scripted.sweep(out=out, workers=0, seeds=30)
    assert scripted.seeds_started() == [*range(stored + 1), *range(stored, 30)]
    assert_same_numbers(resumed, scripted.sweep(workers=0, seeds=30))


def test_failing_runs_are_recorded_and_the_rest_go_on(scripted, assert_same_numbers):
    for order in ("fail-1", "die-2"):
        scripted.tell(order)
    out = scripted.folder / "out"
    results = scripted.sweep(out=out, workers=1)
    assert list(results.runs["error"]) == [
        "",
        "RuntimeError: as told (scripted.py, line 26)",
        DIED,
        "",
        "",
    ]
    assert results.summary().loc[0, ["seeds", "failed"]].tolist() == [3, 2]
    assert scripted.seeds_started() == [0, 1, 2, 2, 3, 4]

    for name in ("fail-1", "die-2", "started"):
        (scripted.folder / name).unlink()
    scripted.sweep(out=out, workers=0)
    assert scripted.seeds_started() == []
    mended = scripted.sweep(out=out, workers=0, retry_failed=True)
    assert scripted.seeds_started() == [1, 2]
    assert_same_numbers(mended, scripted.sweep(workers=0))


def test_one_bad_run_does_not_take_its_batch_with_it(monkeypatch):
    keys = {"listener": "noisy", "agents": "discrete-sac", "seeds": 7, "steps": 100, "workers": 0}
    whole = compare(**keys).runs

    def fussy(self, env, temperature, seed, init=DiscreteSAC.__init__, **settings):
        if 5 in ([seed] if isinstance(seed, int) else seed):
            raise FloatingPointError("seed 5")
        init(self, env, temperature, seed, **settings)

    monkeypatch.setattr(DiscreteSAC, "__init__", fussy)
    runs = compare(**keys).runs
    assert runs.loc[runs["error"] != "", "seed"].tolist() == [5]
    assert runs["regret"].drop(5).tolist() == pytest.approx(
        whole["regret"].drop(5).tolist(), abs=1e-14
    )


def test_a_dask_cluster_gives_the_same_numbers_though_a_worker_is_killed(
    scripted, assert_same_numbers
):
    distributed = pytest.importorskip("distributed")
    scripted.tell("die-once-2")
    with distributed.LocalCluster(
        n_workers=2,
        threads_per_worker=1,
        host="127.0.0.1",
        dashboard_address="127.0.0.1:0",
        scheduler_kwargs={"dashboard": False},
        local_directory=scripted.folder,
    ) as cluster:
        results = scripted.sweep(scheduler=cluster.scheduler_address)
    assert scripted.seeds_started().count(2) == 2
    assert os.getpid() not in {pid for _, pid in scripted.started()}
    assert_same_numbers(results, scripted.sweep(workers=0))
