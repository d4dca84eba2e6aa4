"""Takes matches into a ladder: drops repeats, stores the rest, and rates those that count."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import numpy as np
from numpy.typing import NDArray

from ladderline.pipeline.compiled import kernel
from ladderline.pipeline.history import History, starts_of
from ladderline.pipeline.ladder.fingerprints import fingerprints
from ladderline.pipeline.ladder.ladder import Ladder
from ladderline.pipeline.ladder.sides import half_points_of, parties_of, shares_of
from ladderline.pipeline.rating import engine, layouts
from ladderline.pipeline.rating.lineups import lineup_of
from ladderline.pipeline.rating.tables import NONE, Rows
from ladderline.schemas import limits

_CONFLICT = "match_id: conflict with an earlier match that has this id and different content"
_FULL = "match_id: the ladder is full; start another"
_UNCOUNTED = {
    layouts.BANNED: "sides: a player is banned, so the match is stored but not counted",
    layouts.SELF_PLAY: "sides: two players are one merged account, so the match is stored but not counted",
}


@dataclass(frozen=True)
class Played:
    """What became of a run of matches."""

    rows: NDArray[np.int64]  # where the new ones were stored
    match_ids: list[str]
    steps: Rows  # one for each appearance in a new match that counts
    refusals: list[tuple[int, str]]  # a place in the run, and the reason
    repeats: int
    places: list[int]  # of the new ones, in the run
    dropped_labels: int = 0  # maps, races, formats and statistics that were past the ladder's limits


def play(ladder: Ladder, history: History, rate: Callable[[NDArray[np.int64]], Rows] | None = None) -> Played:
    """Stores and rates. The outcome is the same however a history is cut into calls.

    `rate` stands in for `engine.rate`.
    """
    state, dropped, ranked_since = ladder.state, ladder.notes.dropped_labels, ladder.state.ranked_since
    places, rows, refusals, repeats = store(ladder, history)
    status = ladder.state.matches.rows["status"][rows]
    for bit, reason in _UNCOUNTED.items():
        refusals += [(places[at], reason) for at in np.flatnonzero(status & bit).tolist()]
    steps = (rate or partial(engine.rate, state))(rows[status & layouts.UNCOUNTED == 0])
    if (now := state.ranked_since) != ranked_since:  # some who did not play have left the ranks, or are back
        clocks = state.players.rows["clock"]
        state.players.touch(np.flatnonzero((clocks >= now) != (clocks >= ranked_since)))
    ladder.progress.unsolved |= len(steps) > 0
    match_ids = [history.match_id[place] for place in places]
    return Played(rows, match_ids, steps, refusals, repeats, places, ladder.notes.dropped_labels - dropped)


def store(
    ladder: Ladder, history: History
) -> tuple[list[int], NDArray[np.int64], list[tuple[int, str]], int]:
    """Appends the new matches, unrated. Returns their places and rows, the refusals, and the repeats."""
    prints = fingerprints(history)
    places, refusals = _admit(ladder, history, prints)
    repeats = len(history) - len(places) - len(refusals)
    if len(places) < len(history):
        history, prints = history.take(places), prints[places]
    state = ladder.state
    rows, seats = np.arange(len(state.matches), len(state.matches) + len(history)), len(state.appearances)
    matches = state.matches.add(len(history))
    matches["fingerprint"], matches["id_end"] = prints, ladder.match_ids.add(history.match_id)
    if ladder.notes.waiting:
        history = _with_waiting_commands(ladder, history, matches)
    appearances, stats = describe(ladder, matches, history)
    matches["first"] += seats
    matches["first_stat"] += len(state.stats)
    appearances["match"] = np.repeat(rows, history.sizes)
    state.appearances.extend(appearances)
    state.stats.extend(stats)
    mark_uncounted(state.matches.rows, state.appearances.rows, state.players.rows, rows)
    link(state.players.rows, state.appearances.rows, seats)
    state.players.touch(appearances["player"])
    return places, rows, refusals, repeats


def _admit(
    ladder: Ladder, history: History, prints: NDArray[np.uint32]
) -> tuple[list[int], list[tuple[int, str]]]:
    """The places of the matches to store, and the refusals."""
    state, stored = ladder.state, ladder.match_ids.find(history.match_id)
    room = min(
        limits.MATCHES - len(state.matches),
        (limits.MATCH_ID_TOTAL_BYTES - len(ladder.match_ids.text)) // limits.ID_BYTES,
        (limits.APPEARANCES - len(state.appearances)) // limits.PARTICIPANTS,
    )
    if (stored == NONE).all() and len(set(history.match_id)) == len(history) <= room:
        return list(range(len(history))), []

    known = np.flatnonzero(stored != NONE)
    first_versions = state.matches.rows["fingerprint"][stored[known]].tolist()
    seen = dict(zip((history.match_id[place] for place in known.tolist()), first_versions, strict=True))
    if len(old := known[stored[known] < (ladder.notes.released_matches or 0)]):
        prints = prints.copy()  # before the upgrade, extras were ignored
        prints[old] = fingerprints(history.take(old), extras=False)
    places: list[int] = []
    refusals = []
    id_bytes, seats = len(ladder.match_ids.text), len(state.appearances)
    for place, (match_id, fingerprint) in enumerate(zip(history.match_id, prints.tolist(), strict=True)):
        if match_id in seen:
            if seen[match_id] != fingerprint:
                refusals.append((place, _CONFLICT))
        elif (
            len(state.matches) + len(places) >= limits.MATCHES
            or id_bytes + limits.ID_BYTES > limits.MATCH_ID_TOTAL_BYTES
            or seats + limits.PARTICIPANTS > limits.APPEARANCES
        ):
            refusals.append((place, _FULL))
        else:
            seen[match_id] = fingerprint
            places.append(place)
            id_bytes, seats = id_bytes + len(match_id.encode()), seats + int(history.sizes[place])
    return places, refusals


def _with_waiting_commands(ladder: Ladder, history: History, matches: Rows) -> History:
    """The history as commands that came before its matches have corrected it. Marks what they voided."""
    corrected = {}
    for place, match_id in enumerate(history.match_id):
        if waiting := ladder.notes.waiting.pop(match_id, None):
            ladder.notes_changed = True
            matches["status"][place] = layouts.VOID * waiting.void + layouts.CORRECTED * bool(waiting.result)
            if waiting.result:
                corrected[place] = waiting.result
    if not corrected:
        return history
    order = np.arange(len(history))
    order[list(corrected)] = len(history) + np.arange(len(corrected))
    return History.joined([history, History.of(list(corrected.values()))]).take(order)


def describe(ladder: Ladder, matches: Rows, history: History) -> tuple[Rows, Rows]:
    """Writes what `history` says into `matches`, and returns their APPEARANCE and STAT rows.

    Enrols its players and numbers its labels. `first` and `first_stat` count from the rows returned.
    """
    each, starts, roster = history.participants, history.starts, ladder.roster
    matches["played_at"], matches["importance"] = history.played_at, history.importance
    matches["map"], matches["format"] = (
        ladder.number("map", history.map),
        ladder.number("format", history.format),
    )
    matches["first"], matches["participants"], matches["sides"] = starts[:-1], history.sizes, history.sides
    matches["status"] = matches["status"] & ~np.uint8(layouts.UNRATED) | layouts.UNRATED * ~history.rated

    ladder.enrol(each.player)
    appearances = np.zeros(len(each), layouts.APPEARANCE)
    appearances["player"] = appearances["listed_as"] = players = list(
        map(roster.rows.__getitem__, each.player)
    )
    if roster.aliases:
        appearances["listed_as"] = list(map(roster.aliases.get, each.player, players))
    for player, name in zip(players, each.name, strict=True) if any(each.name) else ():
        if name and roster.names[player] != name and not ladder.keeps_name(player):
            roster.rename(player, name)
    appearances["race"], appearances["points"] = ladder.number("race", each.race), each.score
    appearances["half_points"], appearances["share"] = half_points_of(history), shares_of(history)
    appearances["party"] = parties_of(history)
    for field in ("side", "rank", "advantage", "left", "bot"):
        appearances[field] = getattr(each, field)
    appearances["rating_before"] = appearances["rating_after"] = np.nan

    stats = np.zeros(len(each.stats.name), layouts.STAT)
    matches["first_stat"] = matches["stats"] = 0
    if len(stats):
        owners = np.repeat(np.arange(len(each)), each.stats.counts)
        match_of = history.match_of[owners]
        stats["name"], stats["value"] = ladder.number("stat", each.stats.name), each.stats.value
        stats["seat"], named = owners - starts[match_of], stats["name"] > 0
        stats, matches["stats"] = stats[named], np.bincount(match_of[named], minlength=len(history))
        matches["first_stat"] = starts_of(matches["stats"])[:-1]
    return appearances, stats


@kernel
def mark_uncounted(matches: Rows, appearances: Rows, players: Rows, rows: NDArray[np.int64]) -> None:
    """Marks which of the matches have a banned player, or one account twice."""
    for row in rows:
        match = matches[row]
        match.status &= ~(layouts.BANNED | layouts.SELF_PLAY)
        lineup = lineup_of(match, appearances)
        for own in lineup:
            match.status |= layouts.BANNED * players[own.player].banned
            for other in lineup[: len(lineup) * (own.listed_as != own.player or len(lineup) == 2)]:
                if other.player == own.player and (
                    other.listed_as != own.listed_as or other.side != own.side
                ):
                    match.status |= layouts.SELF_PLAY


@kernel
def link(players: Rows, appearances: Rows, start: int) -> None:
    """Adds the appearances from `start` on to their players' lists."""
    for at in range(start, len(appearances)):
        player = players[appearances[at].player]
        appearances[at].previous = player.last_appearance
        player.last_appearance = at


def matches_of(ladder: Ladder, accounts: list[int]) -> NDArray[np.int64]:
    """Every stored match of each of the accounts."""
    appearances = ladder.state.appearances.rows
    last = ladder.state.players.rows["last_appearance"][accounts]
    rows = np.empty(_list_matches(appearances, last, np.empty(0, np.int64)), np.int64)
    _list_matches(appearances, last, rows)
    return rows


@kernel
def _list_matches(appearances: Rows, last: NDArray[np.int32], rows: NDArray[np.int64]) -> int:
    """Fills as much of `rows` as there is, and says how much is needed."""
    count = 0
    for start in last:
        at = start
        while at != NONE:
            if count < len(rows):
                rows[count] = appearances[at].match
            count, at = count + 1, appearances[at].previous
    return count
