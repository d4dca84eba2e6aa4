"""One ladder's gauges, from a bounded read of what Redis holds."""

from collections.abc import Iterator

import msgspec
import numpy as np

from ladderline.pipeline.ladder.standings import below_floor, is_active, is_listed
from ladderline.pipeline.rating.layouts import UNCOUNTED
from ladderline.pipeline.rating.tables import Rows
from ladderline.pipeline.store.reader import StoredLadder
from ladderline.schemas import limits
from ladderline.schemas.policy import Policy
from ladderline.workers import metrics
from ladderline.workers.monitoring.solves import SolveNote

Values = Iterator[tuple[metrics.Surveyed, float | None]]  # None where there is nothing to measure yet

RECENT_MATCHES = 2_000
SAMPLED_PLAYERS = 4_000
_BAND_EDGES = (0.6, 0.7, 0.8, 0.9)  # of the favourite's chance
_SUREST = 1e-7  # about what a stored probability can tell from 1


async def of_contents(stored: StoredLadder) -> list[tuple[metrics.Surveyed, float | None]]:
    matches, players = stored.length("matches"), stored.length("players")
    first = max(0, matches - RECENT_MATCHES)
    recent = await stored.rows("matches", first), await stored.rows("appearances", 2 * first)
    if players <= SAMPLED_PLAYERS:
        sample = await stored.rows("players")
    else:
        sample = await stored.take("players", np.arange(SAMPLED_PLAYERS) * players // SAMPLED_PLAYERS)
    active = sample[is_listed(sample) & is_active(sample, stored.frame.settings, stored.frame.clock)]
    resting = below_floor(active["rating"], active["floor"]) > 0
    used = max(matches / limits.MATCHES, stored.length("match_ids") / limits.MATCH_ID_TOTAL_BYTES)
    return [
        (metrics.MATCHES, matches),
        (metrics.CAPACITY_USED, used),
        (metrics.PLAYERS, players),
        (metrics.UNSOLVED, stored.progress.unsolved),
        (metrics.ON_FLOOR, float(resting.mean()) if len(resting) else None),
        *of_predictions(*recent),
    ]


def of_predictions(matches: Rows, appearances: Rows) -> Values:
    counted = matches["status"] & UNCOUNTED == 0
    yield metrics.RECENT, int(counted.sum())
    if not counted.any():
        return
    first_sides = appearances[::2][counted]
    chance = first_sides["expected"].astype(np.float64).clip(_SUREST, 1 - _SUREST)
    result = first_sides["half_points"] / 2
    expected, won = np.maximum(chance, 1 - chance), np.where(chance >= 0.5, result, 1 - result)
    gaps = np.bincount(np.digitize(expected, _BAND_EDGES), won - expected)
    yield metrics.LOG_LOSS, -float(np.mean(result * np.log(chance) + (1 - result) * np.log1p(-chance)))
    yield metrics.FAVOURITE_EXPECTED, float(expected.mean())
    yield metrics.FAVOURITE_WON, float(won.mean())
    yield metrics.CALIBRATION, float(np.abs(gaps).sum()) / len(won)
    yield metrics.DOWN_WEIGHTED, float(np.mean(matches["weight"][counted] < 1))


def of_solve(note: SolveNote) -> Values:
    yield metrics.SOLVED_AT, note.sent_at
    yield metrics.RESIDUAL, note.residual
    yield metrics.ANCHOR_DRIFT, note.anchor_drift


def of_policy(encoded: bytes | None) -> Values:
    if encoded is None:
        return
    policy = msgspec.json.decode(encoded, type=Policy)
    if not policy.health.shortfall:
        yield metrics.ISLANDS, len(policy.health.islands)
    if policy.estimates and policy.recommended:
        yield metrics.ACCURACY, policy.estimates.ladder_accuracy
        yield metrics.CEILING, policy.recommended.accuracy
        yield metrics.SORTING, policy.estimates.sorting
        yield metrics.ADVISED_SORTING, policy.recommended.sorting
