"""A ladder's whole state: the engine's arrays, and the names and records around them."""

from collections.abc import Iterable, Mapping
from functools import cached_property
from typing import TYPE_CHECKING

import msgspec
import numpy as np

from ladderline.pipeline.ladder import documents
from ladderline.pipeline.ladder.documents import ENGINE, AuditRecord, Notes, Progress
from ladderline.pipeline.ladder.labels import Labels
from ladderline.pipeline.ladder.match_ids import MatchIds
from ladderline.pipeline.ladder.roster import Roster
from ladderline.pipeline.rating import state as engine_state
from ladderline.pipeline.rating.state import State
from ladderline.pipeline.rating.tables import FEW, Numbered, Roomy, Rows, Table
from ladderline.schemas import limits
from ladderline.schemas.model import ModelSettings

if TYPE_CHECKING:
    from ladderline.pipeline.ladder.preparing import Preparation
    from ladderline.pipeline.ladder.trailing import Replay

TABLES = engine_state.TABLES | {
    "match_ids": documents.BYTE,
    "adjustments": documents.ADJUSTMENT,
    "archive": documents.ARCHIVED,
    "audit": documents.BYTE,
    "sources": documents.SOURCE,
    "synced": documents.SYNCED,
}


class Ladder:
    """Changed by `matches.play`, `commands.apply_command` and `solves.apply_solve`.

    It keeps track of what changed since `mark_saved`. `rewritten` says that anything may have, and
    `revised` that rows of its history have.
    """

    def __init__(
        self,
        name: str,
        notes: Notes,
        progress: Progress,
        tables: Mapping[str, Rows | Roomy],
        ids: list[str],
        names: list[str],
    ) -> None:
        self.name, self.notes, self.progress = name, notes, progress
        self.state = State(notes.settings, tables)
        self.roster = Roster(ids, names, self.state.players.rows["merged_into"])
        self.match_ids = MatchIds(tables["match_ids"], self.state.matches.rows["id_end"])
        self.adjustments = Table(tables["adjustments"])
        self.archive = Table(tables["archive"])
        self.audit = Table(tables["audit"])
        self.sources = Table(tables["sources"])
        self.synced = Table(tables["synced"])
        self.follow_notes()
        self.notes_changed = self.rewritten = self.revised = False
        # These two are caches, and are not stored.
        self.trailing: Replay | None = None
        self.preparation: Preparation | None = None

    @classmethod
    def new(cls, name: str, settings: ModelSettings, engine: int = ENGINE) -> "Ladder":
        """With an older `engine`, it reads its log by that one's rules until its upgrade."""
        tables = {table: np.zeros(0, layout) for table, layout in TABLES.items()}
        return cls(name, Notes(settings, settings, engine=engine), Progress(), tables, [], [])

    @property
    def settings(self) -> ModelSettings:
        return self.state.settings

    def follow_notes(self) -> None:
        """Call it after changing the notes' labels or engine."""
        notes = self.notes
        self.labels = {
            "map": Labels(notes.maps, limits.MAPS),
            "race": Labels(notes.races, limits.RACES),
            "format": Labels(notes.formats, limits.FORMATS),
            "stat": Labels(notes.stats, limits.STAT_NAMES),
        }
        self.state.floors_rise = notes.engine == ENGINE
        self.state.margins_by_default = notes.engine == ENGINE and notes.released_matches is None

    @property
    def is_deleted(self) -> bool:
        """Until a match, a seed or a ban starts a new ladder of its name."""
        return bool(self.notes.deletions) and not len(self.state.players)

    def tables(self) -> dict[str, Table]:
        state = self.state
        return {
            "ladder": state.ladder,
            "players": state.players,
            "matches": state.matches,
            "appearances": state.appearances,
            "stats": state.stats,
            "pairs": state.pairs,
            "ladder_weights": state.ladder_weights,
            "player_weights": state.player_weights,
            "match_ids": self.match_ids.text,
            "adjustments": self.adjustments,
            "archive": self.archive,
            "audit": self.audit,
            "sources": self.sources,
            "synced": self.synced,
        }

    def changed_players(self) -> Numbered:
        """Those whose rows may have changed since `mark_saved`, in order."""
        players = self.state.players
        old, new, stop = ((), 0, len(players)) if self.rewritten else players.changes()
        if len(old) + stop - new <= FEW:
            return [*old, *range(new, stop)]
        return np.concatenate([np.asarray(old, np.int64), np.arange(new, stop)]).data

    def become(self, other: "Ladder") -> None:
        """Takes all of `other`'s state as its own."""
        self.__dict__ = other.__dict__

    def mark_saved(self) -> None:
        for table in self.tables().values():
            table.mark_saved()
        self.roster.mark_saved()
        self.notes_changed = self.rewritten = self.revised = False

    def enrol(self, ids: Iterable[str]) -> list[int]:
        """Adds the players who are new, and gives each id's account."""
        known = len(self.roster.ids)
        accounts = self.roster.add(ids)
        if newcomers := len(self.roster.ids) - known:
            self.state.add_players(newcomers)
        return accounts

    def number(self, field: str, given: list[str]) -> list[int]:
        """A label past the ladder's limit is counted, and taken as not given."""
        labels = self.labels[field]
        known = len(labels.names)
        numbers, dropped = labels.numbers(given)
        self.notes.dropped_labels += dropped
        self.notes_changed |= dropped > 0 or len(labels.names) > known
        return numbers

    def keeps_name(self, player: int) -> bool:
        """Whether a match cannot change their display name."""
        row = self.state.players.view.rows[player]
        return bool(row["erased"] or row["named"])

    @cached_property
    def command_fingerprints(self) -> dict[str, int]:
        """Of every command applied or postponed, by id."""
        records = [*read_audit(self.audit.rows), *(each.record for each in self.notes.postponed)]
        return {record.command_id: record.fingerprint for record in records}


def read_audit(log: Rows) -> list[AuditRecord]:
    return msgspec.json.Decoder(AuditRecord).decode_lines(log.tobytes())
