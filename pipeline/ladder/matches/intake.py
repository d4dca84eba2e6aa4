"""Takes matches in: works out their results, tells the repeats, and appends the new ones."""

import math

import numpy as np
from numpy.typing import NDArray

from ladderline.pipeline.compiled import inlined, kernel
from ladderline.pipeline.history import History
from ladderline.pipeline.ladder.matches.fingerprints import fingerprint
from ladderline.pipeline.ladder.matches.incoming import Incoming, hash_history
from ladderline.pipeline.ladder.state.ladder import Ladder
from ladderline.pipeline.ladder.state.match_ids import BARRED, NO_ROOM
from ladderline.pipeline.rating import layouts
from ladderline.pipeline.rating.lineups import lineup_of
from ladderline.pipeline.rating.tables import NONE, Row, Rows, View, blank, mark

# What became of a match. Its `verdict` is its status if it was stored, and otherwise one of these.
REPEAT, CONFLICT, FULL, SEALED = -1, -2, -3, -4
RECEIPT = np.dtype([("verdict", "i8"), ("played_at", "i8"), ("participants", "i8")])


def take_in(ladder: Ladder, incoming: Incoming, found: NDArray[np.int64]) -> Rows:
    """Gives a RECEIPT for each match. `found` is what `MatchIds.claim` made of their ids."""
    state, notes, receipts = ladder.state, ladder.notes, blank(len(found), RECEIPT)
    matches, appearances, stats = state.matches, state.appearances, state.stats
    added = _take_in(
        (*incoming, found, receipts),
        (
            matches.reserve(len(found)),
            appearances.reserve(len(incoming.seats)),
            stats.reserve(len(incoming.stats)),
        ),
        (
            len(matches),
            len(appearances),
            len(stats),
            notes.matches_without_extras,
            notes.matches_without_heroes,
        ),
        ladder.match_ids.ends.rows,
        state.players.view,
    )
    matches.lengthen(added[0])
    appearances.lengthen(added[1])
    stats.lengthen(added[2])
    return receipts


def fingerprints(history: History, *, extras: bool = True, races: bool = True) -> NDArray[np.uint32]:
    """As `fingerprints.fingerprint`, of each match."""
    found = np.empty(len(history), np.uint32)
    _fingerprint_each(*hash_history(history), extras, races, found)
    return found


@inlined
def _work_out(match: Row, seats: Rows) -> int:
    """Fills in the seats' ranks, results and parties, and says how many sides there are."""
    sides, first, all_left, all_favoured = seats[-1].side + 1, 0, True, True
    for at in range(len(seats)):
        all_left, all_favoured = all_left and seats[at].left, all_favoured and seats[at].advantage
        if at + 1 == len(seats) or seats[at + 1].side != seats[at].side:
            for seat in seats[first : at + 1]:
                seat.behind = math.inf if all_left else seat.behind  # a side that all left comes last
            first, all_left = at + 1, True
    if len(seats) == 2 and math.isnan(seats[0].points + seats[1].points):
        match.unscored = True
    parties = 0
    for at in range(len(seats)):
        seat, ahead, level, in_party = seats[at], 0, 0, False
        for other in range(len(seats)):
            if other == 0 or seats[other].side != seats[other - 1].side:
                ahead, level = (
                    ahead + (seats[other].behind < seat.behind),
                    level + (seats[other].behind == seat.behind),
                )
        seat.rank, seat.half_points = 1 + ahead, 2 * (sides - ahead) - level - 1
        seat.advantage &= not all_favoured
        if match.unscored:
            seat.points = seat.half_points / 2
        # A party is two or more on one side. They are numbered from 1, and anyone else has 0.
        for other in range(at + 1, len(seats) if seat.party and not seat.party_number else 0):
            if seats[other].party == seat.party and seats[other].side == seat.side:
                seats[other].party_number = seat.party_number = parties + 1
                in_party = True
        parties += in_party
    return sides  # type: ignore[no-any-return]


@inlined
def _count_stats(seats: Rows) -> int:
    count = 0
    for seat in seats:
        count += seat.stats
    return count


