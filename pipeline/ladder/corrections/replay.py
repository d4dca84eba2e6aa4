"""The one replay: it rates the stored history again from a checkpoint, a page at a time.

It is told again what each solve said at the time, so with the history unchanged it changes nothing.
"""

from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray

from ladderline.pipeline.history import starts_of
from ladderline.pipeline.ladder.standings.changes import Before
from ladderline.pipeline.ladder.state.documents import Turn
from ladderline.pipeline.ladder.state.ladder import Ladder
from ladderline.pipeline.ladder.state.order import first_place, rating_order, turn_places
from ladderline.pipeline.rating import engine, layouts
from ladderline.pipeline.rating.lineups import lineups_of
from ladderline.pipeline.rating.seasons import start_season
from ladderline.pipeline.rating.stands import is_active
from ladderline.pipeline.rating.state import State
from ladderline.pipeline.rating.tables import NONE, Rows, bytes_of, differing, distinct, take

PAGE = 16_384  # matches, which take a few hundredths of a second

# What rating notes in a match and in its appearances, for solves and metrics to read, with their units.
_OF_MATCH = {"weight": 1, "season": 1}
_OF_APPEARANCE = {"expected": 1, "offset": 1, "weight": 1, "swap": layouts.SWAP_UNIT}
# A correction nudges those of every later match. Before the latest so many, they are stored again only if one
# is this far out: at a twentieth of it, one ban rewrites half of a history. No skill or rating reads them.
_EXACT_MATCHES, _SLIGHT = 50_000, 0.02
_SEED = ("seed", "seed_shift", "seed_variance", "seed_matches")
WITHOUT_PLAYERS = ("ladder", "pairs", "ladder_weights", "player_weights")  # the other tables that it learns
_NO_ROWS = np.zeros(0, np.int64)


def take_turn(state: State, turn: Turn) -> None:
    if turn.settings:
        state.checkpoints.forget()
        state.use(turn.settings)
        state.start_again(np.arange(len(state.players)))  # who then show the deviation that they start from
    else:
        start_season(state, turn.soft_reset, keep_peaks=turn.keep_floors)
    state.ladder.touch_all()


def pages(ladder: Ladder, order: NDArray[np.int64]) -> Iterator[tuple[NDArray[np.int64], Rows]]:
    """Runs of the rows in `order`, each with a copy of its matches."""
    for start in range(0, len(order), PAGE):
        yield order[start : start + PAGE], take(ladder.state.matches.rows, order[start : start + PAGE])


class Replay:
    """Takes a `state` forward through a ladder's history. It can stop anywhere, and go on as matches arrive.

    With no `state`, it starts from `first_state`, and only `finish` changes the ladder. Matches in
    `flipped` are taken to count if they do not, and the reverse. `matches` is how many the ladder had when
    the correction came.
    """

    def __init__(
        self, ladder: Ladder, matches: int, state: State | None = None, flipped: NDArray[np.int64] = _NO_ROWS
    ) -> None:
        self.state, self.flipped = state or first_state(ladder), flipped
        self._turns = [] if state else turn_places(ladder)  # a checkpoint comes after the last
        self._order, self._start = rating_order(ladder, self.state.place), self.state.place
        self._exact_from = matches - _EXACT_MATCHES
        self._revisions: list[tuple[NDArray[np.int64], list[Rows], list[Rows]]] = []

    def advance(self, ladder: Ladder, count: int) -> None:
        """By `count` matches, or to the last."""
        state, matches = self.state, len(ladder.state.matches)
        state.add_players(len(ladder.state.players) - len(state.players))
        stop = min(state.place + count, matches)
        if stop > (known := self._start + len(self._order)):
            self._order = np.concatenate([self._order, np.arange(known, matches)])
        while self._turns and self._turns[0][0] <= stop:
            place, turn = self._turns.pop(0)
            self._rate_to(ladder, place)
            take_turn(state, turn)
        self._rate_to(ladder, stop)
        none = engine.record_of(ladder.state)  # for what came after the last of those matches
        engine.rate(state, _NO_ROWS, 0, replaying=none)

    def _rate_to(self, ladder: Ladder, stop: int) -> None:
        """On copies of the matches, since the engine writes in them."""
        stored = engine.record_of(ladder.state)
        for rows, matches in pages(ladder, self._order[self.state.place - self._start : stop - self._start]):
            seats, places = (
                take(stored.appearances, lineups_of(matches)),
                self.state.place + np.arange(len(rows)),
            )
            matches["first"] = starts_of(matches["participants"])[:-1]
            if len(self.flipped):
                flips = np.isin(rows, self.flipped)
                matches["status"][flips] = layouts.VOID * (matches["status"][flips] & layouts.UNCOUNTED == 0)
            were = matches.copy(), seats.copy()
            record = stored._replace(matches=matches, appearances=seats)
            engine.rate(self.state, np.arange(len(rows)), len(seats), replaying=record)
            revised = np.flatnonzero(
                _are_revised(were, (matches, seats), _SLIGHT * (places < self._exact_from))
            )
            seats, matches = take(seats, lineups_of(take(matches, revised))), take(matches, revised)
            columns = (
                [matches[field].copy() for field in _OF_MATCH],
                [seats[f].copy() for f in _OF_APPEARANCE],
            )
            self._revisions.append((rows[revised], *columns))

    def finish(self, ladder: Ladder) -> None:
        """Goes to the end of the history, now as `flipped` foresaw, and gives the ladder the result."""
        self.flipped = _NO_ROWS
        self.advance(ladder, len(ladder.state.matches))
        if self.state is not ladder.state:
            adopt(ladder, self.state)
        matches, appearances = ladder.state.matches, ladder.state.appearances
        for rows, of_matches, of_appearances in self._revisions:
            if len(rows):
                start, end = ladder.notes.revised_matches
                start = min(start, int(rows.min())) if end else int(rows.min())
                ladder.notes.revised_matches, ladder.notes_changed = (
                    (start, max(end, int(rows.max()) + 1)),
                    True,
                )
            seats = lineups_of(take(matches.rows, rows))
            for table, numbers, columns in (
                (matches, rows, zip(_OF_MATCH, of_matches, strict=True)),
                (appearances, seats, zip(_OF_APPEARANCE, of_appearances, strict=True)),
            ):
                for field, column in columns:
                    table.rows[field][numbers] = column
                table.touch(numbers)
        ladder.revised = True


