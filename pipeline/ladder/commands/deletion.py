"""Deletes a ladder. A small marker stays, which knows a retry of one of its matches."""

from hashlib import blake2b

import numpy as np

from ladderline.pipeline.ladder.changes import note_before
from ladderline.pipeline.ladder.commands.effects import Effect
from ladderline.pipeline.ladder.documents import Deletion
from ladderline.pipeline.ladder.ladder import Ladder
from ladderline.pipeline.rating.units import NEVER
from ladderline.schemas.events import DeleteLadder

# The marker is a Bloom filter of match ids. Past these, it takes any match as old for a retry.
_BYTES_A_MATCH, _MOST_BYTES, _MOST_MATCHES = 8, 32_768, 100_000
_MOST_MARKERS = 4  # of ladders of the same name


def _bits(match_id: str, size: int) -> list[int]:
    digest = blake2b(match_id.encode(), digest_size=24).digest()
    return [int.from_bytes(digest[at : at + 4]) % (8 * size) for at in range(0, len(digest), 4)]


def is_retry(deletion: Deletion, match_id: str, played_at: int) -> bool:
    """Never wrongly false. Only for a match no later than the deleted ones can it be wrongly true."""
    ids = deletion.match_ids
    return played_at <= deletion.latest and all(
        ids[bit // 8] >> bit % 8 & 1 for bit in _bits(match_id, len(ids))
    )


def _marker(ladder: Ladder) -> Deletion:
    count, ids = len(ladder.state.matches), bytearray(b"\xff")
    if count <= _MOST_MATCHES:
        ids = bytearray(min(_BYTES_A_MATCH * (count + 4), _MOST_BYTES))
        for match_id in ladder.match_ids.take(np.arange(count)):
            for bit in _bits(match_id, len(ids)):
                ids[bit // 8] |= 1 << bit % 8
    return Deletion(int(ladder.state.matches.rows["played_at"].max(initial=NEVER)), bytes(ids))


def delete_ladder(ladder: Ladder, _command: DeleteLadder) -> Effect:
    everyone = ladder.roster.ids  # one who has just left the board may still have a row on `ratings`
    empty, was = Ladder.new(ladder.name, ladder.notes.configured), ladder.progress
    empty.notes.deletions = [*ladder.notes.deletions, _marker(ladder)][-_MOST_MARKERS:]
    empty.progress.epoch, empty.progress.sequence = was.epoch + 1, was.sequence
    empty.progress.offset, empty.progress.revision = was.offset, was.revision
    empty.rewritten = True
    ladder.become(empty)
    return Effect(note_before(ladder), erased=everyone)
