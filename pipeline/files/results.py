"""Sides, places and scores, from the table with one row a player that every layout becomes."""

import functools
import re
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from ladderline.pipeline.files import outcomes
from ladderline.pipeline.files.columns import COLOUR
from ladderline.pipeline.files.fields import Table
from ladderline.pipeline.files.grid import Cells, Floats, Lines, Mask, Runs, first_alike, fold, quoted
from ladderline.pipeline.files.headings import key_of
from ladderline.pipeline.files.numbers import read_scores
from ladderline.pipeline.files.refusals import Way
from ladderline.schemas import limits

DECIDERS = ("rank", "result", "winner", "score", "own_score")
_LOST = 2  # the place that a loss gives. A win gives 1, and a draw 1.5
_BYE = re.compile(
    r"[\W_]*(?:(?:(?:half|full|zero)[ -]point )?bye(?:[ _#-]*\d+| week| round)?|freilos|spielfrei"
    r"|exempt|부전승|walk[ -]?over|w/o|forfeit|no[ -](?:opponent|show)|tb[ad]|n/a)[\W_]*|[-–—]+",
    re.IGNORECASE,
)


@dataclass(frozen=True)
class Results:
    """A table with each side's rows together, and for each row, what is its side's."""

    table: Table
    sides: Runs
    places: Floats  # lower is better
    scores: Floats  # NaN where there is none
    unscored: Mask  # whether its match may be level only for want of a result

    def take(self, rows: Mask | Lines) -> "Results":
        sides = Runs.along(self.sides.of[rows])
        return Results(
            self.table.take(rows), sides, self.places[rows], self.scores[rows], self.unscored[rows]
        )

    def skipping(self, rows: Mask, reason: str) -> "Results":
        self.table.mention_skipped(rows, reason)
        return self.take(~rows) if rows.any() else self

    @property
    def side(self) -> NDArray[np.uint8]:
        """From 0 in each match. The count may wrap round, since no match has 256 sides."""
        opens = np.zeros(len(self.table), np.uint8)
        opens[self.sides.firsts] = 1
        counts, matches = opens.cumsum(dtype=np.uint8), self.table.matches
        return np.asarray(counts - counts[matches.firsts].repeat(matches.sizes))

    @functools.cached_property
    def extremes(self) -> tuple[Floats, Floats]:
        """The best and the worst place in each row's match."""
        return self.table.matches.over(np.minimum, self.places), self.table.matches.over(
            np.maximum, self.places
        )

    def check_scored(self) -> None:
        if self.unscored.any() and not self.table.options.unscored:
            ways = [Way("if it has no result", unscored="skip"), Way("if it is a draw", unscored="draw")]
            ranked = not self.table.blank(["rank", "result"]).all()
            if ranked and not np.isnan(self.scores[self.unscored]).all():
                ways.append(Way("to go by the other columns", {"score": ""}))
            self.table.fail(int(self.unscored.argmax()), "nobody won or scored in this match", *ways)


def _places(table: Table) -> Floats:
    if "rank" not in table:
        way = Way("if it is a place", {"rank": table.headers.get("result", "")})
        return np.asarray(_LOST - table.parse("result", outcomes.result_of, np.float64, way))
    places = table.parse("rank", outcomes.place, np.float64)
    if 0 in places and not (table.matches.anywhere(places == 0) | np.isnan(places)).all():
        table.refuse(places == 0, "is not a place: the best is 1", "rank")  # unless all count from 0
    return places


def _are_sides(table: Table, places: Floats) -> bool:
    """Whether `side` holds sides, and not the teams of motor racing, or the colours of pieces."""
    title, matches, named = table.headers["side"], table.matches, ~table.blank(["side"])
    if fold(title) != "side" and named.any():
        order = np.argsort(firsts := first_alike(table.groups, table["side"].numbers()), kind="stable")
        sides = Runs.along(firsts[order])
        if sides.differing(places[order]) > 0.5:
            table.remarks.append(f"players of one {title} finish apart, so each is a side")
            return False
        if key_of(title) in COLOUR.split() and "side" not in table.options.columns:
            large, colours = matches.sizes > 2, np.bincount(matches.of[sides.firsts])
            if not (shared := (sides.sizes[sides.of] > 1) & named[order] & large[matches.of]).any():
                return False
            if ((colours == 2) | (2 * colours <= matches.sizes))[large].mean() < 0.9:
                row, way = int(order[shared.argmax()]), Way("if it names the side", {"side": title})
                cause = "is shared, as by team-mates, but not every match is in teams"
                table.fail(row, f"{table.shown('side', row)} {cause}", way, table.dropping("side"))
    table.refuse(~named & matches.anywhere(named), f"{title} is empty, and others in the match have one")
    return bool(named.any())


