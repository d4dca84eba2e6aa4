"""A ladder as a function of its log: the same records give the same state and messages, however batched."""

from collections import deque
from dataclasses import dataclass, field
from datetime import datetime
from typing import cast

from msgspec import Struct

from ladderline.pipeline.history import to_datetime
from ladderline.pipeline.ladder.commands.apply import Handler, apply_command, is_repeat
from ladderline.pipeline.ladder.commands.deletion import retries_in
from ladderline.pipeline.ladder.commands.strikes import Preparation, Strike, settle
from ladderline.pipeline.ladder.matches.play import Played, play
from ladderline.pipeline.ladder.matches.sources import note_sources, note_versions, source_of
from ladderline.pipeline.ladder.sealing.seal import apply_seal
from ladderline.pipeline.ladder.solves.parts import apply_solve
from ladderline.pipeline.ladder.standings.changes import match_changes
from ladderline.pipeline.ladder.state.ladder import Ladder
from ladderline.schemas.errors import InputError
from ladderline.schemas.events import Command, Event, Match, Seal, Settle, Solve
from ladderline.schemas.messages import RatingChange

RETRY_OF_DELETED = "match_id: the ladder that had this match was deleted"
_LAST_MILLISECOND = 253_402_300_799_999  # of the year 9999


class Entry(Struct, frozen=True, gc=False):
    """A valid record in a ladder's home partition."""

    offset: int
    timestamp: int  # milliseconds, or -1 if it has none
    event: Event
    raw: bytes

    @property
    def sent_at(self) -> datetime:
        return to_datetime(1000 * min(max(self.timestamp, 0), _LAST_MILLISECOND))


@dataclass
class Outcome:
    changes: list[RatingChange] = field(default_factory=list)
    refusals: list[tuple[Entry, str]] = field(default_factory=list)
    erased: list[str] = field(default_factory=list)
    played: Played | None = None


def next_batch(entries: deque[Entry], size: int) -> list[Entry]:
    """Takes up to `size` matches from the front, or else one record of another kind."""
    batch = [entries.popleft()]
    if type(batch[0].event) is Match:
        while entries and len(batch) < size and type(entries[0].event) is Match:
            batch.append(entries.popleft())
    return batch


def apply_batch(
    ladder: Ladder, batch: list[Entry], handler: Handler | None = None, prepared: Preparation | None = None
) -> Outcome:
    """Applies what `next_batch` took, or several parts of solves. `handler` stands in for a command's own."""
    outcome, event = Outcome(), batch[0].event
    ladder.progress.last_match_sent = ladder.progress.last_match_sent or batch[0].timestamp
    if type(event) is Match:
        _apply_matches(ladder, batch, outcome)
    elif isinstance(event, Solve):
        for entry in batch:
            apply_solve(ladder, cast(Solve, entry.event))
    elif isinstance(event, Settle):
        outcome.changes = settle(ladder, event.through, prepared)
    elif isinstance(event, Seal):
        outcome.changes = settle(ladder)
        apply_seal(ladder, event)
    elif isinstance(event, Command):
        try:
            _apply_command(ladder, event, batch[0], handler, outcome)
        except InputError as error:
            outcome.refusals = [(batch[0], str(error))]
    ladder.progress.offset = batch[-1].offset + 1
    return outcome


def _apply_matches(ladder: Ladder, entries: list[Entry], outcome: Outcome) -> None:
    if len(ladder.deleted_matches):
        retries = retries_in(ladder, [(cast(Match, entry.event), entry.timestamp) for entry in entries])
        # Publishing a file is no retry: it is how a deleted ladder is started again.
        retries = {place for place in retries if not source_of(entries[place].raw)}
        outcome.refusals = [(entries[place], RETRY_OF_DELETED) for place in retries]
        entries = [entry for place, entry in enumerate(entries) if place not in retries]
    first = len(ladder.state.matches)
    played = outcome.played = play(ladder, cast(list[Match], [entry.event for entry in entries]))
    stored, progress = [entries[place] for place in played.places], ladder.progress
    note_sources(ladder, first, [entry.raw for entry in stored])
    progress.last_match_sent = max([progress.last_match_sent, *(entry.timestamp for entry in stored)])
    outcome.changes = match_changes(ladder, played)
    outcome.refusals += [(entries[place], reason) for place, reason in played.refusals]
    outcome.refusals.sort(key=lambda refusal: refusal[0].offset)


def _apply_command(
    ladder: Ladder, command: Command, entry: Entry, handler: Handler | None, outcome: Outcome
) -> None:
    if is_repeat(ladder, command):
        return
    if not isinstance(command, Strike):
        outcome.changes = settle(ladder)
    changes, outcome.erased = apply_command(ladder, command, entry.sent_at, handler, may_wait=True)
    outcome.changes += changes
    note_versions(ladder, command, entry.raw)