@kernel
def _fingerprint_each(
    matches: Rows, all_seats: Rows, all_stats: Rows, extras: bool, races: bool, found: NDArray[np.uint32]
) -> None:
    first_seat = first_stat = 0
    for at in range(len(matches)):
        seats = all_seats[first_seat : first_seat + matches[at].participants]
        _work_out(matches[at], seats)
        found[at] = fingerprint(matches[at], seats, all_stats[first_stat:], extras, races)
        first_seat, first_stat = first_seat + len(seats), first_stat + _count_stats(seats)


@kernel
def _take_in(
    given: tuple[Rows, Rows, Rows, NDArray[np.int64], Rows],
    stored: tuple[Rows, Rows, Rows],
    counts: tuple[int, int, int, int, int],
    id_ends: NDArray[np.uint32],
    players: View,
) -> tuple[int, int, int]:
    """Says how many matches, appearances and statistics it has written after those `stored`."""
    (incoming, all_seats, all_stats, found, receipts), (matches, appearances, stats) = given, stored
    row, appearance, stat, without_extras, without_heroes = counts
    first_seat = first_stat = 0
    for at in range(len(incoming)):
        match, receipt, known = incoming[at], receipts[at], found[at]
        seats, own_stats = all_seats[first_seat : first_seat + match.participants], all_stats[first_stat:]
        first_seat, first_stat = first_seat + len(seats), first_stat + _count_stats(seats)
        sides, extras = _work_out(match, seats), not 0 <= known < without_extras
        receipt.played_at, receipt.participants = match.played_at, len(seats)
        receipt.verdict = FULL if known == NO_ROOM else SEALED if known == BARRED else CONFLICT
        for attempt in range(2 if 0 <= known < without_heroes else 1):
            version = fingerprint(match, seats, own_stats, extras, attempt == 0)
            version = match.first_version if match.has_first_version else version
            if known >= 0 and matches[known].fingerprint == version:
                receipt.verdict = REPEAT
        if known == NONE:
            new = matches[row]
            new.fingerprint, new.id_end, new.sides = version, id_ends[min(row, len(id_ends) - 1)], sides
            new.first, new.first_stat = appearance, stat
            _write_match(match, seats, own_stats, new, stats)
            for seat in seats:
                _write_appearance(seat, row, appearance, appearances[appearance], players)
                appearance += 1
            mark_uncounted(new, appearances, players.rows)
            receipt.verdict, row, stat = new.status, row + 1, stat + new.stats
    return row - counts[0], appearance - counts[1], stat - counts[2]


@inlined
def _write_match(match: Row, seats: Rows, given_stats: Rows, new: Row, stats: Rows) -> None:
    new.played_at, new.importance, new.status = match.played_at, match.importance, match.status
    new.map, new.format, new.participants, new.unscored = match.map, match.format, len(seats), match.unscored
    read = 0
    for at in range(len(seats)):
        for given in given_stats[read : read + seats[at].stats]:
            if given.name:
                stat = stats[new.first_stat + new.stats]
                stat.value, stat.seat, stat.name, new.stats = given.value, at, given.name, new.stats + 1
        read += seats[at].stats


@inlined
def _write_appearance(seat: Row, match: int, number: int, own: Row, players: View) -> None:
    player = players.rows[seat.player]
    own.player, own.listed_as, own.match = seat.player, seat.listed_as, match
    own.previous, player.last_appearance = player.last_appearance, number
    own.side, own.rank, own.half_points, own.points = seat.side, seat.rank, seat.half_points, seat.points
    own.race, own.role, own.party, own.share = (
        seat.race,
        seat.role,
        seat.party_number,
        round(seat.share / layouts.SHARE_UNIT),
    )
    own.advantage, own.left, own.bot = seat.advantage, seat.left, seat.bot
    own.rating_before = own.rating_after = math.nan
    if seat.group:
        player.group = seat.group
    mark(players, np.int64(seat.player))  # type: ignore[arg-type]


@inlined
def mark_uncounted(match: Row, appearances: Rows, players: Rows) -> None:
    """Marks whether the match has a banned player, or one account twice."""
    match.status &= ~(layouts.BANNED | layouts.SELF_PLAY)
    lineup = lineup_of(match, appearances)
    for own in lineup:
        match.status |= layouts.BANNED * players[own.player].banned
        for other in lineup[: len(lineup) * (own.listed_as != own.player or len(lineup) == 2)]:
            if other.player == own.player and (other.listed_as != own.listed_as or other.side != own.side):
                match.status |= layouts.SELF_PLAY
