"""Rates a ladder's sealed matches again, a stretch at a time, for a `rerate` or a `rebuild`."""

from collections.abc import Callable, Iterable, Mapping

from msgspec.structs import replace

from ladderline.pipeline.ladder.corrections.afresh import rate_afresh
from ladderline.pipeline.ladder.sealing.dropping import drop_oldest
from ladderline.pipeline.ladder.solves.schedule import LookBack, look_back_from
from ladderline.pipeline.ladder.state.documents import Notes, Progress
from ladderline.pipeline.ladder.state.ladder import OPENING_TABLES, Ladder
from ladderline.pipeline.rating.tables import Rows

# Given a number of matches, it yields the sealed ones in order, about so many at a time, as the tables that
# `Ladder.with_history` takes.
SealedPages = Callable[[int], Iterable[Mapping[str, Rows]]]

STRETCH = 1_000_000  # matches, which are in memory together
LOOK_BACK = 250_000  # how many matches from before its own stretch a solve sees


def rate_all_afresh(ladder: Ladder, sealed: SealedPages | None, on_progress: Callable[[], None]) -> None:
    """Rates the ladder's `sealed` matches again, if it has any, and then those that it holds."""
    rate_afresh(ladder, on_progress, rate_sealed_afresh(ladder, sealed, on_progress) if sealed else None)


def rate_sealed_afresh(
    ladder: Ladder, sealed: SealedPages, on_progress: Callable[[], None] = lambda: None
) -> LookBack | None:
    """Gives the ladder a new opening, and returns what the solves of its other matches must look back on.

    Solves that began anew at each stretch would lose the ladder's level, and judge whole leagues by a few
    matches. Ratings would swing, and players would keep the tiers that they had swung into.
    """
    notes, start = ladder.notes, -ladder.notes.sealed_matches
    turns = [turn for turn in notes.turns if turn.is_sealed]
    limits = ladder.state.interventions.rows[: ladder.tables["opening_ladder"].rows["interventions"].sum()]
    first = Notes(notes.first_settings, notes.configured, margins_by_default=notes.margins_by_default)
    tables, roster = {"players": ladder.state.players.rows.copy()}, (ladder.roster.ids, ladder.roster.names)
    scratch = Ladder(ladder.name, first, Progress(), tables, *roster)
    look_back = None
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
        rate_afresh(scratch, on_progress, look_back)
        look_back = look_back_from(scratch, look_back, LOOK_BACK)
        drop_oldest(scratch, end - start)
        start = end
    for name in OPENING_TABLES if notes.sealed else ():
        ladder.tables[name].rewrite(0, scratch.tables[name].rows)
    notes.snapshot_after = ladder.progress.offset  # or each refill would have to do all this again
    return look_back
