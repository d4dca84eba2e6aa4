"""Deletes a ladder. For a while, a digest of each of its matches stays, by which a retry is known."""

from collections.abc import Sequence
from hashlib import blake2b

import numpy as np
from numpy.typing import NDArray

from ladderline.pipeline.history import History
from ladderline.pipeline.ladder.commands.effects import Effect
from ladderline.pipeline.ladder.matches.intake import fingerprints
from ladderline.pipeline.ladder.standings.changes import note_before
from ladderline.pipeline.ladder.state.documents import DELETED_MATCH
from ladderline.pipeline.ladder.state.ladder import Ladder
from ladderline.pipeline.rating.tables import NONE, Rows
from ladderline.schemas import limits
from ladderline.schemas.events import Match


def _digests(match_ids: list[str], versions: NDArray[np.uint32]) -> Rows:
    digests = (
        blake2b(version.to_bytes(4) + match_id.encode(), digest_size=DELETED_MATCH.itemsize).digest()
        for match_id, version in zip(match_ids, versions.tolist(), strict=True)
    )
    return np.frombuffer(b"".join(digests), DELETED_MATCH)


def _has_lapsed(ladder: Ladder, timestamp: int) -> bool:
    return timestamp > (ladder.notes.deleted_at or 0) + 1000 * limits.RETRY_AFTER_DELETION_SECONDS


def retries_in(ladder: Ladder, records: Sequence[tuple[Match, int]]) -> set[int]:
    """The places of the matches that the deleted ladder had, with the same content. Each has its timestamp.

    The first record that is too late to be a retry ends the looking for good.
    """
    count = next((at for at, (_, sent) in enumerate(records) if _has_lapsed(ladder, sent)), len(records))
    history, known = History.of([match for match, _ in records[:count]]), ladder.deleted_matches.rows
    digests = _digests(history.match_id, fingerprints(history))
    had = known[np.minimum(known.searchsorted(digests), len(known) - 1)] == digests
    if count < len(records):
        ladder.deleted_matches.truncate(0)
    return set(np.flatnonzero(had & (ladder.match_ids.find(history.match_id) == NONE)).tolist())


def delete_ladder(ladder: Ladder, timestamp: int) -> Effect:
    """`timestamp` is the command's, in milliseconds."""
    everyone = ladder.roster.ids  # one who has just left the board may still have a row on `ratings`
    empty, was, matches = (
        Ladder.new(ladder.name, ladder.notes.configured),
        ladder.progress,
        ladder.state.matches,
    )
    digests = _digests(ladder.match_ids.take(np.arange(len(matches))), matches.rows["fingerprint"])
    earlier = ladder.deleted_matches.rows[: 0 if _has_lapsed(ladder, timestamp) else None]
    empty.deleted_matches.extend(np.union1d(digests, earlier))
    empty.notes.deleted_at, empty.notes.snapshot_after = timestamp, was.offset
    empty.progress.epoch, empty.progress.sequence = was.epoch + 1, was.sequence
    empty.progress.offset, empty.progress.revision = was.offset, was.revision
    empty.progress.last_match_sent = timestamp
    empty.rewritten = True
    ladder.become(empty)
    return Effect(note_before(ladder), erased=everyone)
