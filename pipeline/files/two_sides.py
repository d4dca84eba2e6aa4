"""The layouts with two sides a row. Who won is told by a result, a name, flags, scores, or being first."""

import functools
import math
import re
from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from ladderline.pipeline.files import outcomes
from ladderline.pipeline.files.fields import Table
from ladderline.pipeline.files.grid import Cells, Floats, Mask, as_text, fold, is_missing
from ladderline.pipeline.files.headings import key_of
from ladderline.pipeline.files.line_ups import Split, find_split
from ladderline.pipeline.files.numbers import number_in, read_scores, readings
from ladderline.pipeline.files.outcomes import flag, is_draw, is_undecided, keyword, scoreline, side_called
from ladderline.pipeline.files.refusals import Way
from ladderline.pipeline.files.seats import Plan, given_split, seated

_VALUES = {"a": 1.0, "b": 0.0, "": math.nan}
_NO_ADVANTAGE = ("none", "neither", "neutral", "no", "0")
_NEVER_TEAMS = re.compile("model|^white$", re.IGNORECASE)  # "maker/model" and "Surname, Name"
_DATE_OR_TIME = re.compile(r"\d{4}-\d\d-\d\d|\d+:\d\d:00|\d\d?-[A-Z][a-z]{2}$")
_BY_CUSTOM = {("home", "away"): "the home side", ("white", "black"): "white"}  # who has the advantage
_DECIDERS = ("result", "winner", "score_a", "score_b", "won_a", "won_b")


def _or(first: Floats, second: Floats) -> Floats:
    return np.where(np.isnan(first), second, first)


class _Rows(NamedTuple):
    """A table with one row a match. Its outcomes are side a's: 1, 0.5 or 0, or NaN where none is given."""

    table: Table
    seats: Table  # the same, with one row a player
    words: Mapping[str, str]  # what the sides are called
    split: Split | None

    def named(self, field: str) -> Floats:
        """By the player or team that a field names."""
        named = outcomes.named_in(self.seats, field, self.split)
        rows = 2 * self.seats.groups[named] + self.seats["side"].map("b".__eq__, bool)[named]
        a, b = np.bincount(rows, minlength=2 * len(self.table)).reshape(-1, 2).T > 0
        return np.where(a != b, a, np.nan)

    def worded(self, field: str, results: Mapping[str, float]) -> Floats:
        """By a word for a side, for a draw, or for one of these results."""
        players = set(map(fold, self.seats["player"].values))

        def outcome(text: str) -> float:
            if is_draw(text) or keyword(text) in results:
                return results.get(keyword(text), 0.5)
            # With a player called "p1", that text in another pair's row is a slip, and not side a.
            is_slip = fold(text) in players and not readings(text)
            return math.nan if is_slip else _VALUES[side_called(text, self.words)]

        return self.table[field].map(outcome, np.float64)


def _by_result(rows: _Rows) -> tuple[Floats, Mask]:
    """The outcomes, and the rows where `result` cannot be understood."""
    cells = rows.table["result"]
    missing, numbers = cells.map(is_undecided, bool), cells.map(number_in, np.float64)
    numeric = np.where(np.isin(numbers, (0, 0.5, 1)), numbers, np.nan)
    if (cells.map(is_missing, bool) | ~np.isnan(numeric)).all():
        return numeric, np.zeros(len(missing), bool)
    results = outcomes.RESULT_WORDS | ({"won": 1.0, "lost": 0.0} if "opponent" in rows.words else {})
    lines = cells.map(lambda text: (np.sign(np.subtract(*scoreline(text))) + 1) / 2, np.float64)
    worded = np.where(np.isnan(numbers), _or(lines, rows.worded("result", results)), numeric)
    named = rows.named("result")
    # Where players are called "W" or "2", the reading that fits the whole column wins.
    all_named = (missing | (worded == 0.5) | ~np.isnan(named)).all()
    outcome = _or(named, worded) if all_named else _or(worded, named)
    return outcome, np.isnan(outcome) & ~missing


