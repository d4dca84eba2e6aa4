"""Takes matches into a ladder: drops repeats, stores the rest, and rates those that count."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from ladderline.pipeline.compiled import kernel
from ladderline.pipeline.history import History
from ladderline.pipeline.ladder.fingerprints import fingerprints
from ladderline.pipeline.ladder.ladder import Ladder
from ladderline.pipeline.rating import engine, layouts
from ladderline.pipeline.rating.tables import NONE, Rows
from ladderline.schemas import limits
from ladderline.schemas.errors import InputError

_CONFLICT = "match_id: conflict with an earlier match that has this id and different content"
_FULL = "match_id: the ladder is full; start another"
_UNCOUNTED = {
    layouts.BANNED: "sides: a player is banned, so the match is stored but not counted",
    layouts.SELF_PLAY: "sides: both players are one merged account, so the match is stored but not counted",
}


@dataclass(frozen=True)
class Played:
    """What became of a run of matches."""

    rows: NDArray[np.int64]  # where the new ones were stored
    match_ids: list[str]
    steps: Rows  # two for each new match that counts
    refusals: list[tuple[int, str]]  # a place in the run, and the reason
    repeats: int
    places: list[int]  # of the new ones, in the run


def play(ladder: Ladder, history: History) -> Played:
    """Stores and rates. The outcome is the same however a history is cut into calls."""
    places, rows, refusals, repeats = store(ladder, history)
    status = ladder.state.matches.rows["status"][rows]
    for bit, reason in _UNCOUNTED.items():
        refusals += [(places[at], reason) for at in np.flatnonzero(status & bit).tolist()]
    steps = engine.rate(ladder.state, rows[status & layouts.UNCOUNTED == 0])
    ladder.progress.unsolved |= len(steps) > 0
    return Played(rows, [history.match_id[place] for place in places], steps, refusals, repeats, places)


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
    first = len(state.matches)
    rows = np.arange(first, first + len(history))
    matches = state.matches.add(len(history))
    matches["fingerprint"], matches["participants"] = prints, 2
    matches["id_end"] = ladder.match_ids.add(history.match_id)
    appearances = state.appearances.add(2 * len(history))
    appearances["rating_before"] = appearances["rating_after"] = np.nan
    appearances["side"][1::2] = 1
    if ladder.notes.waiting:
        history = _with_waiting_commands(ladder, history, matches)
    describe(ladder, rows, history)
    link(state.players.rows, state.appearances.rows, 2 * first)
    state.players.touch(appearances["player"])
    return places, rows, refusals, repeats


def _admit(
    ladder: Ladder, history: History, prints: NDArray[np.uint32]
) -> tuple[list[int], list[tuple[int, str]]]:
    """The places of the matches to store, whose labels it numbers, and the refusals."""
    stored = ladder.match_ids.find(history.match_id)
    room = min(
        limits.MATCHES - len(ladder.state.matches),
        (limits.MATCH_ID_TOTAL_BYTES - len(ladder.match_ids.text)) // limits.ID_BYTES,
    )
    if (stored == NONE).all() and len(set(history.match_id)) == len(history) <= room:
        try:
            ladder.learn_labels(history)
            return list(range(len(history))), []
        except InputError:
            pass  # the loop below finds which matches are past the limit

    known = np.flatnonzero(stored != NONE)
    first_versions = ladder.state.matches.rows["fingerprint"][stored[known]].tolist()
    seen = dict(zip((history.match_id[place] for place in known.tolist()), first_versions, strict=True))
    places: list[int] = []
    refusals = []
    id_bytes = len(ladder.match_ids.text)
    for place, (match_id, fingerprint) in enumerate(zip(history.match_id, prints.tolist(), strict=True)):
        try:
            if match_id in seen:
                if seen[match_id] != fingerprint:
                    raise InputError(_CONFLICT)
                continue
            if (
                len(ladder.state.matches) + len(places) >= limits.MATCHES
                or id_bytes + limits.ID_BYTES > limits.MATCH_ID_TOTAL_BYTES
            ):
                raise InputError(_FULL)
            if _has_new_label(ladder, history, place):
                ladder.learn_labels(history[place : place + 1])
        except InputError as error:
            refusals.append((place, str(error)))
        else:
            seen[match_id] = fingerprint
            places.append(place)
            id_bytes += len(match_id.encode())
    return places, refusals


def _has_new_label(ladder: Ladder, history: History, place: int) -> bool:
    return None in (
        ladder.maps.find(history.map[place]),
        ladder.races.find(history.race_a[place]),
        ladder.races.find(history.race_b[place]),
        ladder.formats.find(history.format[place]),
    )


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
    return History.of(
        [corrected.get(place, event) for place, event in enumerate(history.events(ladder.name))]
    )


def describe(ladder: Ladder, rows: NDArray[np.int64], history: History) -> None:
    """Writes what `history` says into the stored matches `rows`. Its labels already have numbers."""
    matches, appearances, roster = ladder.state.matches.rows, ladder.state.appearances.rows, ladder.roster
    matches["played_at"][rows] = history.played_at
    matches["importance"][rows] = history.importance
    matches["map"][rows] = ladder.maps.numbers(history.map)
    matches["format"][rows] = ladder.formats.numbers(history.format)

    ids = _alternating(history.player_a, history.player_b)
    ladder.enrol(ids)
    players = list(map(roster.rows.__getitem__, ids))
    for player, name in zip(players, _alternating(history.name_a, history.name_b), strict=True):
        if name and not ladder.state.players.view.rows["erased"][player]:
            roster.rename(player, name)
    a, b, half_points = 2 * rows, 2 * rows + 1, 2 * history.result
    for field, of_a, of_b in (
        ("player", players[::2], players[1::2]),
        ("race", ladder.races.numbers(history.race_a), ladder.races.numbers(history.race_b)),
        ("points", history.score_a, history.score_b),
        ("half_points", half_points, 2 - half_points),
        ("advantage", history.advantage > 0, history.advantage < 0),
    ):
        appearances[field][a], appearances[field][b] = of_a, of_b
    mark_uncounted(ladder, rows)


def _alternating(first: list[str], second: list[str]) -> list[str]:
    both = first + second
    both[::2], both[1::2] = first, second
    return both


def mark_uncounted(ladder: Ladder, rows: NDArray[np.int64]) -> None:
    """Marks which of the matches have a banned player, or one account on both sides."""
    state = ladder.state
    a, b = state.appearances.rows["player"][2 * rows], state.appearances.rows["player"][2 * rows + 1]
    banned, status = state.players.rows["banned"], state.matches.rows["status"]
    kept = status[rows] & (layouts.VOID | layouts.CORRECTED)
    status[rows] = kept + layouts.BANNED * (banned[a] | banned[b]) + layouts.SELF_PLAY * (a == b)


@kernel
def link(players: Rows, appearances: Rows, start: int) -> None:
    """Adds the appearances from `start` on to their players' lists."""
    for at in range(start, len(appearances)):
        player = players[appearances[at].player]
        appearances[at].previous = player.last_appearance
        player.last_appearance = at
