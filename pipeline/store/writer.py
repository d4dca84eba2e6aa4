"""The one writer of a ladder in Redis."""

import secrets
from collections.abc import AsyncIterator, Awaitable, Callable
from functools import partial
from itertools import chain
from typing import Any, TypeVar

import msgspec
import numpy as np

from ladderline.pipeline.ladder.solves.parts import PLAYERS_A_PART
from ladderline.pipeline.ladder.state.documents import FORMAT
from ladderline.pipeline.ladder.state.ladder import Ladder
from ladderline.pipeline.rating.stands import is_listed
from ladderline.pipeline.rating.units import NEVER
from ladderline.pipeline.store import slices
from ladderline.pipeline.store.calls import Call
from ladderline.pipeline.store.keys import GenerationKeys, rows_a_page, runs
from ladderline.pipeline.store.outbox import Outgoing
from ladderline.pipeline.store.reader import StoredLadder, Summary, Superseded
from ladderline.pipeline.store.store import Store

T = TypeVar("T")

PARTS_A_CALL = slices.PLAYERS_A_CALL // PLAYERS_A_PART  # of a solve
# The most that a commit's last call changes in place: players, and rows of any table.
_MOST_PLAYERS, _MOST_SPANS = 6_000, 25_000
_KEYS_A_CALL = 200


