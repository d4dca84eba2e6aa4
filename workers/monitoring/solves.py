"""What a solve found that the ladder itself does not keep. It is left in Redis for the survey."""

import asyncio
import time

import msgspec
import numpy as np

from ladderline.pipeline.history import DAY
from ladderline.pipeline.ladder.ladder import Ladder
from ladderline.pipeline.rating.anchors import page_rank, recent_graph, top_ranked
from ladderline.pipeline.rating.evidence import earlier, first_since
from ladderline.pipeline.rating.units import POINTS, to_log_odds
from ladderline.pipeline.store.changed import Changed
from ladderline.pipeline.store.store import Store
from ladderline.schemas.events import Solve


class SolveNote(msgspec.Struct):
    """In points. None where the solve corrected no one, or had no anchors."""

    sent_at: float
    residual: float | None = None
    anchor_drift: float | None = None


def _key(store: Store, ladder: str) -> str:
    return f"{store.keys(ladder).base}solver:note"


async def note_solve(store: Store, snapshot: Ladder, parts: list[Solve]) -> None:
    """For a solve of `snapshot` that has been sent."""
    note = await asyncio.to_thread(describe_solve, snapshot, parts, time.time())
    await store.redis.set(_key(store, snapshot.name), msgspec.json.encode(note))
    await Changed(store).mark([snapshot.name])  # for the survey


async def latest_solve(store: Store, ladder: str) -> SolveNote:
    encoded = await store.redis.get(_key(store, ladder))
    return msgspec.json.decode(encoded, type=SolveNote) if encoded else SolveNote(0)


def describe_solve(snapshot: Ladder, parts: list[Solve], sent_at: float) -> SolveNote:
    state, settings, note = snapshot.state, snapshot.settings, SolveNote(sent_at)
    players = state.players.rows
    ratings, targets = players["rating"], players["aim"] + players["gap"] + state.centre
    corrected = [snapshot.roster.rows[player] for part in parts for player in part.corrections.player]
    if corrected:
        gaps = np.concatenate([part.corrections.target for part in parts]) - ratings[corrected]
        note.residual = POINTS * float(np.sqrt(np.mean(gaps**2)))

    since = earlier(state.clock, DAY * settings.anchor_days)
    first = first_since(state.matches.rows, 0, since)
    recent = state.matches.rows[first:], state.appearances.rows
    graph = recent_graph(*recent, since, state.clock, DAY * settings.score_half_life)
    anchors = top_ranked(page_rank(graph, len(ratings), settings.anchor_damping), settings.anchor_share)
    fixed = settings.anchor_reference
    reference = parts[0].reference if fixed is None else to_log_odds(fixed)
    if len(anchors) and reference is not None:
        note.anchor_drift = POINTS * (float(targets[anchors].mean()) - reference)
    return note
