"""Rates one match at a time, for a ladder that lives only in memory.

Arrays cost a lone match ten times what its sums do. So the commonest kind, whose players have only ids, is
stored and described here with plain numbers. It must give exactly what `play` and `match_changes` give.
"""

import math
from bisect import bisect_right

import numpy as np

from ladderline.pipeline.history import History, to_datetime, to_micros
from ladderline.pipeline.ladder.changes import match_changes
from ladderline.pipeline.ladder.fingerprints import fingerprints
from ladderline.pipeline.ladder.ladder import Ladder
from ladderline.pipeline.ladder.matches import link
from ladderline.pipeline.ladder.offline import Scheduled
from ladderline.pipeline.ladder.tiers import NO_TIER, Tiers
from ladderline.pipeline.rating import engine, layouts
from ladderline.pipeline.rating.layouts import NO_FLOOR
from ladderline.pipeline.rating.tables import NONE
from ladderline.pipeline.rating.units import POINTS, to_log_odds, to_points
from ladderline.schemas import limits
from ladderline.schemas.errors import InputError
from ladderline.schemas.events import Match, Participant
from ladderline.schemas.messages import SCHEMA_VERSION, Placement, PlayerChange, Position, RatingChange, Why

_MATCH = layouts.MATCH[
    ["played_at", "importance", "first", "first_stat", "map", "format", "sides", "participants"]
]
_SEAT = layouts.APPEARANCE[
    ["player", "listed_as", "match", "points", "share", "half_points", "side", "rank", "advantage"]
]
_WHOLE_SHARE = round(1 / layouts.SHARE_UNIT)
_MOST_UNFILED = 1_000
_SURELY_FITS = limits.MATCH_ID_TOTAL_BYTES // limits.ID_BYTES  # appearances, well within every limit


