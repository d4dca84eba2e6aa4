import json
import os
import signal
import subprocess
from contextlib import contextmanager

import psutil
import pytest
from redis import Redis

from ladderline.stack.local import WORKERS
from ladderline.workers.config import load_config
from tests.support.deployment import LADDERLINE, clean_environment
from tests.support.processes import await_gone, is_alive, listening
from tests.support.waiting import wait_for


@contextmanager
def up(directory, *options, config=None):
    """Yields the process, its config and its descendants, once it is ready."""
    command = [*LADDERLINE, *(["--config", config] if config else []), "up", "--dir", directory, *options]
    ready = directory / "ladderline.toml"
    with subprocess.Popen(
        command, stderr=subprocess.PIPE, text=True, env=clean_environment(), start_new_session=True
    ) as process:
        try:
            wait_for(lambda: ready.exists() or process.poll() is not None, "the stack", timeout=400)
            assert process.poll() is None, process.stderr.read()
            yield process, load_config(ready, {}), psutil.Process(process.pid).children(recursive=True)
        finally:
            process.kill()


def refusal(directory):
    command = [*LADDERLINE, "up", "--dir", directory]
    done = subprocess.run(command, capture_output=True, text=True, env=clean_environment(), timeout=60)
    assert done.returncode == 2, done.stderr
    return done.stderr


@pytest.mark.servers
def test_a_killed_stack_leaves_no_process_and_comes_back_with_its_data(tmp_path, deploy):
    directory = tmp_path / "my stack, é"
    given = tmp_path / "given.toml"
    given.write_text('[kafka]\ntopic_prefix = "mine."\n')
    with up(directory, "--no-workers", config=given) as (process, config, family):
        sockets = set().union(*map(listening, family))
        assert [address for address, _ in sockets] == ["127.0.0.1"] * 3  # Redis, broker and controller.
        assert f"in use by a running stack (process {process.pid})" in refusal(directory)
        client = deploy(config)
        client.configure(kafka={"topic_prefix": "mine."})
        client.produce({"n": 1})
        Redis.from_url(config.redis.url).set("kept", 1)
        process.kill()
        await_gone(family)
        assert not (directory / "ladderline.toml").is_symlink()

    with up(directory, "--no-workers") as (process, again, family):
        assert again == config
        assert client.messages("matches") == [{"n": 1}]
        assert Redis.from_url(config.redis.url).get("kept") == b"1"

        next(member for member in family if "kafka.Kafka" in member.cmdline()).kill()
        assert process.wait(60) == 1
        assert "Kafka was killed by signal 9; see" in process.stderr.read()
        assert not any(map(is_alive, family))


@pytest.mark.servers
def test_ctrl_c_stops_the_workers_and_then_the_servers(tmp_path):
    with up(tmp_path) as (process, config, family):
        workers = [member for member in family if "--config" in member.cmdline()]
        assert sorted(worker.cmdline()[-1] for worker in workers) == ["rater", "serve", "simulator", "solver"]
        assert ("127.0.0.1", config.http.port) in set().union(*map(listening, workers))
        servers = [member for member in family if listening(member) and member not in workers]
        assert len(servers) == 2

        def workers_ended_first():
            servers_ran = all(map(is_alive, servers))
            workers_run = any(map(is_alive, workers))
            assert servers_ran or not workers_run
            os.killpg(process.pid, signal.SIGINT)  # An impatient user presses it again and again.
            return not workers_run

        wait_for(workers_ended_first)
        assert process.wait(60) == 0
        assert not any(map(is_alive, family))
        assert not (tmp_path / "ladderline.toml").exists()
        assert "Traceback" not in process.stderr.read()
    logs = [(tmp_path / "logs" / f"{name}.log").read_text() for name in WORKERS]
    assert [line for log in logs for line in log.splitlines() if "error" in line.lower()] == []


def test_a_file_in_place_of_the_folder_is_refused(tmp_path):
    (tmp_path / "file").touch()
    assert "not a folder" in refusal(tmp_path / "file")


def test_a_stopped_stack_lends_its_settings_to_files_and_not_its_addresses(tmp_path):
    (tmp_path / "ladderline.saved.toml").write_text(
        f'[redis]\nurl = "unix://{tmp_path}/none"\n[defaults]\nprovisional_matches = 0\n'
    )
    (tmp_path / "a.csv").write_text("played_at,player_a,player_b,result\n2024-03-01,ann,bob,1\n")

    def run(*arguments):
        command = [*LADDERLINE, "--config", tmp_path / "ladderline.toml", *arguments]
        return subprocess.run(command, capture_output=True, text=True, env=clean_environment(), timeout=300)

    rated = run("rate", tmp_path / "a.csv", "--format", "json")
    assert [row["provisional"] for row in json.loads(rated.stdout)] == [False, False]
    for command in (["standings"], ["player", "ann"]):
        assert "that stack is not running" in run(*command).stderr
