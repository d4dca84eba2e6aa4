"""The one writer of a ladder in Redis."""

import secrets
from collections.abc import AsyncIterator, Iterator, Sequence
from typing import Any

import msgspec
import numpy as np
from numpy.typing import NDArray

from ladderline.pipeline.ladder.formats import FORMAT
from ladderline.pipeline.ladder.ladder import TABLES, Ladder
from ladderline.pipeline.ladder.solves import PLAYERS_A_PART
from ladderline.pipeline.ladder.standings import Frame, board_keys, frame_of, is_listed
from ladderline.pipeline.rating.tables import Rows, take
from ladderline.pipeline.store.keys import GenerationKeys, LadderKeys, Spans, rows_a_page, runs
from ladderline.pipeline.store.reader import Summary, Superseded
from ladderline.pipeline.store.store import Store

PLAYERS_A_CALL = 2_000  # a batch's worth; many more would hold Redis up for other clients
PARTS_A_CALL = PLAYERS_A_CALL // PLAYERS_A_PART  # of a solve
_PAGES_A_CALL = 8
_KEYS_A_CALL = 200
_OUTBOX_ENTRY_BYTES = 2**21
_ERASED_AN_ENTRY = 8_000


class Replaced(Exception):
    """The ladder's token is not this writer's: another rater has it, or Redis has lost writes."""

    def __init__(self, ladder: str) -> None:
        super().__init__(f"ladder {ladder!r} was taken over by another rater, or Redis has lost writes")


class Outgoing(msgspec.Struct, array_like=True):
    """An outbox entry: messages for `rating-changes`, and ids to remove from `ratings`."""

    changes: list[bytes]
    erased: list[str]


def outbox_entries(changes: list[bytes], erased: list[str]) -> list[Outgoing]:
    starts, size = range(0, len(erased) or 1, _ERASED_AN_ENTRY), 0
    entries = [Outgoing([], erased[at : at + _ERASED_AN_ENTRY]) for at in starts]
    for change in changes:
        if size > _OUTBOX_ENTRY_BYTES:
            entries.append(Outgoing([], []))
            size = 0
        entries[-1].changes.append(change)
        size += len(change)
    return entries if changes or erased else []


class _Call:
    """One run of the commit script."""

    def __init__(self, ladder: LadderKeys, generation: GenerationKeys, frees: bool) -> None:
        self.generation, self.frees = generation, frees
        self.spans = Spans(generation, [ladder.head])
        self.data: list[bytes] = []
        self.commands: list[list[Any]] = []
        self.outbox = b""

    def command(self, name: str, key: str, *arguments: Any) -> None:
        self.spans.keys.append(key)
        self.commands.append([name, len(self.spans.keys), *arguments])

    def write_rows(self, table: str, rows: Rows, numbers: NDArray[np.integer]) -> None:
        if len(numbers):
            self.spans.add_rows(table, numbers)
            self.data.append(take(rows, numbers).tobytes())

    def write_run(self, table: str, rows: Rows, page: int, first: int, end: int) -> None:
        size, each = TABLES[table].itemsize, rows_a_page(table)
        if page and first % each == 0:
            # Redis doubles a string that grows, so every page but a small ladder's first starts at full size.
            self.spans.add(table, page, each * size - 1, 1)
            self.data.append(b"\0")
        self.spans.add(table, page, first % each * size, (end - first) * size)
        self.data.append(rows[first:end].view(np.uint8).tobytes())

    def write_names(self, ladder: Ladder, numbers: Sequence[int]) -> None:
        ids, names = ladder.roster.ids, ladder.roster.names
        by_number: list[str] = []
        by_id: list[str] = []
        for number in numbers:
            by_number += (str(number), msgspec.json.encode((ids[number], names[number])).decode())
            by_id += (ids[number], str(number))
        if by_number:
            self.command("HSET", self.generation.names, *by_number)
            self.command("HSET", self.generation.rows, *by_id)

    def write_board(self, ladder: Ladder, frame: Frame, numbers: NDArray[np.integer]) -> None:
        players = take(ladder.state.players.rows, numbers)
        listed = is_listed(players)
        if listed.any():
            scored: list[Any] = [None] * (2 * int(listed.sum()))
            scored[::2] = board_keys(players, frame)[listed].tolist()
            scored[1::2] = map(str, numbers[listed].tolist())
            self.command("ZADD", self.generation.board, *scored)
        if not listed.all():
            self.command("ZREM", self.generation.board, *map(str, numbers[~listed].tolist()))

    def write_outbox(self, entry: Outgoing) -> None:
        self.outbox = msgspec.msgpack.encode(entry)
        self.command("OUTBOX", self.generation.outbox)


