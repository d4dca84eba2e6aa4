"""A ladder as a function of its log: the same records give the same state and messages, however batched."""

from collections import deque
from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import datetime
from typing import cast

from msgspec import Struct
from msgspec.structs import replace

from ladderline.pipeline.history import History, to_datetime, to_micros
from ladderline.pipeline.ladder.changes import match_changes_of_each
from ladderline.pipeline.ladder.commands.apply import Handler, apply_command, is_repeat
from ladderline.pipeline.ladder.commands.deletion import is_retry
from ladderline.pipeline.ladder.commands.strikes import Strike, settle
from ladderline.pipeline.ladder.documents import ENGINE
from ladderline.pipeline.ladder.ladder import Ladder
from ladderline.pipeline.ladder.matches import Played, play_each
from ladderline.pipeline.ladder.released import FirstRules
from ladderline.pipeline.ladder.runs import Runs
from ladderline.pipeline.ladder.solves import apply_solve
from ladderline.pipeline.ladder.sources import note_sources, note_versions, source_of
from ladderline.schemas.errors import InputError
from ladderline.schemas.events import Command, Event, Match, Settle, Solve
from ladderline.schemas.messages import RatingChange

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


def admitted(ladder: Ladder, batch: list[Entry]) -> tuple[list[Entry], list[tuple[Entry, str]]]:
    """The entries as this ladder reads them, and the refusals of the others."""
    if ladder.notes.engine == ENGINE and not ladder.notes.deletions:
        return batch, []
    rules, entries, refusals = FirstRules(ladder), [], []
    for entry in batch:
        try:
            if ladder.notes.engine < ENGINE:
                entry = replace(entry, event=rules.read(entry.event, len(entry.raw)))
            elif type(entry.event) is Match and _is_of_deleted_ladder(ladder, entry.event, entry.raw):
                raise InputError("match_id: the ladder that had this match was deleted")
            entries.append(entry)
        except InputError as error:
            refusals.append((entry, str(error)))
    return entries, refusals


def _is_of_deleted_ladder(ladder: Ladder, match: Match, raw: bytes) -> bool:
    """Publishing a file is no retry: it is how a deleted ladder is started again."""
    played_at = to_micros(match.played_at)
    return (
        any(is_retry(deletion, match.match_id, played_at) for deletion in ladder.notes.deletions)
        and not source_of(raw)
        and ladder.match_ids.find([match.match_id])[0] < 0
    )


def play_batches(ladders: Sequence[Ladder], batches: Sequence[list[Entry]]) -> list[Played]:
    """For matches that were admitted."""
    history = History.of(cast(list[Match], [entry.event for batch in batches for entry in batch]))
    runs = play_each(Runs(ladders, history, list(map(len, batches))))
    for ladder, batch, played in zip(ladders, batches, runs, strict=True):
        first = len(ladder.state.matches) - len(played.places)
        note_sources(ladder, first, [batch[place].raw for place in played.places])
    return runs


def apply_matches(ladders: Sequence[Ladder], batches: Sequence[list[Entry]]) -> list[Outcome]:
    """As `apply_batch`, for a batch of matches on each of several ladders that have the same settings."""
    admissions = list(map(admitted, ladders, batches))
    runs, outcomes = play_batches(ladders, [entries for entries, _ in admissions]), []
    for ladder, batch, (entries, refusals), played, changes in zip(
        ladders, batches, admissions, runs, match_changes_of_each(ladders, runs), strict=True
    ):
        if played.refusals:
            refusals += [(entries[place], reason) for place, reason in played.refusals]
            refusals.sort(key=lambda refusal: refusal[0].offset)
        ladder.progress.offset = batch[-1].offset + 1
        outcomes.append(Outcome(changes, refusals, [], played))
    return outcomes


def apply_batch(ladder: Ladder, batch: list[Entry], handler: Handler | None = None) -> Outcome:
    """Applies what `next_batch` took. `handler` stands in for a command's own."""
    if type(batch[0].event) is Match:
        return apply_matches([ladder], [batch])[0]
    entries, refusals = admitted(ladder, batch)
    outcome, event = Outcome(refusals=refusals), entries[0].event if entries else None
    if isinstance(event, Solve):
        apply_solve(ladder, event)
    elif isinstance(event, Settle):
        outcome.changes = settle(ladder, event.through)
    elif isinstance(event, Command):
        try:
            _apply_command(ladder, event, entries[0], handler, outcome)
        except InputError as error:
            outcome.refusals = [(entries[0], str(error))]
    ladder.progress.offset = batch[-1].offset + 1
    return outcome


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