def _by_winner(rows: _Rows, scored: Floats) -> Floats:
    table, titles = rows.table, rows.table.headers
    missing, numbers = table["winner"].map(is_undecided, bool), table["winner"].map(number_in, np.float64)
    by_side = rows.worded("winner", {"0": 0.5} if "0" not in rows.words and 2 in numbers else {})
    by_name = _or(rows.named("winner"), np.where(by_side == 0.5, by_side, np.nan))
    unnamed, unsided = np.isnan(by_name) & ~missing, np.isnan(by_side) & ~missing
    own_result = Way("if it is the first player's result", {"result": titles["winner"]})
    if unnamed.any() and unsided.any() and (np.isin(numbers, (0, 1, 2)) | missing | (by_side == 0.5)).all():
        if 2 not in numbers and (lead := np.nansum((scored - 0.5) * (numbers - 0.5))):
            return _or(numbers if lead > 0 else 1 - numbers, by_side)  # the scores show which side is 1
        ways = [own_result, Way("if 0 is the first player", {"won_b": titles["winner"]})]
        if 2 in numbers:
            swapped = {"player_a": titles["player_b"], "player_b": titles["player_a"]}
            ways = [Way("if 1 is the first", swapped)]
        table.fail(row := int(unsided.argmax()), f"{table.shown('winner', row)} could be either side", *ways)
    teams = len(rows.seats) > 2 * len(table)  # one of whose players may be called "1"
    outcome, unknown = (by_name, unnamed) if unnamed.sum() + teams <= unsided.sum() else (by_side, unsided)
    ways = [own_result] if unknown.mean() > 0.5 else []
    table.refuse(unknown, 'is neither of the row\'s sides, nor "draw"', "winner", *ways)
    if "result" in table:  # beside a winner it may be anything: "resignation", or "2-1" with the winner first
        is_line = table["result"].map(lambda text: scoreline(text)[0] >= 0, bool)
        stated = np.where(is_line & ~np.isnan(outcome), np.nan, _by_result(rows)[0])
        ways = [table.dropping("result"), table.dropping("winner")]
        table.refuse(np.abs(outcome - stated) > 0, "and the winner disagree", "result", *ways)
        return _or(outcome, stated)
    return outcome


def _declared(rows: _Rows, scored: Floats) -> Floats:
    """By every column but the scores. −1 is where both sides are marked as not having won."""
    table, outcome = rows.table, np.full(len(rows.table), np.nan)
    if "loser" in rows.words:  # a draw has to be listed one way round or the other
        off = table["result"].map(lambda text: keyword(text) in outcomes.CALLED_OFF - {"*"}, bool)
        outcome = np.select([table["result"].map(is_draw, bool), off | (scored == 0.5)], [0.5, np.nan], 1)
    elif "winner" in table and len(table):
        outcome = _by_winner(rows, scored)
    elif "result" in table and len(table):
        outcome, unknown = _by_result(rows)
        if (two := unknown & table["result"].map("2".__eq__, bool)).mean() > 0.1:
            way = Way("if it numbers the winning side", {"winner": table.headers["result"]})
            table.fail(row := int(two.argmax()), f"{table.shown('result', row)} is not 1, 0 or 0.5", way)
        if unknown.any():
            cause = "is a date or a time; if a spreadsheet made it of a score, format the column as text"
            table.refuse(unknown & table["result"].map(_DATE_OR_TIME.match, bool), cause, "result")
        table.refuse(unknown, "is not 1, 0 or 0.5, nor either player's name", "result")
    elif "won_a" in table or "won_b" in table:
        a, b = (table.parse(field, outcomes.result_of, np.float64) for field in ("won_a", "won_b"))
        table.refuse(a + b > 1, "both sides are marked as having won")
        outcome = np.where((a + b == 0) & ("draw" not in table), -1, (1 + _or(a, 1 - b) - _or(b, 1 - a)) / 2)
        if not ((scored == 0.5) & (np.fmax(a, b) == 1)).any():  # false, beside level scores, is no loss
            outcome[(scored == 0.5) & (np.fmax(a, b) == 0)] = np.nan
    return np.where(table.parse("draw", flag, bool), 0.5, outcome) if "draw" in table else outcome


