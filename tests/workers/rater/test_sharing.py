"""How ladders share a rater's time, its round trips and its audits."""

import asyncio

import pytest

from ladderline.pipeline.together import Together
from ladderline.workers.rater.turns import Turns
from ladderline.workers.rater.witnesses import Witnesses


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


def test_the_ladder_with_least_to_do_goes_first_and_a_cancelled_one_takes_no_turn():
    async def work():
        turns, order = Turns(10), []

        async def step(records):
            async with turns.take(10, records):
                order.append(records)

        async with turns.take(10, 1):
            steps = [asyncio.create_task(step(records)) for records in (90, 60, 1, 30)]
            await asyncio.sleep(0)
        steps.pop(2).cancel()  # just as it is given its turn
        await asyncio.gather(*steps)
        return order

    assert asyncio.run(work()) == [30, 60, 90]


def test_an_audit_of_idle_ladders_reads_a_few_and_always_each_servers_latest():
    ladders = [f"{server}{number}" for server in "ab" for number in range(100)]
    witnesses = Witnesses(lambda ladder: ladder[0])
    for ladder in [*ladders, "a7"]:
        witnesses.wrote(ladder)
    assert witnesses.call(ladders) == set(ladders)
    audits = [witnesses.call(ladders) for _ in range(50)]
    assert all({"a7", "b99"} <= called and len(called) <= 8 for called in audits)
    assert set().union(*audits) == set(ladders)
