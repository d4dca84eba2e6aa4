"""One ladder's gauges, from a bounded read of what Redis holds."""

from collections.abc import Iterator

import msgspec
import numpy as np

from ladderline.pipeline.evaluation.scoring import log_losses
from ladderline.pipeline.rating.layouts import UNCOUNTED
from ladderline.pipeline.rating.lineups import appearance_range
from ladderline.pipeline.rating.stands import is_active, is_listed
from ladderline.pipeline.rating.tables import Rows
from ladderline.pipeline.store.reader import StoredLadder
from ladderline.schemas import limits
from ladderline.schemas.policy import Policy
from ladderline.workers import metrics
from ladderline.workers.monitoring.solves import SolveNote

Values = Iterator[tuple[metrics.Surveyed, float | None]]  # None where there is nothing to measure yet

RECENT_MATCHES = 2_000
_RECENT_APPEARANCES = 100_000  # so fewer matches, if they have over 50 players each
SAMPLED_PLAYERS = 4_000
_BAND_EDGES = (0.6, 0.7, 0.8, 0.9)  # of the favourite's chance
_SUREST = 1e-7  # about what a stored probability can tell from 1


async def of_contents(stored: StoredLadder) -> list[tuple[metrics.Surveyed, float | None]]:
    matches, players = stored.length("matches"), stored.length("players")
    recent = await stored.rows("matches", max(0, matches - RECENT_MATCHES))
    recent = recent[recent["first"] >= appearance_range(recent)[1] - _RECENT_APPEARANCES]
    appearances = await stored.rows("appearances", *appearance_range(recent))
    if players <= SAMPLED_PLAYERS:
        sample = await stored.rows("players")
    else:
        sample = await stored.take("players", np.arange(SAMPLED_PLAYERS) * players // SAMPLED_PLAYERS)
    active = sample[is_listed(sample) & is_active(sample, stored.frame.settings, stored.frame.clock)]
    resting = stored.frame.present(active)["below_floor"] > 0
    used = max(
        matches / limits.MATCHES,
        stored.length("appearances") / limits.APPEARANCES,
        stored.length("match_ids") / limits.MATCH_ID_TOTAL_BYTES,
    )
    return [
        (metrics.MATCHES, matches + stored.notes.sealed_matches),
        (metrics.SEALED, stored.notes.sealed_matches),
        (metrics.CAPACITY_USED, used),
        (metrics.PLAYERS, players),
        (metrics.UNSOLVED, stored.progress.unsolved),
        (metrics.ON_FLOOR, float(resting.mean()) if len(resting) else None),
        *of_predictions(recent, appearances),
    ]


def of_predictions(matches: Rows, appearances: Rows) -> Values:
    """Each side's chance and result are its means over the other sides. Every match weighs the same."""
    counted = matches["status"] & UNCOUNTED == 0
    yield metrics.RECENT, int(counted.sum())
    if not counted.any():
        return
    match_of = np.repeat(np.arange(len(matches)), matches["participants"])
    opens = (np.diff(match_of, prepend=-1) != 0) | (np.diff(appearances["side"], prepend=0) != 0)
    scored = opens & counted[match_of]
    sides, count = appearances[scored], matches["sides"][match_of[scored]].astype(np.float64)
    chance = sides["expected"].astype(np.float64).clip(_SUREST, 1 - _SUREST)
    result, share = sides["half_points"] / (2 * (count - 1)), 1 / count / counted.sum()
    expected, won = np.maximum(chance, 1 - chance), np.where(chance >= 0.5, result, 1 - result)
    gaps = np.bincount(np.digitize(expected, _BAND_EDGES), share * (won - expected))
    yield metrics.LOG_LOSS, float(share @ log_losses(chance, result))
    yield metrics.FAVOURITE_EXPECTED, float(share @ expected)
    yield metrics.FAVOURITE_WON, float(share @ won)
    yield metrics.CALIBRATION, float(np.abs(gaps).sum())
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
