"""What the ledger says of one player's matches and commands, with figures and words."""

import math

import numpy as np

from ladderline.pipeline.ladder.standings.changes import changes_of_steps, steps_of_ledger
from ladderline.pipeline.ladder.standings.rows import Frame
from ladderline.pipeline.ladder.state.documents import Notes
from ladderline.pipeline.rating.tables import Rows
from ladderline.pipeline.views import explanations
from ladderline.schemas.answers.matches import Figures, PlayedMatch
from ladderline.schemas.answers.players import HistoryEntry
from ladderline.schemas.messages import Position, Why


def figures_of(before: Position, after: Position, why: Why | None = None) -> Figures:
    """The change is the difference of the ends, so one entry leads exactly to the next.

    The ends are rounded down, so that none shows a tier's start which was not reached.
    """
    start, end, score_was, score = (
        math.floor(10 * points) for points in (before.rating, after.rating, before.score, after.score)
    )
    change = end - start
    figures = Figures(start / 10, end / 10, change / 10, None, None, score / 10, (score - score_was) / 10)
    if why:
        # The result's part takes up the rounding, unless that would turn it against the result.
        for_result = change - round(10 * why.catch_up)
        if for_result * why.for_result < 0:
            for_result = 0
        figures.for_result, figures.catch_up = for_result / 10, (change - for_result) / 10
    return figures


def _occasion_of(notes: Notes, match: int) -> explanations.Occasion:
    """For the match with this number."""
    settings, soft_reset = notes.first_settings, False
    for turn in notes.turns:
        if turn.matches <= match:
            settings = turn.settings or settings
            soft_reset = bool(turn.soft_reset) if turn.soft_reset is not None else soft_reset
    return explanations.Occasion(settings, soft_reset, match in range(*notes.revised_matches))


def match_entries(
    frame: Frame, played: list[PlayedMatch], appearances: Rows, matches: Rows
) -> list[HistoryEntry]:
    """One for each appearance, given its match as the player saw it and as stored."""
    entries = [
        HistoryEntry(cause="match", at=match.played_at, before=None, after=None, match=match, explanation=[])
        for match in played
    ]
    rated = np.flatnonzero(~np.isnan(appearances["rating_before"]))
    occasions = [_occasion_of(frame.notes, match) for match in appearances["match"].tolist()]
    changes = changes_of_steps(frame.rules, steps_of_ledger(appearances[rated], matches[rated]), str)
    for at, change in zip(rated.tolist(), changes, strict=True):
        entry = entries[at]
        entry.before, entry.after = change.before, change.after
        entry.promoted, entry.placement = change.promoted, change.placement
        if change.why and not played[at].corrected:  # else it was for a result that is no longer stored
            entry.why, entry.k_factor = change.why, None if occasions[at].revised else _k_factor(change.why)
        entry.figures = figures_of(change.before, change.after, entry.why)
    for entry, match, occasion in zip(entries, played, occasions, strict=True):
        entry.explanation = explanations.of_match(entry, match, frame.rules, occasion)
    return entries


def _k_factor(why: Why) -> float | None:
    push = (why.result - why.expected) * why.rematch_weight * why.importance * why.gain
    # Below this, the rounding of the stored numbers would swamp the quotient.
    return why.for_result / push if abs(push) > 1e-3 and why.for_result * push > 0 else None
