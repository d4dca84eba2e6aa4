"""Sealing on real servers, with each of its steps cut short, and with an archive that fails."""

import resource
import signal
import sys
import threading
from collections import Counter
from contextlib import closing
from datetime import UTC, datetime

import psutil
import pytest
from pyarrow import parquet
from pyarrow.fs import FileSelector
from redis import Redis

from ladderline.pipeline.store.sealing import PUBLISHING, flagged
from ladderline.schemas.errors import NotReady
from ladderline.schemas.events import Ban, DeleteLadder, Erase, Rebuild
from ladderline.schemas.model import ModelSettings
from tests.faults.test_lost_log import restore
from tests.support import dying, s3
from tests.support.archived_site import HOUR, Site
from tests.support.deployment import config_for
from tests.support.live import START, Live, won


@pytest.fixture
def site(live, tmp_path):
    return Site(live, tmp_path / "archive")


def test_a_rater_is_killed_after_each_step_of_a_seal(site):
    """One seal gets a step further with each rater, while matches go on arriving."""
    live, deployment = site.live, site.deployment
    rater = live.rater()
    site.play(60)
    site.await_snapshot(site.ask(10))
    site.check(10)
    rater.stop()
    deployment.program, end = (sys.executable, "-m", "tests.support.dying"), site.ask(40)
    for step in dying.STEPS:
        site.play(5)
        process = deployment.start("worker", "rater", variables={"DIE_AFTER": step})
        live.wait_for(lambda process=process: process.status is not None, f"its death after {step}")
        assert process.status == -signal.SIGKILL, process.output()
    live.rater()
    site.await_snapshot(end)
    site.check(40)
    site.check_folder(40)
    site.refill()


def strike_after_each_step(site, monkeypatch, strike):
    """A seal for each step, which is struck there once."""
    site.live.rater()
    site.play(20)
    for number, step in enumerate(dying.STEPS, 1):
        struck = threading.Event()

        def once(struck=struck):
            if not struck.is_set():
                struck.set()
                strike()

        with monkeypatch.context() as patch:
            site.live.wait_for(lambda: not site.unfinished(), "the last seal's end")
            dying.after(step, once, patch.setattr)
            site.play(10)
            end = site.ask(10 * number)
            site.live.wait_for(struck.is_set, step)
        site.await_snapshot(end)
    site.check(10 * len(dying.STEPS))
    site.check_folder(10 * len(dying.STEPS))


def test_redis_is_lost_after_each_step_of_a_seal(site, monkeypatch):
    script = "for _, key in ipairs(redis.call('KEYS', ARGV[1])) do redis.call('DEL', key) end"
    with Redis.from_url(site.deployment.config.redis.url) as redis:
        strike_after_each_step(site, monkeypatch, lambda: redis.eval(script, 0, f"{site.live.store.prefix}*"))


def test_kafka_is_killed_after_each_step_of_a_seal(deploy, private_kafka, redis, tmp_path, monkeypatch, soak):
    """Each start takes some seconds, so only the soak takes every step."""
    if not soak:
        monkeypatch.setattr(dying, "STEPS", {"claiming it": dying.STEPS["claiming it"]})
    servers = config_for(kafka={"bootstrap_servers": [private_kafka.address]}, redis={"url": redis.url})
    restarts = []

    def restart():
        for thread in restarts:
            thread.join()
        private_kafka.kill()
        restarts.append(threading.Thread(target=private_kafka.start))
        restarts[-1].start()

    with closing(Live(deploy(servers))) as live:
        site = Site(live, tmp_path / "archive")
        strike_after_each_step(site, monkeypatch, restart)
        restarts[-1].join()
        site.refill()


def test_rating_goes_on_and_nothing_is_dropped_while_s3_is_away(site, program, tmp_path, monkeypatch):
    for name, value in s3.VARIABLES.items():
        monkeypatch.setenv(name, value)
    live, server = site.live, s3.S3Server(program("weed"), tmp_path / "s3")
    site.deployment.configure(archive={"url": server.url})
    live.rater()
    site.play(50)
    end = site.ask(20)
    assert "s3://bucket/ladders" in site.problem()
    site.play(10)
    live.settle()
    assert (len(live.ladder().state.matches), site.log_start()) == (60, 0)
    try:
        server.start()
        site.await_snapshot(site.ask(20))
        assert site.snapshot().offset > end
        site.check(20)
        site.await_snapshot(site.ask(30))
        site.check(30)
        site.refill()
        found = server.files.get_file_info(FileSelector("bucket/ladders/main", recursive=True))
        kinds = Counter(info.path.split("/")[-2] for info in found if info.is_file)
        assert kinds == {"matches": 2, "snapshots": 1, "players": 1, "commands": 1}
    finally:
        server.kill()


