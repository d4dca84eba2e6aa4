"""Ratings to start a ladder from: a table of players, `standings` as CSV or JSON, or an export."""

import functools
import math
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from ladderline.pipeline.files.columns import Columns, check_mapping, describe
from ladderline.pipeline.files.fields import TOTALS, Table, sifted
from ladderline.pipeline.files.formats import Opener, Source, opener
from ladderline.pipeline.files.grid import Floats, Sheet, all_quoted, counted, first_alike
from ladderline.pipeline.files.headings import key_of
from ladderline.pipeline.files.numbers import decimal_mark, read_numbers, whole_ids
from ladderline.pipeline.files.options import SYSTEMS, ReadOptions
from ladderline.pipeline.files.records import Envelope, Records
from ladderline.pipeline.files.refusals import Note, Refusal, with_ways_out
from ladderline.schemas import limits
from ladderline.schemas.errors import InputError
from ladderline.schemas.events import SeededPlayer

_NAMES = "name displayname playername username nickname handle tag"
# Where a file has several names for one thing, the earlier is read. In standings, skill is the estimate.
_KEYS = {
    "player": f"playerid id userid player user team {_NAMES}",
    "rating": "rating skill elo elorating mmr glicko glicko2 score points mu μ mean ratingmu trueskillmu "
    "trueskill openskill r",
    "deviation": "deviation rd ratingdeviation phi φ",
    "name": f"{_NAMES} player",
    "floor": "floor",
    "matches": "matches games matchesplayed gamesplayed played numgames nmatches gp",
}
# Beside a mean, their "rating" is a cautious one, μ − 3σ. In Glicko-2, σ is the volatility.
_GAUSSIAN_KEYS = _KEYS | {
    "rating": f"mu μ mean ratingmu trueskillmu skillmu {_KEYS['rating']}",
    "deviation": "sigma σ ratingsigma trueskillsigma skillsigma uncertainty sd std deviation",
}
_MOST_MATCHES = 10**7
_DEVIATIONS = (1, 1_000)  # what a seed command accepts
_OWN_STANDINGS = {"player", "skill", "deviation", "tier"}
_GAUSSIAN_SYSTEMS = ("trueskill", "openskill")
_MIDDLE = 1500.0
_POINTS = 400 / math.log(10)  # in one unit of log-odds, as in Elo and Glicko
_BETA = 25 / 6  # the noise of a performance, by default, in TrueSkill and openskill
_LOGISTIC_PER_NORMAL = 1.702  # keeps the two curves within 0.01 of each other (Haley, 1952)


class _Scale(NamedTuple):
    """Turns another system's ratings into points, such that the ladder predicts what that system would."""

    middle: float
    points: float  # in one unit of rating
    deviation: float  # points in one unit of deviation


_POINTS_AS_THEY_ARE = _Scale(_MIDDLE, 1, 1)
_GLICKO2_INNER = _Scale(0, _POINTS, _POINTS)  # its μ and φ
# They predict Φ(Δμ / √(2β² + Σσ²)), and the ladder logistic(Δ / √(1 + π·ΣV/8)).
_GAUSSIAN = _Scale(
    25, *(_POINTS * k / (math.sqrt(2) * _BETA) for k in (_LOGISTIC_PER_NORMAL, math.sqrt(8 / math.pi)))
)


def _standings(records: Records, note: Note) -> Records:
    envelopes, faults = records.decoded(Envelope), records.faults
    kept = {at: raw for at, raw in records.raw.items() if envelopes[at].type == "standing" or at in faults}
    if len(kept) == len(faults):
        if any(envelope.sides for envelope in envelopes.values()):
            raise InputError(f'{records.name}: holds matches, and no line of type "standing" to seed from')
        return records
    if len(kept) < len(envelopes):
        note(f'{records.name}: skipped {counted(len(envelopes) - len(kept), "line")} not of type "standing"')
    return replace(records, raw=kept)


def _positions(sheet: Sheet, options: ReadOptions, own: bool) -> dict[str, int]:
    check_mapping(options.columns, _KEYS, [(sheet.name, sheet.header)])
    gaussian = options.from_system in _GAUSSIAN_SYSTEMS
    known = _KEYS | {"rating": "skill"} if own else _GAUSSIAN_KEYS if gaussian else _KEYS
    found = Columns(sheet, options.columns).taking(known, {})
    for field in ("player", "rating"):
        if field not in found:
            cause = f"{sheet.name}: no column for {field} among {all_quoted(sheet.header)}"
            raise Refusal(cause, advice=f"name it with --column {field}=HEADER")
    return found


