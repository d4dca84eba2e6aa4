"""How workers end, and how several share the work."""

import asyncio
import signal
from collections import Counter
from contextlib import closing

import pytest

from ladderline.schemas.errors import ServiceError
from ladderline.workers.periodic import Job, run_periodic
from tests.faults.faults import ask, freeze_in_a_batch, recoveries
from tests.support.deployment import config_for
from tests.support.live import Live, won
from tests.support.published import first_of_each_change, last_rows, rows_of


@pytest.fixture
def fragile(deploy, kafka, private_redis):
    """On a Redis that the test may break."""
    deployment = deploy(
        config_for(kafka={"bootstrap_servers": [kafka.address]}, redis={"url": private_redis.url})
    )
    deployment.configure(rater={"audit_seconds": 0.2})
    with closing(Live(deployment)) as live:
        yield live


def frozen_rater(live, redis):
    """With matches between a and b committed, and not yet published."""
    numbers = iter(range(1_000))
    rater = live.deployment.rater()
    live.append(won("a", "b", next(numbers)))
    live.settle()
    freeze_in_a_batch(live, redis, rater, lambda: live.append(won("a", "b", next(numbers))))
    return rater


def test_sigterm_finishes_the_batch_and_exits_0(fragile, private_redis):
    rater = frozen_rater(fragile, private_redis)
    committed = fragile.stored().progress.sequence
    assert sum(fragile.ends("rating-changes").values()) < committed
    assert rater.stop(120) == 0
    assert len(first_of_each_change(fragile)[0]["main"]) == fragile.stored().progress.sequence >= committed
    assert last_rows(fragile)["main"] == rows_of(fragile.standings())


def test_a_replaced_rater_puts_its_stale_rows_right_though_redis_was_away(fragile, private_redis):
    # On a busy machine, the freeze would outlast the usual wait for Redis's answer to the commit.
    fragile.deployment.configure(
        rater={"session_seconds": 1}, redis={"url": f"{private_redis.url}?socket_timeout=240"}
    )
    stale = frozen_rater(fragile, private_redis)
    successor = fragile.rater()
    fragile.append(*(won("b", "a", number) for number in range(1_000, 1_010)))
    fragile.settle()
    successor.stop()
    right = rows_of(fragile.standings())
    assert last_rows(fragile)["main"] == right

    ask(private_redis, "ACL", "SETUSER", "default", "-evalsha")  # so it cannot learn that it was replaced
    stale.send_signal(signal.SIGCONT)
    fragile.wait_for(lambda: last_rows(fragile)["main"] != right, "the stale rows")
    fragile.wait_for(lambda: recoveries([stale]), "the rater to fail")
    ask(private_redis, "ACL", "SETUSER", "default", "+evalsha")
    fragile.wait_for(lambda: last_rows(fragile)["main"] == right, "the repair")


def test_a_rater_that_can_commit_nothing_exits_non_zero(fragile, private_redis):
    fragile.append(won("a", "b", 0))
    fragile.deployment.configure(rater={"stall_seconds": 3})
    fragile.call(fragile.store.raise_format())  # as an earlier rater would have
    ask(private_redis, "CONFIG", "SET", "maxmemory", 1)
    rater = fragile.deployment.start("worker", "rater")
    assert rater.wait(240) == 1
    assert "has made no progress for 3 s" in rater.output()


def test_a_first_rater_on_a_full_redis_stops_at_once_and_says_why(fragile, private_redis):
    ask(private_redis, "CONFIG", "SET", "maxmemory", 1)
    error = fragile.rater().error()
    assert isinstance(error, ServiceError)
    assert "maxmemory" in str(error)


def test_workers_stop_when_told_to_while_redis_is_away(fragile, private_redis):
    rater = fragile.rater()
    fragile.append(won("a", "b", 0))
    fragile.settle()
    visiting = []

    async def visit(*_):
        visiting.append(True)
        await asyncio.Event().wait()  # as on a server that never answers

    solver = fragile.guest("solver", lambda process: run_periodic(process, Job(1, lambda _: "1", visit)))
    fragile.wait_for(lambda: visiting, "a visit")
    private_redis.kill()
    fragile.append(won("a", "b", 1))
    rater.stop()
    solver.stop()
    private_redis.start()
    fragile.rater()
    fragile.settle()
    assert fragile.standings()[0].wins == 2


def test_several_solvers_never_work_on_one_ladder_at_once(live):
    live.rater()
    for ladder in "abc":
        live.append(won("a", "b", 0, ladder))
    live.settle()
    inside, visits, overlaps, versions = set(), Counter(), [], iter(range(10**9))

    def job(worker):
        async def visit(stored, *_):
            overlaps.extend(inside & {stored.name})
            inside.add(stored.name)
            for _ in range(20):  # round trips, during which the others look for work
                await live.store.redis.ping()
            inside.discard(stored.name)
            visits.update([worker, stored.name])

        return Job(0.01, lambda _: str(next(versions)), visit)

    for worker in range(4):
        live.guest("solver", lambda process, worker=worker: run_periodic(process, job(worker)))
    live.wait_for(lambda: min(visits[key] for key in [*"abc", *range(4)]) >= 4, "each to have had turns")
    assert overlaps == []
