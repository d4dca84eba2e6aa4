"""Rates the batches that ladders have ready at one moment, together, and prepares what comes of them."""

from collections import defaultdict
from itertools import islice
from typing import NamedTuple

import msgspec

from ladderline.pipeline.ladder.ladder import Ladder
from ladderline.pipeline.ladder.log import Entry, Outcome, apply_matches
from ladderline.pipeline.ladder.standings import board_entries, frame_of_rows
from ladderline.pipeline.rating.layouts import PLAYER
from ladderline.pipeline.rating.tables import joined
from ladderline.pipeline.store.outbox import Outgoing, outbox_entries
from ladderline.pipeline.store.writer import PLAYERS_A_CALL, Board
from ladderline.workers.rater.outputs import Players, Ratings, encode_each, ratings_of


class Batch(NamedTuple):
    ladder: Ladder
    matches: list[Entry]
    wants_rows: bool


class Applied(NamedTuple):
    """The last two are of the players who changed, unless those are many, or their rows were not wanted."""

    outcome: Outcome
    outbox: list[Outgoing]
    board: Board | None = None
    ratings: Ratings | None = None

    @classmethod
    def of(cls, outcome: Outcome) -> "Applied":
        return cls(outcome, outbox_entries(encode_each(outcome.changes), outcome.erased))


async def rate_together(batches: list[Batch]) -> list[Applied]:
    """Each is on another ladder."""
    alike = defaultdict(list)
    for batch in batches:
        alike[msgspec.msgpack.encode(batch.ladder.settings), batch.ladder.notes.engine].append(batch)
    applied = {ladder: one for group in alike.values() for ladder, one in _rate_alike(group).items()}
    return [applied[batch.ladder] for batch in batches]


def _rate_alike(batches: list[Batch]) -> dict[Ladder, Applied]:
    ladders = [batch.ladder for batch in batches]
    outcomes = apply_matches(ladders, [batch.matches for batch in batches])
    applied = dict(zip(ladders, map(Applied.of, outcomes), strict=True))
    changed = {batch.ladder: batch.ladder.changed_players() for batch in batches if batch.wants_rows}
    if changed := {ladder: numbers for ladder, numbers in changed.items() if len(numbers) <= PLAYERS_A_CALL}:
        rows = joined([ladder.state.players.raw_of(numbers) for ladder, numbers in changed.items()], PLAYER)
        groups = [Players.of(ladder, numbers) for ladder, numbers in changed.items()]
        frame = frame_of_rows([group.frame for group in groups], list(map(len, changed.values())))
        entries = iter(board_entries(rows, frame))
        for (ladder, numbers), ratings in zip(changed.items(), ratings_of(groups, rows), strict=True):
            board = Board(numbers, list(islice(entries, len(numbers))))
            applied[ladder] = Applied(*applied[ladder][:2], board, ratings)
    return applied
