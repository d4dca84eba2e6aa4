"""How ladders share a rater's time, its round trips and its audits."""

import asyncio

import pytest

from ladderline.pipeline.together import Together
from ladderline.workers.rater.audit_sample import AuditSample
from ladderline.workers.rater.fair_share import FairSemaphore


def test_callers_share_a_run_and_each_gets_its_own_result_or_error():
    runs = []

    async def halve(numbers):
        runs.append(numbers)
        await asyncio.sleep(0)
        return [ValueError(number) if number % 2 else number // 2 for number in numbers]

    async def work():
        together = Together(halve)
        calls = [asyncio.create_task(together(number)) for number in (2, 3, 4, 6)]
        await asyncio.sleep(0)
        calls.pop().cancel()
        calls += [asyncio.create_task(together(number)) for number in (8, 10)]
        return await asyncio.gather(*calls, return_exceptions=True)

    one, odd, *rest = asyncio.run(work())
    assert (one, odd.args, rest) == (1, (3,), [2, 4, 5])
    assert runs == [[2, 3, 4], [8, 10]]


def test_a_run_that_no_one_waits_for_ends_and_the_next_is_served():
    async def work():
        began, ended = asyncio.Event(), asyncio.Event()

        async def run(requests):
            if requests == ["stuck"]:
                began.set()
                try:
                    await asyncio.Event().wait()
                finally:
                    ended.set()
            raise ConnectionError(*requests)

        together = Together(run)
        stuck = asyncio.create_task(together("stuck"))
        await began.wait()
        stuck.cancel()
        await ended.wait()
        await together("next")

    with pytest.raises(ConnectionError, match="next"):
        asyncio.run(work())


def turns_taken(queues, meanwhile=lambda: None, cancelled=()):
    """The order in which ladders with these queues go, one at a time."""

    async def work():
        turns, order = FairSemaphore(10), []

        async def step(number):
            async with turns.take(10, queues[number]):
                order.append(number)

        async with turns.take(10, []):
            steps = [asyncio.create_task(step(number)) for number in range(len(queues))]
            await asyncio.sleep(0)
            meanwhile()
        for number in cancelled:
            steps[number].cancel()
        await asyncio.wait(steps)
        return order

    return asyncio.run(work())


def test_a_quiet_ladder_passes_a_burst_that_grew_while_it_waited():
    queues = [[] for _ in range(500)] + [["match"]]
    order = turns_taken(queues, lambda: [queue.extend(range(100)) for queue in queues[:500]])
    assert order == [500, *range(500)]


def test_quiet_ladders_never_starve_a_busy_one():
    assert turns_taken([range(9_000), *[["match"]] * 100]).index(0) == 1


def test_a_ladder_that_is_cancelled_as_it_is_given_its_turn_passes_it_on():
    assert turns_taken([range(90), range(60), range(1), range(30)], cancelled=[2]) == [0, 1, 3]


def test_an_audit_of_idle_ladders_reads_a_few_and_always_each_servers_latest():
    ladders = [f"{server}{number}" for server in "ab" for number in range(100)]
    sample = AuditSample(lambda ladder: ladder[0])
    for ladder in [*ladders, "a7"]:
        sample.wrote(ladder)
    assert sample.next(ladders) == set(ladders)
    audits = [sample.next(ladders) for _ in range(50)]
    assert all({"a7", "b99"} <= called and len(called) <= 8 for called in audits)
    assert set().union(*audits) == set(ladders)