@pytest.mark.parametrize(
    ("room", "kept"), [(2_000, 400), (25_000, 380)], ids=["for matches", "for a snapshot"]
)
def test_rating_goes_on_and_the_log_stays_while_the_archive_is_full(site, room, kept):
    """The system refuses the rater's writes past a file's first bytes, as a full disk does."""
    live, rater = (
        site.live,
        site.deployment.start("worker", "rater", variables={"LADDERLINE_LOG_LEVEL": "error"}),
    )
    site.play(390)
    live.settle()
    psutil.Process(rater.pid).rlimit(resource.RLIMIT_FSIZE, (room, resource.RLIM_INFINITY))
    site.ask(20)
    assert f"cannot write {site.folder}/main/" in site.problem()
    site.play(10)
    live.settle()
    assert (len(live.ladder().state.matches), site.log_start(), site.snapshot()) == (kept, 0, None)
    psutil.Process(rater.pid).rlimit(resource.RLIMIT_FSIZE, (resource.RLIM_INFINITY,) * 2)
    site.await_snapshot(site.ask(20))
    site.check(20)
    site.check_folder(20)


def test_a_refill_waits_for_a_snapshot_that_is_missing_or_damaged_and_names_it(site):
    live, rater = site.live, site.live.rater()
    site.play(50)
    site.await_snapshot(site.ask(20))
    site.check(20)
    had, [path] = live.standings(), site.files("snapshots")
    content = path.read_bytes()
    path.unlink()
    live.lose_redis()
    for state in ("missing", "damaged"):
        live.wait_for(
            lambda state=state: f"{path} is {state}" in (rater.process.why_not_ready() or ""), "the error"
        )
        with pytest.raises(NotReady):
            live.standings()
        path.write_bytes(content[:500] + bytes([content[500] ^ 1]) + content[501:])
    path.write_bytes(content)
    live.settle()
    live.wait_for(live.stored, "the refill")
    assert live.standings() == had


def test_a_backup_of_redis_from_before_the_trimmed_log_gives_way_to_the_snapshot(site):
    live, rater = site.live, site.live.rater()
    site.play(10)
    live.settle()
    backup = {
        key: live.call(live.store.redis.dump(key)) for key in live.redis_keys() if ":workers" not in key
    }
    site.play(40)
    site.await_snapshot(site.ask(30))
    site.check(30)
    rater.stop()
    live.lose_redis()
    for key, dumped in backup.items():
        live.call(live.store.redis.restore(key, 0, dumped))
    live.rater()
    site.play(5)
    site.check(30)


@pytest.mark.parametrize("kept", [0, 25], ids=["every match", "the later matches, and the seal"])
def test_a_sealed_ladder_stays_whole_when_kafka_loses(site, tmp_path, kept):
    site.deployment.configure(archive={"trim_log": False}, rater={"rescue_dir": str(tmp_path / "rescued")})
    live, rater = site.live, site.live.rater()
    site.play(20)
    site.await_snapshot(site.ask(10))
    backup = {"matches": {0: kept}, "homes": live.ends("homes")}
    site.play(30)
    site.await_snapshot(site.ask(40))  # which removes the snapshot that the backup names
    had = live.standings()
    rater.stop()
    with restore(live, backup) as site.live:
        site.live.rater()
        site.live.wait_for(lambda: site.snapshot().epoch > 1 and not site.unfinished(), "a later snapshot")
        site.live.settle()
        assert site.live.standings() == had
        site.check_folder(40)
        site.refill()
        site.play(1)
        site.live.settle()
        assert sum(row.matches for row in site.live.standings()) == 2 * 51


