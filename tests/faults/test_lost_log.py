"""Kafka loses records that Redis has rated."""

import shutil
import signal
import subprocess
from contextlib import closing
from itertools import pairwise

import msgspec
import pytest
import redis
from kafka import KafkaConsumer, OffsetAndMetadata, TopicPartition

from ladderline.pipeline.broker.broker import open_reader
from ladderline.pipeline.store.marks import Mark, Marks, digest_of, thinned
from ladderline.pipeline.store.writer import LadderWriter
from ladderline.schemas.events import Ban, Rebuild
from ladderline.stack.kafka import KafkaServer
from ladderline.stack.redis import RedisServer
from ladderline.workers.rater.losses import LogCheck
from tests.faults.verdict import stray_keys
from tests.support.deployment import config_for
from tests.support.live import Live, won
from tests.support.processes import await_stopped
from tests.support.published import last_rows, rows_of
from tests.support.servers import killed_at_exit
from tests.support.stacks import up


def wins(player, start, stop, ladder="main"):
    return [won(player, "loser", number, ladder) for number in range(start, stop)]


def send(deployment, matches, partition=0):
    deployment.produce(*map(msgspec.json.encode, matches), partition=partition)


def wins_on(live, ladder="main"):
    return {row.player: row.wins for row in live.standings(ladder) if row.wins}


def restore(live, ends, committed=None):
    """Moves to new topics that have the old ones' records as far as `ends`, as a restored backup does."""
    deployment = live.deployment
    kept = {name: [r for r in live.records(name) if r.offset < ends[name][r.partition]] for name in ends}
    deployment.configure(kafka={"topic_prefix": deployment.topic("restored.")})
    deployment.create_topics()
    for topic, records in kept.items():
        for each in records:
            place = {"topic": topic, "partition": each.partition, "timestamp_ms": each.timestamp}
            deployment.produce(each.value, key=each.key, headers=list(each.headers), **place)
    if committed:
        with closing(
            KafkaConsumer(**deployment.client_settings, group_id=deployment.topic("raters"))
        ) as group:
            group.commit(
                {TopicPartition(deployment.topic("matches"), 0): OffsetAndMetadata(committed, "", -1)}
            )
    return closing(Live(deployment))


def lose_ten_matches(live, folder):
    """Rates 10 matches, and 10 more with a ban and a new ladder. Gives the topics' ends in between."""
    live.deployment.configure(rater={"rescue_dir": str(folder)})
    live.deployment.create_topics()
    rater = live.rater()
    send(live.deployment, wins("early", 0, 10))
    live.settle()
    backup = {topic: live.ends(topic) for topic in ("matches", "homes")}
    send(live.deployment, [*wins("lost", 10, 20), *wins("lost", 0, 2, "late")])
    live.append(Ban(ladder="main", command_id="ban", players=["cheat"]))
    live.settle()
    rater.stop()
    return backup


@pytest.mark.parametrize(
    ("regrown", "committed"), [(0, 10), (25, 23)], ids=["behind, as the group is", "regrown past the group"]
)
def test_the_log_is_followed_under_a_higher_epoch_and_the_rest_is_saved(live, tmp_path, regrown, committed):
    backup = lose_ten_matches(live, tmp_path)
    with restore(live, backup, committed) as live:
        send(live.deployment, wins("new", 100, 100 + regrown))
        send(live.deployment, wins("new", 100, 101, "late"), partition=1)  # its home was lost too
        rater = live.rater()
        live.wait_for(lambda: rater.process.ready, "the rater")
        live.settle()
        assert wins_on(live) == {"early": 10} | ({"new": regrown} if regrown else {})
        assert wins_on(live, "late") == {"new": 1}
        epoch = live.stored().progress.epoch
        assert live.stored("late").progress.epoch == epoch > 1
        told = [(c["epoch"], c["match_id"]) for c in live.messages("rating-changes") if c["ladder"] == "main"]
        assert told == [(epoch, f"m{100 + number}") for number in range(regrown)]
        rows = {record.key: record.value for record in live.records("ratings")}
        assert rows[b'["main","lost"]'] is None
        assert {msgspec.json.decode(row)["epoch"] for row in rows.values() if row} == {epoch}
        assert last_rows(live)["main"] == rows_of(live.standings())

        (commands,), (export,) = tmp_path.glob("*/*.commands"), tmp_path.glob("*/main-*.jsonl")
        assert msgspec.json.decode(commands.read_bytes())["players"] == ["cheat"]
        assert len(list(tmp_path.glob("*/late-*.jsonl"))) == 1
        if regrown:
            live.deployment.run("publish", export, "--ladder", "main", "--wait")
            assert wins_on(live) == {"early": 10, "lost": 10, "new": regrown}

        live.append(Rebuild(ladder="main", command_id="rebuild"))
        live.settle()
        before, sent = live.standings(), live.records("rating-changes")
        rater.stop()
        live.lose_group_offsets()
        live.lose_redis()
        live.rater()
        live.settle()
        again = {record.value for record in live.records("rating-changes")} - {
            record.value for record in sent
        }
        assert {msgspec.json.decode(change)["match_id"] for change in again} == {f"m{n}" for n in range(10)}
        assert len(live.records("rating-changes")) >= 2 * len(sent) + 10
        assert live.standings() == before
        assert stray_keys(live, ["main", "late"]) == set()
        assert len(list(tmp_path.iterdir())) == 1


