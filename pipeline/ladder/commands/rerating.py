"""The record that rates a history again: after a first import, or to bring a ladder to a new engine.

One engine cannot work out what an older one did. So an upgrade carries all that is kept of that, and a
ladder that is refilled from its log comes out the same as one that was migrated.
"""

import zlib

import msgspec
import numpy as np

from ladderline.pipeline.ladder.changes import note_before
from ladderline.pipeline.ladder.commands.effects import Effect
from ladderline.pipeline.ladder.documents import ARCHIVED, BYTE, ENGINE
from ladderline.pipeline.ladder.ladder import Ladder, read_audit
from ladderline.pipeline.ladder.offline import rate_afresh
from ladderline.pipeline.ladder.released import with_new_defaults
from ladderline.pipeline.rating.layouts import NO_FLOOR, UNCOUNTED
from ladderline.pipeline.rating.lineups import DRAW, LOSS, WIN, outcomes_of
from ladderline.pipeline.rating.tables import NONE, Table
from ladderline.schemas.errors import InputError
from ladderline.schemas.events import Rerate, Upgrade

_PART_BYTES = 600 * 1024  # in base64, within a command's limit
_MOST_KEPT_BYTES = 2**31


class _Kept(msgspec.Struct, array_like=True):
    floors: bytes
    archive: bytes
    audit: bytes


def plan_upgrade(ladder: Ladder, command_id: str) -> list[Rerate]:
    """The records that upgrade a ladder of an older engine, to be sent in order. Changes nothing."""
    progress, packed = ladder.progress, b""
    if ladder.notes.migrated:  # otherwise this engine has read the whole log, and there is nothing to keep
        tables = ladder.state.players.rows["floor"], ladder.archive.rows, ladder.audit.rows
        packed = zlib.compress(msgspec.msgpack.encode(_Kept(*(rows.tobytes() for rows in tables))))
    starts = range(0, len(packed) or 1, _PART_BYTES)
    counts = progress.epoch + 1, progress.sequence, progress.revision, len(ladder.state.matches)
    return [
        Rerate(
            ladder=ladder.name,
            command_id=command_id,
            upgrade=Upgrade(
                ENGINE,
                *counts,
                len(ladder.command_fingerprints),
                part,
                len(starts),
                packed[at : at + _PART_BYTES],
            ),
        )
        for part, at in enumerate(starts)
    ]


def completes_upgrade(ladder: Ladder, command: Rerate, upgrade: Upgrade) -> bool:
    """Takes in one part. One that is out of turn, overtaken by a command or not needed is passed over."""
    notes = ladder.notes
    if not notes.engine < upgrade.engine == ENGINE or upgrade.commands != len(ladder.command_fingerprints):
        return False
    if upgrade.part == 0:
        notes.upgrade_id, notes.upgrade_parts = command.command_id, []
    if (command.command_id, upgrade.part) != (notes.upgrade_id, len(notes.upgrade_parts)):
        return False
    notes.upgrade_parts.append(upgrade.kept)
    ladder.notes_changed = True
    return len(notes.upgrade_parts) == upgrade.parts


def adopt_engine(ladder: Ladder) -> None:
    """From here on, records are read by today's rules."""
    notes = ladder.notes
    notes.engine, notes.released_matches = ENGINE, len(ladder.state.matches)
    notes.migrated, notes.upgrade_id, notes.upgrade_parts = False, None, []
    ladder.follow_notes()


def rerate(ladder: Ladder, command: Rerate) -> Effect:
    before, progress = note_before(ladder), ladder.progress
    if upgrade := command.upgrade:
        _upgrade(ladder, _unpacked(ladder))
        progress.epoch, progress.revision = upgrade.epoch, upgrade.revision
        progress.sequence = upgrade.sequence + max(0, len(ladder.state.matches) - upgrade.matches)
    else:
        rate_afresh(ladder)
        progress.epoch += 1
    return Effect(before, in_ledger=True)


def _unpacked(ladder: Ladder) -> _Kept | None:
    if not (packed := b"".join(ladder.notes.upgrade_parts)):
        return None
    try:
        kept = msgspec.msgpack.decode(zlib.decompressobj().decompress(packed, _MOST_KEPT_BYTES), type=_Kept)
        players = np.frombuffer(kept.archive, ARCHIVED)["player"].tolist()
        players += [
            player for record in read_audit(np.frombuffer(kept.audit, BYTE)) for player in record.players
        ]
        fits = len(kept.archive) == ladder.archive.rows.nbytes
        fits &= len(np.frombuffer(kept.floors, "<i2")) <= len(ladder.state.players)
    except (zlib.error, ValueError):
        fits = False
    if not fits or not all(0 <= player < len(ladder.state.players) for player in players):
        raise InputError("upgrade: what it keeps is damaged, or is another ladder's")
    return kept


def _upgrade(ladder: Ladder, kept: _Kept | None) -> None:
    notes, players, appearances = ladder.notes, ladder.state.players.rows, ladder.state.appearances.rows
    notes.first_settings, notes.configured = map(with_new_defaults, (notes.first_settings, notes.configured))
    for turn in notes.turns:
        turn.settings = turn.settings and with_new_defaults(turn.settings)
    # The first format did not record which id a match had named, so its merges cannot be undone.
    appearances["listed_as"], players["merged_via"], players["floor_before_merge"] = (
        appearances["player"],
        NONE,
        0,
    )
    adopt_engine(ladder)
    if kept:
        players["granted_floor"] = NO_FLOOR
    rate_afresh(ladder)
    if kept:
        floors = np.frombuffer(kept.floors, "<i2")
        players["floor"] = NO_FLOOR
        players["floor"][: len(floors)] = floors
        # Each match shows the floor that is kept, until the player's rating had earned it.
        for field in ("floor", "floor_after"):
            appearances[field] = np.minimum(appearances[field], players["floor"][appearances["player"]])
        ladder.archive = Table(np.frombuffer(kept.archive, ARCHIVED).copy())
        ladder.audit = Table(np.frombuffer(kept.audit, BYTE).copy())
        _count_past_seasons(ladder)


def _count_past_seasons(ladder: Ladder) -> None:
    matches, appearances = ladder.state.matches.rows, ladder.state.appearances.rows
    match_of = appearances["match"]
    seasons = np.where(matches["status"] & UNCOUNTED, NONE, matches["season"].astype(np.int64))[match_of]
    outcomes = outcomes_of(appearances, matches["sides"][match_of])
    for number, ended in enumerate(ladder.notes.seasons):
        archived, theirs = ladder.archive.rows[ended.first_row :][: ended.players], seasons == number
        for field, outcome in (("season_wins", WIN), ("season_losses", LOSS), ("season_draws", DRAW)):
            players = appearances["player"][theirs & (outcomes == outcome)]
            archived[field] = np.bincount(players, minlength=len(ladder.state.players))[archived["player"]]