def test_an_erased_id_leaves_the_archive_and_a_refill_does_not_bring_it_back(site):
    def texts():
        tables = [parquet.read_table(path) for path in site.files()]
        return "".join(repr(table.to_pydict()) for table in tables)

    site.live.rater()
    site.play(50)
    site.await_snapshot(site.ask(20))
    assert "player-3" in texts()
    site.await_snapshot(site.live.append(Erase(ladder="main", command_id="erase", players=["player-3"])).end)
    assert "player-3" not in texts()
    site.refill()
    assert "player-3" not in {row.player for row in site.live.standings()}


def test_the_log_is_trimmed_only_to_what_every_ladder_of_the_partition_has_sealed(site):
    live = site.live
    live.rater()
    site.play(10)
    other = live.append(won("a", "b", 0, "other")).end - 1
    site.play(40)
    site.await_snapshot(site.ask(30))
    live.wait_for(site.log_start, "the log's trimming")
    assert site.log_start() == other
    had = live.standings("other")
    site.refill()
    assert live.standings("other") == had
    site.await_snapshot(live.append(DeleteLadder(ladder="other", command_id="delete")).end, "other")
    site.check(30)
    site.refill()
    assert live.call(live.store.ladders()) == ["main"]


def test_a_deleted_ladders_matches_and_players_leave_the_archive(site):
    site.live.rater()
    site.play(50)
    site.await_snapshot(site.ask(20))
    site.await_snapshot(site.live.append(DeleteLadder(ladder="main", command_id="delete")).end)
    assert not site.files("matches")
    assert [len(parquet.read_table(path)) for path in site.files("players")] == [0]


def test_a_ladder_is_sealed_by_its_own_time_with_no_command(site):
    site.deployment.configure(archive={"keep_days": 2})
    site.play(101)  # the last is at hour 100, so those up to hour 52 are due
    site.live.rater()
    site.await_snapshot(101)
    site.check(53)


def test_a_ladder_is_not_sealed_by_itself_while_a_file_is_published_to_it(site):
    """A ladder file's bans and voids come after its matches, and must still reach them."""
    live = site.live
    site.deployment.configure(archive={"keep_days": 2})
    live.rater()
    publishing = flagged(live.store, "main", PUBLISHING)
    live.call(publishing.__aenter__())
    site.play(101)
    site.await_snapshot(live.append(DeleteLadder(ladder="other", command_id="delete")).end, "other")
    live.append(Ban(ladder="main", command_id="ban", players=["player-0"]))
    live.settle()
    assert not live.ladder().notes.sealed
    live.call(publishing.__aexit__(None, None, None))
    site.await_snapshot(101)
    assert sum(row.matches for row in live.standings()) == 2 * (101 - 15)


def test_a_seal_that_is_not_asked_for_refuses_nothing_later_than_its_own_matches(site):
    """So the next part of a history is taken, even after live matches have begun."""
    live = site.live
    site.deployment.configure(archive={"keep_days": 30})
    site.play(10)
    live.append(won("a", "b", 1_000, seconds=1_000 * HOUR))
    live.rater()
    site.await_snapshot(11)
    site.play(10)
    live.settle()
    assert (live.ladder().notes.sealed_matches, live.messages("rejects")) == (10, [])


def test_a_refill_after_a_rebuild_needs_no_file_of_matches(site):
    site.live.rater()
    site.play(50)
    site.await_snapshot(site.ask(20))
    rebuild = Rebuild(ladder="main", command_id="rebuild", settings=ModelSettings(initial_variance=0.2))
    site.await_snapshot(site.live.append(rebuild).end)
    site.files("matches")[0].unlink()
    site.refill()
    assert "is missing" in site.problem()


def test_an_idle_ladder_is_sealed_by_the_wall_clock_and_frees_its_log(site):
    live = site.live
    site.deployment.configure(archive={"keep_days": 2 / 86_400})
    live.rater()
    end = live.append(*(won("a", "b", number, seconds=0) for number in range(5))).end
    live.wait_for(lambda: site.log_start() == live.ends()[0] > end, "the whole log's trimming")
    assert not len(live.ladder().state.matches)
    site.refill()
    live.append(won("a", "b", 5, seconds=(datetime.now(UTC) - START).total_seconds()))
    live.settle()
    assert {row.matches for row in live.standings()} == {6}


def test_an_archive_is_not_shared_with_another_installation(site):
    site.folder.mkdir()
    (site.folder / "installation.txt").write_text("another")
    site.live.rater()
    site.play(20)
    site.ask(10)
    assert "another installation" in site.problem()
    assert not site.files()