class Replaced(Exception):
    """The ladder's token is not this writer's: another rater has it, or Redis has lost writes."""

    def __init__(self, ladder: str) -> None:
        super().__init__(f"ladder {ladder!r} was taken over by another rater, or Redis has lost writes")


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
        self.is_refilling = False  # whether readers are told to wait
        self.published = 0  # the offset up to which `ratings` has every row that changed

    def _new_generation(self) -> GenerationKeys:
        return GenerationKeys(self._keys, secrets.token_hex(6))

    async def take_over(self) -> Ladder | None:
        """Shuts other writers out, and loads the ladder. None if it is missing, or damaged and so dropped."""

        async def load(stored: StoredLadder) -> Ladder:
            if stored.summary.format < FORMAT:  # a backup from before its upgrade has been put back
                raise Replaced(self._name)
            return await stored.load()

        return await self.take_over_with(load)

    async def take_over_with(self, load: Callable[[StoredLadder], Awaitable[T]]) -> T | None:
        """As `take_over`, for a ladder of any format, which it keeps in Redis until its next commit."""
        store, head = self._store, self._keys.head
        store.check_format(await store.redis.hget(head, "format"))
        retired = await store.scripts.claim([head, self._keys.retired], [self._token])
        for generation, encoded in zip(retired[::2], retired[1::2], strict=True):
            shape = msgspec.json.decode(encoded)
            await self._unlink(generation.decode(), *(shape if isinstance(shape, list) else (1, shape)))
        torn, published, summary = await store.redis.hmget(head, ["torn", "published", "summary"])
        if (stored := await store.head(self._name, earlier=True) if summary else None) is None:
            if torn == b"1":
                await self.drop()
            return None
        self._generation, self._summary = stored.keys, stored.summary
        try:
            if torn != b"1":
                ladder = await load(stored)
                # Rows read while another writer was committing would be from several moments.
                if not await self.still_holds():
                    raise Replaced(self._name)
                self.published, self.is_refilling = int(published or 0), stored.is_refilling
                return ladder
        except Superseded:
            pass  # if that was another writer's doing, dropping fails
        await self.drop()
        return None

    async def still_holds(self) -> bool:
        """Whether Redis has the ladder just as this writer left it."""
        return bool(await self._store.redis.hget(self._keys.head, "token") == self._token.encode())

    async def drop(self) -> None:
        """Takes the ladder out of Redis, to be refilled from its log."""
        call, old = self._call(frees=True), self._summary
        call.command(
            "HDEL",
            self._keys.head,
            "summary",
            "notes",
            "offset",
            "published",
            "deleted",
            "postponed",
            "refilling",
        )
        await self._run_retiring(call, old)
        self._generation, self._summary = self._new_generation(), None

    async def commit(self, ladder: Ladder, outbox: list[Outgoing], *, moved: bool = True) -> list[int]:
        """Stores what changed, with the ladder's offset and the outbox, all or nothing.

        Returns the players whose rows changed. Unless some may have `moved`, the board is left as it is.
        """
        changed, summary = ladder.changed_players(), self._summary
        ladder.state.players.view.rows["changed_at"][changed] = ladder.progress.offset
        if ladder.rewritten or len(ladder.roster.changed) > _MOST_PLAYERS:
            await self._rewrite(ladder, outbox)
        else:
            await self._update(ladder, changed if moved else [], outbox)
        ladder.mark_saved()
        if not ladder.is_deleted and (summary is None or summary.deleted):
            await self._store.register([self._name])
        return changed

    async def _update(self, ladder: Ladder, moved: list[int], outbox: list[Outgoing]) -> None:
        """In one call. What is too much for that is first written beside the live keys, and then renamed."""
        call, tables = self._call(), ladder.tables
        lengths, changes, spans = {}, {}, 0
        for name, table in tables.items():
            old, new, lengths[name] = change = table.changes()
            if old or new < lengths[name]:
                changes[name] = change
                spans += len(old) + (lengths[name] - new) * table.row_bytes // slices.BYTES_A_SPAN
        pages = slices.pages_to_draft(changes, _MOST_SPANS) if spans > _MOST_SPANS else {}
        has_outbox = len(outbox) <= 1
        drafts_board = len(moved) > max(_MOST_PLAYERS, len(ladder.state.players) // 10)
        if pages or drafts_board or not has_outbox:
            await self._draft(call, ladder, changes, pages, drafts_board, [] if has_outbox else outbox)
        for name, (old, new, stop) in changes.items():
            table, drafted = tables[name], pages.get(name, ())
            if drafted:
                rows = np.asarray(old, np.int64)
                old = rows[~np.isin(rows // rows_a_page(name), drafted)].tolist()
            if old:
                call.write_rows(name, table, old)
            for page, first, end in runs(name, new, stop) if new < stop else ():
                if page not in drafted:
                    call.write_run(name, table, page, first, end)
        for name, length in self._summary.lengths.items() if self._summary else ():
            if lengths[name] < length:
                for key in self._generation.pages(name, length, after=lengths[name]):
                    call.command("UNLINK", key)
        if ladder.roster.changed:
            call.remove_ids(list(ladder.roster.removed))
            call.write_names(ladder, list(ladder.roster.changed))
        if moved and not drafts_board:
            call.write_board(ladder, moved)
        for entry in outbox if has_outbox else ():
            call.write_outbox(entry)
        self._write_head(call, ladder, lengths)
        await self._run(call)

    async def _draft(
        self,
        last: Call,
        ladder: Ladder,
        changes: slices.Changes,
        pages: slices.Pages,
        board: bool,
        outbox: list[Outgoing],
    ) -> None:
        """Writes these under a generation of their own, and has the `last` call put them in place."""
        draft, live = await self._begin_generation(ladder), self._generation
        new_call = partial(Call, self._keys, draft, False)
        for call in chain(
            slices.changed_pages(new_call, live, ladder, changes, pages),
            slices.whole_board(new_call, ladder, with_names=False) if board else (),
            slices.whole_outbox(new_call, outbox),
        ):
            await self._run(call)
        for name, numbers in pages.items():
            for page in numbers:
                last.rename(f"{draft.pages_of(name)}{page}", f"{live.pages_of(name)}{page}")
        if board:
            last.command("UNLINK", live.board)  # which frees it without holding Redis up
            if is_listed(ladder.state.players.rows).any():
                last.rename(draft.board, live.board)
        if outbox:
            last.rename(draft.outbox, live.outbox)
        last.command("HDEL", self._keys.retired, draft.generation)

    async def _rewrite(self, ladder: Ladder, outbox: list[Outgoing]) -> None:
        """Writes a whole new generation in many short calls, then switches the head to it."""
        old, self._generation = self._summary, await self._begin_generation(ladder)
        pages = {name: [run[0] for run in runs(name, 0, end)] for name, end in _lengths(ladder).items()}
        for call in chain(
            *(slices.whole_pages(self._call, ladder, name, numbers) for name, numbers in pages.items()),
            slices.whole_board(self._call, ladder, with_names=True),
            slices.whole_outbox(self._call, outbox),
        ):
            await self._run(call)
        call = self._call()
        call.command("HDEL", self._keys.retired, self._generation.generation)
        ladder.notes_changed = True
        self._write_head(call, ladder, _lengths(ladder))
        await self._run_retiring(call, old)

    async def _begin_generation(self, ladder: Ladder) -> GenerationKeys:
        """It is listed as retired until it is put to use, so that the next writer clears away half of one."""
        generation, call = self._new_generation(), self._call()
        call.command("HSET", self._keys.retired, generation.generation, _text((FORMAT, _lengths(ladder))))
        await self._run(call)
        return generation

    def _write_head(self, call: Call, ladder: Ladder, lengths: dict[str, int]) -> None:
        if self._summary is None or ladder.notes_changed:
            notes_version = secrets.token_hex(12)
            kind = "format", FORMAT, "deleted", int(ladder.is_deleted)
            notes = "notes", _text(ladder.notes), "postponed", len(ladder.notes.postponed)
            call.command("HSET", self._keys.head, *kind, *notes)
        else:
            notes_version = self._summary.notes_version
        if ladder.roster.removed:
            call.command("UNLINK", self._keys.policy)  # it may name an erased player
        state, progress, edition = (
            ladder.state,
            ladder.progress,
            self._summary.edition if self._summary else "",
        )
        if ladder.revised or self._summary is None:
            edition = secrets.token_hex(6)
            call.command("HSET", self._keys.head, "edition", edition)
        self._summary = Summary(
            self._generation.generation,
            progress,
            lengths,
            state.clock,
            notes_version,
            state.ranked_since,
            state.latest,
            FORMAT,
            edition,
            ladder.is_deleted,
            self._oldest(ladder),
        )
        call.command("HSET", self._keys.head, "summary", _text(self._summary), "offset", str(progress.offset))
        if self.is_refilling:
            call.command("HSET", self._keys.head, "refilling", "1")
        if not self.published:
            call.command("HDEL", self._keys.head, "published")

    def _oldest(self, ladder: Ladder) -> int:
        if self._summary and self._summary.oldest != NEVER and not (ladder.revised or ladder.rewritten):
            return self._summary.oldest
        times = ladder.state.matches.rows["played_at"][: max(ladder.notes.sorted_matches, 1)]
        return int(times.min()) if len(times) else NEVER

    @property
    def summary(self) -> Summary | None:
        """What Redis has, as of this writer's latest load or commit."""
        return self._summary

    async def outbox(self) -> AsyncIterator[Outgoing]:
        """What an earlier writer committed and may not have published."""
        at = 0
        while entry := await self._store.redis.lindex(self._generation.outbox, at):
            yield msgspec.msgpack.decode(entry, type=Outgoing)  # type: ignore[arg-type]
            at += 1

    async def clear_outbox(self, *, ratings_to: int | None) -> None:
        """`ratings_to` says that `ratings` has every row that changed up to that offset. It ends a refill."""
        call = self._call(frees=True)
        call.command("UNLINK", self._generation.outbox)
        if ratings_to is not None:
            call.command("HSET", self._keys.head, "published", str(ratings_to))
            if self.is_refilling:
                call.command("HDEL", self._keys.head, "refilling")
        await self._run(call)
        if ratings_to is not None:
            self.published, self.is_refilling = ratings_to, False

    def _call(self, *, frees: bool = False) -> Call:
        """A call that `frees` memory goes through even when Redis is full."""
        return Call(self._keys, self._generation, frees)

    async def _run(self, call: Call) -> None:
        token = secrets.token_hex(12)
        commands = msgspec.msgpack.encode(call.commands)
        data = b"".join(call.data)
        arguments: list[Any] = [self._token, token, commands, call.spans.packed(), data, call.outbox]
        if not await self._store.scripts.commit(call.spans.keys, [*arguments, int(call.frees)]):
            raise Replaced(self._name)
        self._token = token

    async def _run_retiring(self, call: Call, old: Summary | None) -> None:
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
    return {name: len(table) for name, table in ladder.tables.items()}


def _text(value: object) -> str:
    return msgspec.json.encode(value).decode()
