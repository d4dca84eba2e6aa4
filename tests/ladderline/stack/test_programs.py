from concurrent.futures import ThreadPoolExecutor

import pytest
import rattler

from ladderline.schemas.errors import ServiceError
from ladderline.stack.cache import cache_folder, cached
from ladderline.stack.programs import JAVA, MAVEN, REDIS, locate
from tests.support.waiting import wait_for


@pytest.fixture(autouse=True)
def bare_machine(tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", str(tmp_path))
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))


@pytest.mark.parametrize(
    ("program", "says", "status", "suits"),
    [
        (JAVA, 'openjdk version "17.0.15" 2025-04-15', 0, True),
        (JAVA, 'openjdk version "25" 2025-09-16', 0, True),
        (JAVA, 'openjdk version "11.0.22" 2024-01-16', 0, False),
        (JAVA, 'java version "1.8.0_402"', 0, False),
        (JAVA, "Unable to locate a Java Runtime.", 1, False),
        (MAVEN, "Apache Maven 3.8.7", 0, True),
        (MAVEN, "Apache Maven 3.6.0", 0, False),
        (REDIS, "Redis server v=7.0.15 sha=00000000:0", 0, True),
        (REDIS, "Redis server v=6.0.16 sha=00000000:0", 0, False),
    ],
)
def test_a_program_on_path_is_used_only_if_it_is_new_enough(tmp_path, program, says, status, suits):
    on_path = tmp_path / program.command
    on_path.write_text(f"#!/bin/sh\necho '{says}' >&2\nexit {status}\n")
    on_path.chmod(0o755)
    fetched = cached(program.command, "it", lambda folder: None) / "bin" / program.command
    assert locate(program) == (on_path if suits else fetched)


def test_a_program_that_cannot_be_fetched_is_named_with_what_to_do(monkeypatch):
    async def offline(*_, **__):
        raise ConnectionError("no route")

    monkeypatch.setattr(rattler, "solve", offline)
    with pytest.raises(ServiceError, match=r"no route.*Install Java 17 or later.*rate FILE"):
        locate(JAVA)


def test_first_runs_at_the_same_time_fill_the_cache_once():
    fills, asked = [], []

    def fill(folder):
        fills.append(folder)
        wait_for(lambda: len(asked) == 4, "all to have asked")
        (folder / "jar").write_text("whole")

    def read(number):
        asked.append(number)
        return (cached("jars", "jars", fill) / "jar").read_text()

    with ThreadPoolExecutor(4) as pool:
        seen = list(pool.map(read, range(4)))
    assert (seen, fills) == (["whole"] * 4, [cache_folder() / "jars"])


def test_an_interrupted_fill_leaves_nothing_for_the_next():
    def interrupted(folder):
        (folder / "half").touch()
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        cached("jars", "jars", interrupted)
    folder = cached("jars", "jars", lambda folder: (folder / "whole").touch())
    assert [path.name for path in folder.glob("[!.]*")] == ["whole"]
