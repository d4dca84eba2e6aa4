"""The periodic solve: fits every player at once, and places their targets by the anchors."""

from concurrent.futures import Executor
from functools import partial
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ladderline.pipeline.history import DAY
from ladderline.pipeline.rating.anchors import page_rank, recent_graph, top_ranked
from ladderline.pipeline.rating.evidence import HALF_LIVES_KEPT, Evidence, earlier, first_since
from ladderline.pipeline.rating.fit import fit
from ladderline.pipeline.rating.laplacian import Vector
from ladderline.pipeline.rating.tables import Rows
from ladderline.pipeline.rating.units import POINTS, to_log_odds
from ladderline.schemas.model import ModelSettings

_FURTHEST = 300.0  # log-odds from the centre, which is more than seeds can be apart


class Anchoring(NamedTuple):
    """What one solve hands on to the next."""

    centre: float = 0.0
    reference: float | None = None  # μ_ref, as the first solve with anchors found it
    solved_at: int | None = None


class Solution(NamedTuple):
    strength: Vector  # z
    gap: Vector  # z less skill, within `max_correction`
    curvature: Vector
    anchoring: Anchoring
    anchors: NDArray[np.intp]
    steps: int


class Solver:
    """Solves a history once, or again and again as it grows. Matches that it has seen must not change."""

    def __init__(self, settings: ModelSettings) -> None:
        self._settings = settings
        self._evidence = Evidence(settings.score_half_life)
        self._recent = 0  # no match before this row can make an anchor
        self._lead: Vector = np.zeros(0)  # of the last fit over its prior

    def solve(
        self,
        players: Rows,
        matches: Rows,
        appearances: Rows,
        clock: int,
        last: Anchoring,
        beside: Executor | None = None,
    ) -> Solution:
        """Changes none of its arguments. Anchors are chosen `beside` the fit. Raises NotConvergedError."""
        settings = self._settings
        choose = partial(self._anchors, matches, appearances, clock, players["bot"])
        choosing = beside.submit(choose) if beside else None
        self._evidence.update(matches, appearances, clock)
        prior, reach = np.clip(players["skill"], -_FURTHEST, _FURTHEST), settings.max_correction / POINTS
        start = prior.copy()
        start[: len(self._lead)] += self._lead
        strength, curvature, steps = fit(self._evidence, prior, settings.prior_strength, start)
        self._lead = strength - prior
        gap, anchoring = np.clip(self._lead, -reach, reach), last._replace(solved_at=clock)
        anchors = choosing.result() if choosing else choose()
        if len(anchors):
            anchoring = _anchored(
                settings, last, clock, float((players["aim"][anchors] + gap[anchors]).mean())
            )
        return Solution(strength, gap, curvature, anchoring, anchors, steps)

    def _anchors(
        self, matches: Rows, appearances: Rows, clock: int, bots: NDArray[np.bool_]
    ) -> NDArray[np.intp]:
        settings = self._settings
        since = earlier(clock, DAY * min(settings.anchor_days, HALF_LIVES_KEPT * settings.score_half_life))
        first = self._recent = first_since(matches, self._recent, since)
        graph = recent_graph(matches[first:], appearances, since, clock, DAY * settings.score_half_life)
        return top_ranked(page_rank(graph, len(bots), settings.anchor_damping) * ~bots, settings.anchor_share)


def _anchored(settings: ModelSettings, last: Anchoring, clock: int, level: float) -> Anchoring:
    """`level` is the anchors' mean target, less the centre.

    It is drawn to the reference slowly, since a fixed mean jolts the ladder when the anchors change.
    """
    if settings.anchor_reference is not None:
        reference = to_log_odds(settings.anchor_reference)
    elif last.reference is not None:
        reference = last.reference
    else:
        return Anchoring(last.centre, level + last.centre, clock)
    days = 0.0 if last.solved_at is None else max(clock - last.solved_at, 0) / DAY
    eased = 1 - 0.5 ** (days / settings.anchor_half_life)
    return Anchoring(last.centre + eased * (reference - level - last.centre), last.reference, clock)
