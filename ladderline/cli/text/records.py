"""A Kafka record, which may hold anything at all, as one safe line."""

from typing import Any

import msgspec
from aiokafka import ConsumerRecord

from ladderline.cli.output import safe_text
from ladderline.schemas.decoding import ladder_named_in


def _value(raw: bytes | None) -> Any:
    """What is not JSON is shown as text."""
    if raw is None:
        return None
    try:
        return msgspec.json.decode(raw)
    except (ValueError, RecursionError):
        return raw.decode(errors="replace")


def ladder_of(record: ConsumerRecord) -> str | None:
    if record.value is not None:
        return ladder_named_in(record.value)
    key = _value(record.key)  # of a tombstone on `ratings`
    return key[0] if isinstance(key, list) and key else None


def line_for(record: ConsumerRecord, output: str, *, with_key: bool) -> str:
    key, value = record.key and record.key.decode(errors="replace"), _value(record.value)
    if output == "json":
        whole = {"partition": record.partition, "offset": record.offset, "key": key, "value": value}
        return msgspec.json.encode(whole if with_key or value is None else value).decode() + "\n"
    place = f"{record.partition}:{record.offset}"
    return safe_text(f"{place:<12} {key or '-'}  {msgspec.json.encode(value).decode()}") + "\n"