def _in_sides(table: Table) -> tuple[Table, Runs, Floats]:
    """The table with each side's rows together, those runs, and each row's place."""
    places, labels = _places(table), table["side"]
    if "side" not in table or not _are_sides(table, places):
        labels, winners = table["player"], np.add.reduceat(places == 1, table.matches.firsts)
        if "rank" not in table and "side" not in table and 2 * (winners > 1).sum() > len(winners):
            table.remarks.append("those with the same result are one side")
            labels = Cells(np.select([places == 1, places == _LOST], [1, 2]), ["", "win", "loss"])
    if labels.map("".__eq__, bool).any():
        labels = labels.joined(table["player"], lambda side, player: side or player)
    table, numbers = table.having("side", labels), labels.numbers()
    keys = table.groups * len(labels.values) + numbers
    if (keys[1:] < keys[:-1]).any():
        order = np.argsort(first_alike(table.groups, numbers), kind="stable")
        table, places, keys = table.take(order), places[order], keys[order]
    sides, field = Runs.along(keys), "rank" if "rank" in table else "result"
    if len(sides) < len(table):
        places = places[table.stating(field, sides, places, ~np.isnan(places))]
    return table, sides, places


def _scores(table: Table, sides: Runs, places: Floats) -> Floats:
    (scores,) = read_scores(table, ["own_score" if "own_score" in table else "score"])
    if len(sides) == len(table):
        return scores
    # A few that differ are slips of typing. Where places decide, less is at stake.
    if "own_score" in table or sides.differing(scores) > (0.5 if np.isnan(places).all() else 0.02):
        table.remarks.append("team-mates' scores are their own, so a side's is their sum")
        total = sides.over(np.add, np.nan_to_num(scores)).clip(-limits.SIDE_SCORE, limits.SIDE_SCORE)
        return np.where(sides.anywhere(~np.isnan(scores)), total, np.nan)
    own = Way("if each score is a player's own", {"own_score": table.headers.get("score", "")})
    return scores[table.stating("score", sides, scores, ~np.isnan(scores), own)]


def _unscored(table: Table, places: Floats, scores: Floats) -> Mask:
    """A site or a formula may put 0–0, −1 or "lost" on every side of a match that has no result."""
    matches = table.matches
    if not (np.isnan(places) & (scores <= 0)).any() and matches.anywhere(places != _LOST).all():
        return np.zeros(len(table), bool)
    top, low = (extreme.reduceat(scores, matches.firsts) for extreme in (np.fmax, np.fmin))
    unplaced = np.logical_and.reduceat(np.isnan(places), matches.firsts)
    all_lost = np.logical_and.reduceat(places == _LOST, matches.firsts)
    winning, draws = top[top > low], top[(top == low) & (top > 0) & unplaced]
    # 0–0 is an ordinary draw only where scores run low, and level scores are how draws are written.
    to_a_target = len(winning) > 2 and winning.min() == winning.max()
    never_level = not len(draws) and (to_a_target or len(winning) >= 20 or not unplaced.all())
    odd = never_level or 0.5 in draws or (len(winning) > 0 and winning.min() >= 5)
    odd = np.where(top < 0, not (winning < 0).any(), odd) | bool(table.options.unscored)
    unscored: Mask = (all_lost & ~(top > low) & ~(top > 0)) | (unplaced & (top == low) & (top <= 0) & odd)
    return unscored[matches.of]


def _at_odds(matches: Runs, places: Floats, behind: Floats) -> Mask:
    """The rows of the matches in which the scores would overrule the places that some sides have."""
    order = np.lexsort((behind, places, matches.of))
    odd = np.isnan(places) & matches.anywhere(places == 1) & (behind == matches.over(np.minimum, behind))
    odd[1:] |= (np.diff(matches.of) == 0) & (np.diff(places[order]) > 0) & (np.diff(behind[order]) <= 0)
    return matches.anywhere(odd)


