"""Which partition of `matches` each ladder lives in, and what else was fixed when it was first seen.

Kafka clients disagree on partitioning, and the number of partitions can grow, so a ladder's home is
wherever its first record landed. Raters may claim at once; the first claim on the `homes` topic wins.
Each claim has a key of its own, since compaction would keep only the last under a shared key.
"""

import asyncio
import secrets
from collections.abc import Sequence
from hashlib import sha256
from zlib import crc32

import msgspec
from aiokafka import ConsumerRecord

from ladderline.pipeline.broker.reading import Reader
from ladderline.pipeline.broker.sender import Record, Sender
from ladderline.pipeline.broker.topics import HOMES, MATCHES
from ladderline.schemas import limits
from ladderline.schemas.errors import ServiceError
from ladderline.schemas.model import ModelSettings


class Home(msgspec.Struct, frozen=True, tag="home"):
    ladder: str
    partition: int
    output_partitions: int  # its messages keep to this many, so adding partitions reorders none
    settings: ModelSettings  # which its first match is rated under
    engine: int
    since: int = 0  # its records before this offset found no room for another ladder

    def output_partition(self, key: bytes) -> int:
        return crc32(key) % self.output_partitions


class Signing(msgspec.Struct, frozen=True, tag="signing", omit_defaults=True):
    """How far each partition had been read when a key was first set. Earlier commands need no signature."""

    offsets: dict[int, int]
    revoked: dict[str, dict[int, int]] = {}  # the offsets of each Revocation since, by key


class Revocation(msgspec.Struct, frozen=True, tag="revocation"):
    """A key's signatures count only before `offsets`. It is announced with none, and then given some.

    Whoever has judged a record without seeing the announcement had read it by then. So it lies before any
    ends that are found afterwards, and every later reading judges it alike.
    """

    key_id: str
    offsets: dict[int, int] | None = None


class Vacancy(msgspec.Struct, frozen=True, tag="vacancy"):
    """As of that offset of its log, a ladder is deleted and gives up its place in the limit, or is back."""

    ladder: str
    offset: int
    vacant: bool


class Handover(msgspec.Struct, frozen=True, tag="handover"):
    """The records before these offsets were sent to the release with this `engine`, and keep that meaning."""

    offsets: dict[int, int]
    engine: int


class Loss(msgspec.Struct, frozen=True, tag="loss"):
    """A partition of `matches` lost records that had been rated, and others may have taken their offsets.

    A ladder's epoch is at least `epoch` before it applies any of the partition's records from `offset` on.
    """

    partition: int
    offset: int  # nothing before it was lost
    end: int  # the partition's, when the loss was found. Earlier claims say nothing of records past it.
    epoch: int


class Snapshot(msgspec.Struct, frozen=True, tag="snapshot"):
    """The archive's `file` has the ladder as all its records before `offset` left it. The latest counts."""

    ladder: str
    epoch: int
    offset: int
    file: str
    sha256: str
    first_kept: str | None  # the id of the first match to arrive that is not sealed


class Archived(msgspec.Struct, frozen=True, tag="archived"):
    """Before `offset`, a partition of `matches` has no record that a refill needs, and no unsealed match."""

    partition: int
    offset: int


class _Offsets(msgspec.Struct):
    offsets: dict[int, int]


Claim = Home | Signing | Revocation | Vacancy | Handover | Loss | Snapshot | Archived
_DECODER: msgspec.json.Decoder[Claim] = msgspec.json.Decoder(Claim)
_REPLACEABLE = b"until replaced: "


def _key_of(claim: Claim) -> bytes:
    """That of a claim which a later one replaces can be worked out again, to remove it from the topic."""
    if isinstance(claim, Snapshot):
        return _REPLACEABLE + claim.file.encode()
    if isinstance(claim, Archived):
        return _REPLACEABLE + b"%d-%d" % (claim.partition, claim.offset)
    return secrets.token_hex(12).encode()


