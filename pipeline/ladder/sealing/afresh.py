"""Rates a ladder's sealed matches again, a stretch at a time, for a `rerate` or a `rebuild`."""

from collections.abc import Callable, Iterable, Mapping

from msgspec.structs import replace

from ladderline.pipeline.ladder.corrections.afresh import rate_afresh
from ladderline.pipeline.ladder.sealing.dropping import drop_oldest
from ladderline.pipeline.ladder.state.documents import Notes, Progress
from ladderline.pipeline.ladder.state.ladder import OPENING_TABLES, Ladder
from ladderline.pipeline.rating.tables import Rows

# Given a number of matches, it yields the sealed ones in order, about so many at a time, as the tables that
# `Ladder.with_history` takes.
SealedPages = Callable[[int], Iterable[Mapping[str, Rows]]]

STRETCH = 1_000_000  # matches. A solve sees no further back than the start of its stretch.


def rate_sealed_afresh(
    ladder: Ladder, sealed: SealedPages, on_progress: Callable[[], None] = lambda: None
) -> None:
    """Gives the ladder a new opening, from which its other matches must then be rated afresh too."""
    notes, start = ladder.notes, -ladder.notes.sealed_matches
    turns = [turn for turn in notes.turns if turn.is_sealed]
    limits = ladder.state.interventions.rows[: ladder.tables["opening_ladder"].rows["interventions"].sum()]
    first = Notes(notes.first_settings, notes.configured, margins_by_default=notes.margins_by_default)
    tables, roster = {"players": ladder.state.players.rows.copy()}, (ladder.roster.ids, ladder.roster.names)
    scratch = Ladder(ladder.name, first, Progress(), tables, *roster)
    for history in sealed(STRETCH):
        end = start + len(history["matches"])
        while turns and turns[0].matches <= end:
            turn = turns.pop(0)
            first.turns.append(replace(turn, matches=turn.matches - start, is_sealed=False))
        due, limits = limits.compress(limits["place"] <= end), limits.compress(limits["place"] > end)
        due["place"] -= start
        scratch.state.interventions.extend(due)
        tables = {name: table.rows for name, table in scratch.tables.items()} | dict(history)
        scratch = Ladder(ladder.name, first, scratch.progress, tables, *roster)
        rate_afresh(scratch, on_progress)
        drop_oldest(scratch, end - start)
        start = end
    for name in OPENING_TABLES if notes.sealed else ():
        ladder.tables[name].rewrite(0, scratch.tables[name].rows)
    notes.snapshot_after = ladder.progress.offset  # or each refill would have to do all this again
