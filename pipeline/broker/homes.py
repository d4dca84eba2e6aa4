"""Which partition of `matches` each ladder lives in, and what else was fixed when it was first seen.

Kafka clients disagree on partitioning, and the number of partitions can grow, so a ladder's home is
wherever its first record landed. Raters may claim at once; the first claim on the `homes` topic wins.
Each claim has a key of its own, since compaction would keep only the last under a shared key.
"""

import asyncio
import secrets
from zlib import crc32

import msgspec

from ladderline.pipeline.broker.reading import Reader
from ladderline.pipeline.broker.sender import Record, Sender
from ladderline.pipeline.broker.topics import HOMES
from ladderline.schemas import limits
from ladderline.schemas.errors import ServiceError
from ladderline.schemas.model import ModelSettings


class Home(msgspec.Struct, frozen=True, tag="home"):
    ladder: str
    partition: int
    output_partitions: int  # its messages keep to this many, so adding partitions reorders none
    settings: ModelSettings  # which its first match is rated under
    engine: int

    def output_partition(self, key: bytes) -> int:
        return crc32(key) % self.output_partitions


class Signing(msgspec.Struct, frozen=True, tag="signing"):
    """How far each partition had been read when a key was first set. Earlier commands need no signature."""

    offsets: dict[int, int]


_DECODER: msgspec.json.Decoder[Home | Signing] = msgspec.json.Decoder(Home | Signing)


class Homes:
    def __init__(self, reader: Reader, sender: Sender) -> None:
        self._reader, self._sender = reader, sender
        self._offset = 0
        self._lock = asyncio.Lock()
        self.known: dict[str, Home] = {}
        self.signing: Signing | None = None

    @property
    def full(self) -> bool:
        return len(self.known) >= limits.LADDERS

    async def refresh(self) -> None:
        async with self._lock:
            end = (await self._reader.ends(HOMES))[0]
            async for records in self._reader.read(HOMES, {0: self._offset}, {0: end}):
                for record in records:
                    self._take(record.value or b"", record.offset)
            self._offset = end

    def _take(self, value: bytes, offset: int) -> None:
        try:
            claim = _DECODER.decode(value)
        except msgspec.DecodeError as error:
            raise ServiceError(
                f"record {offset} of the homes topic is from a newer Ladderline, or not from one: {error}"
            ) from None
        if isinstance(claim, Signing):
            self.signing = self.signing or claim
        elif not self.full:
            self.known.setdefault(claim.ladder, claim)

    async def claim(self, claims: list[Home] | list[Signing]) -> None:
        """Afterwards `known` has each ladder's home, whoever won, unless the limit on ladders is reached."""
        records = [Record(secrets.token_hex(12).encode(), msgspec.json.encode(claim)) for claim in claims]
        await self._sender.send(HOMES, 0, records)
        await self.refresh()
