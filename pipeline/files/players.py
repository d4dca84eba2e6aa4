"""Matches of any shape from a table with one row a player. The rows of a match need not be adjacent."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ladderline.pipeline.files.bad_rows import BadRows
from ladderline.pipeline.files.grid import Cells, Mask, Note, Table, fold, is_missing, numbered, quoted
from ladderline.pipeline.files.headers import COLOUR, STAT, key_of
from ladderline.pipeline.files.matches import (
    WITH_A_BYE,
    FileMatches,
    find_byes,
    read_dates,
    read_importance,
    with_labels,
    without_asides,
)
from ladderline.pipeline.files.numbers import decimal_mark, read_numbers, read_scores, whole_ids
from ladderline.pipeline.files.options import ReadOptions
from ladderline.pipeline.files.outcomes import Floats, flag, own_result, place, rated
from ladderline.pipeline.history import History, Numbers, Stats
from ladderline.schemas import limits

_OF_A_MATCH = ("played_at", "time", "map", "format", "importance", "rated", "void")


@dataclass(frozen=True)
class _Runs:
    """Adjacent rows that belong together: a match's, or a side's."""

    firsts: Numbers
    of: Numbers  # each row's run

    @classmethod
    def along(cls, numbers: NDArray[np.integer]) -> "_Runs":
        opens = np.diff(numbers, prepend=-1) != 0
        return cls(np.flatnonzero(opens), np.cumsum(opens) - 1)

    @property
    def sizes(self) -> Numbers:
        return np.diff(self.firsts, append=len(self.of))

    def anywhere(self, holds: Mask) -> Mask:
        """For each row, whether this holds somewhere in its run."""
        return np.logical_or.reduceat(holds, self.firsts)[self.of]

    def stating(self, given: Mask) -> Numbers:
        """For each row, the first of its run that gives a value, or the first of its run."""
        rows = np.minimum.reduceat(np.where(given, np.arange(len(given)), len(given)), self.firsts)
        return np.where(rows < len(given), rows, self.firsts)[self.of]

    def differing(self, values: NDArray[np.float64]) -> Mask:
        return np.asarray(np.abs(values - values[self.stating(~np.isnan(values))]) > 0)

    def mostly_differ(self, values: NDArray[np.float64]) -> bool:
        """Whether a column that should be the run's own is plainly each row's."""
        return bool(2 * self.anywhere(self.differing(values))[self.firsts].sum() > (self.sizes > 1).sum())


def _shared(table: Table, field: str, runs: _Runs, values: NDArray[Any], given: Mask, whose: str) -> Numbers:
    """The row that states each row's value. A match or a side need say a thing only once."""
    stating = runs.stating(given)
    table.refuse(
        given & (values != values[stating]),
        lambda row: (
            f"{table.shown(field, row)} differs from {quoted(table[field][stating[row]])} at {table.unit} "
            f"{table.lines[stating[row]]}, of the same {whose}"
        ),
    )
    return stating


def _in_matches(table: Table) -> Table:
    """Each match's rows together."""
    keys = (
        ["match_id"]
        if "match_id" in table
        else [*(f for f in table.cells if f.startswith("game")), "played_at"]
    )
    table = whole_ids(table, keys[:1])
    table.require(keys[0], "each row needs its match")
    return table.in_groups(numbered(*(table[key].numbers() for key in keys)))


def _spread(table: Table, matches: _Runs) -> Table:
    """With what is a match's own on all of its rows."""
    for field in _OF_A_MATCH:
        if field in table:
            cells = table[field]
            spelled = (cells.respelled(key_of) if field in ("map", "format") else cells).numbers()
            stating = _shared(table, field, matches, spelled, cells.map(bool, bool), "match")
            table = table.having(field, cells.take(stating))
    return table


