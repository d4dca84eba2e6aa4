"""The periodic solve: fits every player at once, and places the result by the anchors."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ladderline.pipeline.compiled import kernel
from ladderline.pipeline.history import DAY
from ladderline.pipeline.rating.anchors import page_rank, recent_graph, top_ranked
from ladderline.pipeline.rating.evidence import HALF_LIVES_KEPT, Evidence, earlier, first_since
from ladderline.pipeline.rating.fit import fit
from ladderline.pipeline.rating.laplacian import Vector
from ladderline.pipeline.rating.tables import Rows
from ladderline.pipeline.rating.units import days_since, halved, to_log_odds
from ladderline.schemas.model import ModelSettings

_FURTHEST = 300.0  # log-odds from the centre, which is more than seeds can be apart


class Anchoring(NamedTuple):
    """What one solve hands on to the next."""

    centre: float = 0.0
    reference: float | None = None  # μ_ref, as the first solve with anchors found it
    solved_at: int | None = None


class Solution(NamedTuple):
    target: Vector  # z + centre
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
        self._strength: Vector = np.zeros(0)

    def solve(self, players: Rows, matches: Rows, appearances: Rows, clock: int, last: Anchoring) -> Solution:
        """Changes none of its arguments. Raises NotConvergedError."""
        settings = self._settings
        anchors = self._anchors(matches, appearances, clock, len(players))
        self._evidence.update(matches, appearances, clock)
        prior, start = np.empty(len(players)), np.empty(len(players))
        _set_out(players, clock, last.centre, settings.score_half_life, self._strength, prior, start)
        self._strength, curvature, steps = fit(self._evidence, prior, settings.prior_strength, start)
        anchoring = last._replace(solved_at=clock)
        if count := len(anchors):
            rating, strength = players["rating"][anchors].sum(), self._strength[anchors].sum()
            anchoring = _anchored(settings, last, clock, float(rating) / count, float(strength) / count)
        return Solution(self._strength + anchoring.centre, curvature, anchoring, anchors, steps)

    def _anchors(self, matches: Rows, appearances: Rows, clock: int, players: int) -> NDArray[np.intp]:
        settings = self._settings
        since = earlier(clock, DAY * min(settings.anchor_days, HALF_LIVES_KEPT * settings.score_half_life))
        first = self._recent = first_since(matches, self._recent, since)
        graph = recent_graph(matches[first:], appearances, since, clock, DAY * settings.score_half_life)
        return top_ranked(page_rank(graph, players, settings.anchor_damping), settings.anchor_share)


def _anchored(
    settings: ModelSettings, last: Anchoring, clock: int, rating: float, strength: float
) -> Anchoring:
    """`rating` and `strength` are the anchors' mean θ and z.

    The mean is drawn to the reference slowly, since a fixed one jolts the ladder when the anchors change.
    """
    if settings.anchor_reference is not None:
        reference = to_log_odds(settings.anchor_reference)
    elif last.reference is not None:
        reference = last.reference
    else:
        return Anchoring(last.centre, strength + last.centre, clock)
    days = 0.0 if last.solved_at is None else max(clock - last.solved_at, 0) / DAY
    mean = reference + (rating - reference) * 0.5 ** (days / settings.anchor_half_life)
    return Anchoring(mean - strength, last.reference, clock)


@kernel
def _set_out(
    players: Rows, clock: int, centre: float, half_life: float, known: Vector, prior: Vector, start: Vector
) -> None:
    """Each player's prior, and where the fit starts: at the `known` strength, or else at θ."""
    for number, player in enumerate(players):
        prior[number] = 0.0
        if not np.isnan(player.seed):
            lead = min(max(player.seed - centre, -_FURTHEST), _FURTHEST)
            prior[number] = lead * halved(days_since(player.first_played, clock), half_life)
        if not player.matches:
            start[number] = prior[number]
        elif number < len(known):
            start[number] = known[number]
        else:
            start[number] = min(max(player.rating - centre, -_FURTHEST), _FURTHEST)
