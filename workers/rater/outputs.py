"""What a rater publishes: rating changes, players' rows and rejects."""

import asyncio
from collections import defaultdict
from collections.abc import Sequence
from itertools import repeat
from typing import NamedTuple
from zlib import crc32

import msgspec

from ladderline.pipeline.broker.homes import Home
from ladderline.pipeline.broker.sender import Record, Sender
from ladderline.pipeline.broker.topics import CHANGES, RATINGS, REJECTS
from ladderline.pipeline.ladder.documents import Progress
from ladderline.pipeline.ladder.standings import Frame, is_listed, player_rows
from ladderline.pipeline.rating.tables import Rows
from ladderline.schemas.messages import SCHEMA_VERSION, Rating, Reject
from ladderline.workers import metrics

encode = msgspec.json.Encoder().encode

# By player id: the encoded row, or None to remove the player.
Ratings = dict[str, bytes | None]

_ORIGINAL_BYTES = 600 * 1024


class Refusal(NamedTuple):
    ladder: str | None
    offset: int
    raw: bytes
    reason: str


async def send_rejects(sender: Sender, partition: int, refusals: list[Refusal]) -> None:
    by_partition = defaultdict(list)
    for ladder, offset, raw, reason in refusals:
        key = ladder.encode() if ladder else None
        bare = Reject(SCHEMA_VERSION, ladder, partition, offset, reason, b"", False)
        room = (sender.limit(REJECTS) - Record(key, encode(bare)).size) // 4 * 3  # it goes as base64
        original = raw[: max(0, min(room, _ORIGINAL_BYTES))]
        reject = msgspec.structs.replace(bare, original=original, truncated=len(original) < len(raw))
        by_partition[crc32(key or b"") % await sender.partitions(REJECTS)].append(Record(key, encode(reject)))
    await asyncio.gather(*(sender.send(REJECTS, number, records) for number, records in by_partition.items()))
    for refusal in refusals:
        metrics.count_reject(refusal.reason)


async def send_changes(sender: Sender, home: Home, changes: list[bytes]) -> None:
    key = home.ladder.encode()
    await sender.send(CHANGES, home.output_partition(key), list(map(Record, repeat(key), changes)))


def ratings_of(
    ladder: str, frame: Frame, progress: Progress, players: Rows, ids: Sequence[str], names: Sequence[str]
) -> Ratings:
    stamp = map(repeat, (SCHEMA_VERSION, ladder, progress.epoch, progress.sequence))
    rows = player_rows(Rating, frame, players, ids, names, *stamp)
    listed = is_listed(players).tolist()
    return {row.player: encode(row) if shown else None for row, shown in zip(rows, listed, strict=True)}


async def send_ratings(sender: Sender, home: Home, ratings: Ratings) -> None:
    by_partition = defaultdict(list)
    for player, row in ratings.items():
        key = encode((home.ladder, player))
        by_partition[home.output_partition(key)].append(Record(key, row))
    await asyncio.gather(*(sender.send(RATINGS, number, records) for number, records in by_partition.items()))
