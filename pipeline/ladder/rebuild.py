"""Makes a ladder anew from its log, beside the live one, and then takes the live one's place."""

from collections import deque
from collections.abc import Callable, Iterable

import numpy as np

from ladderline.pipeline.ladder.commands.effects import Effect
from ladderline.pipeline.ladder.commands.strikes import settle
from ladderline.pipeline.ladder.log import Entry, apply_batch, next_batch
from ladderline.pipeline.ladder.sealing.afresh import SealedPages, rate_all_afresh
from ladderline.pipeline.ladder.standings.changes import Before, note_before
from ladderline.pipeline.ladder.standings.rows import frame_of
from ladderline.pipeline.ladder.state.ladder import Ladder
from ladderline.pipeline.rating.layouts import NO_FLOOR
from ladderline.pipeline.rating.stands import peak_of
from ladderline.schemas.events import Rebuild

_BATCH = 10_000


def read_into(fresh: Ladder, entries: Iterable[Entry]) -> list[str]:
    """Applies entries to a ladder that is itself being made from the log, so a `rebuild` need not read it.

    Returns the ids that were erased.
    """
    queue, erased = deque(entries), []
    while queue:
        batch = next_batch(queue, _BATCH)
        erased += apply_batch(
            fresh, batch, rebuild_in_place if isinstance(batch[0].event, Rebuild) else None
        ).erased
    return erased


def rebuild_in_place(
    ladder: Ladder,
    command: Rebuild,
    sealed: SealedPages | None = None,
    on_progress: Callable[[], None] = lambda: None,
) -> Effect:
    """One set of settings holds from the first match: the command's, or else the ladder's latest."""
    notes, players, before = ladder.notes, ladder.state.players.rows, note_before(ladder)
    settings = command.settings or ladder.settings
    if settings != ladder.settings or any(turn.settings for turn in notes.turns):
        notes.first_settings, notes.turns = settings, [turn for turn in notes.turns if not turn.settings]
        rate_all_afresh(ladder, sealed, on_progress)  # the log's solves were made under other settings
        players["kept_peak"] = np.fmax(players["kept_peak"], peak_of(before.rows))
    if not settings.non_demotion:
        players["granted_floor"] = NO_FLOOR
    players["merged_for_good"] &= bool(notes.sealed)
    ladder.progress.epoch += 1
    ladder.rewritten = True
    return Effect(before)


def take_over(fresh: Ladder, live: Ladder, command: Rebuild) -> Effect:
    """The command's handler, given the ladder that every entry before it makes.

    No peak or floor falls. Past seasons' standings are the live ladder's, and its counters go on.
    """
    settle(fresh)
    fresh.enrol(live.roster.ids)
    numbers = {player: number for number, player in enumerate(fresh.roster.ids)}
    renumbered = np.array([numbers[player] for player in live.roster.ids], np.int64)
    before = Before(renumbered, live.state.players.rows, frame_of(live))
    for field in ("kept_peak", "granted_floor"):
        fresh.state.players.rows[field][renumbered] = before.rows[field]
    fresh.final_standings.rewrite(0, live.final_standings.rows)
    fresh.final_standings.rows["player"], fresh.notes.seasons = (
        renumbered[live.final_standings.rows["player"]],
        live.notes.seasons,
    )
    for counter in ("epoch", "sequence", "revision"):
        setattr(fresh.progress, counter, getattr(live.progress, counter))
    rebuild_in_place(fresh, command)
    live.become(fresh)
    return Effect(before)
