"""A ladder that this process rates by itself: in memory, or in a file."""

import math
import secrets
import threading
import time
from collections.abc import Awaitable, Callable, Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, contextmanager
from datetime import UTC, datetime
from itertools import groupby, islice
from typing import TYPE_CHECKING, Any, TypeVar, cast

import msgspec

from ladderline.pipeline.client.ladders import Submitted
from ladderline.pipeline.entry.matches import at_first_time
from ladderline.pipeline.entry.names import DisplayNames
from ladderline.pipeline.entry.typos import no_ladder
from ladderline.pipeline.ladder.commands.apply import apply_command
from ladderline.pipeline.ladder.commands.effects import Effect
from ladderline.pipeline.ladder.commands.strikes import settle
from ladderline.pipeline.ladder.corrections.replay import PAGE
from ladderline.pipeline.ladder.log import Entry, apply_batch
from ladderline.pipeline.ladder.matches.play import play
from ladderline.pipeline.ladder.matches.sources import note_sources
from ladderline.pipeline.ladder.rebuild import rebuild_in_place
from ladderline.pipeline.ladder.solves.parts import plan_solve
from ladderline.pipeline.ladder.solves.schedule import Schedule, refresh_metrics
from ladderline.pipeline.ladder.standings.changes import match_changes
from ladderline.pipeline.ladder.state.ladder import Ladder
from ladderline.pipeline.views.source import MemorySource, Source, at_once
from ladderline.schemas.decoding import decode_event
from ladderline.schemas.errors import InputError
from ladderline.schemas.events import Archive, Command, Configure, Event, Match, Rebuild, Solve
from ladderline.schemas.messages import RatingChange

if TYPE_CHECKING:
    from ladderline.pipeline.store.file import LadderFile

T = TypeVar("T")

# Metrics read the whole history, so they may lag by one match for each this many.
_MATCHES_A_LAG = 10_000


class HeldLadder:
    """A ladder in memory, which threads may share. Its calls as `Ladders` wait for nothing."""

    def __init__(self, ladder: Ladder, lock: "threading.RLock | None" = None) -> None:
        self.lock = lock or threading.RLock()
        self._adopt(ladder)

    def _adopt(self, ladder: Ladder) -> None:
        """Call it after anything but matches has changed the ladder."""
        self.ladder, self._solves = ladder, Schedule(ladder).solves
        self.display_names = DisplayNames(ladder.roster)
        self._source: Source | None = None  # of the ladder as it stands, with the board once that is sorted
        self._unmeasured = math.inf  # matches since the metrics were worked out

    def reading(self) -> AbstractContextManager[object]:
        """Within it, `ladder` is up to date and stands still."""
        return self.lock

    def _writing(self) -> AbstractContextManager[object]:
        return self.lock

    def record(self, match: Match, *, keep_time: bool) -> RatingChange | None:
        """None for a repeat. With `keep_time`, a match that the ladder has takes its stored time."""
        with self._writing():
            self._source, self._unmeasured = None, self._unmeasured + 1
            if keep_time:
                match = at_first_time(self.ladder, match)
            played = play(self.ladder, [match], self._solves)
            self.display_names.learn(match)
            changes = match_changes(self.ladder, played)
        for _, reason in played.refusals:
            raise InputError(reason)
        return changes[0] if changes else None

    def source(self, *, with_metrics: bool = True) -> Source:
        """Call it while `reading`."""
        if with_metrics and self._unmeasured > len(self.ladder.state.matches) // _MATCHES_A_LAG:
            refresh_metrics(self.ladder)
            self._unmeasured = 0
        self._source = self._source or MemorySource(self.ladder)
        return self._source

    def view(self, view: Callable[[Source], Awaitable[T]], *, with_metrics: bool = False) -> T:
        with self.reading():
            return at_once(view(self.source(with_metrics=with_metrics)))

    def apply(self, events: Iterable[Event], *, with_changes: bool = True) -> Submitted:
        """All in one write. Without `with_changes`, the matches' rating changes are not worked out."""
        with self._writing():
            return self._apply(events, with_changes)

    def solve(self) -> list[Solve]:
        """Solves now, whether or not that is due."""
        with self._writing():
            has_matches = len(self.ladder.state.matches) > 0
            parts = list(plan_solve(self.ladder, secrets.token_hex(8))) if has_matches else []
            self._apply(parts, with_changes=False)
        if not parts:
            raise InputError(f"ladder {self.ladder.name!r} has no matches yet")
        return parts

    def _apply(self, events: Iterable[Event], with_changes: bool) -> Submitted:
        done = Submitted([], {})
        for are_matches, run in groupby(enumerate(events), lambda pair: isinstance(pair[1], Match)):
            while page := dict(islice(run, PAGE if are_matches else 1)):
                places, given = list(page), list(page.values())
                if are_matches:
                    changes, refusals = self._play(cast(list[Match], given), with_changes)
                else:
                    changes, refusals = self._carry_out(given[0])
                done.changes.extend(changes)
                done.rejects.update((places[at], reason) for at, reason in refusals)
        return done

    def _play(
        self, matches: list[Match], with_changes: bool
    ) -> tuple[list[RatingChange], list[tuple[int, str]]]:
        ladder, first = self.ladder, len(self.ladder.state.matches)
        self._source, self._unmeasured = None, self._unmeasured + len(matches)
        played = play(ladder, matches, self._solves)
        note_sources(ladder, first, [msgspec.json.encode(matches[place]) for place in played.places])
        ladder.progress.offset += len(played.places)
        self.display_names = DisplayNames(ladder.roster)
        return match_changes(ladder, played) if with_changes else [], played.refusals

    def _carry_out(self, event: Event) -> tuple[list[RatingChange], list[tuple[int, str]]]:
        ladder, audited = self.ladder, len(self.ladder.audit)
        raw, now = msgspec.json.encode(event), int(time.time() * 1000)
        if isinstance(event, Archive):
            return [], [(0, "type: only a live ladder has an archive")]
        try:  # as a rater would read it
            entry = Entry(ladder.progress.offset, now, decode_event(raw, now), raw)
        except InputError as refusal:
            return [], [(0, str(refusal))]
        outcome = apply_batch(ladder, [entry], _rebuild if isinstance(event, Rebuild) else None)
        changes, ladder.notes_changed = outcome.changes + settle(ladder), True
        if isinstance(event, Command) and not changes and len(ladder.audit) == audited:
            ladder.progress.offset = entry.offset  # a repeat or a refusal leaves a file as it was
        self._adopt(ladder)
        return changes, [(0, reason) for _, reason in outcome.refusals]

    async def names(self) -> list[str]:
        with self.reading():
            return [self.ladder.name] if len(self.ladder.state.players) else []

    async def ladders_with(self, players: list[str]) -> dict[str, list[str]]:
        with self.reading():
            own = [player for player in players if player in self.ladder.roster.rows]
            return {self.ladder.name: own} if own else {}

    async def copy(self, ladder: str, tables: Collection[str] | None, *, may_be_new: bool) -> Ladder:
        """With some tables, it is the ladder itself, so hold `lock` if other threads use this."""
        with self.reading():
            if ladder != self.ladder.name or (self.ladder.is_deleted and not may_be_new):
                raise no_ladder(ladder, [] if self.ladder.is_deleted else [self.ladder.name])
            return self.ladder if tables else self.ladder.copy()

    async def check_can_command(self, ladder: str) -> None:
        """Whoever has the ladder may command it."""

    async def why_not_rerate(self, ladder: str) -> str | None:
        return None

    async def try_out(self, copy: Ladder, command: Command) -> list[RatingChange]:
        handler = _rebuild if isinstance(command, Rebuild) else None
        return apply_command(copy, command, datetime.now(UTC), handler).changes

    async def submit(self, ladder: str, events: Sequence[Match | Command]) -> Submitted:
        return self.apply(cast(Sequence[Event], events))

    async def deliver(
        self, ladder: str, events: Callable[[], Iterable[Event]], total: int, *, wait: bool
    ) -> list[tuple[Event, str]]:
        rejects = self.apply(events(), with_changes=False).rejects
        return [(event, rejects[at]) for at, event in enumerate(events() if rejects else ()) if at in rejects]


