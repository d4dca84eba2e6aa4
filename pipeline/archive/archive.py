"""What is done with one ladder's archive: sealing, snapshots, reading back and tidying. Every call blocks."""

import re
import secrets
from collections.abc import Iterator
from functools import cached_property

import msgspec
import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from ladderline.pipeline.archive.folder import COMMANDS, MATCHES, PLAYERS, SNAPSHOTS, Folder
from ladderline.pipeline.archive.matches import read_matches, write_matches
from ladderline.pipeline.broker.homes import Snapshot
from ladderline.pipeline.ladder.sealing.seal import Page, digest_of, pages_of
from ladderline.pipeline.ladder.state.documents import Notes, Segment
from ladderline.pipeline.ladder.state.ladder import Ladder, read_audit
from ladderline.pipeline.rating.tables import NONE, Rows
from ladderline.pipeline.rating.units import NEVER
from ladderline.pipeline.store.patches import Head, Image, snapshot_of
from ladderline.schemas.config import ArchiveConfig
from ladderline.schemas.errors import ArchiveError
from ladderline.schemas.events import Seal

_PARTS = pa.schema({"part": pa.large_binary()})
_PLAYERS = pa.schema(
    {"player": pa.int32(), "id": pa.string(), "name": pa.string(), "merged_into": pa.int32()}
)
_COMMANDS = pa.schema(
    {
        "sent_at": pa.timestamp("us", "UTC"),
        **dict.fromkeys(("type", "command_id", "reason"), pa.string()),
        "players": pa.list_(pa.int32()),
        "match_ids": pa.list_(pa.string()),
        "moved": pa.int32(),
    }
)
_NAME = re.compile(r"(\d+)-(\d+)-[0-9a-f]+")


def _new_name(epoch: int, position: int) -> str:
    """A file's name. Its random part keeps a rater that was replaced from overwriting its successor's file.

    `position` is the log's offset for a snapshot, and for matches, how many were sealed before them.
    """
    return f"{epoch}-{position:012d}-{secrets.token_hex(6)}"


def _order_of(name: str) -> tuple[int, int] | None:
    """The epoch and position in a name from `_new_name`, or None for any other name."""
    return (int(parts[1]), int(parts[2])) if (parts := _NAME.fullmatch(name)) else None


class LadderArchive:
    """One ladder's sealed matches and snapshots. Any method may raise ArchiveError."""

    def __init__(self, config: ArchiveConfig, ladder: str) -> None:
        self._config, self._name = config, ladder

    @cached_property
    def folder(self) -> Folder:
        return Folder(self._config, self._name)

    def claim_for(self, installation: str) -> None:
        self.folder.claim_for(installation)

    def write_oldest(self, ladder: Ladder, rows: NDArray[np.int64], cut: int) -> Seal:
        """Writes the matches in `rows` to a file and reads them back. Returns the record that seals them."""
        epoch, first = ladder.progress.epoch, ladder.notes.sealed_matches
        name, digest = _new_name(epoch, first), digest_of(pages_of(ladder, rows))
        checksum = write_matches(self.folder, name, first, pages_of(ladder, rows))
        if digest_of(self.pages(ladder, [Segment(name, checksum, len(rows), cut)])) != digest:
            raise ArchiveError(f"the archive's file {name}.parquet does not give back the matches written")
        place = {"ladder": ladder.name, "epoch": epoch, "first": first, "matches": len(rows), "before": cut}
        return Seal(**place, digest=digest, file=name, sha256=checksum)  # type: ignore[arg-type]

    def pages(self, ladder: Ladder, segments: list[Segment] | None = None) -> Iterator[Page]:
        """The ladder's sealed matches in rating order, or those of some `segments`."""
        for history in self.histories(ladder, 1, segments):
            yield ladder.with_history(history), np.arange(len(history["matches"]))

    def histories(
        self, ladder: Ladder, least: int, segments: list[Segment] | None = None
    ) -> Iterator[dict[str, Rows]]:
        """The matches of `pages`, as tables for `Ladder.with_history`, `least` or more at a time."""
        if segments := segments or ladder.notes.sealed:
            yield from read_matches(self.folder, ladder, segments, least)

    def check_matches(self, segments: list[Segment]) -> None:
        for segment in segments:
            self.folder.check(MATCHES, segment.file, segment.sha256)

    def write_snapshot(self, ladder: Ladder) -> Snapshot:
        """Writes the ladder's state, and lists of its players and commands. Returns the claim for `homes`."""
        folder, roster, progress = self.folder, ladder.roster, ladder.progress
        name, merged = _new_name(progress.epoch, progress.offset), ladder.state.players.rows["merged_into"]
        names = [shown or None for shown in roster.names]
        players = [
            np.arange(len(merged), dtype=np.int32),
            roster.ids,
            names,
            pa.array(merged, mask=merged == NONE),
        ]
        folder.write(PLAYERS, name, _PLAYERS, [pa.table(players, schema=_PLAYERS)])
        commands = list(map(msgspec.structs.asdict, read_audit(ladder.audit.rows)))
        folder.write(COMMANDS, name, _COMMANDS, [pa.Table.from_pylist(commands, _COMMANDS)])
        parts = (pa.table([[part]], schema=_PARTS) for part in snapshot_of(ladder))
        checksum = folder.write(SNAPSHOTS, name, _PARTS, parts)
        first_kept = ladder.match_ids[0] if len(ladder.state.matches) else None
        return Snapshot(ladder.name, progress.epoch, progress.offset, name, checksum, first_kept)

    def load(self, snapshot: Snapshot) -> Ladder:
        parts = (
            group["part"][0].as_py() for group in self.folder.read(SNAPSHOTS, snapshot.file, snapshot.sha256)
        )
        image = Image(head := msgspec.json.decode(next(parts), type=Head))
        if head.is_newer:
            raise ArchiveError(
                f"the snapshot of ladder {self._name!r} is from a newer Ladderline; upgrade this one"
            )
        for part in parts:
            image.apply(part)
        ladder = image.ladder()
        if snapshot.offset < ladder.progress.offset:  # Kafka has since lost records, and reuses their offsets
            ladder.progress.offset = ladder.notes.snapshot_after = snapshot.offset
            ladder.notes.seal_before = 0, NEVER
        return ladder

    def tidy(self, notes: Notes, epoch: int, newest: Snapshot) -> None:
        """Removes earlier snapshots, and matches whose seal was passed over or whose ladder was deleted.

        No removed file can be wanted again, even if `notes` and `epoch` are out of date. Raises ArchiveError
        if the `newest` snapshot or a file of sealed matches is missing.
        """
        folder, sealed = self.folder, {segment.file: segment for segment in notes.sealed}
        listed = {kind: folder.listed(kind) for kind in (SNAPSHOTS, PLAYERS, COMMANDS, MATCHES)}
        if newest.file not in listed[SNAPSHOTS].values():
            folder.check(SNAPSHOTS, newest.file, newest.sha256)
        for kind, names in listed.items():
            # A snapshot at the newest's own offset was claimed after it, and does not count.
            kept, end = [newest.file], (newest.epoch, newest.offset + 1)
            if kind == MATCHES:
                kept, end = list(sealed), (epoch, notes.sealed_matches)
            folder.remove(
                path for path, name in names.items() if name not in kept and (_order_of(name) or end) < end
            )
        for name in sorted(sealed.keys() - listed[MATCHES].values()):
            folder.check(MATCHES, name, sealed[name].sha256)
