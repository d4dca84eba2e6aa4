"""Sorts a partition's records into valid entries and refusals."""

from typing import NamedTuple

from aiokafka import ConsumerRecord

from ladderline.pipeline.broker.homes import Signing
from ladderline.pipeline.broker.signatures import verify
from ladderline.pipeline.ladder.log import Entry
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
    records: list[ConsumerRecord], commands: CommandsConfig, signing: Signing | None
) -> tuple[list[Entry], list[Refusal]]:
    entries, refusals = [], []
    for record in records:
        raw, timestamp = record.value or b"", -1 if record.timestamp is None else record.timestamp
        try:
            event = decode_event(raw, timestamp if timestamp >= 0 else None)
            if type(event) is not Match:
                verify(commands, signing, record)
        except InputError as error:
            refusals.append(Refusal(ladder_named_in(raw), record.offset, raw, str(error)))
        else:
            entries.append(Entry(record.offset, timestamp, event, raw))
    return entries, refusals
