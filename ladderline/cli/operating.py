"""Carries out an operator's command: checks it, then tries it on a copy or sends it."""

import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Any

from ladderline.cli.progress import progress
from ladderline.cli.sending import catch_up, check_key, checked_parts, load_copy, remark_if_no_rater, waiting
from ladderline.cli.servers import with_servers
from ladderline.cli.text.moves import Report, moves_in, print_report
from ladderline.cli.typos import check_names, matches_named, no_ladder, unseen_matches
from ladderline.pipeline.broker.broker import Broker, open_reader
from ladderline.pipeline.broker.signatures import HEADER
from ladderline.pipeline.broker.topics import MATCHES
from ladderline.pipeline.client.delivery import NotRatedYet
from ladderline.pipeline.client.submission import submit
from ladderline.pipeline.files.grid import quoted
from ladderline.pipeline.ladder.commands.apply import Handler, apply_command, is_repeat
from ladderline.pipeline.ladder.ladder import Ladder
from ladderline.pipeline.ladder.rebuild import Rebuilding
from ladderline.pipeline.store.store import Store
from ladderline.schemas.config import Config
from ladderline.schemas.errors import InputError
from ladderline.schemas.events import Command, Rebuild, Seed
from ladderline.schemas.messages import RatingChange
from ladderline.workers.rater.decoding import decode_records

_FOR_CHECKS = ("ladder", "players", "matches", "appearances", "match_ids", "audit")


@dataclass(frozen=True)
class Operation:
    """The options that every command has."""

    config: Config
    ladder: str
    command_id: str
    reason: str | None
    dry_run: bool
    wait: bool
    output: str

    def run(
        self,
        kind: type[Command],
        fields: dict[str, Any] | Callable[[Ladder], dict[str, Any]],
        *,
        unseen: bool = False,
    ) -> None:
        """`fields` are the command's own, or a function that makes them from a copy of the ladder."""

        async def work(store: Store, broker: Broker) -> Report:
            await catch_up(store, broker, self.ladder, patient=self.wait)
            if kind is Rebuild or not self.dry_run:  # to try a rebuild is to check the log's signatures
                check_key(broker)
            copy = await load_copy(store, self.ladder, None if self.dry_run else _FOR_CHECKS)
            if copy is None:
                if not (unseen or kind is Seed):
                    raise no_ladder(self.ladder, await store.ladders())
                copy = Ladder.new(self.ladder, self.config.settings_for(self.ladder))
            own = fields(copy) if callable(fields) else fields
            command = kind(ladder=self.ladder, command_id=self.command_id, reason=self.reason, **own)
            return await self._carry_out(store, broker, copy, command, unseen)

        print_report(with_servers(self.config, work), self.output)

    async def _carry_out(
        self, store: Store, broker: Broker, copy: Ladder, command: Command, unseen: bool
    ) -> Report:
        parts = checked_parts(command, int(time.time() * 1000))
        parts = [part for part in parts if not is_repeat(copy, part)]
        for part in () if unseen else parts:
            check_names(copy, part)
        waits = unseen_matches(copy, matches_named(command))
        report = Report(self.ladder, command.type, self.command_id, "repeat", waits, [])
        if parts and not self.dry_run:
            await remark_if_no_rater(store)
        if parts and self.dry_run:
            report.status, report.moved = "dry-run", moves_in(await _try(broker, copy, parts))
        elif parts and not self.wait:
            await broker.append(self.ladder, parts)  # type: ignore[arg-type]
            report.status = "sent"
        elif parts and (changes := await self._send(store, broker, parts)):
            report.status, report.moved = "applied", moves_in(changes)
        return report

    async def _send(self, store: Store, broker: Broker, parts: Sequence[Command]) -> list[RatingChange]:
        try:
            with waiting() as show:
                done = await submit(store, broker, self.ladder, parts, on_progress=show)
        except NotRatedYet as error:
            raise NotRatedYet(f"{error}; the command's id is {quoted(self.command_id)}") from None
        if not done.rejects:
            return done.changes
        place = min(done.rejects)
        if len(done.rejects) == len(parts):
            raise InputError(f"rejected: {done.rejects[place].reason}")
        raise InputError(
            f"{len(parts) - len(done.rejects)} of {len(parts)} parts were applied, and "
            f"{quoted(parts[place].command_id)} was rejected: {done.rejects[place].reason}"
        )


async def _try(broker: Broker, copy: Ladder, parts: Sequence[Command]) -> list[RatingChange]:
    changes = []
    for part in parts:
        handler = await _rebuilt(broker, copy, part) if isinstance(part, Rebuild) else None
        with progress("Trying it on a copy"):
            changes += apply_command(copy, part, datetime.now(UTC), handler).changes
    return changes


async def _rebuilt(broker: Broker, copy: Ladder, command: Rebuild) -> Handler:
    home, end = broker.homes.known.get(copy.name), copy.progress.offset
    async with open_reader(broker.config) as reader:
        if home is None or (await reader.starts(MATCHES))[home.partition]:
            raise InputError("ladder: Kafka no longer has the start of its log, so it cannot be rebuilt")
        rebuilding = Rebuilding(copy, command, home.settings)
        unread, signature_failed = set(copy.command_fingerprints), False
        with progress("Reading the log", end) as bar:
            async for records in reader.read(MATCHES, {home.partition: 0}, {home.partition: end}):
                entries, refusals = decode_records(records, broker.config.commands, broker.homes.signing)
                own = [entry for entry in entries if entry.event.ladder == copy.name]
                rebuilding.feed(own)
                unread -= {entry.event.command_id for entry in own if isinstance(entry.event, Command)}
                signature_failed |= any(refusal.reason.startswith(HEADER) for refusal in refusals)
                bar.update(records[-1].offset)
    if unread and signature_failed:
        raise InputError(
            f"the command {quoted(min(unread))} is signed with a key that this config lacks; "
            "give it the raters' [commands] key and old_keys"
        )
    return rebuilding.take_over
