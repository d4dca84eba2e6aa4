"""What a rater does after a loss, and when it refuses to go on."""

import asyncio
import gc
import signal

import msgspec
from kafka import KafkaAdminClient, TopicPartition

from ladderline.pipeline.ladder.state.documents import FORMAT
from ladderline.pipeline.ladder.state.ladder import Ladder
from ladderline.schemas.errors import ServiceError
from ladderline.schemas.events import Erase, Rebuild
from ladderline.schemas.model import ModelSettings
from ladderline.workers import metrics
from ladderline.workers.rater.partition import Partition
from ladderline.workers.solver import solve_now
from tests.faults.verdict import stray_keys
from tests.support.duels import rated as rated_offline
from tests.support.duels import varied
from tests.support.live import won
from tests.support.monitoring import samples_of
from tests.support.published import first_of_each_change, last_rows, rows_of
from tests.support.waiting import wait_for


def some_matches(start, stop, ladder="main"):
    """The lower number always wins."""
    return [won(f"p{number % 3}", f"p{3 + number % 4}", number, ladder) for number in range(start, stop)]


def rated(live, *events):
    receipt = live.append(*events)
    live.settle()
    return receipt


def solve(live):
    live.call(live.using_broker(lambda broker: solve_now(live.store, broker, "main")))
    live.settle()


def refill(live, rater):
    """Loses all but the log. Checks that the ladder and each message come out the same again."""
    before, progress = live.standings(), live.stored().progress
    rater.stop()
    live.lose_group_offsets()
    live.lose_redis()
    rater = live.rater()
    live.settle()
    changes, repeats = first_of_each_change(live)
    assert repeats >= len(changes["main"]) == progress.sequence
    assert live.standings() == before
    assert (live.stored().progress.epoch, live.stored().progress.sequence) == (
        progress.epoch,
        progress.sequence,
    )
    assert last_rows(live)["main"] == rows_of(before)
    return rater


def test_no_score_tier_or_floor_moves_when_the_workers_restart(live):
    rater = live.rater()
    rated(live, *some_matches(0, 200))
    solve(live)
    before, published = live.standings(), (live.ends("rating-changes"), live.ends("ratings"))
    assert any(row.floor for row in before)
    rater.stop()
    live.rater()
    rated(live, won("p0", "p3", 0))  # a repeat, which makes the new rater load the ladder and commit
    assert live.standings() == before
    assert (live.ends("rating-changes"), live.ends("ratings")) == published


def test_rmsprops_accumulators_survive_a_kill_and_a_refill(live):
    live.deployment.configure(defaults={"context_learner": "rmsprop"}, rater={"session_seconds": 2})
    history = varied(matches=600)
    matches, fresh = list(history.events("main")), rated_offline(history, context_learner="rmsprop")[0]

    def check_weights():
        for table in ("player_weights", "ladder_weights"):
            stored, expected = (getattr(each.state, table).rows for each in (live.ladder(), fresh))
            assert expected["accumulator"].max() > 2  # a fresh one's value
            assert stored.tobytes() == expected.tobytes()

    doomed = live.deployment.rater()
    rated(live, *matches[:300])
    live.append(*matches[300:450])
    assert doomed.kill() == -signal.SIGKILL
    rater = live.rater()
    rated(live, *matches[450:])
    check_weights()
    refill(live, rater)
    check_weights()


def test_a_refill_repeats_no_change_and_never_sends_an_older_row(live):
    live.deployment.configure(rater={"batch_size": 10})
    live.rater()
    rated(live, *some_matches(0, 100), Erase(ladder="main", command_id="1", players=["p3"]))
    solve(live)
    before, had = live.standings(), live.ends("ratings")
    live.lose_redis()
    live.settle()
    assert live.standings() == before
    assert first_of_each_change(live)[1] == 0
    again = [record for record in live.records("ratings") if record.offset >= had[record.partition]]
    assert {msgspec.json.decode(record.value)["sequence"] for record in again} == {
        live.stored().progress.sequence
    }
    assert last_rows(live)["main"] == rows_of(before)


def test_a_backup_made_before_a_commit_was_published_is_noticed_on_an_idle_ladder(live):
    live.rater()
    rated(live, *some_matches(0, 5))
    live.call(live.store.redis.rpush(live.stored().keys.outbox, msgspec.msgpack.encode([[], ["gone"]])))
    live.call(live.store.redis.hset(live.store.keys("main").head, "published", 2))
    live.settle()
    assert stray_keys(live, ["main"]) == set()