def _without_repeats(table: Table, matches: _Runs, note: Note) -> Table:
    """A whole match that comes again is one match, and otherwise a player is listed once."""
    rows, seats = np.arange(len(table)), numbered(table.groups, table["player"].numbers())
    first = np.unique(seats, return_index=True)[1][seats]
    if (again := first != rows).any():
        same = np.all([(n := cells.numbers()) == n[first] for cells in table.cells.values()], axis=0)
        times = np.bincount(seats)[seats]
        table.refuse(
            again & matches.anywhere(~same | (times != times[matches.firsts][matches.of])),
            lambda row: (
                f"{table.shown('player', row)} is listed twice in one match"
                + f" (also at {table.unit} {table.lines[first[row]]})"
                * int(table.lines[first[row]] != table.lines[row])
            ),
        )
    return table.skipping(again, "repeating an earlier match", note)


def _places(table: Table, matches: _Runs) -> NDArray[np.float64]:
    """By `rank`, or else by `result` or `winner`. Lower is better."""
    if "rank" not in table:
        return 2 - own_result(table)
    places = table.parse("rank", place, np.float64)
    if not (matches.anywhere(places == 0) | np.isnan(places)).all():  # if all do, places count from 0
        table.refuse(places == 0, lambda row: f"{table.shown('rank', row)} is not a place: the best is 1")
    return places


def _in_sides(table: Table, field: str) -> tuple[Numbers, _Runs]:
    """The order that puts each side's rows together, and those runs."""
    sides = numbered(table.groups, table[field].numbers())
    order = np.argsort(sides, kind="stable")
    return order, _Runs.along(sides[order])


def _colours_are_sides(table: Table, matches: _Runs, places: Floats) -> bool:
    """They are if they split nearly every match of three or more in two, or into teams."""
    order, sides = _in_sides(table, "side")
    large = matches.sizes > 2
    shared = (sides.sizes[sides.of] > 1) & ~table.blank(["side"])[order] & large[matches.of]
    if not shared.any() or sides.mostly_differ(places[order]):
        return False
    colours = np.bincount(matches.of[sides.firsts])
    if ((colours == 2) | (2 * colours <= matches.sizes))[large].mean() < 0.9:
        row, title = int(order[shared.argmax()]), table.headers["side"]
        table.fail(
            row,
            f"{table.shown('side', row)} is shared, as by team-mates, but not every match is in teams; "
            f"give --column {quoted(f'side={title}')} if it names the side, or else --column side=",
        )
    return True


def _side_field(
    table: Table, matches: _Runs, places: Floats, options: ReadOptions, remarks: list[str]
) -> str:
    coloured = key_of(table.headers.get("side", "")) in COLOUR and "side" not in options.columns
    if "side" not in table or (coloured and not _colours_are_sides(table, matches, places)):
        if "rank" not in table and 2 * (np.add.reduceat(places == 1, matches.firsts) > 1).sum() > len(
            matches.firsts
        ):
            remarks.append("those with the same result are one side")
            return "result" if "result" in table else "winner"
        return "player"
    order, sides = _in_sides(table, "side")
    named = table["side"].map(bool, bool)
    if not named.any():
        return "player"
    if fold(table.headers["side"]) != "side" and sides.mostly_differ(places[order]):  # as in motor racing
        remarks.append(f"players of one {table.headers['side']} finish apart, so each is a side")
        return "player"
    table.refuse(
        ~named & matches.anywhere(named),
        lambda _: f"{table.headers['side']} is empty, and others in the match have one",
    )
    return "side"


def _stats(table: Table, options: ReadOptions) -> Stats:
    fields = [field for field in table.cells if field.startswith(STAT)]
    if not fields:
        return Stats.none(len(table))
    values = np.column_stack(read_scores(table, fields, options.decimal))
    given = ~np.isnan(values)
    counts = given.sum(axis=1)
    table.refuse(counts > limits.STATS, lambda _: f"a player has at most {limits.STATS} statistics")
    names = Cells(np.nonzero(given)[1].astype(np.int32), [field.removeprefix(STAT) for field in fields])
    return Stats(counts.astype(np.uint8), names.tolist(), values[given])


