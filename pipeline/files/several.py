"""The layouts with any number of sides in a row: numbered or listed players, places, and score sheets."""

import re
from itertools import combinations

import numpy as np

from ladderline.pipeline.files.fields import Table
from ladderline.pipeline.files.grid import Cells, Floats, first_alike, fold, is_missing
from ladderline.pipeline.files.line_ups import any_separator, exploded
from ladderline.pipeline.files.numbers import number_in
from ladderline.pipeline.files.outcomes import with_winners
from ladderline.pipeline.files.refusals import Way
from ladderline.pipeline.files.seats import Plan, given_split, seated

_SCORE_OF = re.compile(r"(?:'s)?[ _](?:score|points|pts)$", re.IGNORECASE)
_NO_NAME = re.compile(r"_|^[a-z]+[A-Z]")  # as programs write their fields
_TRIED_ROWS, _TRIED_COLUMNS = 1_000, 10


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
    sizes = np.unique(first_alike(long.groups, scores.numbers()), return_counts=True)[1]
    if len(sizes) == 2 * len(long.matches) > 2 and (sizes > 1).mean() > 0.9:
        long.remarks.append("those with the same score are one side")
        return long.having("side", scores)
    return long


def free_for_all(table: Table, plan: Plan) -> Table:
    for side, seat in () if plan.has_teams else plan.seats:
        scored = table[f"score_{side}"].map(lambda text: not is_missing(text) and text != "0", bool)
        table.refuse(scored & table.blank([f"player_{seat}"]), "has no player", f"score_{side}")
    split = given_split(table)
    return _in_sides(seated(table, plan, split), plan, alone=not split and not plan.has_teams)


def finishers(table: Table, plan: Plan) -> Table:
    long = seated(table, plan, given_split(table))
    return long.having("rank", long["side"])


def lists(table: Table, plan: Plan) -> Table:
    split, listed = given_split(table) or any_separator, seated(table, plan)
    players = listed["player"].map(lambda text: len(split(text)), np.int64)
    for field in ("score", "rank"):
        counts = listed[field].map(lambda text: 0 if is_missing(text) else len(split(text)), np.int64)
        wrong = (counts > 0) & (counts != players)
        listed.refuse(wrong, "does not list one for each player", field, listed.dropping(field))
    long = exploded(listed, split, ("player", "score", "rank"))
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


def score_sheet(table: Table, plan: Plan) -> Table:
    for _, seat in plan.seats:
        field = next(filter(table.__contains__, (f"{part}_{seat}" for part in ("score", "rank", "result"))))
        absent = table[field].map(lambda text: is_missing(text) or fold(text) in ("x", "dnp"), np.int32)
        table = table.having(f"player_{seat}", Cells(absent, [_SCORE_OF.sub("", table.headers[field]), ""]))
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