def _results(rows: _Rows) -> tuple[Floats, Cells]:
    """The declared outcomes; and side a's scores and then side b's, where they agree with those."""
    table, low = rows.table, rows.table.options.best_score == "low"
    if lines := "score_a" not in table and "loser" not in rows.words and "winner" not in table:
        table = table.having("score_a", table["result"].respelled(lambda text: as_text(scoreline(text)[0])))
        table = table.having("score_b", table["result"].respelled(lambda text: as_text(scoreline(text)[1])))
    a, b = read_scores(table, ("score_a", "score_b"))
    margin = table["result"].map(number_in, np.float64)
    if not lines and (np.abs(margin) > 2).any() and np.array_equal(margin, a - b, equal_nan=True):
        rows = rows._replace(table=table.lacking("result"))
    scored = (np.sign(b - a if low else a - b) + 1) / 2
    declared = _declared(rows, scored)
    if lines:  # a scoreline says no more than its scores
        declared[(declared == scored) | (low & ~np.isnan(scored))] = np.nan

    def both(row: int) -> str:
        return f"{table.shown('score_a', row)} and {table.shown('score_b', row)}"

    one_missing = (np.isnan(a) != np.isnan(b)) & np.isnan(declared)
    table.refuse(one_missing, lambda row: f"{both(row)}: one is missing")
    ways = [Way("if the lowest score wins", best_score="low")]
    ways += [Way("if those are not the match's scores", {"score": ""})]
    ways += [table.dropping(field) for field in ("won_a", "won_b") if field in table]
    # Level scores beside a winner are a shoot-out or a forfeit.
    denied = (np.abs(declared - scored) > 0) & (scored != 0.5)
    table.refuse(denied, lambda row: f"{both(row)} do not agree with who won", "", *ways)
    kept = np.isnan(declared) | (declared == scored)
    return declared, Cells.stacked([table["score_a"].only(kept), table["score_b"].only(kept)])


def _advantage(rows: _Rows, by_custom: str) -> Floats:
    """Like an outcome: 1 if side a has it, and 0.5 if neither has."""
    table, found = rows.table, np.full(len(rows.table), 1.0 if by_custom else 0.5)
    if "at_home" in table:
        found = (1 + table.parse("at_home", outcomes.at_home, np.float64)) / 2
    elif "advantage" in table:
        words, cells = {"a": "a", "b": "b", "-1": "b", **rows.words}, table["advantage"]
        none = cells.map(lambda text: is_missing(text) or keyword(text) in _NO_ADVANTAGE, bool)
        found = np.where(none, 0.5, cells.map(lambda text: _VALUES[side_called(text, words)], np.float64))
        found = _or(rows.named("advantage"), found) if np.isnan(found).any() else found
        table.refuse(np.isnan(found), "is not a, b, empty or a player's name", "advantage")
    elif by_custom:
        table.remarks.append(f"{by_custom} has the advantage")
    return np.where(table.parse("neutral", flag, bool), 0.5, found)


def two_sides(table: Table, plan: Plan) -> Table:
    if sets := [table[field] for field in table.cells if field.startswith("set_")]:
        joined = functools.reduce(lambda one, two: one.joined(two, lambda a, b: f"{a} {b}".strip()), sets)
        table = table.having("result", joined, like="set_1")
    split, in_columns = given_split(table), "player_a2" in table and "player_b2" in table
    if table.options.team_separator is None and not in_columns:
        split = None if _NEVER_TEAMS.search(table.headers["player_a"]) else find_split(table)
    long = seated(table, plan, split)
    long = long.having("team", long["label"]) if "label" in long else long
    sides = 2 * long.groups + long["side"].map("b".__eq__, bool)
    sizes = np.bincount(sides, minlength=2 * len(table)).reshape(-1, 2).T
    played = ~table.blank(_DECIDERS) | (plan.sides[0] == "winner")
    for side, size in zip("ab", sizes, strict=True):
        title = table.headers[f"player_{side}"]
        table.refuse((size == 0) & played, f"{title} is empty, and a match needs two sides")
    rows = _Rows(table, long, plan.words(table), split)
    outcome, scores = _results(rows)

    def each_sides(values: Floats, texts: list[str]) -> Cells:
        """The texts are for a side's own 0, 0.5, 1, NaN and −1."""
        codes = np.where(np.isnan(values), 3, np.where(values < 0, 4, 2 * values)).astype(np.int8)
        return Cells(np.column_stack([codes, np.where(codes < 3, 2 - codes, codes)]).ravel()[sides], texts)

    advantage = _advantage(rows, _BY_CUSTOM.get(plan.sides, ""))
    long = long.having("rank", each_sides(outcome, ["2", "1", "1", "", "2"]))
    long = long.having("advantage", each_sides(advantage, ["", "", "1"])).lacking("result", "winner", "team")
    long = long.having("score", scores.take(long.groups + len(table) * (sides & 1)))
    if plan.sides[0] == "winner":
        table.remarks.append("the winner is first")
    if key_of(table.headers["player_a"]) == "winner" and sizes[0].max(initial=0) == 1 < sizes.max(initial=0):
        table.remarks.append("the losers are each a side")
        return long.lacking("side")
    return long
