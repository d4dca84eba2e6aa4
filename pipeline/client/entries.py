"""Sorts a partition's records into valid entries and refusals."""

from typing import NamedTuple

from aiokafka import ConsumerRecord

from ladderline.pipeline.broker.homes import Signing
from ladderline.pipeline.broker.signatures import verify
from ladderline.pipeline.ladder.log import Entry
from ladderline.pipeline.ladder.released import decode_released
from ladderline.schemas.config import CommandsConfig
from ladderline.schemas.decoding import decode_event, ladder_named_in
from ladderline.schemas.errors import InputError
from ladderline.schemas.events import Match


class Refusal(NamedTuple):
    ladder: str | None
    offset: int
    raw: bytes
    reason: str


def decode_records(
    records: list[ConsumerRecord],
    commands: CommandsConfig,
    signing: Signing | None,
    handover: dict[int, int] | None,
) -> tuple[list[Entry], list[Refusal]]:
    """The records are one partition's. Those before its `handover` are judged as the first release did."""
    entries, refusals = [], []
    released_to = handover.get(records[0].partition, 0) if handover and records else 0
    for record in records:
        raw, timestamp = record.value or b"", -1 if record.timestamp is None else record.timestamp
        try:
            decode = decode_released if record.offset < released_to else decode_event
            event = decode(raw, timestamp if timestamp >= 0 else None)
            if type(event) is not Match:
                verify(commands, signing, record)
        except InputError as error:
            refusals.append(Refusal(ladder_named_in(raw), record.offset, raw, str(error)))
        else:
            entries.append(Entry(record.offset, timestamp, event, raw))
    return entries, refusals