def test_a_change_of_config_goes_on_the_log_and_survives_a_refill(live):
    rater = live.rater()
    rated(live, *some_matches(0, 20))
    rater.stop()
    live.deployment.configure(defaults={"initial_variance": 0.25})
    rater = live.rater()
    live.wait_for(lambda: live.stored().notes.settings.initial_variance == 0.25, "the new settings")
    rated(live, won("newcomer", "p0", 20))
    logged = [message for message in live.messages("matches") if message["type"] == "settings"]
    assert {message["settings"]["initial_variance"] for message in logged} == {0.25}
    refill(live, rater)
    notes = live.stored().notes
    assert notes.first_settings == ModelSettings()
    assert [(turn.matches, turn.settings.initial_variance) for turn in notes.turns] == [(20, 0.25)]


def test_a_rebuild_survives_a_refill_with_the_same_epoch_and_lowers_no_floor(live):
    rater = live.rater()
    rated(live, *some_matches(0, 200))
    solve(live)
    floors = {row.player: row.floor for row in live.standings()}
    assert any(floors.values())
    rebuild = Rebuild(ladder="main", command_id="1", settings=ModelSettings(initial_variance=0.25))
    rated(live, rebuild, *some_matches(200, 210), rebuild)
    refill(live, rater)
    assert live.stored().progress.epoch == 2
    assert live.stored().notes.settings.initial_variance == 0.25
    assert all(row.floor >= floors[row.player] for row in live.standings())  # a higher peak may raise one
    assert stray_keys(live, ["main"]) == set()


def test_an_idle_ladder_leaves_memory_and_comes_back(live):
    def in_memory():
        gc.collect()
        return sum(type(each) is Ladder and each.name == "idle" for each in gc.get_objects())

    def restarts():
        return samples_of(metrics.BY_ROLE["rater"])["ladderline_recoveries_total", "replaced"]

    live.deployment.configure(rater={"idle_seconds": 0.1})
    live.rater()
    before = restarts()
    rated(live, *some_matches(0, 12, "idle"))
    live.wait_for(lambda: not in_memory(), "the ladder to leave")
    # A ladder still in memory would be refused with this token, and start its partition again.
    live.call(live.store.redis.hset(live.store.keys("idle").head, "token", "another"))
    rated(live, *some_matches(6, 24, "idle"))
    assert restarts() == before
    assert {row.player: row.wins for row in live.standings("idle") if row.wins} == {"p0": 8, "p1": 8, "p2": 8}


def test_records_after_a_run_that_failed_wait_for_it(live, monkeypatch):
    """The first run fails while the next is already fetched."""
    route, failures = Partition.route, [asyncio.CancelledError()]

    async def fail_once(partition, *run):
        if failures:
            await asyncio.to_thread(wait_for, lambda: partition.fetched > 2_000, "the next run")
            raise failures.pop()
        await route(partition, *run)

    monkeypatch.setattr(Partition, "route", fail_once)
    live.append(*some_matches(0, 4_100))
    live.rater()
    live.settle()
    assert not failures
    ladder = live.ladder()
    assert [ladder.match_ids[n] for n in range(len(ladder.state.matches))] == [f"m{n}" for n in range(4_100)]


def test_a_rater_stops_when_kafka_no_longer_has_what_redis_needs(live):
    rater = live.rater()
    receipt = rated(live, *some_matches(0, 10))
    admin = KafkaAdminClient(**live.deployment.client_settings)
    admin.delete_records({TopicPartition(live.deployment.topic("matches"), receipt.partition): 4})
    admin.close()
    rated(live, *some_matches(10, 12))  # no harm yet
    live.lose_redis()
    assert isinstance(error := rater.error(), ServiceError)
    assert "from offset 0, and Kafka has it only from 4; restore a later backup" in str(error)
    assert live.stored() is None


def test_a_newer_stored_format_is_refused_at_start(live):
    live.call(live.store.redis.set(f"{live.store.prefix}format", FORMAT + 1))
    said = live.deployment.run("worker", "rater", status=1).stderr
    assert f"holds format {FORMAT + 1}, which is newer than this Ladderline's format {FORMAT}" in said
    assert "Traceback" not in said
