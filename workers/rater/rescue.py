"""Saves what Redis has of some ladders, before they are rated again from a log that has lost records."""

import asyncio
import tempfile
from collections.abc import Iterable, Iterator
from datetime import UTC, datetime
from pathlib import Path
from urllib.parse import quote
from zlib import crc32

import msgspec
import platformdirs

from ladderline.pipeline.ladder.commands.strikes import settle
from ladderline.pipeline.ladder.state.documents import FORMAT
from ladderline.pipeline.ladder.state.ladder import Ladder, read_audit
from ladderline.pipeline.ladder.upgrades.upgrade import upgraded
from ladderline.pipeline.store.drafts import sync_to_disk
from ladderline.pipeline.store.earlier import load_earlier
from ladderline.pipeline.store.reader import StoredLadder
from ladderline.pipeline.sync.export import export_lines
from ladderline.schemas.config import RaterConfig
from ladderline.schemas.errors import ServiceError

_NAME_LENGTH = 100


async def load_whole(stored: StoredLadder) -> Ladder:
    """A copy of a ladder of any stored format, with its postponed commands carried out."""
    if stored.summary.format < FORMAT:
        return await asyncio.to_thread(upgraded, await load_earlier(stored), datetime.now(UTC))
    ladder = await stored.load()
    await asyncio.to_thread(settle, ladder)
    return ladder


class Rescue:
    """A new private folder, which is made with its first file. Each file is on the disk once it is saved."""

    def __init__(self, config: RaterConfig) -> None:
        self._parent = Path(config.rescue_dir or platformdirs.user_state_path("ladderline") / "rescued")
        self.folder: Path | None = None

    def save(self, ladder: Ladder) -> None:
        """Writes the ladder's export, and a list of its commands, which an export does not hold."""
        # The checksum keeps apart names that are cut short, or that differ only in case.
        name = f"{quote(ladder.name, safe='')[:_NAME_LENGTH]}-{crc32(ladder.name.encode()):08x}"
        try:
            if self.folder is None:
                self._parent.mkdir(mode=0o700, parents=True, exist_ok=True)
                moment = f"{datetime.now(UTC):%Y-%m-%dT%H%M%SZ}-"
                self.folder = Path(tempfile.mkdtemp(prefix=moment, dir=self._parent)).absolute()
            _write(self.folder / f"{name}.jsonl", export_lines(ladder))
            if len(ladder.audit):
                _write(self.folder / f"{name}.commands", _command_lines(ladder))
            for folder in (self.folder, self._parent):
                sync_to_disk(folder)
        except OSError as error:
            raise ServiceError(
                f"Kafka has lost records that Redis still has, and they cannot be saved in {self._parent}: "
                f"{error.strerror}. Redis is untouched; set rater.rescue_dir to a folder that will last"
            ) from None


def _command_lines(ladder: Ladder) -> Iterator[bytes]:
    for record in read_audit(ladder.audit.rows):
        fields = {name: getattr(record, name) for name in ("sent_at", "type", "command_id", "reason")}
        named = {"players": [ladder.roster.ids[n] for n in record.players], "match_ids": record.match_ids}
        yield msgspec.json.encode(fields | named) + b"\n"


def _write(path: Path, chunks: Iterable[bytes]) -> None:
    with path.open("xb") as file:
        file.writelines(chunks)
    sync_to_disk(path)
