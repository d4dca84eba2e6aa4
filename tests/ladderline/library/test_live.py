"""`connect`, on real servers."""

import asyncio
import signal
import socket
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from itertools import islice

import aiokafka
import msgspec
import pytest
from kafka import KafkaAdminClient, TopicPartition
from msgspec.structs import replace

import ladderline
from ladderline.pipeline.store.store import Store, open_store
from tests.support.deployment import config_for
from tests.support.operating import console, rated  # noqa: F401
from tests.support.stories import story
from tests.support.topologies import secured_servers
from tests.support.waiting import wait_for

# ruff: noqa: F811

DOUBLES = [["ann", "bob"], ["cy", "dee"]]


def ready(live):
    """Once a rater has filled Redis."""

    def answers():
        with suppress(ladderline.NotReady):
            return live.standings() is not None

    wait_for(answers, "a rater", 240)
    return live


def fill_with_nothing(deployment):
    """As a rater does, which has since stopped."""

    async def fill():
        async with open_store(deployment.config.redis) as store:
            await store.list_all([])

    asyncio.run(fill())


@pytest.fixture
def live(console, monkeypatch):
    """With aiokafka out of action, since this is on kafka-python alone."""
    monkeypatch.delattr(aiokafka.client.AIOKafkaClient, "bootstrap")
    with ladderline.connect(console.deployment.config_path, ladder=console.ladder) as live:
        yield ready(live)


def answers_of(ladder):
    """Of every method that reads, but for the times at which commands were sent, and opaque versions."""
    answers = {
        "standings": ladder.standings(),
        "then": ladder.standings(at="2024-01-02"),
        "filtered": ladder.standings(group="north", players=["p0", "p2", "p3", "p4"], around="p2", top=2),
        "tier": ladder.standings(tier=ladder.player("p2").tier_name),
        "player": ladder.player("Two"),
        "profile": ladder.profile("p2"),
        "history": [replace(one, at=one.match and one.at) for one in ladder.history("p2", last=50)],
        "chart": ladder.chart("p2"),
        "match": ladder.match("m7"),
        "matches": ladder.matches(last=5),
        "meetings": [ladder.head_to_head("p0", "p2"), ladder.head_to_head(["p0", "p2"], ["p3", "p4"])],
        "find": ladder.find("twoo"),
        "summary": replace(ladder.summary(), version="", revision="", ladder=""),
        "seasons": [ladder.seasons(), ladder.season("Spring"), ladder.season(1)],
        "balance": ladder.balance(),
        "accuracy": ladder.accuracy(),
        "policy": ladder.policy().health,
        "audit": [replace(entry, sent_at=None) for entry in ladder.audit()],
        "odds": [ladder.predict(["p0", "p2"], map="Arena"), ladder.predict(DOUBLES, best_of=5)],
        "bracket": ladder.bracket(["p0", "p2", ["p3"], "newcomer", "p4"], best_of=3),
        "graph": sorted(ladder.match_graph().edges.data("weight")),
    }
    return msgspec.to_builtins(answers)


def test_memory_a_file_and_a_live_ladder_give_the_same_answers(live, rated, tmp_path):
    local, opened = ladderline.Ladder(live.name), ladderline.open(tmp_path / "club.ladder", live.name)
    for step in story():
        expected = step(local)
        assert step(opened) == expected
        assert step(live) == expected
    rated.run("solve", "--ladder", live.name)  # which gives a live ladder its metrics
    live.save(tmp_path / "copy.ladder")
    expected = answers_of(local)
    assert all(expected.values())
    assert answers_of(opened) == expected
    assert answers_of(ladderline.open(tmp_path / "club.ladder")) == expected
    assert answers_of(live) == expected
    assert answers_of(ladderline.open(tmp_path / "copy.ladder")) == expected


