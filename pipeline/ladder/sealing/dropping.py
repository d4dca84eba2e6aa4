"""Takes a ladder's oldest matches out of its tables. The rows that are left are numbered again from 0."""

import numpy as np
from numpy.typing import NDArray

from ladderline.pipeline.history import starts_of
from ladderline.pipeline.ladder.corrections.rewrite import link
from ladderline.pipeline.ladder.sealing.opening import opening_after
from ladderline.pipeline.ladder.state.ladder import Ladder
from ladderline.pipeline.ladder.state.order import rating_order, turn_places
from ladderline.pipeline.rating.layouts import LIMIT_PEAK
from ladderline.pipeline.rating.tables import NONE, Rows

Tables = dict[str, Rows]
Mask = NDArray[np.bool_]


def drop_oldest(ladder: Ladder, count: int) -> None:
    """Drops the first `count` matches of the rating order, and moves no player. Settle all commands first."""
    is_kept = np.ones(len(ladder.state.matches), np.bool_)
    is_kept[rating_order(ladder)[:count]] = False
    kept_before = starts_of(is_kept)  # for each row, and for the end
    are_seats_kept = is_kept.repeat(ladder.state.matches.rows["participants"])
    # An adjustment lies before an appearance, and goes if that and all before it do.
    moments = ladder.adjustments.rows["appearances"]
    adjustments = int(np.count_nonzero(moments < np.append(are_seats_kept, True).argmax()))

    opening = opening_after(ladder, count, adjustments)
    if min(ladder.state.checkpoints.places, default=0) <= count:
        ladder.state.checkpoints.forget()
    tables = {name: table.rows for name, table in ladder.tables.items()} | opening
    _drop_matches(tables, is_kept, are_seats_kept, kept_before)
    _drop_adjustments(tables, adjustments, are_seats_kept)
    _drop_interventions(tables, count)
    _renumber_notes(ladder, count, kept_before)
    roster = ladder.roster
    ladder.become(Ladder(ladder.name, ladder.notes, ladder.progress, tables, roster.ids, roster.names))
    ladder.rewritten = ladder.revised = True


def _drop_matches(
    tables: Tables, is_kept: Mask, are_seats_kept: Mask, kept_before: NDArray[np.int64]
) -> None:
    id_lengths = np.diff(tables["matches"]["id_end"], prepend=0)
    tables["match_ids"] = tables["match_ids"][is_kept.repeat(id_lengths)]
    tables["stats"] = tables["stats"].compress(is_kept.repeat(tables["matches"]["stats"]))
    matches = tables["matches"] = tables["matches"].compress(is_kept)
    matches["first"], matches["first_stat"] = (starts_of(matches[n])[:-1] for n in ("participants", "stats"))
    matches["id_end"] = id_lengths[is_kept].cumsum()
    seats = tables["appearances"] = tables["appearances"].compress(are_seats_kept)
    seats["match"], tables["players"]["last_appearance"] = kept_before[seats["match"]], NONE
    link(tables["players"], seats, 0)

    sources, synced = tables["sources"], tables["synced"].compress(is_kept[tables["synced"]["match"]])
    sources["first"], sources["end"] = kept_before[sources["first"]], kept_before[sources["end"]]
    synced["match"] = kept_before[synced["match"]]
    tables["sources"], tables["synced"] = sources.compress(sources["first"] < sources["end"]), synced


def _drop_adjustments(tables: Tables, count: int, are_seats_kept: Mask) -> None:
    kept = tables["adjustments"] = tables["adjustments"][count:].copy()
    kept["appearances"] = starts_of(are_seats_kept)[kept["appearances"]]
    for links in (kept["previous"], tables["players"]["last_adjustment"]):
        links[:] = np.maximum(links - count, NONE)


def _drop_interventions(tables: Tables, matches: int) -> None:
    """What `set-floor` did stays, at a place before the first, for rating the sealed matches again."""
    told = tables["interventions"]
    is_kept = (told["place"] > matches) | (told["kind"] == LIMIT_PEAK)
    tables["interventions"] = told.compress(is_kept)
    tables["interventions"]["place"] -= matches
    for moments in (tables["ladder"], tables["opening_ladder"], tables["checkpoints"]["ladder"]):
        moments["place"] -= matches
        moments["interventions"] -= np.count_nonzero(~is_kept)


def _renumber_notes(ladder: Ladder, count: int, kept_before: NDArray[np.int64]) -> None:
    notes, places = ladder.notes, turn_places(ladder)
    for turn in notes.turns:
        turn.matches -= count * turn.is_sealed
    for place, turn in places:
        turn.is_sealed = place <= count
        turn.matches = place - count if turn.is_sealed else int(kept_before[turn.matches])
    for field in ("sorted_matches", "matches_without_extras", "matches_without_heroes"):
        setattr(notes, field, int(kept_before[getattr(notes, field)]))
    start, end = notes.revised_matches
    notes.revised_matches = int(kept_before[start]), int(kept_before[end])
