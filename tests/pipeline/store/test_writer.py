from contextlib import suppress

import numpy as np
import pytest
from redis import Redis
from redis.exceptions import OutOfMemoryError, ResponseError

from ladderline.pipeline.ladder.log import Entry, apply_batch
from ladderline.pipeline.ladder.standings.rows import standings
from ladderline.pipeline.ladder.state.ladder import Ladder
from ladderline.pipeline.store import reader
from ladderline.pipeline.store import writer as writing
from ladderline.pipeline.store.keys import rows_a_page
from ladderline.pipeline.store.outbox import Outgoing
from ladderline.pipeline.store.reader import StoredLadder
from ladderline.pipeline.store.writer import LadderWriter, Replaced
from ladderline.schemas.model import ModelSettings
from tests.support.live import won


def play(ladder, count=1):
    """Matches between players who are all new."""
    numbers = range(ladder.progress.offset, ladder.progress.offset + count)
    apply_batch(ladder, [Entry(n, 0, won(f"a{n}", f"b{n}", n), b"") for n in numbers])
    return ladder


async def started(store, count=1):
    writer, ladder = LadderWriter(store, "main"), Ladder.new("main", ModelSettings())
    assert await writer.take_over() is None
    await writer.commit(play(ladder, count), [])
    return writer, ladder


async def generations(store):
    keys = await store.redis.keys(f"{store.prefix}{{main}}:*:*")
    return {key.decode().split(":")[2] for key in keys}


def before_commit_call(store, number, interfere):
    """Runs `interfere` just before the commit script is called for that many more times."""
    commit, calls = store.scripts.commit, iter(range(1, 10_000))

    async def call(keys, arguments):
        if next(calls) == number:
            await interfere()
        return await commit(keys, arguments)

    store.scripts.commit = call


def test_a_walk_across_pages_reads_only_keys_that_it_declares(with_store, monkeypatch):
    """Each run of the script is made by a user who may read nothing else."""
    monkeypatch.setattr(reader, "_PAGES_A_WALK", 2)

    async def work(store):
        writer, ladder = await started(store)
        count = 2 * rows_a_page("appearances")
        entries = [Entry(n, 0, won("a0" if n % 500 == 1 else "x", "y", n), b"") for n in range(1, count)]
        apply_batch(ladder, entries)
        await writer.commit(ladder, [])
        user, source, runs = store.prefix, store.scripts.walk.script, []

        async def confined(keys, arguments):
            runs.append(keys)
            await store.redis.execute_command("ACL", "SETUSER", user, "reset", "on", "nopass", "+@all")
            await store.redis.execute_command("ACL", "SETUSER", user, *(f"~{key}" for key in keys))
            with Redis.from_url(with_store.config.url, username=user, password="any") as client:
                return client.eval(source, len(keys), *keys, *arguments)

        store.scripts.walk = confined
        theirs = [0, *range(2, 2 * count, 1_000)]  # a0 is the first of two in matches 0, 1, 501, …
        numbers, _ = await (await store.ladder("main")).walk("appearances", theirs[-1], 10_000)
        assert numbers.tolist() == theirs[::-1]
        assert len(runs) == 2

    with_store(work)


def test_rows_are_read_whole_over_many_calls_or_not_at_all(with_store, monkeypatch):
    monkeypatch.setattr(reader, "_PAGES_A_CALL", 1)

    async def work(store):
        _, ladder = await started(store, 3 * rows_a_page("players"))
        stored, players = await store.ladder("main"), ladder.state.players.rows
        assert (await stored.rows("players", 5, len(players) - 5)).tobytes() == players[5:-5].tobytes()
        await store.redis.delete(stored.keys.pages("players", len(players))[3])
        with pytest.raises(reader.Superseded):
            await stored.rows("players")

    with_store(work)


def test_a_commit_that_is_delivered_twice_is_applied_once(with_store):
    async def work(store):
        writer, ladder = await started(store)
        commit = store.scripts.commit

        async def twice(keys, arguments):
            await commit(keys, arguments)
            return await commit(keys, arguments)

        store.scripts.commit = twice
        await writer.commit(play(ladder), [Outgoing([b"change"], [])])
        assert [entry async for entry in writer.outbox()] == [Outgoing([b"change"], [])]
        await writer.commit(play(ladder), [])
        assert await store.read("main", StoredLadder.standings) == standings(ladder)

    with_store(work)


def test_a_replaced_writer_can_change_nothing(with_store):
    async def work(store):
        old, ladder = await started(store)
        await old.commit(play(ladder), [Outgoing([b"change"], [])])
        new = LadderWriter(store, "main")
        taken = await new.take_over()
        with pytest.raises(Replaced):
            await old.clear_outbox(ratings_to=2)
        with pytest.raises(Replaced):
            await old.commit(play(ladder), [])
        assert await store.read("main", StoredLadder.standings) == standings(taken)
        assert len(standings(taken)) == 4
        assert [entry.changes async for entry in new.outbox()] == [[b"change"]]

    with_store(work)