def test_a_ladder_file_is_published_whole_and_again_as_it_grows(live, console, monkeypatch, tmp_path):
    def seen(ladder):
        rows = [(r.player, r.name, r.tier_name, r.matches, round(r.rating, 6)) for r in ladder.standings()]
        struck = {one.match_id: one.uncounted for one in ladder.matches(last=100)}
        return rows, struck, [(row.player, row.wins) for row in ladder.season("Spring").rows]

    monkeypatch.undo()  # the command line needs aiokafka
    opened = ladderline.open(path := tmp_path / "club.ladder")
    for step in story():
        step(opened)
    assert console.json("publish", path)["new"] == opened.summary().matches
    assert seen(live) == seen(opened)
    sent = {entry.command_id for entry in live.audit()}
    assert {entry.command_id for entry in opened.audit() if entry.type != "erase"} <= sent
    for ladder in (live, opened):
        ladder.command("unmerge", player="p6", command_id="apart")
    opened.record(["p0", "p2"], played_at="2024-01-05")
    assert console.json("publish", path)["new"] == 1
    assert seen(live) == seen(opened)
    live.record(["p0", "p2"])
    assert "that the file lacks" in console.refused("publish", path)
    other = ladderline.open(tmp_path / "other.ladder", tier_width=50)
    other.record(DOUBLES)
    assert "tier_width = 50" in console.refused("publish", tmp_path / "other.ladder", ladder="other")


def test_a_retry_counts_once_and_a_reject_is_raised(live, rated):
    assert live.record(DOUBLES, match_id="m").match_id == "m"
    assert live.record(DOUBLES, match_id="m") is None
    assert [reject for reject in rated.messages("rejects") if reject["ladder"] == live.name] == []
    with pytest.raises(ladderline.InputError, match="conflict"):
        live.record(DOUBLES[::-1], match_id="m")
    assert live.player("ann").matches == 1
    live.command("ban", players=["dee"])
    with pytest.raises(ladderline.InputError, match="banned"):
        live.record(DOUBLES)


def test_changes_come_in_order_and_once_and_go_on_from_where_they_stopped(live, rated):
    first = live.record(DOUBLES)
    from_now = live.changes()
    [record] = [record for record in rated.records("rating-changes") if record.key == live.name.encode()]
    rated.produce(record.value, topic="rating-changes", key=record.key, partition=record.partition)
    with ThreadPoolExecutor(3) as threads:
        later = sorted(threads.map(live.record, [DOUBLES] * 3), key=lambda change: change.sequence)
    assert list(islice(from_now, 3)) == later
    assert list(live.changes(after=(0, 0), timeout=0)) == [first, *later]
    assert list(live.changes(after=(later[0].epoch, later[0].sequence), timeout=0)) == later[1:]


@pytest.mark.parametrize("where", ["live", "in memory"])
def test_a_display_name_means_its_player(live, where):
    ladder = live if where == "live" else ladderline.Ladder()
    ladder.record(["u1", {"id": "u2", "name": "Bo"}])
    ladder.command("rename", player="u1", name="Ann")
    change = ladder.record(["Ann", {"id": "Bo", "left": True}])
    assert [each.player for each in change.players] == ["u1", "u2"]
    assert ladder.predict(["Ann", "Bo"]) == ladder.predict(["u1", "u2"]) != [0.5, 0.5]
    assert (ladder.player("Ann").matches, len(ladder.standings())) == (2, 2)

    ladder.record([{"id": "u3", "name": "Ann"}, {"id": "u4", "name": "77"}])
    for sides, cause in (
        (["Ann", "u2"], 'ids "u1" and "u3"'),
        (["Bo", "u2"], "listed twice"),
        ([77, "u2"], 'display name of "u4"'),
    ):
        with pytest.raises(ladderline.InputError, match=cause):
            ladder.record(sides)
    ladder.command("merge", player="u3", into="u1")
    change = ladder.record(["Ann", "ann", {"id": "Bo", "name": "Another Bo"}])
    assert [each.player for each in change.players] == ["u1", "ann", "Bo"]
    assert ladder.player("Bo").name == "Another Bo"


def test_a_ladder_that_is_catching_up_is_not_taken_for_an_empty_one(live, console, monkeypatch):
    async def not_ready(*_):
        raise ladderline.NotReady("the ladder is being refilled")

    live.record(DOUBLES)
    monkeypatch.undo()  # the command line needs aiokafka
    monkeypatch.setattr(Store, "read", not_ready)
    calls = live.standings, live.match_graph, lambda: live.player("ann"), lambda: live.predict(DOUBLES)
    for call in (*calls, lambda: live.record(DOUBLES), lambda: live.command("ban", players=["ann"])):
        with pytest.raises(ladderline.NotReady, match="refilled"):
            call()
    for command in ("standings", "player ann", "predict ann bob", "audit", "export", "ban ann", "record a b"):
        assert "being refilled" in console.run(*command.split(), status=1).stderr


