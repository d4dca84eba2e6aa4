"""Matches with their text turned into numbers, ready for `intake`.

Only a match that is new enrols players and labels. Of any other, the hashes are enough to tell a repeat.
"""

import math
import struct
from collections.abc import Callable, Iterable, Sequence
from functools import partial
from itertools import compress
from typing import Any, NamedTuple
from zlib import crc32

import numpy as np
from numpy.typing import NDArray

from ladderline.pipeline.history import History, to_micros
from ladderline.pipeline.ladder.state.labels import label_hash
from ladderline.pipeline.ladder.state.ladder import Ladder
from ladderline.pipeline.rating.layouts import UNRATED
from ladderline.pipeline.rating.tables import Rows
from ladderline.schemas.events import Result


def _layout(given: str, worked_out: str = "") -> tuple[np.dtype[Any], Callable[..., bytes]]:
    """From `name:type` words, with the types of `struct`. Also gives what packs a row's `given` fields."""
    fields = [tuple(field.split(":")) for field in (*given.split(), *worked_out.split())]
    layout = np.dtype([(name, f"<{kind}") for name, kind in fields])
    packed = "<" + "".join(kind for _, kind in fields[: len(given.split())])
    return layout, struct.Struct(f"{packed}{layout.itemsize - struct.calcsize(packed)}x").pack


_MATCH, _pack_match = _layout(
    "played_at:q importance:d map_hash:I format_hash:I map:H format:H participants:B status:B unscored:?",
    "first_version:I has_first_version:?",  # a fingerprint to store in place of its own
)
# `behind` is the side's rank or less its score, and `party` any number that its members share, or 0.
_SEAT, _pack_seat = _layout(
    "id_hash:I race_hash:I player:i listed_as:i race:H role:B group:H party:I share:d left:? bot:? stats:B "
    "side:B behind:d points:d advantage:?",
    "rank:B half_points:H party_number:B hash:Q",
)
_STAT, _pack_stat = _layout("name_hash:I name:B value:d")


class Incoming(NamedTuple):
    matches: Rows
    seats: Rows
    stats: Rows


def number_results(ladder: Ladder, results: Sequence[Result], are_new: Iterable[bool]) -> Incoming:
    """For results that `schemas.decoding` has accepted."""
    matches, seats, stats = bytearray(), bytearray(), bytearray()
    account_of, aliases, number = ladder.roster.account, ladder.roster.aliases, ladder.number
    parties: dict[str, int] = {}
    for result, is_new in zip(results, are_new, strict=True):
        by_score, count = result.is_decided_by_score, 0
        for side_number, side in enumerate(result.sides):
            points = math.nan if side.score is None else side.score
            outcome = side_number, -points if by_score else side.rank, points, side.advantage
            count += len(side.players)
            for player in side.players:
                account = listed_as = race = role = group = 0
                if is_new:
                    account = account_of(player.id)
                    listed_as = aliases.get(player.id, account)
                    race = number("race", player.race) if player.race else 0
                    role = number("role", player.role) if player.role else 0
                    group = number("group", player.group) if player.group else 0
                    if player.name:
                        ladder.follow_name(account, player.name)
                for name, value in player.stats.items() if player.stats else ():
                    stats += _pack_stat(label_hash(name), number("stat", name) if is_new else 0, value)
                seats += _pack_seat(
                    crc32(player.id.encode()),
                    label_hash(player.race) if player.race else 0,
                    account,
                    listed_as,
                    race,
                    role,
                    group,
                    parties.setdefault(player.party, len(parties) + 1) if player.party else 0,
                    1.0 if player.share is None else player.share,
                    player.left,
                    player.bot,
                    len(player.stats) if player.stats else 0,
                    *outcome,
                )
        matches += _pack_match(
            to_micros(result.played_at),
            1.0 if result.importance is None else result.importance,
            label_hash(result.map) if result.map else 0,
            label_hash(result.format) if result.format else 0,
            number("map", result.map) if result.map and is_new else 0,
            number("format", result.format) if result.format and is_new else 0,
            count,
            UNRATED if result.rated is False else 0,
            False,
        )
    ladder.seat_newcomers()
    return Incoming(np.frombuffer(matches, _MATCH), np.frombuffer(seats, _SEAT), np.frombuffer(stats, _STAT))


def hash_history(history: History) -> Incoming:
    """The matches with hashes in place of their text, and no numbers. That is enough to tell a repeat."""
    each = history.participants
    matches, seats = np.zeros(len(history), _MATCH), np.zeros(len(each), _SEAT)
    matches["played_at"], matches["importance"] = history.played_at, history.importance
    matches["participants"], matches["status"] = history.sizes, UNRATED * ~history.rated
    matches["map_hash"], matches["format_hash"] = _hashes(history.map), _hashes(history.format)
    matches["unscored"] = history.unscored
    seats["id_hash"] = np.fromiter(map(crc32, map(str.encode, each.player)), np.uint32, len(each))
    seats["race_hash"], seats["stats"] = _hashes(each.race), each.stats.counts
    seats["behind"], seats["points"] = each.rank, each.score
    for field in ("share", "left", "bot", "side", "advantage"):
        seats[field] = getattr(each, field)
    if any(each.party):
        parties = {party: number for number, party in enumerate(dict.fromkeys(["", *each.party]))}
        seats["party"] = list(map(parties.__getitem__, each.party))
    stats = np.zeros(len(each.stats.name), _STAT)
    stats["name_hash"], stats["value"] = _hashes(each.stats.name), each.stats.value
    return Incoming(matches, seats, stats)


def number_history(ladder: Ladder, history: History, are_new: NDArray[np.bool_]) -> Incoming:
    """As `number_results`, for matches that are columns already."""
    incoming, each = hash_history(history), history.participants
    matches, seats, stats = incoming
    seated = are_new.repeat(history.sizes)
    for rows, new, field, kind, labels in (
        (matches, are_new, "map", "map", history.map),
        (matches, are_new, "format", "format", history.format),
        (seats, seated, "race", "race", each.race),
        (seats, seated, "role", "role", each.role),
        (seats, seated, "group", "group", each.group),
        (stats, seated.repeat(each.stats.counts), "name", "stat", each.stats.name),
    ):
        if any(labels):
            rows[field][new] = list(map(partial(ladder.number, kind), compress(labels, new.tolist())))
    ids = list(compress(each.player, seated.tolist()))
    seats["player"][seated] = accounts = ladder.enrol(ids)
    seats["listed_as"][seated] = list(map(ladder.roster.aliases.get, ids, accounts))
    for account, name in zip(accounts, compress(each.name, seated.tolist()), strict=True):
        if name:
            ladder.follow_name(account, name)
    return incoming


def _hashes(labels: list[str]) -> NDArray[np.uint32]:
    return np.fromiter(map(label_hash, labels), np.uint32, len(labels))