class HeldFile(HeldLadder):
    """Each call first takes in what other processes have written, and each write is stored before it returns.

    `empty` stands for the ladder until the first write makes the file. `settings` are put in force by a
    write, and the file keeps its own for those that are not given.
    """

    def __init__(
        self,
        file: "LadderFile",
        empty: Ladder,
        settings: Mapping[str, Any],
        lock: "threading.RLock | None" = None,
    ) -> None:
        self.file, self._empty, self._settings = file, empty, dict(settings)
        super().__init__(empty.copy(), lock)

    @contextmanager
    def reading(self) -> Iterator[None]:
        with self.lock:
            if (ladder := self.file.read() or self._empty) is not self.ladder:
                self._adopt(ladder)
            yield

    @contextmanager
    def _writing(self) -> Iterator[None]:
        with self.lock:
            with self.file.writing(self._empty.copy) as ladder:
                if ladder is not self.ladder:
                    self._adopt(ladder)
                if self._lacks_settings:
                    settings = msgspec.structs.replace(ladder.notes.configured, **self._settings)
                    self._carry_out(
                        Configure(ladder=ladder.name, command_id=secrets.token_hex(8), settings=settings)
                    )
                yield
            self._settings = {}  # or two processes that disagree would change them at every write

    def begin(self) -> None:
        """Makes the file and puts the settings in force, without writing to one that needs neither."""
        with self.reading():
            if self.ladder is self._empty or self._lacks_settings:
                self.apply([])

    @property
    def _lacks_settings(self) -> bool:
        configured = self.ladder.notes.configured
        return any(getattr(configured, name) != value for name, value in self._settings.items())


def _rebuild(ladder: Ladder, command: Rebuild) -> Effect:
    """From the stored history, since there is no log. That cannot tell whose matches an old merge joined."""
    for_good = ladder.state.players.rows["merged_for_good"].copy()
    effect = rebuild_in_place(ladder, command)
    ladder.state.players.rows["merged_for_good"] = for_good
    return effect
