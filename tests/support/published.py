"""What a live ladder has published, as a consumer would take it."""

from collections import defaultdict

import msgspec

from ladderline.schemas.messages import PlayerRow, Rating


class Stamp(msgspec.Struct):
    ladder: str
    sequence: int
    command_id: str | None


def first_of_each_change(live):
    """By ladder. Checks that first arrivals count up from 1, and that every repeat is identical."""
    changes, repeats, decode = defaultdict(list), 0, msgspec.json.Decoder(Stamp).decode
    for record in live.records("rating-changes"):
        stamp = decode(record.value)
        seen = changes[stamp.ladder]
        if stamp.sequence <= len(seen):
            assert record.value == seen[stamp.sequence - 1]
            repeats += 1
        else:
            assert stamp.sequence == len(seen) + 1, f"{stamp} came after {len(seen)}"
            seen.append(record.value)
    return changes, repeats


def rows_of(table):
    return {row.player: [getattr(row, field) for field in PlayerRow.__struct_fields__] for row in table}


def last_rows(live):
    """What compaction would leave of `ratings`, by ladder."""
    rows = defaultdict(dict)
    for key, value in {record.key: record.value for record in live.records("ratings")}.items():
        if value:
            rows[msgspec.json.decode(key)[0]] |= rows_of([msgspec.json.decode(value, type=Rating)])
    return rows
