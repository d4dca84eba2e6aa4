"""A ladder's whole state: the engine's arrays, and the names and records around them."""

from collections.abc import Iterable, Mapping
from functools import cached_property

import msgspec
import numpy as np

from ladderline.pipeline.history import History
from ladderline.pipeline.ladder import documents
from ladderline.pipeline.ladder.documents import AuditRecord, Notes, Progress
from ladderline.pipeline.ladder.labels import Labels
from ladderline.pipeline.ladder.match_ids import MatchIds
from ladderline.pipeline.ladder.roster import Roster
from ladderline.pipeline.rating import state as engine_state
from ladderline.pipeline.rating.state import State
from ladderline.pipeline.rating.tables import Roomy, Rows, Table
from ladderline.schemas import limits
from ladderline.schemas.errors import InputError
from ladderline.schemas.model import ModelSettings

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

    It keeps track of what changed since `mark_saved`. `rewritten` says that anything may have.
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
        self.maps = Labels("map", notes.maps, limits.MAPS)
        self.races = Labels("race", notes.races, limits.RACES)
        self.formats = Labels("format", notes.formats, limits.FORMATS)
        self.notes_changed = self.rewritten = False

    @classmethod
    def new(cls, name: str, settings: ModelSettings) -> "Ladder":
        tables = {table: np.zeros(0, layout) for table, layout in TABLES.items()}
        return cls(name, Notes(settings, settings), Progress(), tables, [], [])

    @property
    def settings(self) -> ModelSettings:
        return self.state.settings

    def tables(self) -> dict[str, Table]:
        own = {
            "match_ids": self.match_ids.text,
            "adjustments": self.adjustments,
            "archive": self.archive,
            "audit": self.audit,
            "sources": self.sources,
            "synced": self.synced,
        }
        return {name: getattr(self.state, name) for name in engine_state.TABLES} | own

    def become(self, other: "Ladder") -> None:
        """Takes all of `other`'s state as its own."""
        self.__dict__ = other.__dict__

    def mark_saved(self) -> None:
        for table in self.tables().values():
            table.mark_saved()
        self.roster.mark_saved()
        self.notes_changed = self.rewritten = False

    def enrol(self, ids: Iterable[str]) -> None:
        """Adds the players who are new, at the ladder's centre."""
        if newcomers := self.roster.add(ids):
            self.state.add_players(newcomers, self.progress.centre)

    def learn_labels(self, history: History) -> None:
        """Numbers the history's maps, races and formats. Past a limit it raises InputError, and adds none."""
        races = (race for pair in zip(history.race_a, history.race_b, strict=True) for race in pair)
        wanted = [
            (labels, labels.unknown(given))
            for labels, given in (
                (self.maps, history.map),
                (self.races, races),
                (self.formats, history.format),
            )
        ]
        for labels, unknown in wanted:
            if len(labels.names) + len(unknown) > labels.limit:
                raise InputError(f"{labels.field}: a ladder can have {labels.limit:,} {labels.field}s")
        for labels, unknown in wanted:
            labels.add(unknown)
            self.notes_changed |= bool(unknown)

    @cached_property
    def command_fingerprints(self) -> dict[str, int]:
        """Of every command applied, by id."""
        return {record.command_id: record.fingerprint for record in read_audit(self.audit.rows)}


def read_audit(log: Rows) -> list[AuditRecord]:
    return msgspec.json.Decoder(AuditRecord).decode_lines(log.tobytes())
