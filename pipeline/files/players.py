"""The layout with one row a player. The rows of a match need not be adjacent."""

from dataclasses import replace

import numpy as np

from ladderline.pipeline.files.fields import TOTALS, Table
from ladderline.pipeline.files.grid import first_alike, quoted
from ladderline.pipeline.files.headings import key_of
from ladderline.pipeline.files.numbers import number_in
from ladderline.pipeline.files.outcomes import is_own_result, named_in, place_in, result_of, with_winners
from ladderline.pipeline.files.refusals import Way
from ladderline.pipeline.files.seats import Plan

_OF_A_MATCH = ("played_at", "time", "map", "format", "best_of", "importance", "rated")
_TRIED_ROWS, _FEWEST_PAIRS = 400, 20


def _without_totals(table: Table) -> Table:
    """A total is called one and adds up; or it has no player, and nearly every side has one such row."""
    called, nobody = table["player"].among(TOTALS), table.blank(["player", "name"]) & ("side" in table)
    if not (called | nobody).any():
        return table
    sides = first_alike(table.groups, table["side"].as_labels().numbers())
    several = np.bincount(sides) > 2
    one_each = several & (np.bincount(sides, nobody) == 1)
    nobody &= one_each[sides] & (one_each[np.unique(sides)].mean() > 0.9)
    scores = np.nan_to_num(table["own_score" if "own_score" in table else "score"].map(number_in, float))
    adds_up = several[sides] & np.isclose(2 * scores, np.bincount(sides, scores)[sides])
    return table.skipping(nobody | (called & adds_up[called].all() & scores.any()), "of totals")


def in_matches(table: Table) -> Table:
    """With each match's rows together as a group, and without sides' totals and repeated matches."""
    games = [table[field].as_labels() for field in table.cells if field.startswith(("game", "played_at"))]
    groups = first_alike(*(key.numbers() for key in ([table["match_id"]] if "match_id" in table else games)))
    table = replace(table, groups=groups).ordered_by(groups)
    table = _without_totals(table)
    first = first_alike(table.groups, table["player"].numbers())
    if (again := first != np.arange(len(table))).any():
        same = np.all([(own := cells.numbers()) == own[first] for cells in table.cells.values()], axis=0)
        times = np.bincount(first)[first]
        whole = ~table.matches.anywhere(~same | (times != table.matches.over(np.maximum, times)))
        table = table.skipping(again & whole, "repeating an earlier match")
    return table


def _is_finish(table: Table, field: str) -> bool:
    """Whether a column follows the result, as a finish does, and a seat or a standing does not."""
    if not (by := next((other for other in ("result", "score", "winner") if other in table), "")):
        return True
    top = table.take(np.arange(min(len(table), _TRIED_ROWS)))
    places, scored = top[field].map(place_in, np.float64), by == "score"
    merit = top[by].map(lambda t: result_of(t) if is_own_result(t) and not scored else number_in(t), float)
    pairs = np.equal.outer(top.groups, top.groups) & np.less.outer(places, places)
    agree, differ = (int(compare.outer(merit, merit)[pairs].sum()) for compare in (np.greater, np.less))
    if not agree + differ:
        return field == "rank"
    follows = max(agree, differ if scored else 0) >= 0.8 * (agree + differ)  # the lowest score may win
    if field == "position" and follows and differ and agree + differ < _FEWEST_PAIRS:
        title = table.headers[field]
        cause = f"{quoted(title)} and {quoted(table.headers[by])} put the players in different orders"
        table.fail(0, cause, Way("if it is the finish", {"rank": title}), Way("if it is a seat", {title: ""}))
    return follows


def players(table: Table, _plan: Plan) -> Table:
    """Settles the headers that have two meanings, and leaves one column to say who won."""
    given = table.options.columns
    for field in ("match_id" if "match_id" in table else "game", "player"):
        table.require(field, "each row needs one; fill in merged cells, and delete totals and notes")
    for field in {"played_at", "time"} & table.cells.keys() - given.keys():
        if key_of(table.headers[field]) == "time":  # it may be each racer's own
            times = np.where(table.blank([field]), np.nan, table[field].numbers())
            table = table.lacking(field) if table.matches.differing(times) > 0.5 else table
    if "rank" in table and "result" in table and "rank" not in given and not _is_finish(table, "rank"):
        table = table.lacking("rank")
    if "position" in table and _is_finish(table, "position"):
        table = table.having("rank", table["position"], like="position")
    for field in filter(table.__contains__, _OF_A_MATCH):
        labels = table[field].respelled(key_of) if field in ("map", "format") else table[field]
        rows = table.stating(field, table.matches, labels.numbers(), ~table.blank([field]))
        table = table.having(field, table[field].take(rows))
    stated = sorted(filter(table.__contains__, ("rank", "result", "winner")), key=lambda f: f not in given)
    table = table.lacking("position", *stated[1:])
    if "side" in table:
        table = table.having("side", table["side"].as_labels())
    if "winner" not in table:
        return table
    teams = table.having("team", table["side"])
    ones, noughts = (table.matches.anywhere(table["winner"].map(text.__eq__, bool)) for text in "10")
    if named_in(teams, "winner").any() and not (ones & noughts).any():
        return with_winners(teams, {}, None, by_side=False)
    return table.having("result", table["winner"], like="winner").lacking("winner")
