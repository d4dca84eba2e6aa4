import signal
import subprocess
import sys

import psutil
import pytest

from ladderline.schemas.errors import ServiceError
from ladderline.stack.child import Child
from tests.support.processes import await_gone
from tests.support.waiting import wait_for

PARENT = """
import pathlib, sys, time
from ladderline.stack.child import Child
child = Child(["sh", "-c", "sleep 600 & echo started; wait"], pathlib.Path(sys.argv[1]))
while "started" not in child.output():
    time.sleep(0.01)
print(flush=True)
time.sleep(600)
"""


def test_a_killed_parent_takes_its_children_and_grandchildren_with_it(tmp_path):
    with subprocess.Popen([sys.executable, "-c", PARENT, tmp_path / "log"], stdout=subprocess.PIPE) as parent:
        parent.stdout.readline()
        family = psutil.Process(parent.pid).children(recursive=True)
        parent.kill()
    assert len(family) == 3  # The guard, the shell and its `sleep`.
    await_gone(family)


def test_a_child_that_ignores_the_request_to_stop_is_killed(tmp_path):
    child = Child(["sh", "-c", "trap '' TERM; echo deaf; sleep 600"], tmp_path / "log")
    wait_for(child.output)
    assert child.stop(patience=0.1) == -signal.SIGKILL


def test_a_frozen_child_still_hears_the_request_to_stop(tmp_path):
    child = Child(["sleep", "600"], tmp_path / "log")
    child.send_signal(signal.SIGSTOP)
    assert child.stop() == -signal.SIGTERM


def test_a_failed_tool_is_reported_with_its_log_and_only_its_own_output(tmp_path):
    log = tmp_path / "log"
    Child(["echo", "first"], log).finish("greeting")
    second = Child(["sh", "-c", "echo second; exit 3"], log)
    with pytest.raises(ServiceError, match=f"trying failed: it exited with status 3; see {log}"):
        second.finish("trying")
    assert (second.output(), log.read_text()) == ("second\n", "first\nsecond\n")
