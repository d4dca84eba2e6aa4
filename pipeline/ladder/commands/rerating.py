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
from ladderline.pipeline.ladder.labels import Labels
from ladderline.pipeline.ladder.ladder import Ladder, read_audit
from ladderline.pipeline.ladder.offline import rate_afresh
from ladderline.pipeline.ladder.released import with_new_defaults
from ladderline.pipeline.rating.layouts import BANNED, NO_FLOOR, SELF_PLAY, UNCOUNTED, VOID
from ladderline.pipeline.rating.lineups import DRAW, LOSS, WIN, outcomes_of
from ladderline.pipeline.rating.tables import NONE, Table
from ladderline.schemas import limits
from ladderline.schemas.errors import InputError
from ladderline.schemas.events import Rerate, Upgrade

_ENVELOPE_BYTES = 4_096  # of a record, beside what it keeps
_MOST_KEPT_BYTES = 2**31


class _Kept(msgspec.Struct, array_like=True):
    floors: bytes
    archive: bytes
    audit: bytes
    labels: dict[str, list[str]]
    # With no older engine's results to keep, `floors` are the granted ones, and the rest are worked out.
    earned: bool
    clearing_turns: list[int]


def plan_upgrade(ladder: Ladder, command_id: str, record_bytes: int = limits.COMMAND_BYTES) -> list[Rerate]:
    """The records that upgrade a ladder of an older engine, to be sent in order. Changes nothing."""
    progress, packed = ladder.progress, zlib.compress(msgspec.msgpack.encode(_kept(ladder)))
    each = max(min(record_bytes, limits.COMMAND_BYTES) - _ENVELOPE_BYTES, 256) * 3 // 4  # it goes as base64
    starts = range(0, len(packed), each)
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
                packed[at : at + each],
            ),
        )
        for part, at in enumerate(starts)
    ]


def _kept(ladder: Ladder) -> _Kept:
    earned = ladder.notes.migrated
    return _Kept(
        ladder.state.players.rows["floor" if earned else "granted_floor"].tobytes(),
        ladder.archive.rows.tobytes(),
        ladder.audit.rows.tobytes(),
        {field: labels.names for field, labels in ladder.labels.items()},
        earned,
        [at for at, turn in enumerate(ladder.notes.turns) if not (earned or turn.keep_floors)],
    )


def completes_upgrade(ladder: Ladder, command: Rerate, upgrade: Upgrade) -> bool:
    """Takes in one part. One that is out of turn, overtaken by a command or not needed is passed over."""
    notes = ladder.notes
    if not notes.engine < upgrade.engine == ENGINE or upgrade.commands < len(ladder.command_fingerprints):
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
    notes.configured = with_new_defaults(notes.configured)
    ladder.follow_notes()


def rerate(ladder: Ladder, command: Rerate) -> Effect:
    before, progress = note_before(ladder), ladder.progress
    if upgrade := command.upgrade:
        _upgrade(ladder, _unpacked(ladder))
        progress.epoch, progress.revision = upgrade.epoch, upgrade.revision
        since = ladder.state.matches.rows["status"][upgrade.matches :]
        announced = (since & (BANNED | SELF_PLAY) == 0) | (since & VOID > 0)
        progress.sequence, progress.next_part = upgrade.sequence + int(announced.sum()), 0
    else:
        rate_afresh(ladder)
        progress.epoch += 1
    return Effect(before, in_ledger=True)


def _unpacked(ladder: Ladder) -> _Kept:
    packed = b"".join(ladder.notes.upgrade_parts)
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


def _upgrade(ladder: Ladder, kept: _Kept) -> None:
    notes, players, appearances = ladder.notes, ladder.state.players.rows, ladder.state.appearances.rows
    notes.first_settings = with_new_defaults(notes.first_settings)
    for at, turn in enumerate(notes.turns):
        turn.settings = turn.settings and with_new_defaults(turn.settings)
        turn.keep_floors = at not in kept.clearing_turns
    # The first format did not record which id a match had named, so its merges cannot be undone.
    appearances["listed_as"] = appearances["player"]
    players["merged_via"], players["floor_before_merge"] = NONE, 0
    floors = np.full(len(players), NO_FLOOR, np.int16)
    floors[: len(kept.floors) // 2] = np.frombuffer(kept.floors, "<i2")
    players["granted_floor"] = NO_FLOOR if kept.earned else floors
    _number_labels(ladder, kept.labels)
    adopt_engine(ladder)
    rate_afresh(ladder)
    if kept.earned:
        players["floor"] = players["granted_floor"] = floors
        # Each match shows the floor that is kept, until the player's rating had earned it.
        for field in ("floor", "floor_after"):
            appearances[field] = np.minimum(appearances[field], floors[appearances["player"]])
    ladder.archive = Table(np.frombuffer(kept.archive, ARCHIVED).copy())
    ladder.audit = Table(np.frombuffer(kept.audit, BYTE).copy())
    vars(ladder).pop("command_fingerprints", None)
    _count_past_seasons(ladder)


def _number_labels(ladder: Ladder, kept: dict[str, list[str]]) -> None:
    """The first engine also numbered those that only a match's replaced version had."""
    state = ladder.state
    for field, rows in (("map", state.matches), ("format", state.matches), ("race", state.appearances)):
        had = ladder.labels[field]
        labels = Labels(kept.get(field, [])[: had.limit], had.limit)
        rows.rows[field] = np.array(labels.numbers(["", *had.names])[0])[rows.rows[field]]
        had.names[:] = labels.names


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