class Singly:
    """Call `file` before anything else uses the ladder, and make a new one if that changes it."""

    def __init__(self, ladder: Ladder) -> None:
        self._ladder, self._scheduled = ladder, Scheduled(ladder)
        tiers = Tiers(ladder.settings).by_name
        self._tier_starts, self._tier_names = list(tiers.values())[1:], [*tiers, None]
        self._unfiled: dict[str, Match] = {}

    def file(self) -> None:
        """Writes what rating does not read, for many matches at once: ids, fingerprints and links."""
        ladder, state = self._ladder, self._ladder.state
        if self._unfiled:
            matches = state.matches.rows[-len(self._unfiled) :]
            matches["fingerprint"] = fingerprints(History.of(list(self._unfiled.values())))
            matches["id_end"] = ladder.match_ids.add(list(self._unfiled))
            link(state.players.rows, state.appearances.rows, int(matches["first"][0]))
            self._unfiled.clear()

    def has(self, match_id: str) -> bool:
        return match_id in self._unfiled or self._ladder.match_ids.find([match_id])[0] != NONE

    def play(self, match: Match, *, is_new: bool) -> RatingChange | None:
        """None for a repeat. Raises InputError with a rater's reason. `is_new` is known of its id."""
        if len(self._unfiled) >= _MOST_UNFILED:
            self.file()
        if is_new and (change := self._play_plain(match)):
            return change
        self.file()
        played = self._scheduled.play(History.of([match]))
        if played.refusals:
            raise InputError(played.refusals[0][1])
        return next(iter(match_changes(self._ladder, played)), None)

    def _play_plain(self, match: Match) -> RatingChange | None:
        """None, having stored nothing, for any other kind."""
        ladder, state, played_at = self._ladder, self._ladder.state, to_micros(match.played_at)
        players = [player for side in match.sides for player in side.players]
        ids = [player.id for player in players]
        labels = ladder.labels["map"].find(match.map or ""), ladder.labels["format"].find(match.format or "")
        if (
            players != list(map(Participant, ids))
            or None in labels
            or (match.importance, match.rated) != (None, None)
            or match.match_id in ladder.notes.waiting
            or not ladder.roster.aliases.keys().isdisjoint(ids)
            or len(state.appearances) > _SURELY_FITS
            or self._scheduled.opens_period(played_at)
        ):
            return None
        numbers = ladder.enrol(ids)
        if any(map(state.players.view.rows["banned"].item, numbers)):
            return None

        row, first = len(state.matches), len(state.appearances)
        stored = played_at, 1.0, first, len(state.stats), *labels, len(match.sides), len(ids)
        state.matches.add(1).view(_MATCH)[0] = stored
        state.appearances.add(len(ids)).view(_SEAT)[:] = _seats(match, row, numbers)
        self._unfiled[match.match_id] = match
        rows, steps = np.array([row]), np.empty(len(ids), layouts.STEP)
        record = engine.Record(state.matches.view.rows, state.appearances.view.rows, state.stats.view.rows)
        engine.rate_rows(state.arrays(1, len(ids)), record, rows, steps, True, engine.shapes_of(rows, ids))
        self._scheduled.note_rated(rows)

        progress = ladder.progress
        progress.unsolved, progress.sequence = True, progress.sequence + 1
        changes = [self._change(player, *step) for player, step in zip(ids, steps.tolist(), strict=True)]
        stamp = SCHEMA_VERSION, ladder.name, progress.epoch, progress.sequence
        return RatingChange(*stamp, "match", match.match_id, to_datetime(played_at), None, changes)

    def _change(self, player: str, *step: float) -> PlayerChange:
        """From the fields of a STEP."""
        skill, new_skill, doubt, new_doubt, rating, new_rating, result, expected, paid, *rest = step
        offset, weight, gain, floor, new_floor, placement, of = rest
        before, held = self._position(rating, floor, skill, doubt, placement == 0)
        after, new_held = self._position(new_rating, new_floor, new_skill, new_doubt, placement == of)
        promoted = new_held > held
        if self._ladder.state.settings.non_demotion:
            promoted = new_floor > floor and (promoted or floor == NO_FLOOR)
        under = 0.0 if floor == NO_FLOOR else max(floor - after.rating, 0.0)
        parts = POINTS * paid + 0.0, POINTS * (new_rating - rating) - POINTS * paid
        why = Why(
            result, expected, expected, POINTS * offset + 0.0, weight, 1.0, gain, before.floor, under, *parts
        )
        return PlayerChange(
            player, before, after, why, promoted, Placement(int(placement), int(of)) if of else None
        )

    def _position(
        self, rating: float, floor: float, skill: float, deviation: float, settled: bool
    ) -> tuple[Position, int]:
        """And the number of its tier."""
        settings, points, deviation = self._ladder.state.settings, to_points(rating), POINTS * deviation
        width, floored, score = settings.tier_width, floor != NO_FLOOR, points
        if floored:
            above = rating - to_log_odds(floor)
            reach = math.sqrt(above * above + 4 * settings.barrier) + abs(above)
            score = floor + POINTS * (reach / 2 if above > 0 else 2 * settings.barrier / reach)
        standing = floor if floored else (points - deviation * settings.non_demotion) // width * width
        held = bisect_right(self._tier_starts, standing) if floored or settled else NO_TIER
        shown = int(floor) if floored else None
        tier = (shown and shown // width) if settings.non_demotion else int(score // width)
        return Position(score, tier, shown, to_points(skill), deviation, points, self._tier_names[held]), held


def _seats(match: Match, row: int, numbers: list[int]) -> list[tuple[float, ...]]:
    by_score, players = match.is_decided_by_score, iter(numbers)
    behind = [-(side.score or 0.0) if by_score else side.rank or 0 for side in match.sides]
    order, all_favoured = sorted(behind), all(side.advantage for side in match.sides)
    bare = len(numbers) == 2 and any(side.score is None for side in match.sides)
    seats: list[tuple[float, ...]] = []
    for at, (side, own) in enumerate(zip(match.sides, behind, strict=True)):
        ahead = order.index(own)
        half_points = 2 * (len(order) - ahead) - order.count(own) - 1
        points = half_points / 2 if bare else math.nan if side.score is None else side.score
        outcome = points, _WHOLE_SHARE, half_points, at, ahead + 1, bool(side.advantage) and not all_favoured
        seats += [(player := next(players), player, row, *outcome) for _ in side.players]
    return seats