def test_a_recovery_that_is_cut_short_is_done_again_even_with_no_marks(live, tmp_path, monkeypatch):
    async def fail_once(writer, drop=LadderWriter.drop):
        await drop(writer)
        monkeypatch.undo()
        raise redis.ConnectionError

    backup = lose_ten_matches(live, tmp_path)
    live.call(live.store.redis.delete(f"{live.store.prefix}marks:0"))  # which earlier releases lack
    with restore(live, backup, 23) as live:
        send(live.deployment, wins("new", 100, 112))  # the recovery's own records take it past Redis
        monkeypatch.setattr(LadderWriter, "drop", fail_once)
        rater = live.rater()
        live.wait_for(lambda: rater.process.ready, "the rater")
        live.settle()
        assert (wins_on(live), wins_on(live, "late")) == ({"early": 10, "new": 12}, {})
        assert sum(claim["type"] == "loss" for claim in live.messages("homes")) == 2
        assert len(live.messages("rating-changes")) == 22


def test_redis_is_untouched_if_it_cannot_be_saved_or_is_from_another_log(live, tmp_path):
    (not_a_folder := tmp_path / "file").touch()
    backup = lose_ten_matches(live, not_a_folder)
    with restore(live, backup) as restored:
        assert "set rater.rescue_dir" in str(restored.rater().error())
    live.deployment.configure(
        rater={"rescue_dir": str(tmp_path)}, kafka={"topic_prefix": live.deployment.topic("other.")}
    )
    with closing(Live(live.deployment)) as other:
        other.append(*wins("stranger", 0, 30))
        assert "belongs with another Kafka" in str(other.rater().error())
        other.call(other.store.redis.delete(f"{other.store.prefix}origin"))  # which earlier releases lack
        assert "belongs with another Kafka" in str(other.rater().error())
    assert wins_on(live) == {"early": 10, "lost": 10}


def test_a_rater_that_has_read_on_past_a_loss_still_finds_it(live):
    """Only a mark between two sound ones shows it."""
    live.deployment.create_topics()
    send(live.deployment, wins("a", 0, 1_500))
    records = live.records("matches")
    marks = Marks(live.store, 0)

    async def check(*offsets, wrong=None):
        for at in offsets:
            await marks.add(Mark(at, digest_of(records[at].timestamp + (at == wrong), records[at].value)))
        async with open_reader(live.deployment.config) as reader:
            return await LogCheck(reader).holds(0, marks), await LogCheck(reader).whole_to(0, marks)

    assert live.call(check(0, 3, 900)) == (True, 901)
    assert live.call(check(901, 910, 1_499, wrong=910)) == (False, 902)


def test_marks_thin_out_but_stay_close_to_any_loss():
    marks = []
    for end in range(0, 200_000, 1_000):
        marks = thinned(marks + [Mark(offset, b"", True) for offset in range(end, end + 1_000, 10)])
    assert len(marks) < 150
    assert (marks[0].offset, last := marks[-1].offset) == (0, 199_990)
    assert all(b.offset - a.offset <= max(10, (last - b.offset) / 8) for a, b in pairwise(marks))


@pytest.mark.servers
def test_an_older_copy_of_kafka_is_noticed_by_a_running_rater_and_by_up(tmp_path, deploy):
    folder, backup = tmp_path / "stack", tmp_path / "backup"

    def put_back():
        kafka.kill()
        shutil.rmtree(folder / "kafka")
        subprocess.run(["cp", "-a", backup, folder / "kafka"], check=True)

    with killed_at_exit(KafkaServer(folder / "kafka")) as kafka, RedisServer(folder / "redis") as redis:
        deployment = deploy(
            config_for(kafka={"bootstrap_servers": [kafka.address]}, redis={"url": redis.url})
        )
        deployment.configure(rater={"audit_seconds": 0.2, "rescue_dir": str(tmp_path / "rescued")})
        with closing(Live(deployment)) as live:
            rater = deployment.rater()
            live.append(*wins("early", 0, 10))
            live.settle()
            kafka.process.send_signal(signal.SIGSTOP)
            await_stopped(kafka.process)
            subprocess.run(["cp", "-a", folder / "kafka", backup], check=True)
            kafka.process.send_signal(signal.SIGCONT)
            home = live.append(*wins("lost", 10, 29)).partition
            live.settle()
            rater.send_signal(signal.SIGSTOP)
            put_back()
            kafka.start()
        with closing(Live(deployment)) as live:
            send(deployment, wins("new", 100, 125), home)
            rater.send_signal(signal.SIGCONT)
            live.wait_for(lambda: "What Redis had is saved in" in rater.output(), "the rater to notice")
            live.wait_for(lambda: (stored := live.stored()) and stored.progress.epoch > 1, "the refill")
            live.settle()
            assert wins_on(live) == {"early": 10, "new": 25}
            epoch = live.stored().progress.epoch
            told = [
                change["match_id"] for change in live.messages("rating-changes") if change["epoch"] == epoch
            ]
            assert list(dict.fromkeys(told)) == [f"m{number}" for number in range(100, 125)]
            assert rater.stop() == 0
        put_back()

    prefixes = tmp_path / "prefixes.toml"
    config = deployment.config
    prefixes.write_text(
        f'kafka.topic_prefix = "{config.kafka.topic_prefix}"\nredis.key_prefix = "{config.redis.key_prefix}"'
    )
    with up(folder, config=prefixes) as (process, config, _):
        said = next(line for line in process.stderr if "Kafka has lost" in line or "Ready" in line)
        (export,) = folder.glob("rescued/*/main-*.jsonl")
        assert str(export.parent) in said
        assert export.read_text().count('"type":"match"') == 35
        deployment.configure(
            **{name: msgspec.structs.asdict(getattr(config, name)) for name in ("kafka", "redis")}
        )
        with closing(Live(deployment)) as live:
            live.settle()
            assert wins_on(live) == {"early": 10}
            assert live.stored().progress.epoch > epoch