def _are_revised(were: tuple[Rows, Rows], are: tuple[Rows, Rows], slight: Rows) -> NDArray[np.bool_]:
    """Given a page's matches and appearances before and after, and by how much each match may be out."""

    def differ(part: int, fields: dict[str, float], margin: Rows) -> NDArray[np.bool_]:
        gaps = (
            unit * np.abs(were[part][field] - are[part][field].astype(np.float64))
            for field, unit in fields.items()
        )
        return np.logical_or.reduce([gap > margin for gap in gaps])  # type: ignore[no-any-return]

    seats = differ(1, _OF_APPEARANCE, slight.repeat(are[0]["participants"]))
    seats |= (were[1]["weight"] == 0) & (are[1]["weight"] != 0)  # it had never been rated
    return differ(0, _OF_MATCH, slight) | np.logical_or.reduceat(seats, are[0]["first"])  # type: ignore[arg-type]


def first_state(ladder: Ladder) -> State:
    """The engine's before the first unsealed match. Those who have yet to play are at their seeds."""
    notes, sealed = ladder.notes, ladder.tables["opening_players"].rows["played"]
    opening = {name: ladder.tables[f"opening_{name}"].rows.copy() for name in WITHOUT_PLAYERS}
    state = State(notes.opening_settings, opening, margins_by_default=notes.margins_by_default)
    state.add_players(len(ladder.state.players))
    for field in _SEED:
        state.players.rows[field] = ladder.state.players.rows[field]
    bytes_of(state.players.rows)[: len(sealed), : layouts.PLAYED_BYTES] = sealed
    state.start_again(np.arange(len(state.players)))
    return state


def adopt(ladder: Ladder, learnt: State) -> None:
    """Gives the ladder all that `learnt` has worked out. The caller touches the players whose rows differ."""
    state, played = ladder.state, slice(layouts.PLAYED_BYTES)
    state.checkpoints.forget()
    bytes_of(state.players.rows)[:, played] = bytes_of(learnt.players.rows)[:, played]
    for name in WITHOUT_PLAYERS:
        getattr(state, name).rewrite(0, getattr(learnt, name).rows)
    state.checkpoints.take_from(learnt.checkpoints)
    state.use(learnt.settings)


def checkpoint_before(ladder: Ladder, rows: NDArray[np.int64] | None) -> int:
    """The number of the one from which to replay a change to these matches, or NONE for the start."""
    return NONE if rows is None else ladder.state.checkpoints.latest_before(first_place(ladder, rows))


def replay(
    ladder: Ladder,
    rows: NDArray[np.int64] | None,
    before: Before,
    *,
    matches: int | None = None,
    begun: Replay | None = None,
) -> Before:
    """Follows a change to the matches `rows`, or with None to any. Adds those who moved to `before`.

    `matches` is as for Replay. One that has been `begun` serves if no checkpoint does.
    """
    state, players, frame = ladder.state, ladder.state.players, before.frame
    checkpoint, matches = checkpoint_before(ladder, rows), len(state.matches) if matches is None else matches
    if checkpoint == NONE:
        involved = np.arange(len(players))
    else:
        since = take(state.matches.rows, rating_order(ladder, state.checkpoints.places[checkpoint]))
        seated = state.appearances.rows["player"][lineups_of(since)]
        involved = distinct(seated, state.checkpoints.players_since(checkpoint))
    wider, untouched = before.including(ladder, involved), involved[~players.is_touched(involved)]
    if checkpoint != NONE:
        state.checkpoints.go_back(checkpoint)
        state.start_again(involved)  # one may have been seeded since
        begun = Replay(ladder, matches, state)
    (begun or Replay(ladder, matches)).finish(ladder)

    moved = wider.players[differing(wider.rows, take(players.rows, wider.players))]
    players.untouch(untouched)
    players.touch(moved)
    if (state.clock, state.ranked_since) != (frame.clock, frame.ranked_since):
        clocks, settings = players.rows["clock"], state.settings
        crossed = (clocks >= state.ranked_since) != (clocks >= frame.ranked_since)
        crossed |= is_active(players.rows, settings, state.clock) != is_active(
            players.rows, settings, frame.clock
        )
        players.touch(np.flatnonzero(crossed))
    return wider.part(np.isin(wider.players, np.concatenate([moved, before.players])))