def _share(table: Table, options: ReadOptions) -> NDArray[np.float64]:
    if "share" not in table:
        return np.ones(len(table))
    percent = table["share"].map(lambda text: text.endswith("%"), bool)
    bare = table.having("share", table["share"].respelled(lambda text: text.rstrip("% ")))
    mark = options.decimal or decimal_mark(bare, ["share"])
    share = read_numbers(bare, "share", mark, 0, 100) / np.where(percent, 100, 1)
    table.refuse(share > 1, lambda row: f"{table.shown('share', row)} is not from 0 to 1")
    return np.nan_to_num(share, nan=1.0)


def _check_shapes(table: Table, matches: _Runs, side: Numbers, places: Floats, scores: Floats) -> None:
    def refuse(wrong: Mask, cause: Callable[[int], str]) -> None:
        table.refuse(wrong & (matches.stating(wrong) == np.arange(len(table))), cause)

    sizes = matches.sizes[matches.of]
    refuse(
        sizes > limits.PARTICIPANTS,
        lambda row: f"a match has up to {limits.PARTICIPANTS} players, and this one has {sizes[row]:,}",
    )
    refuse(~matches.anywhere(side > 0), lambda _: "a match needs two sides, and this one has one")
    unplaced, unscored = np.isnan(places), np.isnan(scores)
    refuse(
        matches.anywhere(unplaced)
        & matches.anywhere(unscored)
        & np.where(matches.anywhere(~unplaced), unplaced, unscored),
        lambda row: (
            f"{quoted(table['player'][row])} has no result: every side needs a rank, or every side a score"
        ),
    )


def _advantage(text: str) -> bool:
    return fold(text) in ("home", "h") or (fold(text) not in ("away", "a", "neutral") and flag(text))


def _lowest_wins(table: Table, matches: _Runs, places: Floats, scores: Floats) -> bool:
    """Whether those who are said to have won mostly have the lowest score, as in golf."""
    if "rank" in table or np.isnan(scores).all():
        return False
    low, high = (extreme.reduceat(scores, matches.firsts)[matches.of] for extreme in (np.fmin, np.fmax))
    return bool(((places == 1) & (scores == low)).sum() > ((places == 1) & (scores == high)).sum())


def _results(table: Table, options: ReadOptions, remarks: list[str]) -> tuple[Table, _Runs, Floats, Floats]:
    """The table with each side's rows together, those runs, and each row's side's place and score."""
    matches = _Runs.along(table.groups)
    places = _places(table, matches)
    field = _side_field(table, matches, places, options, remarks)
    labels = table[field]
    if table.blank([field]).any():
        labels = labels.joined(table["player"], lambda side, player: side or player)
    table = table.having("side", labels, like=field)
    order, sides = _in_sides(table, "side")
    table, places = table.take(order), places[order]
    (scores,) = read_scores(table, ["score"], options.decimal)
    if sides.mostly_differ(scores):
        remarks.append("team-mates' scores differ, so a side's is their sum")
        total = np.add.reduceat(np.nan_to_num(scores), sides.firsts)[sides.of]
        scores = np.where(
            sides.anywhere(~np.isnan(scores)), total.clip(-limits.SIDE_SCORE, limits.SIDE_SCORE), np.nan
        )
    decider = next((f for f in ("rank", "result", "winner") if f in table), "rank")
    places = places[_shared(table, decider, sides, places, ~np.isnan(places), "side")]
    scores = scores[_shared(table, "score", sides, scores, ~np.isnan(scores), "side")]
    _check_shapes(table, matches, sides.of - sides.of[matches.firsts][matches.of], places, scores)
    lowest_wins = (
        options.best_score == "low" if options.best_score else _lowest_wins(table, matches, places, scores)
    )
    if "rank" not in table or lowest_wins:  # scores order those whom a result does not
        behind = np.where(matches.anywhere(np.isnan(scores)), 0, scores if lowest_wins else -scores)
        unplaced = matches.anywhere(np.isnan(places))
        steps = np.unique(np.where(unplaced | (places == 2), behind, 0), return_inverse=True)[1]
        places = np.where(unplaced, 0, places) * 2 * len(table) + steps
    if lowest_wins:
        remarks.append("the lowest score wins")
    return table, sides, places, np.where(lowest_wins, np.nan, scores)


