"""Makes a ladder anew from its log, beside the live one, and then takes the live one's place."""

from collections import deque

import numpy as np
from msgspec.structs import replace

from ladderline.pipeline.ladder.changes import Before, note_before
from ladderline.pipeline.ladder.commands.apply import fingerprint_of
from ladderline.pipeline.ladder.commands.effects import Effect
from ladderline.pipeline.ladder.commands.rerating import adopt_engine
from ladderline.pipeline.ladder.commands.strikes import settle
from ladderline.pipeline.ladder.commands.upkeep import set_floor
from ladderline.pipeline.ladder.documents import ENGINE
from ladderline.pipeline.ladder.ladder import Ladder
from ladderline.pipeline.ladder.log import Entry, admitted, apply_batch, next_batch, play_batches
from ladderline.pipeline.ladder.offline import rate_afresh
from ladderline.pipeline.rating.layouts import NO_FLOOR
from ladderline.pipeline.rating.tables import Table
from ladderline.schemas.events import Configure, DeleteLadder, Match, Rebuild, Rerate, SetFloor
from ladderline.schemas.model import ModelSettings

_BATCH = 10_000


class Rebuilding:
    """Feed it every entry before the command, and then give `take_over` as the command's handler.

    One set of settings holds from the first match: the command's, or else the live ladder's latest.
    """

    def __init__(
        self, live: Ladder, command: Rebuild, first_configured: ModelSettings, engine: int = ENGINE
    ) -> None:
        """`first_configured` and `engine` are those that the ladder began with."""
        self._settings = command.settings or live.settings
        self._fresh = Ladder.new(live.name, self._settings, engine)
        self._fresh.notes.configured = first_configured
        self._applied = live.command_fingerprints

    def feed(self, entries: list[Entry]) -> None:
        queue = deque(entries)
        while queue:
            batch = next_batch(queue, _BATCH)
            if type(batch[0].event) is Match:
                play_batches([self._fresh], [admitted(self._fresh, batch)[0]])
            elif isinstance(event := batch[0].event, DeleteLadder):
                apply_batch(self._fresh, batch)
                self._fresh.notes.first_settings = self._fresh.state.settings = self._settings
            elif isinstance(event, Rerate) and event.upgrade:
                apply_batch(self._fresh, batch, _overridden)
            elif isinstance(event, Configure | Rebuild | SetFloor):
                # Whether these were refused depended on settings, or on Kafka, as they were at the time.
                if self._applied.get(event.command_id) == fingerprint_of(event):
                    apply_batch(self._fresh, batch, _overridden)
            else:
                apply_batch(self._fresh, batch)

    def take_over(self, live: Ladder, _command: Rebuild) -> Effect:
        """Floors and past seasons' standings are the live ladder's, and its counters go on."""
        fresh = self._fresh
        settle(fresh)
        fresh.enrol(live.roster.ids)
        numbers = {player: number for number, player in enumerate(fresh.roster.ids)}
        renumbered = np.array([numbers[player] for player in live.roster.ids], np.int64)
        before = Before(renumbered, live.state.players.rows, live.settings)

        if fresh.settings != live.settings or any(turn.settings for turn in live.notes.turns):
            rate_afresh(fresh)  # the log's solves were made under other settings
        floors = fresh.state.players.rows["floor"]
        floors[:] = NO_FLOOR
        if fresh.settings.non_demotion:
            floors[renumbered] = before.rows["floor"]
        fresh.archive, fresh.notes.seasons = Table(live.archive.rows.copy()), live.notes.seasons
        fresh.archive.rows["player"] = renumbered[fresh.archive.rows["player"]]
        fresh.notes.migrated = live.notes.migrated
        fresh.progress.epoch = live.progress.epoch + 1
        fresh.progress.sequence, fresh.progress.revision = live.progress.sequence, live.progress.revision
        fresh.rewritten = True
        live.become(fresh)
        return Effect(before)


def _overridden(ladder: Ladder, command: Configure | Rebuild | Rerate | SetFloor) -> Effect:
    """Leaves the audit record. Settings are the rebuild's own."""
    if isinstance(command, SetFloor):
        return set_floor(ladder, command if ladder.settings.non_demotion else replace(command, floor=None))
    if isinstance(command, Rerate):
        adopt_engine(ladder)
        rate_afresh(ladder)
    if isinstance(command, Configure):
        ladder.notes.configured = command.settings
    return Effect(note_before(ladder, []))
