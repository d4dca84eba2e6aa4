"""Appends events to a ladder's log, and reads back what the rater made of them."""

from collections.abc import Callable, Collection, Sequence
from typing import NamedTuple

import msgspec

from ladderline.pipeline.broker.broker import Broker, open_reader
from ladderline.pipeline.broker.topics import CHANGES, REJECTS
from ladderline.pipeline.client.delivery import PATIENCE_SECONDS, wait_until_rated
from ladderline.pipeline.store.store import Store
from ladderline.schemas.events import Command, Match
from ladderline.schemas.messages import RatingChange, Reject

Marks = dict[int, int]  # where each partition of a topic ended


class Submitted(NamedTuple):
    """An event with neither a change nor a reject was a repeat. A match that cannot count is a reject."""

    changes: list[RatingChange]  # in order of sequence
    rejects: dict[int, Reject]  # by the event's place among those submitted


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


async def submit(
    store: Store,
    broker: Broker,
    ladder: str,
    events: Sequence[Match | Command],
    *,
    patience: float = PATIENCE_SECONDS,
    on_progress: Callable[[int], None] = lambda records_left: None,
) -> Submitted:
    """Raises NotRatedYet, once Kafka has the events, if no rater moves for `patience` seconds.

    Calls may run side by side on one broker.
    """
    change_marks, reject_marks = await broker.ends(CHANGES), await broker.ends(REJECTS)
    receipt = await broker.append(ladder, events)  # type: ignore[arg-type]
    await wait_until_rated(store, broker, receipt, patience=patience, on_progress=on_progress)

    headings = set(map(heading_of, events))
    decode = msgspec.json.Decoder(RatingChange).decode
    changes = {
        (change.epoch, change.sequence): change
        for change in map(decode, await _values_since(broker, CHANGES, change_marks, ladder))
        if Heading(change.ladder, change.match_id, change.command_id) in headings
    }
    rejects = _by_place(events, await rejects_since(broker, reject_marks, ladder))
    return Submitted([changes[key] for key in sorted(changes)], rejects)


async def rejects_since(broker: Broker, marks: Marks, ladder: str) -> list[Reject]:
    """The ladder's rejects after `marks`, each once."""
    rejects = map(msgspec.json.Decoder(Reject).decode, await _values_since(broker, REJECTS, marks, ladder))
    return list({(reject.partition, reject.offset): reject for reject in rejects}.values())


def _by_place(events: Sequence[Match | Command], rejects: list[Reject]) -> dict[int, Reject]:
    encoded = list(map(msgspec.json.encode, events)) if rejects else []
    sent = set(encoded)
    refused = {raw: reject for reject in rejects for raw in refused_among(sent, reject)}
    return {place: refused[raw] for place, raw in enumerate(encoded) if raw in refused}


async def _values_since(broker: Broker, topic: str, marks: Marks, ladder: str) -> list[bytes]:
    key, ends = ladder.encode(), await broker.ends(topic)
    if topic == CHANGES and (home := broker.homes.known.get(ladder)):
        ends = {home.output_partition(key): ends[home.output_partition(key)]}
    starts = {partition: marks.get(partition, 0) for partition in ends}
    if starts == ends:
        return []
    async with open_reader(broker.config) as reader:
        runs = reader.read(topic, starts, ends)
        return [record.value async for records in runs for record in records if record.key == key]