def test_a_writer_is_refused_by_a_redis_that_has_gone_back_one_commit(with_store):
    async def work(store):
        writer, ladder = await started(store)
        head = store.keys("main").head
        backup = await store.redis.dump(head)
        await writer.commit(play(ladder), [])
        await store.redis.restore(head, 0, backup, replace=True)
        with pytest.raises(Replaced):
            await writer.commit(play(ladder), [])

    with_store(work)


def test_a_ladder_that_is_taken_over_while_it_loads_is_not_used(with_store):
    async def work(store):
        await started(store)
        names = store.scripts.names

        async def overtaken(keys, arguments):
            store.scripts.names = names
            await LadderWriter(store, "main").take_over()
            return await names(keys, arguments)

        store.scripts.names = overtaken
        with pytest.raises(Replaced):
            await LadderWriter(store, "main").take_over()

    with_store(work)


@pytest.fixture(params=["_MOST_PLAYERS", "_MOST_SPANS"], ids=["rewritten", "drafted"])
def small_calls(request, monkeypatch):
    """Makes 1,100 matches too much for one call."""
    monkeypatch.setattr(writing, request.param, 100)


@pytest.mark.usefixtures("small_calls")
def test_a_large_commit_cut_short_at_any_call_leaves_one_whole_version_and_no_other_keys(with_store):
    async def cut():
        raise ConnectionError

    async def work(store):
        await started(store)
        commit, sizes = store.scripts.commit, []
        while not sizes or sizes[-1] == 1:
            writer = LadderWriter(store, "main")
            ladder = play(await writer.take_over(), 1_100)
            before_commit_call(store, len(sizes) + 1, cut)
            with suppress(ConnectionError):
                await writer.commit(ladder, [])
            store.scripts.commit = commit
            found = await LadderWriter(store, "main").take_over()
            sizes.append(len(found.state.matches))
            assert await generations(store) == {(await store.ladder("main")).summary.generation}
        assert len(sizes) > 5
        assert standings(found) == standings(ladder)

    with_store(work)


def test_rows_that_changed_on_many_pages_are_sent_without_their_pages(with_store, monkeypatch):
    """Every tenth player changes, and every player on one page, and the last page grows."""
    each = rows_a_page("players")

    async def work(store):
        writer, ladder = await started(store, 20 * each + 7)
        monkeypatch.setattr(writing, "_MOST_SPANS", 100)
        players, commit, sent = ladder.state.players, store.scripts.commit, []
        changed = np.union1d(np.arange(0, len(players), 10), np.arange(3 * each, 4 * each))
        players.rows["gap"][changed] = 1 + changed
        players.touch(changed)

        async def counted(keys, arguments):
            sent.append(len(arguments[4]))
            return await commit(keys, arguments)

        store.scripts.commit = counted
        await writer.commit(play(ladder), [])
        assert sum(sent) < 0.2 * players.rows.nbytes
        stored = await LadderWriter(store, "main").take_over()
        assert stored.state.players.rows.tobytes() == players.rows.tobytes()
        assert len(await generations(store)) == 1

    with_store(work)


def test_a_commit_that_fails_part_way_is_never_built_on(with_store):
    async def work(store):
        writer, ladder = await started(store)
        await store.redis.set((await store.ladder("main")).keys.board, "not a sorted set")
        with pytest.raises(ResponseError):
            await writer.commit(play(ladder), [])
        assert await LadderWriter(store, "main").take_over() is None
        assert await generations(store) == set()
        assert (await store.offsets(["main"]))["main"][:2] == (0, 0)

    with_store(work)


def test_a_full_redis_refuses_a_commit_whole(with_private_store):
    async def work(store):
        writer, ladder = await started(store)
        before = standings(ladder)
        await store.redis.config_set("maxmemory", 1)
        with pytest.raises(OutOfMemoryError):
            await writer.commit(play(ladder), [])
        await store.redis.config_set("maxmemory", 0)
        assert standings(await LadderWriter(store, "main").take_over()) == before

    with_private_store(work)


@pytest.mark.usefixtures("small_calls")
def test_a_large_commit_that_fills_redis_is_cleared_away_while_redis_is_full(with_private_store):
    async def work(store):
        writer, ladder = await started(store)
        before_commit_call(store, 5, lambda: store.redis.config_set("maxmemory", 1))
        with pytest.raises(OutOfMemoryError):
            await writer.commit(play(ladder, 1_100), [])
        assert len(await generations(store)) == 2
        assert len((await LadderWriter(store, "main").take_over()).state.matches) == 1
        assert len(await generations(store)) == 1

    with_private_store(work)