def _scale(system: str | None, ratings: Floats) -> _Scale:
    if system in _GAUSSIAN_SYSTEMS:
        return _GAUSSIAN
    return _GLICKO2_INNER if system == "glicko2" and (np.abs(ratings) < 10).all() else _POINTS_AS_THEY_ARE


def _doubt_about(points: Sequence[float], system: str | None) -> str:
    """Why these ratings, once read, do not look like points, if they do not."""
    middle = float(np.median(points)) if points else _MIDDLE
    if 200 <= middle <= 4_000:
        return ""
    seen = f"the middle rating is {middle:,.0f} points, and a ladder's is about {_MIDDLE:,.0f}"
    if system:
        return f"{seen}; check that --from {system} is right, and that it had its default scale"
    likely = "trueskill or --from openskill" if 0 < middle < 200 else "|".join(SYSTEMS)
    return f"{seen}; if they are on another scale, give --from {'glicko2' if abs(middle) < 5 else likely}"


def _seeds(table: Table, own: bool) -> list[SeededPlayer]:
    system = table.options.from_system
    table = table.skipping(table.blank(("player", "rating"), headed=True), "repeating the header")
    mark = table.options.decimal or (
        "point" if own else decimal_mark(table, ("rating", "deviation", "floor"))
    )

    def given(field: str) -> Floats:
        return read_numbers(table, field, mark, -limits.RATING, limits.RATING)

    table = table.skipping(np.isnan(given("rating")), "with no rating")
    at_foot = np.logical_and.accumulate(table["player"].among(TOTALS)[::-1])[::-1]
    table = table.skipping(at_foot & (not own), "with a total or an average")
    table = table if own else whole_ids(table, ["player"])
    table.require("player", "a rating needs a player")
    first = first_alike(table["player"].numbers())
    again = first != np.arange(len(table))
    table.refuse(again, lambda row: f"is also at {table.unit} {table.lines[first[row]]}", "player")
    ratings, floors = given("rating"), given("floor")
    if converted := (scale := _scale(system, ratings)) is not _POINTS_AS_THEY_ARE:
        ratings, floors = (_MIDDLE + scale.points * (column - scale.middle) for column in (ratings, floors))
    for field, points in (("rating", ratings), ("floor", floors)):
        table.refuse(np.abs(points) > limits.RATING, f"is far off the scale of {system}", field)
    table.refuse((floors % 1 > 0) & (not converted), "is not a whole number", "floor")
    # A ladder or another system may be surer, or less sure, than a seed can say.
    bounds = (0, math.inf) if own or converted else _DEVIATIONS
    deviations = np.clip(scale.deviation * read_numbers(table, "deviation", mark, *bounds), *_DEVIATIONS)
    matches = read_numbers(table, "matches", "point" if own else None, 0, _MOST_MATCHES, whole=True)

    def optional(column: Floats, kind: Callable[[float], Any]) -> list[Any]:
        return [None if math.isnan(value) else kind(value) for value in column.tolist()]

    players = table.texts("player")
    names = [
        None if name in ("", player) else name
        for name, player in zip(table.texts("name"), players, strict=True)
    ]
    details = optional(deviations, float), names, optional(floors, math.floor), optional(matches, int)
    return list(map(SeededPlayer, players, ratings.tolist(), *details))


def read_seeds(
    path: Source, options: ReadOptions | None = None, note: Note | None = None
) -> list[SeededPlayer]:
    """Each player once, in the file's order and in points. `note` is told how the file was read."""
    return with_ways_out(functools.partial(_read, opener(path)), options, note)


def _read(open_file: Opener, options: ReadOptions, note: Note) -> list[SeededPlayer]:
    usual = " ".join([*_KEYS.values(), *_GAUSSIAN_KEYS.values()]).split()
    known = {*usual, *map(key_of, options.columns.values())}

    def score(row: Iterable[str]) -> int:
        return len(known & set(map(key_of, row)) - {""})

    opened = open_file(options, score, lambda sheet: score(sheet.header) > 1, note)
    if isinstance(opened, Records) and not opened.raw:
        return []
    sheet = _standings(opened, note).sheet() if isinstance(opened, Records) else opened
    own = set(sheet.header) >= _OWN_STANDINGS  # its ids came from a ladder, and must stay as they are
    positions = _positions(sheet, options, own)
    table = Table.read(sheet, positions, options, exact=own)
    seeds = sifted(table, lambda rows: _seeds(rows, own), note)
    source = f"; converted from {options.from_system}" if options.from_system else ""
    note(f"{sheet.name}: {counted(len(seeds), 'player')}, read as {describe(sheet, positions)}{source}")
    if not own and (doubt := _doubt_about([seed.rating for seed in seeds], options.from_system)):
        note(f"{sheet.name}: warning: {doubt}")
    return seeds