def _without_side_totals(table: Table, note: Note) -> Table:
    """A row with no player is its side's total if nearly every side has one such beside its players."""
    if "side" not in table or not (nobody := table.blank(["player", "name"])).any():
        return table
    sides = numbered(table.groups, table["side"].numbers())
    totalled = (np.bincount(sides, nobody) == 1) & (np.bincount(sides) > 2)
    return table.skipping(nobody & totalled[sides] & (totalled.mean() > 0.9), "of a side's totals", note)


def from_players(table: Table, options: ReadOptions, note: Note) -> FileMatches:
    """A bad row spoils its whole match."""
    table = _without_side_totals(_in_matches(without_asides(table, ["player"], note)), note)
    try:
        table.refuse_faults()
        table.require("player", "each row needs one; if the row is a total or a note, delete it")
        whole = _spread(whole_ids(table, ("player", "side", "party", "winner")), _Runs.along(table.groups))
        return from_seats(whole, options, note, labelled=True)
    except BadRows as bad:
        bad.dropped = table.lines[np.isin(table.groups, table.groups[np.isin(table.lines, bad.lines)])]
        raise


def from_seats(table: Table, options: ReadOptions, note: Note, *, labelled: bool = False) -> FileMatches:
    """The table's groups are its matches."""
    table = _without_repeats(with_labels(table, ["race", "party"]), _Runs.along(table.groups), note)
    table = table.skipping(table.parse("void", flag, bool), "marked void", note)
    unplayed = np.all([table[f].map(is_missing, bool) for f in ("rank", "score", "result", "winner")], axis=0)
    unplayed = ~_Runs.along(table.groups).anywhere(~unplayed)
    table = table.skipping(unplayed, "with no result, as not yet played", note)
    remarks: list[str] = []
    table, sides, places, scores = _results(table, options, remarks)
    matches = _Runs.along(table.groups)
    played = (places < np.maximum.reduceat(places, matches.firsts)[matches.of]) | (scores >= 1)
    if (byes := find_byes(table, table["player"], played, options, note)).any():
        faced = np.bincount(matches.of[sides.firsts], sides.anywhere(~byes)[sides.firsts]) > 1
        byes |= ~faced[matches.of]
        table, places, scores = table.skipping(byes, WITH_A_BYE, note), places[~byes], scores[~byes]
        sides, matches = _Runs.along(sides.of[~byes]), _Runs.along(table.groups)
    side = sides.of - sides.of[matches.firsts][matches.of]
    heads = table.take(matches.firsts)
    played_at, assumed = read_dates(heads, options)
    history = History.of_columns(
        heads.texts("match_id"),
        played_at,
        matches.sizes,
        table.texts("player"),
        side,
        rank=places,
        score=scores,
        advantage=sides.anywhere(table.parse("advantage", _advantage, bool)),
        share=_share(table, options),
        left=table.parse("left", flag, bool),
        bot=table.parse("bot", flag, bool),
        name=table.texts("name"),
        race=table.texts("race"),
        party=table.texts("party"),
        stats=_stats(table, options),
        map=heads.texts("map"),
        format=heads.texts("format"),
        importance=read_importance(heads, options),
        rated=heads.parse("rated", rated, bool),
    )
    return FileMatches(
        table.name,
        table.unit,
        heads.lines,
        history,
        table["player"].used(),
        [*remarks, assumed],
        dated="played_at" in table,
        sides=table["side"].tolist() if labelled else None,
        byes=bool(byes.any()),
    )