class Homes:
    def __init__(self, reader: Reader, sender: Sender) -> None:
        self._reader, self._sender = reader, sender
        self._lock = asyncio.Lock()
        self.has_gone_back = False  # whether the topic has ever lost claims that were read here
        self._forget()

    def _forget(self) -> None:
        self._last: ConsumerRecord | None = None
        self.first_claim: str | None = None  # a digest, which no other log's first claim has
        self.known: dict[str, Home] = {}
        self.losses: list[Loss] = []
        self.signing: Signing | None = None
        self._announced: set[str] = set()
        self._vacancies: dict[str, Vacancy] = {}
        self.vacant: set[str] = set()
        self.handovers: dict[int, dict[int, int]] = {}  # the offsets of each, by engine
        self.is_handed_over = False  # to today's engine
        self.snapshots: dict[str, Snapshot] = {}
        self._archived: dict[int, int] = {}

    @property
    def room(self) -> int:
        """For how many more ladders."""
        return max(0, limits.LADDERS - len(self.known) + len(self.vacant))

    def earlier_end(self, partition: int) -> int:
        """The offset from which the partition's records are today's."""
        return max((offsets.get(partition, 0) for offsets in self.handovers.values()), default=0)

    def archived_to(self, partition: int) -> int:
        return self._archived.get(partition, 0)

    def least_epoch(self, partition: int, offset: int) -> int:
        """What a ladder's epoch must have reached before it applies the record at the offset."""
        passed = (loss for loss in self.losses if loss.partition == partition and loss.offset <= offset)
        return max((loss.epoch for loss in passed), default=0)

    async def refresh(self) -> None:
        """If the topic has lost claims, it is read again. A lost home stays `known` until it is replaced."""
        async with self._lock:
            end, last, lost = (await self._reader.ends(HOMES))[0], self._last, {}
            if last and end == last.offset + 1:
                return
            records = await self._read(last.offset if last else 0, end)
            if last and not (records and (records[0].key, records[0].value) == (last.key, last.value)):
                may_be_compacted = end > last.offset and (last.key or b"").startswith(_REPLACEABLE)
                records, lost = await self._read(0, end), self.known
                self.has_gone_back |= not may_be_compacted
                self._forget()
            for record in records[1:] if self._last else records:
                if record.value is not None:
                    self._take(record.value, record.offset)
                self.first_claim = self.first_claim or sha256(b"%a" % [record.key, record.value]).hexdigest()
                self._last = record
            self.known |= {name: home for name, home in lost.items() if name not in self.known}

    async def _read(self, start: int, end: int) -> list[ConsumerRecord]:
        return [record async for run in self._reader.read(HOMES, {0: start}, {0: end}) for record in run]

    def _take(self, value: bytes, offset: int) -> None:
        try:
            claim = _DECODER.decode(value)
        except msgspec.DecodeError as error:
            raise ServiceError(
                f"record {offset} of the homes topic is from a newer Ladderline, or not from one: {error}"
            ) from None
        if isinstance(claim, Signing):
            self.signing = self.signing or claim
        elif isinstance(claim, Revocation):
            if claim.offsets is None:
                self._announced.add(claim.key_id)
            elif self.signing:
                revoked = {claim.key_id: claim.offsets} | self.signing.revoked
                self.signing = Signing(self.signing.offsets, revoked)
        elif isinstance(claim, Vacancy):
            if claim.offset >= self._vacancies.get(claim.ladder, claim).offset:
                self._vacancies[claim.ladder] = claim
                (self.vacant.add if claim.vacant else self.vacant.discard)(claim.ladder)
        elif isinstance(claim, Handover):
            if not self.is_handed_over:
                self.handovers[claim.engine], self.is_handed_over = claim.offsets, True
        elif isinstance(claim, Loss):
            self._take_loss(claim)
        elif isinstance(claim, Snapshot):
            had = self.snapshots.get(claim.ladder)
            if had is None or (claim.epoch, claim.offset) > (had.epoch, had.offset):
                self.snapshots[claim.ladder] = claim
        elif isinstance(claim, Archived):
            self._archived[claim.partition] = max(claim.offset, self.archived_to(claim.partition))
        elif not claim.ladder:  # how release 0.2 wrote a Handover from 0.1, perhaps more than once
            ends, offsets = self.handovers.get(1, {}), msgspec.json.decode(value, type=_Offsets).offsets
            self.handovers[1] = ends | {
                number: max(at, ends.get(number, 0)) for number, at in offsets.items()
            }
        elif self.room:
            self.known.setdefault(claim.ladder, claim)

    def _take_loss(self, loss: Loss) -> None:
        self.losses.append(loss)
        signing = [self.signing.offsets, *self.signing.revoked.values()] if self.signing else []
        for offsets in [*self.handovers.values(), *signing]:
            offsets[loss.partition] = min(offsets.get(loss.partition, 0), loss.end)
        for name, home in self.known.items():
            if home.partition == loss.partition:
                self._vacancies.pop(name, None)  # or its offset would outrank those of the next
                if (snapshot := self.snapshots.get(name)) and snapshot.offset > loss.offset:
                    # It has more than the log now does, and what it meets again there is a repeat.
                    self.snapshots[name] = msgspec.structs.replace(snapshot, offset=loss.offset)
        self._archived[loss.partition] = min(self.archived_to(loss.partition), loss.offset)

    async def signing_now(self) -> Signing | None:
        """What to judge records by, provided that they were read before this call."""
        await self.refresh()
        if self.signing and (unplaced := self._announced - self.signing.revoked.keys()):
            ends = await self._reader.ends(MATCHES)
            await self.claim([Revocation(key_id, ends) for key_id in unplaced])
        return self.signing

    async def claim(self, claims: Sequence[Claim], replacing: Snapshot | Archived | None = None) -> None:
        """Afterwards `known` has each ladder's home, whoever won, unless the limit on ladders is reached."""
        await self._sender.send(HOMES, 0, [Record(_key_of(one), msgspec.json.encode(one)) for one in claims])
        if replacing:
            await self._sender.send(HOMES, 0, [Record(_key_of(replacing), None)])
        await self.refresh()
