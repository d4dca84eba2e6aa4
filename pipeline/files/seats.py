"""A layout's plan for a table, and how a row that is a whole match becomes a row for each seat.

That is all there is to numbered or listed players, finishers and score sheets. See also `two_sides`.
"""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from enum import IntEnum
from itertools import combinations

import numpy as np

from ladderline.pipeline.files.fields import Table
from ladderline.pipeline.files.grid import Cells, Floats, first_alike, fold, is_missing, quoted
from ladderline.pipeline.files.headings import COLOURS, is_index, key_of
from ladderline.pipeline.files.line_ups import Split, any_separator, exploded, splitter
from ladderline.pipeline.files.numbers import number_in
from ladderline.pipeline.files.outcomes import is_undecided, place_in, with_winners
from ladderline.pipeline.files.refusals import Way

_OF_A_SEAT = ("player", "name", "race", "role", "group", "team")
_OF_A_SIDE = ("score", "rank", "result", "label")
_ALSO_CALLED = {"a": "1", "b": "2 blue", "1": "a", "2": "b", "home": "h", "away": "a", "red": "r"}
_SCORE_OF = re.compile(r"(?:'s)?[ _](?:score|points|pts)$", re.IGNORECASE)
_NO_NAME = re.compile(r"_|^[a-z]+[A-Z]")  # as programs write their fields
_TRIED_ROWS, _TRIED_COLUMNS = 1_000, 10


class Fit(IntEnum):
    """How well a layout fits. Only the best are considered."""

    ON_REQUEST = 0  # under `--layout`
    WEAK = 1  # the first of such layouts is taken
    PLAIN = 2
    OUTRIGHT = 3


@dataclass(frozen=True)
class Plan:
    """How a layout would read a table."""

    positions: dict[str, int]  # the column of each field
    seats: Sequence[tuple[str, str]] = ()  # in a row: the suffix of a side's fields, and that of a player's
    sides: tuple[str, str] = ("", "")  # what the headers call two sides
    remark: str = ""  # what is assumed
    fit: Fit = Fit.PLAIN

    @property
    def players(self) -> set[int]:
        return {at for field, at in self.positions.items() if field.startswith("player")}

    @property
    def has_teams(self) -> bool:
        return len(dict(self.seats)) < len(self.seats)

    def words(self, table: Table) -> dict[str, str]:
        """What a cell may call each side of a row."""
        if not self.sides[0]:
            return {side: side for side, _ in self.seats}
        words = {key_of(table.headers[f"player_{side}"]) or side: side for side in "ab"}
        backward = self.positions["player_b"] < self.positions["player_a"]
        if not is_index(self.sides[0]) and not (backward and self.sides[0] in COLOURS):
            words |= {"1": "a", "2": "b"}
        for side, name in zip("ab", self.sides, strict=True) if "0" not in self.sides else ():
            words |= dict.fromkeys(_ALSO_CALLED.get(name, "").split(), side)
        words |= {"w": "a", "b": "b"} if self.sides == ("white", "black") else {}
        return words | dict(zip(self.sides, "ab", strict=True))


def given_split(table: Table) -> Split | None:
    separator = table.options.team_separator
    return splitter([re.escape(separator)]) if separator else None


def seated(table: Table, plan: Plan, split: Split | None = None) -> Table:
    """A row for each player in each seat. The groups are the numbers of the table's rows."""
    width, own = len(plan.seats), tuple(f"{field}_" for field in (*_OF_A_SEAT, *_OF_A_SIDE))

    def is_taken(text: str) -> bool:
        """Only where a seat may be left empty do "-" and "none" mean that it is."""
        return bool(text) and not (width > 2 and (is_missing(text) or fold(text) in ("none", "nan")))

    taken = np.column_stack([table[f"player_{seat}"].map(is_taken, bool) for _, seat in plan.seats])
    nobody = taken.sum(axis=1) == 0
    table.refuse(nobody & ~table["winner"].map(is_undecided, bool), "won, but nobody played", "winner")
    table.mention_skipped(nobody, "in which nobody played")
    rows, seats = np.divmod(np.flatnonzero(taken), width)
    long = replace(table.lacking(*(f for f in table.cells if f.startswith(own))).take(rows), groups=rows)
    places = seats * len(table) + rows
    for field in (*_OF_A_SEAT, *_OF_A_SIDE):
        names = [f"{field}_{seat if field in _OF_A_SEAT else side}" for side, seat in plan.seats]
        if any(name in table for name in names):
            cells = Cells.stacked([table[name] for name in names]).take(places)
            long = long.having(field, cells, like=names[0] if width == 1 else "")
    long = long.having("side", Cells(seats.astype(np.uint16), [side for side, _ in plan.seats]))
    long = exploded(long, split, _OF_A_SEAT) if split else long
    if split or plan.has_teams:  # in singles, one player may fill both of a side's positions
        first = first_alike(long.groups, long["side"].numbers(), long["player"].numbers())
        return long.without(first != np.arange(len(long)))
    return long


def _check_names(long: Table) -> None:
    """Refuses a cell that lists players who are also met alone, unless an option says how to take it."""
    names = long["player"].used() if long.options.team_separator is None else set()
    joined = {name for name in names if (parts := any_separator(name))[1:] and names.issuperset(parts)}
    for row in np.flatnonzero(long["player"].among(joined))[:1] if joined else ():
        name = long["player"][row]
        parts = any_separator(name)
        between = name.partition(parts[0])[2].partition(parts[1])[0]
        ways = Way("for a team", team_separator=between), Way("for a name", team_separator="")
        long.fail(row, f"{quoted(name)} could be one name, a team, or a tie, which needs ranks", *ways)