def test_changes_that_have_expired_are_never_passed_over(live, rated):
    def expire_through(change):
        key = live.name.encode()
        record = [record for record in rated.records("rating-changes") if record.key == key][change]
        admin = KafkaAdminClient(**rated.client_settings)
        admin.delete_records({TopicPartition(record.topic, record.partition): record.offset + 1})
        admin.close()

    first, second, third = (live.record(DOUBLES) for _ in range(3))
    overtaken = live.changes(after=(first.epoch, first.sequence), timeout=0)
    expire_through(1)
    assert list(live.changes(after=(0, 0), timeout=0)) == [third]
    assert list(live.changes(after=(second.epoch, second.sequence), timeout=0)) == [third]
    for changes in (overtaken, live.changes(after=(first.epoch, first.sequence))):
        with pytest.raises(ladderline.ChangesExpired, match="reload"):
            next(changes)
    expire_through(-1)
    assert list(live.changes(after=(third.epoch, third.sequence), timeout=0)) == []
    with pytest.raises(ladderline.ChangesExpired):
        next(live.changes(after=(second.epoch, second.sequence)))


_FORKING = """
import os, sys, ladderline
with ladderline.connect(*sys.argv[1:]) as live:
    changes = live.changes()
    live.record(["ann", "bob"])
    next(changes)
    if not os.fork():
        live.record(["ann", "cy"])
        sys.exit(live.player("ann").wins)
    status = os.waitstatus_to_exitcode(os.wait()[1])
    live.record(["ann", "dee"])
    print(status, live.player("ann").wins, next(changes).sequence, next(changes).sequence)
"""


def test_a_forked_process_and_its_parent_both_go_on_using_a_connection(console, live):
    program = [sys.executable, "-c", _FORKING, console.deployment.config_path, console.ladder]
    done = subprocess.run(program, capture_output=True, text=True, timeout=60)
    assert (done.stdout.split(), done.stderr) == (["2", "3", "2", "3"], "")


def test_a_frozen_kafka_holds_up_no_read(private_kafka, redis, deploy):
    deployment = deploy(
        config_for(kafka={"bootstrap_servers": [private_kafka.address]}, redis={"url": redis.url})
    )
    deployment.create_topics()
    fill_with_nothing(deployment)
    with ladderline.connect(deployment.config_path, timeout=0.2) as live, ThreadPoolExecutor(1) as thread:
        live.changes()
        private_kafka.process.send_signal(signal.SIGSTOP)
        try:
            recording = thread.submit(live.record, DOUBLES)
            # So many that the record has long been waiting for Kafka when the last is answered.
            assert [live.standings() for _ in range(100)] == [[]] * 100
            assert not recording.done()
        finally:
            private_kafka.process.send_signal(signal.SIGCONT)
        assert isinstance(recording.exception(), ladderline.NotRatedYet)


def test_with_no_rater_no_topic_or_no_server_the_error_says_so(deployment):
    with ladderline.connect(deployment.config_path, timeout=0.2) as live:
        with pytest.raises(ladderline.NotReady, match="no rater has filled"):
            live.record(DOUBLES)
        fill_with_nothing(deployment)
        with pytest.raises(ladderline.ServiceError, match="there is no topic"):
            live.record(DOUBLES)
        deployment.create_topics()
        with pytest.raises(ladderline.NotRatedYet, match='id is "m"'):
            live.record(DOUBLES, match_id="m")
    assert [message["match_id"] for message in deployment.messages("matches")] == ["m"]
    with pytest.raises(ladderline.Error, match="closed"):
        live.standings()

    with socket.socket() as unserved:
        unserved.bind(("127.0.0.1", 0))
        address = f"127.0.0.1:{unserved.getsockname()[1]}"
        deployment.configure(kafka={"bootstrap_servers": [address]})
        with ladderline.connect(deployment.config_path) as live:
            assert live.standings() == []
            with pytest.raises(ladderline.ServiceError, match=f"Kafka at {address}"):
                live.record(DOUBLES)
        deployment.configure(redis={"url": f"redis://{address}"})
        with pytest.raises(ladderline.ServiceError, match=f"Redis at {address}"):
            ladderline.connect(deployment.config_path)


def test_it_connects_with_tls_and_sasl(tmp_path, deploy):
    with secured_servers(tmp_path) as secured:
        deployment = deploy(secured.config())
        deployment.create_topics()
        deployment.start("worker", "rater")
        with ladderline.connect(deployment.config_path) as live:
            change = ready(live).record(DOUBLES)
            assert next(live.changes(after=(0, 0))) == change
            assert live.player("ann").wins == 1
