"""What a rater publishes: rating changes, players' rows and rejects."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from itertools import islice, repeat
from typing import Any, NamedTuple
from zlib import crc32

import msgspec
import numpy as np

from ladderline.pipeline.broker.homes import Home
from ladderline.pipeline.broker.sender import Record, Sender
from ladderline.pipeline.broker.topics import CHANGES, RATINGS, REJECTS
from ladderline.pipeline.client.entries import Refusal
from ladderline.pipeline.ladder.documents import Progress
from ladderline.pipeline.ladder.ladder import Ladder
from ladderline.pipeline.ladder.standings import (
    Frame,
    frame_of,
    frame_of_rows,
    is_listed,
    player_rows,
    race_names,
)
from ladderline.pipeline.rating.tables import Numbered, Rows
from ladderline.schemas.messages import SCHEMA_VERSION, Rating, Reject
from ladderline.workers import metrics

encode, _encode_lines = msgspec.json.Encoder().encode, msgspec.json.Encoder().encode_lines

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


def encode_each(messages: Iterable[msgspec.Struct]) -> list[bytes]:
    """One by one, each would outgrow its buffer many times."""
    return _encode_lines(messages).split(b"\n")[:-1]


class Players(NamedTuple):
    """Some of one ladder's, but for their rows."""

    ladder: str
    frame: Frame
    progress: Progress
    ids: Sequence[str]
    names: Sequence[str]

    @classmethod
    def of(cls, ladder: Ladder, numbers: Numbered) -> "Players":
        ids, names = ladder.roster.ids, ladder.roster.names
        named = [ids[number] for number in numbers], [names[number] for number in numbers]
        return cls(ladder.name, frame_of(ladder), ladder.progress, *named)


def ratings_of(groups: Sequence[Players], rows: Rows) -> list[Ratings]:
    """For ladders that have the same settings and engine. `rows` are all their players', end to end."""
    ids, names, races, ladders, epochs, sequences = tuple[list[Any], ...]([] for _ in range(6))
    played = iter(rows["race"].tolist())
    for group in groups:
        count, progress = len(group.ids), group.progress
        ids += group.ids
        names += group.names
        races += race_names(group.frame, islice(played, count))
        ladders += [group.ladder] * count
        epochs += [progress.epoch] * count
        sequences += [progress.sequence] * count
    frame = frame_of_rows([group.frame for group in groups], [len(group.ids) for group in groups])
    stamps = repeat(SCHEMA_VERSION), ladders, epochs, sequences
    encoded: list[Any] = encode_each(player_rows(Rating, frame, rows, ids, names, *stamps, races=races))
    for gone in np.flatnonzero(~is_listed(rows)).tolist():
        encoded[gone] = None
    each = iter(encoded)
    return [dict(zip(group.ids, each, strict=False)) for group in groups]


async def send_outputs(sender: Sender, home: Home, changes: list[bytes], ratings: Ratings) -> None:
    parcel, key = defaultdict(list), home.ladder.encode()
    if changes:
        parcel[CHANGES, home.output_partition(key)] = list(map(Record, repeat(key), changes))
    for player, row in ratings.items():
        key = encode((home.ladder, player))
        parcel[RATINGS, home.output_partition(key)].append(Record(key, row))
    if parcel:
        await sender.send_together(parcel)
