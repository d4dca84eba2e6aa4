from ladderline.stack.child import Child
from ladderline.stack.supervisor import Supervisor, Worker
from tests.support.waiting import wait_for


def test_a_failing_worker_waits_twice_as_long_each_time_until_it_has_run_well(tmp_path):
    worker = Worker("rater", lambda: Child(["false"], tmp_path / "log"))
    now, pauses = 0.0, []
    for runs_for in [0] * 8 + [60]:
        worker.tend(now)
        worker.process.wait()
        now += runs_for
        worker.tend(now)
        pauses.append(worker.pause)
        worker.tend(now + worker.pause - 0.1)
        assert worker.process is None
        now += worker.pause
    assert pauses == [0.5, 1, 2, 4, 8, 16, 30, 30, 0.5]


def test_a_worker_that_exits_is_reported_restarted_and_at_last_asked_to_stop(tmp_path, capsys):
    log = tmp_path / "log"
    script = """
        [ -e ran ] || { touch ran; exit 3; }
        trap 'echo finished; exit' TERM; echo working; while :; do sleep 0.05; done
    """
    with Supervisor([], {"solver": lambda: Child(["sh", "-c", script], log, directory=tmp_path)}):
        wait_for(lambda: log.exists() and log.read_text())
    assert log.read_text() == "working\nfinished\n"
    assert f"the solver exited with status 3; see {log}" in capsys.readouterr().err
