"""Tells which of the rater's messages came of the events that a caller sent."""

from collections import defaultdict
from collections.abc import Collection, Iterable
from typing import TypeVar

import msgspec

from ladderline.schemas import limits
from ladderline.schemas.events import Command, Match
from ladderline.schemas.messages import Reject

E = TypeVar("E")


class Heading(msgspec.Struct, frozen=True):
    """What an event has in common with its messages on `rating-changes`, from which it can be decoded."""

    ladder: str
    match_id: str | None
    command_id: str | None


def heading_of(event: Match | Command) -> Heading:
    if isinstance(event, Match):
        return Heading(event.ladder, event.match_id, None)
    return Heading(event.ladder, None, event.command_id)


def refused_among(sent: Collection[bytes], reject: Reject) -> list[bytes]:
    """Told by content, since a record that was forwarded to its home has another offset there."""
    if reject.truncated:
        return [raw for raw in sent if raw.startswith(reject.original)]
    return [reject.original] if reject.original in sent else []


def refused(events: Iterable[E], rejects: list[Reject]) -> list[tuple[int, E, str]]:
    """The place, the event and the reason of each that was rejected. It keeps no others in memory."""
    originals, sent = {reject.original for reject in rejects}, defaultdict(list)
    for place, event in enumerate(events if rejects else ()):
        raw = msgspec.json.encode(event)
        if raw in originals or len(raw) > limits.MATCH_BYTES:  # a reject holds only the start of a long one
            sent[raw].append((place, event))
    reasons = {raw: reject.reason for reject in rejects for raw in refused_among(sent, reject)}
    return [(place, event, reason) for raw, reason in reasons.items() for place, event in sent[raw]]