def _ordered(found: Results) -> Results:
    """With a place for every side. Scores order those whom a result does not."""
    table, matches, places, scores = found.table, found.table.matches, found.places, found.scores
    unplaced, unscored = matches.anywhere(np.isnan(places)), matches.anywhere(np.isnan(scores))
    if (unplaced & unscored).any():
        lacking = np.isnan(np.where(matches.anywhere(~np.isnan(places)), places, scores))
        cause = "has no result: every side needs a rank, or every side a score"
        table.refuse(unplaced & unscored & lacking, cause, "player")
    lowest_wins = table.options.best_score == "low"
    if "rank" not in table and not table.options.best_score:  # the winners may show it, as in golf
        low, high = ((places == 1) & (scores == matches.over(pick, scores)) for pick in (np.fmin, np.fmax))
        lowest_wins = bool(low.sum() > high.sum())
    behind = np.where(unscored, 0, scores if lowest_wins else -scores)
    if (unplaced & ~np.isnan(places)).any():
        lacking = _at_odds(matches, places, behind) & np.isnan(places)
        field = "rank" if "rank" in table else "result"
        cause = f"is no {field}, and the scores cannot stand in, since they contradict the others' {field}s"
        table.refuse(lacking & ("rank" in table or ~matches.anywhere(places == 1)), cause, field)
        places = np.where(lacking, _LOST, places)  # only the winners are marked
        unplaced = matches.anywhere(np.isnan(places))
    if "rank" not in table:
        places = places * 2 * len(table) + np.unique(behind * (places == _LOST), return_inverse=True)[1]
    if lowest_wins:
        table.remarks.append("the lowest score wins")
        scores = np.full(len(table), np.nan)
    return replace(found, places=np.where(unplaced, behind, places), scores=scores)


def _without_byes(found: Results) -> Results:
    """A name that stands for nobody never beats anybody or scores, though it may be given as lost."""
    table, matches, firsts = found.table, found.table.matches, found.sides.firsts
    byes = table["player"].map(lambda text: bool(_BYE.fullmatch(text)), bool)
    if table.options.keep_byes or not byes.any():
        return found
    played = (found.places < found.extremes[1]) | (found.scores >= 1)
    own = Cells.of(table["player"].take(byes).tolist())
    real = np.bincount(own.codes, (played & matches.anywhere(~byes))[byes]) > 0.1 * np.bincount(own.codes)
    if real.any():
        table.remarks.append(f"{quoted(own.values[real.argmax()])} wins or scores, so it is no bye")
    byes[np.flatnonzero(byes)] = ~real[own.codes]
    faced = np.bincount(matches.of[firsts], found.sides.anywhere(~byes)[firsts]) > 1
    byes |= matches.anywhere(byes) & ~faced[matches.of]
    return found.skipping(byes, "with a bye, which is no player unless you give --keep-byes")


def _check_shapes(found: Results) -> None:
    table, matches, players = found.table, found.table.matches, found.table["player"].numbers()
    if not np.diff(np.sort(table.groups * len(table["player"].values) + players)).all():
        first = first_alike(table.groups, players)

        def twice(row: int) -> str:
            line = table.lines[first[row]]
            if line != table.lines[row]:
                return f"is listed twice in one match (also at {table.unit} {line})"
            return "plays against themself"

        table.refuse(first != np.arange(len(table)), twice, "player")
    heads = replace(table, lines=table.lines[matches.firsts])
    most = f"a match has up to {limits.PARTICIPANTS} players, and this one has"
    heads.refuse(matches.sizes > limits.PARTICIPANTS, lambda at: f"{most} {matches.sizes[at]:,}")
    sides = found.side[matches.bounds[1:] - 1] + 1
    ways = [Way("if those are the ids of rows", {"match_id": ""})] * bool((sides < 2).all())
    heads.refuse(sides < 2, "a match needs two sides, and this one has one", "", *ways)
    in_two_teams = ((sides == 2) & (matches.sizes > 2)).sum() > (sides == 3).sum() > 0
    if in_two_teams and "side" not in table.options.columns and len(np.unique(table.lines)) == len(table):
        alike = first_alike(table.groups, np.unique(found.places, return_inverse=True)[1])
        labels = table["side"].numbers()
        stray = (
            (np.bincount(labels)[labels] == 1) & (np.bincount(alike)[alike] > 1) & (sides == 3)[matches.of]
        )
        way = Way("if that is no slip", {"side": table.headers["side"]})
        table.refuse(stray, "is found nowhere else, and makes a third side that ties", "side", way)


def results_in(table: Table) -> Results:
    """The table's groups are its matches."""
    given = [~table[field].map(outcomes.is_undecided, bool) for field in DECIDERS if field in table]
    table = table.skipping(
        ~table.matches.anywhere(np.any(given, axis=0)), "with no result, as not yet played"
    )
    table, sides, places = _in_sides(table)
    scores = _scores(table, sides, places)
    found = Results(table, sides, places, scores, _unscored(table, places, scores))
    if table.options.unscored == "skip":
        found = found.skipping(found.unscored, "in which nobody won or scored")
    found = _without_byes(_ordered(found))
    _check_shapes(found)
    return found