class LadderWriter:
    """Each call swaps the ladder's token for a new random one, and raises Replaced if it was not ours.

    A counter would not do: it repeats after Redis is restored from a snapshot.
    After any error, the ladder in memory may be ahead of Redis, and both it and the writer must be dropped.
    """

    def __init__(self, store: Store, name: str) -> None:
        self._store, self._name, self._keys = store, name, store.keys(name)
        self._token = secrets.token_hex(12)
        self._generation = self._new_generation()
        self._summary: Summary | None = None
        self.published = 0  # the offset up to which `ratings` has every row that changed

    def _new_generation(self) -> GenerationKeys:
        return GenerationKeys(self._keys, secrets.token_hex(6))

    async def take_over(self) -> Ladder | None:
        """Shuts other writers out, and loads the ladder. None if it is missing, or damaged and so dropped.

        One in an older format stays so in Redis until its next commit.
        """
        store, head = self._store, self._keys.head
        stored_format, engine = await store.redis.hmget(head, ["format", "engine"])
        store.check_format(stored_format)
        store.check_engine(self._name, int(engine or 1))
        retired = await store.scripts.claim([head, self._keys.retired], [self._token])
        for generation, encoded in zip(retired[::2], retired[1::2], strict=True):
            shape = msgspec.json.decode(encoded)
            await self._unlink(generation.decode(), *(shape if isinstance(shape, list) else (1, shape)))
        torn, published, summary = await store.redis.hmget(head, ["torn", "published", "summary"])
        if (stored := await store.head(self._name) if summary else None) is None:
            if torn == b"1":
                await self._drop()
            return None
        self._generation, self._summary = stored.keys, stored.summary
        try:
            if torn != b"1":
                ladder = await stored.load()
                # Rows read while another writer was committing would be from several moments.
                if await store.redis.hget(head, "token") != self._token.encode():
                    raise Replaced(self._name)
                self.published = int(published or 0)
                return ladder
        except Superseded:
            pass  # if that was another writer's doing, dropping fails
        await self._drop()
        return None

    async def _drop(self) -> None:
        call, old = self._call(frees=True), self._summary
        call.command("HDEL", self._keys.head, "summary", "notes", "offset", "published", "deleted")
        await self._run_retiring(call, old)
        self._generation, self._summary = self._new_generation(), None

    async def commit(self, ladder: Ladder, outbox: list[Outgoing]) -> NDArray[np.int64]:
        """Stores what changed, with the ladder's offset and the outbox, all or nothing.

        Returns the players whose rows changed.
        """
        players = ladder.state.players
        old, new = players.changes()
        changed = np.concatenate([old, np.arange(new, len(players))])
        summary = self._summary
        if (
            ladder.rewritten
            or ladder.is_deleted
            or (summary and (summary.format < FORMAT or summary.remains is not None))
            or len(outbox) > 1
            or max(len(changed), len(ladder.roster.changed)) > PLAYERS_A_CALL
        ):
            changed = np.arange(len(players)) if ladder.rewritten else changed
            players.rows["changed_at"][changed] = ladder.progress.offset
            await self._rewrite(ladder, outbox)
        else:
            players.rows["changed_at"][changed] = ladder.progress.offset
            await self._update(ladder, changed, outbox)
        ladder.mark_saved()
        if not ladder.is_deleted and (summary is None or summary.remains is not None):
            await self._store.register([self._name])
        return changed

    async def _update(self, ladder: Ladder, players: NDArray[np.int64], outbox: list[Outgoing]) -> None:
        call, frame = self._call(), frame_of(ladder)
        for name, table in ladder.tables().items():
            if length := len(table):
                old, new = table.changes()
                call.write_rows(name, table.view.rows, old)
                for run in runs(name, new, length):
                    call.write_run(name, table.view.rows, *run)
        if ladder.roster.removed:
            call.command("HDEL", self._generation.rows, *ladder.roster.removed)
        call.write_names(ladder, list(ladder.roster.changed))
        call.write_board(ladder, frame, players)
        for entry in outbox:
            call.write_outbox(entry)
        self._write_head(call, ladder, frame)
        await self._run(call)

    async def _rewrite(self, ladder: Ladder, outbox: list[Outgoing]) -> None:
        """Writes a whole new generation in many short calls, then switches the head to it."""
        old, self._generation = self._summary, self._new_generation()
        call = self._call()
        call.command(
            "HSET", self._keys.retired, self._generation.generation, _text((FORMAT, _lengths(ladder)))
        )
        await self._run(call)
        for call in self._filling(ladder, outbox):
            await self._run(call)
        call = self._call()
        call.command("HDEL", self._keys.retired, self._generation.generation)
        ladder.notes_changed = True
        self._write_head(call, ladder, frame_of(ladder))
        await self._run_retiring(call, old)

    def _filling(self, ladder: Ladder, outbox: list[Outgoing]) -> Iterator[_Call]:
        lengths = _lengths(ladder)
        for name, table in ladder.tables().items():
            pages = runs(name, 0, lengths[name])
            for at in range(0, len(pages), _PAGES_A_CALL):
                call = self._call()
                for run in pages[at : at + _PAGES_A_CALL]:
                    call.write_run(name, table.rows, *run)
                yield call
        everyone = np.arange(len(ladder.state.players))
        for at in range(0, len(everyone), PLAYERS_A_CALL):
            call = self._call()
            call.write_names(ladder, everyone[at : at + PLAYERS_A_CALL].tolist())
            call.write_board(ladder, frame_of(ladder), everyone[at : at + PLAYERS_A_CALL])
            yield call
        for entry in outbox:
            call = self._call()
            call.write_outbox(entry)
            yield call

    def _write_head(self, call: _Call, ladder: Ladder, frame: Frame) -> None:
        if self._summary is None or ladder.notes_changed:
            notes_version = secrets.token_hex(12)
            kind = "format", FORMAT, "engine", ladder.notes.engine, "deleted", int(ladder.is_deleted)
            call.command("HSET", self._keys.head, *kind, "notes", _text(ladder.notes))
        else:
            notes_version = self._summary.notes_version
        if ladder.roster.removed:
            call.command("UNLINK", self._keys.policy)  # it may name an erased player
        progress = ladder.progress
        self._summary = Summary(
            self._generation.generation,
            progress,
            _lengths(ladder),
            frame.clock,
            notes_version,
            frame.ranked_since,
            frame.latest,
            FORMAT,
            ladder.audit.rows.tobytes() if ladder.is_deleted else None,
        )
        call.command("HSET", self._keys.head, "summary", _text(self._summary), "offset", str(progress.offset))

    async def outbox(self) -> AsyncIterator[Outgoing]:
        """What an earlier writer committed and may not have published."""
        at = 0
        while entry := await self._store.redis.lindex(self._generation.outbox, at):
            yield msgspec.msgpack.decode(entry, type=Outgoing)  # type: ignore[arg-type]
            at += 1

    async def clear_outbox(self, *, ratings_to: int | None) -> None:
        """`ratings_to` says that `ratings` has every row that changed up to that offset."""
        call = self._call(frees=True)
        call.command("UNLINK", self._generation.outbox)
        if ratings_to is not None:
            call.command("HSET", self._keys.head, "published", str(ratings_to))
        await self._run(call)
        self.published = self.published if ratings_to is None else ratings_to

    def _call(self, *, frees: bool = False) -> _Call:
        """A call that `frees` memory goes through even when Redis is full."""
        return _Call(self._keys, self._generation, frees)

    async def _run(self, call: _Call) -> None:
        token = secrets.token_hex(12)
        commands = msgspec.msgpack.encode(call.commands)
        data = b"".join(call.data)
        arguments: list[Any] = [self._token, token, commands, call.spans.packed(), data, call.outbox]
        if not await self._store.scripts.commit(call.spans.keys, [*arguments, int(call.frees)]):
            raise Replaced(self._name)
        self._token = token

    async def _run_retiring(self, call: _Call, old: Summary | None) -> None:
        if old:
            call.command("HSET", self._keys.retired, old.generation, _text((old.format, old.lengths)))
        await self._run(call)
        if old:
            await self._unlink(old.generation, old.format, old.lengths)

    async def _unlink(self, generation: str, stored_format: int, lengths: dict[str, int]) -> None:
        """Under the token, since a Redis restored meanwhile may have made the generation current again."""
        keys = GenerationKeys(self._keys, generation, stored_format).every_key(lengths)
        for at in range(0, len(keys), _KEYS_A_CALL):
            call = self._call(frees=True)
            for key in keys[at : at + _KEYS_A_CALL]:
                call.command("UNLINK", key)
            if at + _KEYS_A_CALL >= len(keys):
                call.command("HDEL", self._keys.retired, generation)
            await self._run(call)


def _lengths(ladder: Ladder) -> dict[str, int]:
    kept = not ladder.is_deleted  # a deleted ladder has no pages
    return {name: kept * len(table) for name, table in ladder.tables().items()}


def _text(value: object) -> str:
    return msgspec.json.encode(value).decode()
