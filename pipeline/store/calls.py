"""What one run of the commit script writes."""

import math
from collections.abc import Sequence
from typing import Any

import msgspec

from ladderline.pipeline.ladder.standings.rows import frame_of
from ladderline.pipeline.ladder.state.ladder import Ladder
from ladderline.pipeline.rating.tables import Table, take
from ladderline.pipeline.store.keys import GenerationKeys, LadderKeys, Spans, rows_a_page
from ladderline.pipeline.store.outbox import Outgoing

_ARGUMENTS_A_COMMAND = 4_000  # Lua cannot unpack twice as many


class Call:
    def __init__(self, ladder: LadderKeys, generation: GenerationKeys, frees: bool) -> None:
        self.generation, self.frees = generation, frees
        self.spans = Spans(generation, [ladder.head])
        self.data: list[bytes | memoryview] = []
        self.commands: list[list[Any]] = []
        self.outbox = b""

    def command(self, name: str, key: str, *arguments: Any) -> None:
        keys = self.spans.keys
        if key != keys[0]:
            keys.append(key)
        self.commands.append([name, 1 if key == keys[0] else len(keys), *arguments])

    def _command_for_each(self, name: str, key: str, arguments: Sequence[Any]) -> None:
        for at in range(0, len(arguments), _ARGUMENTS_A_COMMAND):
            self.command(name, key, *arguments[at : at + _ARGUMENTS_A_COMMAND])

    def rename(self, key: str, to: str) -> None:
        self.spans.keys.append(to)
        self.command("RENAME", key, len(self.spans.keys))

    def copy(self, key: str, to: str) -> None:
        """Has Redis copy a key. It does so before writing any of this call's rows."""
        self.spans.keys.append(to)
        self.command("COPY", key, len(self.spans.keys))

    def write_rows(self, name: str, table: Table, numbers: Sequence[int]) -> None:
        self.spans.add_rows(name, numbers)
        self.data.append(take(table.rows, numbers).tobytes())

    def write_run(self, name: str, table: Table, page: int, first: int, end: int) -> None:
        size, each = table.row_bytes, rows_a_page(name)
        if page and first % each == 0:
            # Redis doubles a string that grows, so every page but a small ladder's first starts at full size.
            self.spans.add(name, page, each * size - 1, 1)
            self.data.append(b"\0")
        self.spans.add(name, page, first % each * size, (end - first) * size)
        self.data.append(table.raw(first, end))

    def write_names(self, ladder: Ladder, numbers: Sequence[int]) -> None:
        ids, names = ladder.roster.ids, ladder.roster.names
        by_number: list[str] = []
        by_id: list[str] = []
        for number in numbers:
            by_number += (str(number), msgspec.json.encode((ids[number], names[number])).decode())
            by_id += (ids[number], str(number))
        self._command_for_each("HSET", self.generation.names, by_number)
        self._command_for_each("HSET", self.generation.rows, by_id)

    def remove_ids(self, ids: Sequence[str]) -> None:
        self._command_for_each("HDEL", self.generation.rows, ids)

    def write_board(self, ladder: Ladder, numbers: Sequence[int]) -> None:
        """Puts the numbered players in their places, or takes them off if they are not listed."""
        keys = frame_of(ladder).present(take(ladder.state.players.rows, numbers))["board_key"].tolist()
        listed: list[Any] = []
        unlisted = []
        for member, key in zip(map(str, numbers), keys, strict=True):
            if math.isnan(key):
                unlisted.append(member)
            else:
                listed += key, member
        self._command_for_each("ZADD", self.generation.board, listed)
        self._command_for_each("ZREM", self.generation.board, unlisted)

    def write_outbox(self, entry: Outgoing) -> None:
        self.outbox = msgspec.msgpack.encode(entry)
        self.command("OUTBOX", self.generation.outbox)
