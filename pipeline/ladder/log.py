"""A ladder as a function of its log: the same records give the same state and messages, however batched."""

from collections import deque
from dataclasses import dataclass, field
from datetime import datetime
from typing import cast

from msgspec import Struct

from ladderline.pipeline.history import History, to_datetime
from ladderline.pipeline.ladder.changes import match_changes
from ladderline.pipeline.ladder.commands.apply import Handler, apply_command
from ladderline.pipeline.ladder.ladder import Ladder
from ladderline.pipeline.ladder.matches import Played, play
from ladderline.pipeline.ladder.solves import apply_solve
from ladderline.pipeline.ladder.sources import note_sources, note_versions
from ladderline.schemas.errors import InputError
from ladderline.schemas.events import Command, Event, Match, Solve
from ladderline.schemas.messages import RatingChange

# Raise this with any change that makes a log give other messages. Reading it again then raises the epoch.
ENGINE = 1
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


def play_batch(ladder: Ladder, batch: list[Entry]) -> Played:
    first = len(ladder.state.matches)
    played = play(ladder, History.of([cast(Match, entry.event) for entry in batch]))
    note_sources(ladder, first, [batch[place].raw for place in played.places])
    return played


def apply_batch(ladder: Ladder, batch: list[Entry], handler: Handler | None = None) -> Outcome:
    """Applies what `next_batch` took. `handler` stands in for a command's own."""
    outcome, first = Outcome(), batch[0]
    if isinstance(first.event, Solve):
        outcome.changes = apply_solve(ladder, first.event)
    elif isinstance(first.event, Command):
        try:
            outcome.changes, outcome.erased = apply_command(ladder, first.event, first.sent_at, handler)
        except InputError as error:
            outcome.refusals = [(first, str(error))]
        if outcome.changes:
            note_versions(ladder, first.event, first.raw)
    else:
        outcome.played = play_batch(ladder, batch)
        outcome.changes = match_changes(ladder, outcome.played)
        outcome.refusals = [(batch[place], reason) for place, reason in sorted(outcome.played.refusals)]
    ladder.progress.offset = batch[-1].offset + 1
    return outcome
