"""Work that a rater does between batches, so that corrections are quick. No result depends on it."""

from typing import NamedTuple

from ladderline.pipeline.ladder import trailing
from ladderline.pipeline.ladder.commands.strikes import MOST_POSTPONED, flipped_by
from ladderline.pipeline.ladder.documents import ENGINE
from ladderline.pipeline.ladder.ladder import Ladder
from ladderline.pipeline.ladder.trailing import Replay, is_long


class Preparation(NamedTuple):
    """For the postponed commands as far as the id `through`."""

    through: str
    replay: Replay | None  # of the history as they will leave it, unless the ladder's own will serve


def _is_behind(ladder: Ladder) -> bool:
    if not is_long(ladder) or ladder.notes.engine < ENGINE:
        return False
    trailed_at = ladder.trailing.trailed_at if ladder.trailing else 0
    is_due = len(ladder.state.matches) >= trailed_at + trailing.FEWEST_BEHIND
    return not trailed_at or (is_due and not ladder.notes.postponed)


def ready_to_settle(ladder: Ladder) -> str | None:
    """The id of the last postponed command that can now be settled quickly."""
    begun = ladder.preparation
    return begun.through if begun and (begun.replay is None or begun.replay.trailed_at) else None


def needs_preparing(ladder: Ladder) -> bool:
    return not ready_to_settle(ladder) if ladder.notes.postponed else _is_behind(ladder)


def prepare(ladder: Ladder) -> None:
    """Takes one short step."""
    postponed, begun = ladder.notes.postponed, ladder.preparation
    if begun is None and _is_behind(ladder):
        ladder.trailing = ladder.trailing or Replay(ladder)
        ladder.trailing.trail(ladder, revising=False)
    elif postponed and (begun is None or _is_worth_starting_again(ladder, begun)):
        flipped, kept = flipped_by(ladder, postponed), ladder.trailing
        replay = None if kept and kept.is_before(flipped) else Replay(ladder, flipped)
        ladder.preparation = Preparation(postponed[-1].record.command_id, replay)
    elif begun and begun.replay:
        begun.replay.trail(ladder, revising=True)


def _is_worth_starting_again(ladder: Ladder, begun: Preparation) -> bool:
    """For commands that came just after it began, unless they keep coming."""
    postponed = ladder.notes.postponed
    return (
        postponed[-1].record.command_id != begun.through
        and len(postponed) < MOST_POSTPONED // 2
        and (begun.replay is None or 4 * begun.replay.place < len(ladder.state.matches))
    )