def _in_sides(long: Table, plan: Plan, *, alone: bool = True) -> Table:
    """`alone` says that the headers put nobody together, so that the results may."""
    if "team" in long:
        long, alone = long.having("side", long["team"].as_labels(), like="team"), False
    if "winner" in long:
        long = with_winners(long, plan.words(long), given_split(long), by_side=True)
    elif "rank" not in long and "result" not in long and not long.options.best_score:
        long.remarks.append("the highest score wins (see --best-score)")
    if not alone or "score" not in long:  # with no scores, several winners may be a team
        return long.lacking("side") if alone and "result" in long else long
    scores = long["score"].respelled(lambda text: f"{number_in(text):.15g}")
    firsts, places = first_alike(long.groups, scores.numbers()), long["rank"].map(place_in, np.float64)
    sizes, finish_apart = np.unique(firsts, return_counts=True)[1], np.abs(places - places[firsts]) > 0
    if len(sizes) == 2 * len(long.matches) > 2 and (sizes > 1).mean() > 0.9 and not finish_apart.any():
        long.remarks.append("those with the same score are one side")
        return long.having("side", scores)
    return long


def free_for_all(table: Table, plan: Plan) -> Table:
    for side, seat in () if plan.has_teams else plan.seats:
        scored = table[f"score_{side}"].map(lambda text: not is_missing(text) and text != "0", bool)
        table.refuse(scored & table.blank([f"player_{seat}"]), "has no player", f"score_{side}")
    _check_names(long := seated(table, plan, split := given_split(table)))
    return _in_sides(long, plan, alone=not split and not plan.has_teams)


def finishers(table: Table, plan: Plan) -> Table:
    _check_names(long := seated(table, plan, given_split(table)))
    return long.having("rank", long["side"])


def lists(table: Table, plan: Plan) -> Table:
    split = given_split(table) or any_separator
    for field in ("score_1", "rank_1"):
        table.refuse(table.blank(["player_1"]) & ~table[field].map(is_missing, bool), "has no players", field)
    long = exploded(seated(table, plan), split, ("player", "score", "rank"), strict=True)
    return _in_sides(long.having("side", long["player"]), plan)


def _look_like_ids(long: Table, scores: Floats) -> bool:
    """Whether a sheet could be of other numbers than players' scores. Ids would fill two columns or more."""
    names = Cells.of(long["player"].tolist())
    filled = np.bincount(names.codes) / len(long.matches)
    if filled.min() == 1 and 2 * sum(bool(_NO_NAME.search(name)) for name in names.values) >= len(filled):
        return True
    full, usual = (
        [scores[names.codes == at][:_TRIED_ROWS] for at in np.flatnonzero(among)[:_TRIED_COLUMNS]]
        for among in (filled == 1, filled > 0.5)
    )
    scale = min((np.abs(one).max(initial=1) * max(1, 10 / len(one)) for one in usual), default=np.inf)
    return any(  # both are on another scale, or are never level, as nobody plays themself
        min(np.median(one), np.median(other)) > scale
        or ((one != other).all() and np.equal.outer(one, other).sum() > 4 * len(one))
        for one, other in combinations(full, 2)
    )


def _check_totals(table: Table, fields: list[str]) -> None:
    """Under any label but a game's number, a row that adds up those above it starts the sheet's summary."""
    scores = np.nan_to_num(np.column_stack([table[field].map(number_in, np.float64) for field in fields]))
    adds_up = np.isclose(2 * scores, scores.cumsum(axis=0), rtol=0).all(axis=1)
    # Few or small scores may add up by chance.
    telling = (((scores != 0).cumsum(axis=0) > 2) & (np.abs(scores) > 2)).sum(axis=1) > 1
    totals = adds_up & telling & ~table["label"].map(str.isdigit, bool) & table.blank(["match_id"])
    cause = "is or follows the sum of the rows above; delete the totals, or number the games in column 1"
    table.refuse(np.logical_or.accumulate(totals), f"this row {cause}")


def score_sheet(table: Table, plan: Plan) -> Table:
    for _, seat in plan.seats:
        field = next(filter(table.__contains__, (f"{part}_{seat}" for part in ("score", "rank", "result"))))
        absent = table[field].map(lambda text: is_missing(text) or fold(text) in ("x", "dnp"), np.int32)
        table = table.having(f"player_{seat}", Cells(absent, [_SCORE_OF.sub("", table.headers[field]), ""]))
    if "played_at" not in table:  # or else a total lacks a date
        _check_totals(table, [f"score_{side}" for side, _ in plan.seats])
    long = seated(table, plan)
    if len(long) and not table.options.best_score and "winner" not in long and "score" in long:
        scores, matches = long["score"].map(number_in, np.float64), long.matches
        low, top = (extreme.reduceat(scores, matches.firsts) for extreme in (np.fmin, np.fmax))
        points = Way("if they are points", best_score="high")
        if ((low == 1) & (top <= matches.sizes)).mean() > 0.9:
            long.fail(0, "the numbers could be places or points", Way("if places", best_score="low"), points)
        if _look_like_ids(long, scores):
            naming = "to be named as in --column player_a=HEADER"
            long.fail(0, f"the numbers could be players' points, or ids and results, {naming}", points)
    return _in_sides(long, plan)
