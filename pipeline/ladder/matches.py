"""Takes matches into a ladder: drops repeats, stores the rest, and rates those that count."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ladderline.pipeline.compiled import kernel
from ladderline.pipeline.history import History
from ladderline.pipeline.ladder.fingerprints import fingerprints
from ladderline.pipeline.ladder.ladder import Ladder
from ladderline.pipeline.ladder.runs import Runs, describe
from ladderline.pipeline.rating import engine, layouts
from ladderline.pipeline.rating.lineups import lineup_of
from ladderline.pipeline.rating.state import State
from ladderline.pipeline.rating.tables import NONE, Rows, Table, View, touch
from ladderline.schemas import limits

_CONFLICT = "match_id: conflict with an earlier match that has this id and different content"
_FULL = "match_id: the ladder is full; start another"
_UNCOUNTED = {
    layouts.BANNED: "sides: a player is banned, so the match is stored but not counted",
    layouts.SELF_PLAY: "sides: two players are one merged account, so the match is stored but not counted",
}


class Stored(NamedTuple):
    """What became of a run of matches, before any is rated."""

    places: Sequence[int]  # of the new ones, in the run
    rows: NDArray[np.int64]  # where those were stored
    refusals: list[tuple[int, str]]  # a place in the run, and the reason
    repeats: int


class Played(NamedTuple):
    """As Stored, once they are rated."""

    places: Sequence[int]
    rows: NDArray[np.int64]
    refusals: list[tuple[int, str]]
    repeats: int
    match_ids: list[str]  # of the new ones
    accounts: list[str]  # for each of their appearances
    rated: int  # how many of them count
    steps: Rows  # one for each appearance in those
    dropped_labels: int  # maps, races, formats and statistics that were past the ladder's limits


Rate = Callable[[State, NDArray[np.int64]], Rows]


def play(ladder: Ladder, history: History, rate: Rate = engine.rate) -> Played:
    """Stores and rates. The outcome is the same however a history is cut into calls."""
    return play_each(Runs([ladder], history, [len(history)]), rate)[0]


def play_each(runs: Runs, rate: Rate = engine.rate) -> list[Played]:
    dropped, played = [ladder.notes.dropped_labels for ladder in runs.ladders], []
    new, outcomes = _store_each(runs)
    match_ids, players = new.history.match_id, new.history.participants.player
    for (ladder, matches, seats), (stored, status), before in zip(new, outcomes, dropped, strict=True):
        state, roster, counted, accounts = ladder.state, ladder.roster, stored.rows, players[seats]
        if status & layouts.UNCOUNTED:
            statuses = state.matches.rows["status"][counted]
            for bit, reason in _UNCOUNTED.items():
                stored.refusals.extend(
                    (stored.places[at], reason) for at in np.flatnonzero(statuses & bit).tolist()
                )
            counted = counted[statuses & layouts.UNCOUNTED == 0]
        if roster.aliases:
            accounts = [roster.ids[roster.rows[player]] for player in accounts]
        ranked_since = state.ranked_since
        steps = rate(state, counted)
        if (
            now := state.ranked_since
        ) != ranked_since:  # some who did not play have left the ranks, or are back
            _touch_between(state.players.view, min(now, ranked_since), max(now, ranked_since))
        ladder.progress.unsolved |= len(steps) > 0
        lost = ladder.notes.dropped_labels - before
        played.append(Played(*stored, match_ids[matches], accounts, len(counted), steps, lost))
    return played


@kernel
def _touch_between(players: View, since: int, until: int) -> None:
    for player in range(players.tally[0].rows):
        if since <= players.rows[player].clock < until:
            touch(players, player)


def store(ladder: Ladder, history: History) -> Stored:
    """Appends the new matches, unrated."""
    return _store_each(Runs([ladder], history, [len(history)]))[1][0][0]


def _store_each(runs: Runs) -> tuple[Runs, list[tuple[Stored, int]]]:
    """Gives the new matches. With each ladder's outcome comes every bit of status that any of its own has."""
    prints = fingerprints(runs.history)
    admitted = [_admit(ladder, runs.history, prints, matches) for ladder, matches, _ in runs]
    new, counts = runs, [len(places) for places, _ in admitted]
    if counts != runs.counts:
        kept = [
            run.start + at for (_, run, _), (places, _) in zip(runs, admitted, strict=True) for at in places
        ]
        new, prints = Runs(runs.ladders, runs.history.take(kept), counts), prints[kept]
    matches = np.zeros(len(prints), layouts.MATCH)
    matches["fingerprint"] = prints
    if any(ladder.notes.waiting for ladder in new.ladders):
        new = _with_waiting_commands(new, matches)
    appearances, stats = describe(new, matches)

    outcomes, id_ends, match_ids = [], matches["id_end"], new.history.match_id
    all_matches, all_seats, all_stats = map(Table, (matches, appearances, stats))
    stat_cuts = [*matches["first_stat"].tolist(), len(stats)] if len(stats) else []
    for (ladder, run, seats), (places, refusals), given in zip(new, admitted, runs.counts, strict=True):
        state = ladder.state
        first, first_seat, first_stat = len(state.matches), len(state.appearances), len(state.stats)
        id_ends[run] = ladder.match_ids.add(match_ids[run])
        state.matches.extend_raw(all_matches.raw(run.start, run.stop))
        state.appearances.extend_raw(all_seats.raw(seats.start, seats.stop))
        if stat_cuts:
            state.stats.extend_raw(all_stats.raw(stat_cuts[run.start], stat_cuts[run.stop]))
        rows = np.arange(first, len(state.matches))
        tables = state.matches.rows, state.appearances.rows, state.players.view
        status = _place(*tables, rows, first_seat, first_stat)
        outcomes.append((Stored(places, rows, refusals, given - len(places) - len(refusals)), status))
    return new, outcomes


