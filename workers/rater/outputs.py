"""What a rater publishes: rating changes, players' rows and rejects."""

from collections import defaultdict
from collections.abc import Sequence
from itertools import repeat
from zlib import crc32

import msgspec

from ladderline.pipeline.broker.homes import Home
from ladderline.pipeline.broker.sender import Record, Sender
from ladderline.pipeline.broker.topics import CHANGES, RATINGS, REJECTS
from ladderline.pipeline.client.entries import Refusal
from ladderline.pipeline.ladder.documents import Progress
from ladderline.pipeline.ladder.standings import Frame, is_listed, player_rows
from ladderline.pipeline.rating.tables import Rows
from ladderline.schemas.messages import SCHEMA_VERSION, Rating, Reject
from ladderline.workers import metrics

encode = msgspec.json.Encoder().encode

# By player id: the encoded row, or None to remove the player.
Ratings = dict[str, bytes | None]

_ORIGINAL_BYTES = 600 * 1024


async def send_rejects(sender: Sender, partition: int, refusals: list[Refusal]) -> None:
    parcel, partitions = defaultdict(list), await sender.partitions(REJECTS)
    for ladder, offset, raw, reason in refusals:
        key = ladder.encode() if ladder else None
        bare = Reject(SCHEMA_VERSION, ladder, partition, offset, reason, b"", False)
        room = (sender.limit(REJECTS) - Record(key, encode(bare)).size) // 4 * 3  # it goes as base64
        original = raw[: max(0, min(room, _ORIGINAL_BYTES))]
        reject = msgspec.structs.replace(bare, original=original, truncated=len(original) < len(raw))
        parcel[REJECTS, crc32(key or b"") % partitions].append(Record(key, encode(reject)))
    await sender.send_together(parcel)
    for refusal in refusals:
        metrics.count_reject(refusal.reason)


def ratings_of(
    ladder: str, frame: Frame, progress: Progress, players: Rows, ids: Sequence[str], names: Sequence[str]
) -> Ratings:
    stamp = map(repeat, (SCHEMA_VERSION, ladder, progress.epoch, progress.sequence))
    rows = player_rows(Rating, frame, players, ids, names, *stamp)
    listed = is_listed(players).tolist()
    return {row.player: encode(row) if shown else None for row, shown in zip(rows, listed, strict=True)}


async def send_outputs(sender: Sender, home: Home, changes: list[bytes], ratings: Ratings) -> None:
    parcel, key = defaultdict(list), home.ladder.encode()
    if changes:
        parcel[CHANGES, home.output_partition(key)] = list(map(Record, repeat(key), changes))
    for player, row in ratings.items():
        key = encode((home.ladder, player))
        parcel[RATINGS, home.output_partition(key)].append(Record(key, row))
    if parcel:
        await sender.send_together(parcel)
