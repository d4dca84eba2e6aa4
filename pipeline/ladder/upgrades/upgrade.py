"""Brings a ladder from an earlier release to today's: its history is rated again, and no tier falls.

Today's engine cannot work out what an older one did. So what is kept of that goes on the log, and a ladder
that is refilled from its log comes out the same as one that was read from Redis.
"""

import zlib
from collections.abc import Callable
from datetime import datetime

import msgspec
import numpy as np

from ladderline.pipeline.history import to_micros
from ladderline.pipeline.ladder.commands.effects import conclude
from ladderline.pipeline.ladder.commands.strikes import settle
from ladderline.pipeline.ladder.commands.upkeep import set_floor
from ladderline.pipeline.ladder.corrections.afresh import rate_afresh
from ladderline.pipeline.ladder.standings.changes import note_before
from ladderline.pipeline.ladder.state.documents import FINAL_STANDING, AuditRecord, EndedSeason, Turn
from ladderline.pipeline.ladder.state.labels import Labels
from ladderline.pipeline.ladder.state.ladder import Ladder, read_audit
from ladderline.pipeline.ladder.upgrades import release_2
from ladderline.pipeline.ladder.upgrades.earlier import EarlierLadder, follow_new_defaults
from ladderline.pipeline.ladder.upgrades.formats import look_unscored
from ladderline.pipeline.rating.layouts import NO_FLOOR, UNCOUNTED
from ladderline.pipeline.rating.lineups import DRAW, LOSS, WIN, outcomes_of
from ladderline.pipeline.rating.stands import is_listed
from ladderline.pipeline.rating.tables import BYTE, NONE
from ladderline.schemas import limits
from ladderline.schemas.events import SetFloor, Upgrade
from ladderline.schemas.messages import RatingChange
from ladderline.schemas.model import ModelSettings

_ENVELOPE_BYTES = 4_096  # of a record, beside what it keeps
_MOST_KEPT_BYTES = 2**31
# The fields of a player's row that depended on ratings.
_KEPT_PLAYER = np.dtype([("granted_floor", "<i2"), ("floor_before_merge", "<i2"), ("seed_shift", "<f8")])
_NUMBERED = {"map": "matches", "format": "matches", "race": "appearances"}


class Kept(msgspec.Struct):
    epoch: int
    sequence: int
    revision: int
    players: bytes
    archive: bytes
    audit: bytes
    labels: dict[str, list[str]]  # 0.1 also numbered those that only a match's replaced version had
    first_settings: ModelSettings
    turns: list[Turn]
    seasons: list[EndedSeason]


def kept_of(earlier: EarlierLadder) -> Kept:
    """Call it once the ladder has read all that comes before its upgrade."""
    ladder, notes, progress = earlier.ladder, earlier.ladder.notes, earlier.ladder.progress
    settle(ladder)
    players = ladder.state.players.rows[list(_KEPT_PLAYER.names or ())].astype(_KEPT_PLAYER)
    return Kept(
        *(progress.epoch, progress.sequence, progress.revision),
        *(players.tobytes(), ladder.final_standings.rows.tobytes(), ladder.audit.rows.tobytes()),
        {field: list(ladder.labels[field].names) for field in _NUMBERED},
        *(notes.first_settings, notes.turns, notes.seasons),
    )


def upgrade_records(
    ladder: str, kept: Kept, upgrade_id: str, offset: int, record_bytes: int
) -> list[Upgrade]:
    """The records that carry what is `kept`, in order. None is longer than `record_bytes`."""
    packed = zlib.compress(msgspec.msgpack.encode(kept))
    each = max(min(record_bytes, limits.COMMAND_BYTES) - _ENVELOPE_BYTES, 256) * 3 // 4  # it goes as base64
    parts = [packed[at : at + each] for at in range(0, len(packed), each)]
    return [
        Upgrade(ladder=ladder, upgrade_id=upgrade_id, offset=offset, part=part, parts=len(parts), kept=data)
        for part, data in enumerate(parts)
    ]


def unpack(records: list[Upgrade]) -> Kept | None:
    """None if they are damaged."""
    try:
        packed = zlib.decompressobj().decompress(
            b"".join(record.kept for record in records), _MOST_KEPT_BYTES
        )
        return msgspec.msgpack.decode(packed, type=Kept)
    except (zlib.error, ValueError):
        return None