@kernel
def _place(
    matches: Rows, appearances: Rows, players: View, rows: NDArray[np.int64], first: int, first_stat: int
) -> int:
    """Ties appended rows to each other and to their players. Returns every bit of status that any has."""
    link(players.rows, appearances, first)
    status = 0
    for row in rows:
        match = matches[row]
        match.first, match.first_stat = first, first_stat
        first, first_stat = first + match.participants, first_stat + match.stats
        for own in lineup_of(match, appearances):
            own.match = row
            touch(players, own.player)
    mark_uncounted(matches, appearances, players.rows, rows)
    for row in rows:
        status |= matches[row].status
    return status


def _admit(
    ladder: Ladder, history: History, prints: NDArray[np.uint32], run: slice
) -> tuple[Sequence[int], list[tuple[int, str]]]:
    """The places in the run of the matches to store, and the refusals."""
    state, match_ids = ladder.state, history.match_id[run]
    stored = ladder.match_ids.find(match_ids)
    room = min(
        limits.MATCHES - len(state.matches),
        (limits.MATCH_ID_TOTAL_BYTES - len(ladder.match_ids.text)) // limits.ID_BYTES,
        (limits.APPEARANCES - len(state.appearances)) // limits.PARTICIPANTS,
    )
    if max(stored.data, default=NONE) == NONE and len(set(match_ids)) == len(match_ids) <= room:
        return range(len(match_ids)), []

    known, prints, sizes = np.flatnonzero(stored != NONE), prints[run], history.sizes[run]
    first_versions = state.matches.rows["fingerprint"][stored[known]].tolist()
    seen = dict(zip((match_ids[place] for place in known.tolist()), first_versions, strict=True))
    if len(old := known[stored[known] < (ladder.notes.released_matches or 0)]):
        prints = prints.copy()  # before the upgrade, extras were ignored
        prints[old] = fingerprints(history.take(run.start + old), extras=False)
    places: list[int] = []
    refusals = []
    id_bytes, seats = len(ladder.match_ids.text), len(state.appearances)
    for place, (match_id, fingerprint) in enumerate(zip(match_ids, prints.tolist(), strict=True)):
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
            id_bytes, seats = id_bytes + len(match_id.encode()), seats + int(sizes[place])
    return places, refusals


def _with_waiting_commands(runs: Runs, matches: Rows) -> Runs:
    """The matches as commands that came before them have corrected them. Marks what they voided."""
    history, corrected = runs.history, {}
    for ladder, run, _ in runs:
        for place, match_id in enumerate(history.match_id[run], run.start):
            if waiting := ladder.notes.waiting.pop(match_id, None):
                ladder.notes_changed = True
                status = layouts.VOID * waiting.void + layouts.CORRECTED * bool(waiting.result)
                matches["status"][place] = status
                if waiting.result:
                    corrected[place] = waiting.result
    if not corrected:
        return runs
    order = np.arange(len(history))
    order[list(corrected)] = len(history) + np.arange(len(corrected))
    both = History.joined([history, History.of(list(corrected.values()))])
    return Runs(runs.ladders, both.take(order), runs.counts)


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
