"""When a ladder is due to be sealed, or to have a new snapshot."""

from typing import NamedTuple

from ladderline.pipeline.broker.homes import Snapshot
from ladderline.pipeline.history import DAY
from ladderline.pipeline.ladder.state.documents import Notes
from ladderline.pipeline.rating.units import NEVER
from ladderline.pipeline.store.reader import Summary

# A ladder is sealed once it holds this much more than `keep_days`, so that its files are not tiny.
_SLACK = 1 / 8


class Schedule(NamedTuple):
    """What archiving is due for one ladder at `now`, in seconds since 1970.

    Ages are in match time, which runs on by the wall clock while no match arrives.
    """

    summary: Summary
    notes: Notes
    snapshot: Snapshot | None
    keep_days: float
    now: float

    @property
    def _idle_time(self) -> int:
        sent = self.summary.progress.last_match_sent
        return max(0, round(self.now * 1e6) - 1000 * sent) if sent > 0 else 0

    @property
    def _clock(self) -> int:
        return max(self.summary.clock, self.summary.oldest)  # the first is set only by a match that counts

    @property
    def _snapshot_offset(self) -> int:
        return self.snapshot.offset if self.snapshot else 0

    @property
    def is_asked_for(self) -> bool:
        """Whether an `archive` command has come since the ladder's latest snapshot."""
        offset, cut = self.notes.seal_before
        return cut != NEVER and offset >= self._snapshot_offset

    @property
    def asked_cut(self) -> int:
        return self.notes.seal_before[1] if self.is_asked_for else NEVER

    @property
    def cut(self) -> int:
        """The time before which matches are due to be sealed, or NEVER."""
        time, oldest, kept = self._clock + self._idle_time, self.summary.oldest, self.keep_days * DAY
        is_due = oldest != NEVER and time - oldest > (1 + _SLACK) * kept
        return max(self.asked_cut, time - round(kept)) if is_due else self.asked_cut

    @property
    def needs_snapshot(self) -> bool:
        """Whether a new snapshot is due.

        One is after a seal, an `archive` command, an erasure or a rebuild, and when a deleted or idle ladder
        would otherwise keep the log from being trimmed.
        """
        summary, notes, taken_at = self.summary, self.notes, self._snapshot_offset
        is_outdated = notes.snapshot_after is not None and notes.snapshot_after >= taken_at
        if self.is_asked_for or (is_outdated and (self.snapshot or notes.sealed)):
            return True
        is_over = summary.deleted or (summary.oldest == NEVER and self._idle_time > self.keep_days * DAY)
        return is_over and summary.progress.offset > taken_at