def apply_upgrade(
    earlier: EarlierLadder,
    kept: Kept,
    upgrade_id: str,
    sent_at: datetime,
    on_progress: Callable[[], None] = lambda: None,
) -> list[RatingChange]:
    """Makes `earlier.ladder` one of today's, and gives the messages that list every player."""
    ladder, state, notes, progress = (
        earlier.ladder,
        earlier.ladder.state,
        earlier.ladder.notes,
        earlier.ladder.progress,
    )
    settle(ladder)
    if len(kept.players) == len(state.players) * _KEPT_PLAYER.itemsize:  # or else the log has lost records
        _restore(ladder, kept)
    before = note_before(ladder, np.flatnonzero(is_listed(state.players.rows)))
    if earlier.notes.engine == 1:
        earlier.leave_first_release()
    follow_new_defaults(ladder, release_2.DEFAULTS)
    notes.margins_by_default = state.margins_by_default = earlier.notes.released_matches is None
    notes.matches_without_extras, notes.matches_without_heroes = (
        earlier.notes.released_matches or 0,
        len(state.matches),
    )
    notes.deleted_at = 0 if earlier.notes.deletions else None
    # Redis had none of these three, so a ladder that has read its log drops them too.
    notes.backdated, notes.snapshot_after, progress.last_match_sent = {}, None, to_micros(sent_at) // 1000
    state.matches.rows["unscored"] = look_unscored(state.matches.rows, state.appearances.rows)
    state.interventions.truncate(0)  # which only a ladder that has read its log has
    progress.revision = kept.revision  # which the solves note
    rate_afresh(ladder, on_progress)
    _keep_set_floors(ladder)
    _count_past_seasons(ladder)
    progress.epoch, progress.sequence, progress.next_part = kept.epoch + 1, kept.sequence, 0
    if ladder.is_deleted:
        return []
    record = AuditRecord(upgrade_id, "upgrade", sent_at, None, [], [], 0, 0)
    changes = conclude(ladder, record, before, before.players.tolist(), in_ledger=True)
    vars(ladder).pop("command_fingerprints", None)
    return changes


def upgraded(earlier: EarlierLadder, sent_at: datetime) -> Ladder:
    """Upgrades a ladder that has no log, such as a saved one."""
    apply_upgrade(earlier, kept_of(earlier), "upgrade", sent_at)
    return earlier.ladder


def _restore(ladder: Ladder, kept: Kept) -> None:
    notes, players = ladder.notes, np.frombuffer(kept.players, _KEPT_PLAYER)
    ladder.state.players.rows[list(_KEPT_PLAYER.names or ())] = players
    for table, stored in (
        (ladder.final_standings, np.frombuffer(kept.archive, FINAL_STANDING)),
        (ladder.audit, np.frombuffer(kept.audit, BYTE)),
    ):
        table.truncate(0)
        table.extend(stored)
    notes.first_settings, notes.turns, notes.seasons = kept.first_settings, kept.turns, kept.seasons
    for field, name in _NUMBERED.items():
        had, rows = ladder.labels[field], ladder.tables[name].rows
        labels = Labels(kept.labels[field][: had.limit], had.limit)
        numbers = [0, *(labels.find(label) or labels.add(label) for label in had.names)]
        rows[field], had.names[:] = np.array(numbers)[rows[field]], labels.names
    ladder.follow_notes()


def _keep_set_floors(ladder: Ladder) -> None:
    """A tier that an operator took away must not come back as the tier of an old peak."""
    records = [record for record in read_audit(ladder.audit.rows) if record.type == "set-floor"]
    players = sorted({player for record in records for player in record.players})
    for player in players if ladder.settings.non_demotion else ():
        if (row := ladder.state.players.rows[player])["merged_into"] == NONE:
            floor = None if row["granted_floor"] == NO_FLOOR else int(row["granted_floor"])
            set_floor(
                ladder,
                SetFloor(ladder=ladder.name, command_id="-", player=ladder.roster.ids[player], floor=floor),
            )
    ladder.notes.undo = []


def _count_past_seasons(ladder: Ladder) -> None:
    """0.1 kept no season's wins, losses and draws."""
    matches, appearances = ladder.state.matches.rows, ladder.state.appearances.rows
    for number, ended in enumerate(ladder.notes.seasons):
        archived = ladder.final_standings.rows[ended.first_row :][: ended.players]
        if not (archived["season_wins"] + archived["season_losses"] + archived["season_draws"]).any():
            seasons = np.where(matches["status"] & UNCOUNTED, NONE, matches["season"].astype(np.int64))
            theirs = appearances[(seasons == number)[appearances["match"]]]
            outcomes = outcomes_of(theirs, matches["sides"][theirs["match"]])
            for field, outcome in (("season_wins", WIN), ("season_losses", LOSS), ("season_draws", DRAW)):
                counts = np.bincount(
                    theirs["player"][outcomes == outcome], minlength=len(ladder.state.players)
                )
                archived[field] = counts[archived["player"]]
