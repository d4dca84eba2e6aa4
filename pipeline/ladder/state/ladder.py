"""A ladder's whole state: the engine's arrays, and the names and records around them."""

from collections.abc import Iterable, Mapping
from copy import copy, deepcopy
from functools import cached_property

import msgspec
import numpy as np

from ladderline.pipeline.ladder.state import documents
from ladderline.pipeline.ladder.state.documents import AuditRecord, Notes, Progress
from ladderline.pipeline.ladder.state.labels import Labels
from ladderline.pipeline.ladder.state.match_ids import MatchIds
from ladderline.pipeline.ladder.state.roster import Roster
from ladderline.pipeline.rating import layouts
from ladderline.pipeline.rating import state as engine_state
from ladderline.pipeline.rating.state import State
from ladderline.pipeline.rating.tables import BYTE, Rows, Table
from ladderline.schemas import limits
from ladderline.schemas.model import ModelSettings

_OWN_TABLES = {
    "adjustments": documents.ADJUSTMENT,
    "archive": documents.FINAL_STANDING,  # past seasons' standings, under the name that formats 1 and 2 gave
    "audit": BYTE,
    "sources": documents.SOURCE,
    "synced": documents.SYNCED,
    "deleted_matches": documents.DELETED_MATCH,
}
# The engine's state after the last sealed match, from which a replay starts. Empty if none is sealed.
OPENING_TABLES = {
    "opening_players": documents.OPENING_PLAYER,
    "career_points": documents.CAREER_POINT,
    "opening_ladder": layouts.LADDER,
    "opening_pairs": layouts.PAIR,
    "opening_ladder_weights": layouts.WEIGHT,
    "opening_player_weights": layouts.WEIGHT,
}
TABLES = engine_state.TABLES | {"match_ids": BYTE} | _OWN_TABLES | OPENING_TABLES


class Ladder:
    """Changed by `play`, `apply_command` and `apply_solve`. Tables that are left out start empty.

    It keeps track of what changed since `mark_saved`. `rewritten` says that anything may have, and
    `revised` that rows of its history have.
    """

    def __init__(
        self,
        name: str,
        notes: Notes,
        progress: Progress,
        tables: Mapping[str, Rows],
        ids: list[str],
        names: list[str],
        lengths: Mapping[str, int] | None = None,
    ) -> None:
        """`lengths` says how many of a table's rows are in use, where that is not all."""
        self.name, self.notes, self.progress = name, notes, progress
        self.state = State(notes.settings, tables, lengths, margins_by_default=notes.margins_by_default)
        self.roster = Roster(ids, names, self.state.players.rows["merged_into"])
        own = {
            table: Table(tables.get(table, np.zeros(0, TABLES[table])), (lengths or {}).get(table))
            for table in ("match_ids", *_OWN_TABLES, *OPENING_TABLES)
        }
        self.match_ids = MatchIds(own["match_ids"], self.state.matches.rows["id_end"])
        self.adjustments, self.final_standings, self.audit = own["adjustments"], own["archive"], own["audit"]
        self.sources, self.synced, self.deleted_matches = (
            own["sources"],
            own["synced"],
            own["deleted_matches"],
        )
        self.tables = self.state.tables() | own
        self.follow_notes()
        self.notes_changed = self.rewritten = self.revised = False

    @classmethod
    def new(cls, name: str, settings: ModelSettings) -> "Ladder":
        return cls(name, Notes(settings, settings), Progress(), {}, [], [])

    @property
    def settings(self) -> ModelSettings:
        return self.state.settings

    def follow_notes(self) -> None:
        """Call it after changing the notes' labels."""
        notes = self.notes
        self.labels = {
            "map": Labels(notes.maps, limits.MAPS),
            "race": Labels(notes.races, limits.RACES),
            "format": Labels(notes.formats, limits.FORMATS),
            "stat": Labels(notes.stats, limits.STAT_NAMES),
            "role": Labels(notes.roles, limits.ROLES),
            "group": Labels(notes.groups, limits.GROUPS),
        }

    @property
    def is_deleted(self) -> bool:
        """Until a match, a seed or a ban starts a new ladder of its name."""
        return self.notes.deleted_at is not None and not len(self.state.players)

    def changed_players(self) -> list[int]:
        """Those whose rows may have changed since `mark_saved`, in order."""
        players = self.state.players
        old, new, stop = ([], 0, len(players)) if self.rewritten else players.changes()
        return [*old, *range(new, stop)]

    def copy(self) -> "Ladder":
        tables = {
            name: table.rows.view(BYTE).copy().view(TABLES[name]) for name, table in self.tables.items()
        }
        notes, progress = deepcopy(self.notes), deepcopy(self.progress)
        return Ladder(self.name, notes, progress, tables, list(self.roster.ids), list(self.roster.names))

    def with_history(self, tables: Mapping[str, Rows]) -> "Ladder":
        """For reading only: its players and labels, with other matches, appearances, stats and match ids."""
        other = copy(self)
        other.state = State(self.settings, {**tables, "players": self.state.players.rows})
        other.match_ids = MatchIds(Table(tables["match_ids"]), tables["matches"]["id_end"])
        return other

    def become(self, other: "Ladder") -> None:
        """Takes all of `other`'s state as its own."""
        self.__dict__ = other.__dict__

    def mark_saved(self) -> None:
        for table in self.tables.values():
            table.mark_saved()
        self.roster.mark_saved()
        self.notes_changed = self.rewritten = self.revised = False

    def enrol(self, ids: Iterable[str]) -> list[int]:
        """Adds the players who are new, and gives each id's account."""
        accounts = list(map(self.roster.account, ids))
        self.seat_newcomers()
        return accounts

    def seat_newcomers(self) -> None:
        """Gives a row to each player whom only the roster has."""
        if newcomers := len(self.roster.ids) - len(self.state.players):
            self.state.add_players(newcomers)

    def number(self, field: str, label: str) -> int:
        """A label past the ladder's limit is counted, and taken as not given."""
        labels = self.labels[field]
        if (number := labels.find(label)) is None:
            number, self.notes_changed = labels.add(label), True
            self.notes.dropped_labels += not number
        return number

    def follow_name(self, player: int, name: str) -> None:
        """Takes the display name that a match gave, unless the player is erased or was renamed."""
        if self.roster.names[player] != name:
            players = self.state.players.rows
            if player >= len(players) or not (players["erased"][player] or players["named"][player]):
                self.roster.rename(player, name)

    @cached_property
    def command_fingerprints(self) -> dict[str, int]:
        """Of every command applied or postponed, by id."""
        records = [*read_audit(self.audit.rows), *(each.record for each in self.notes.postponed)]
        return {record.command_id: record.fingerprint for record in records}


def read_audit(log: Rows) -> list[AuditRecord]:
    return msgspec.json.Decoder(AuditRecord).decode_lines(log.tobytes())
