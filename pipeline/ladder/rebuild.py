"""Makes a ladder anew from its log, beside the live one, and then takes the live one's place."""

from collections import deque

import numpy as np

from pipeline.ladder.changes import Before, note_before
from pipeline.ladder.effects import Effect
from pipeline.ladder.ladder import Ladder
from pipeline.ladder.log import Entry, apply_batch, history_of, next_batch
from pipeline.ladder.matches import play
from pipeline.rating.layouts import NO_FLOOR
from pipeline.rating.tables import Table
from schemas.events import Configure, Match, Rebuild
from schemas.model import ModelSettings

_BATCH = 10_000


class Rebuilding:
    """Feed it every entry before the command, and then give `take_over` as the command's handler.

    One set of settings holds from the first match: the command's, or else the live ladder's latest.
    """

    def __init__(self, live: Ladder, command: Rebuild, first_configured: ModelSettings) -> None:
        self._fresh = Ladder.new(live.name, command.settings or live.settings)
        self._fresh.notes.configured = first_configured

    def feed(self, entries: list[Entry]) -> None:
        queue = deque(entries)
        while queue:
            batch = next_batch(queue, _BATCH)
            if type(batch[0].event) is Match:
                play(self._fresh, history_of(batch))
            else:
                overridden = isinstance(batch[0].event, Configure | Rebuild)
                apply_batch(self._fresh, batch, _only_note if overridden else None)

    def take_over(self, live: Ladder, _command: Rebuild) -> Effect:
        """Floors and past seasons' standings are the live ladder's, and its counters go on."""
        fresh = self._fresh
        fresh.enrol(live.roster.ids)
        numbers = {player: number for number, player in enumerate(fresh.roster.ids)}
        renumbered = np.array([numbers[player] for player in live.roster.ids], np.int64)
        before = Before(renumbered, live.state.players.rows, live.settings)

        floors = fresh.state.players.rows["floor"]
        floors[:] = NO_FLOOR
        if fresh.settings.non_demotion:
            floors[renumbered] = before.rows["floor"]
        fresh.archive, fresh.notes.seasons = Table(live.archive.rows.copy()), live.notes.seasons
        fresh.archive.rows["player"] = renumbered[fresh.archive.rows["player"]]
        fresh.progress.epoch = live.progress.epoch + 1
        fresh.progress.sequence, fresh.progress.revision = live.progress.sequence, live.progress.revision
        fresh.rewritten = True
        live.become(fresh)
        return Effect(before)


def _only_note(ladder: Ladder, command: Configure | Rebuild) -> Effect:
    if isinstance(command, Configure):
        ladder.notes.configured = command.settings
    return Effect(note_before(ladder, []))
