"""Sends matches to a ladder: one that was entered by hand, or a file's."""

from collections import Counter
from collections.abc import Callable, Iterable

from ladderline.pipeline.client.ladders import Ladders
from ladderline.pipeline.files.grid import quoted
from ladderline.pipeline.ladder.matches.play import play
from ladderline.pipeline.ladder.standings.changes import match_changes
from ladderline.pipeline.ladder.state.ladder import Ladder
from ladderline.schemas.errors import InputError, NotRatedYet
from ladderline.schemas.events import Command, Event, Match
from ladderline.schemas.messages import RatingChange
from ladderline.schemas.operating import Recorded

FOR_CHECKS = ("ladder", "players", "matches", "match_ids")


def try_out(copy: Ladder, match: Match) -> Recorded:
    """As `record`, on a whole copy."""
    played = play(copy, [match])
    if played.refusals:
        raise InputError(played.refusals[0][1])
    change = next(iter(match_changes(copy, played)), None)
    return Recorded("dry-run" if change else "repeat", match, change)


async def record(client: Ladders, match: Match) -> RatingChange | None:
    """None for a repeat. Raises InputError with the rater's reason for a reject."""
    try:
        done = await client.submit(match.ladder, [match])
    except NotRatedYet as error:
        raise NotRatedYet(f"{error}; the match's id is {quoted(match.match_id)}") from None
    if done.rejects:
        raise InputError(done.rejects[0])
    return done.changes[0] if done.changes else None


async def publish(
    client: Ladders, ladder: str, events: Callable[[], Iterable[Event]], total: int, *, wait: bool
) -> Counter[str] | None:
    """If it waits, it counts the rejected matches by reason, and raises InputError for a rejected command."""
    if (refusals := await client.deliver(ladder, events, total, wait=wait)) is None:
        return None
    for event, reason in refusals:
        if isinstance(event, Command):
            raise InputError(f"the new rows were sent, but a {event.type} command was rejected: {reason}")
    return Counter(reason for _, reason in refusals)
