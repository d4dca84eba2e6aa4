"""Seals a ladder in memory, through a real folder, as its rater would."""

from datetime import datetime

from ladderline.pipeline.archive.archive import LadderArchive
from ladderline.pipeline.history import to_micros
from ladderline.pipeline.ladder.sealing.seal import sealable
from ladderline.schemas.config import ArchiveConfig


def archive_in(folder, ladder="test"):
    return LadderArchive(ArchiveConfig(url=str(folder)), ladder)


def seal_record(log, archive, before):
    """None if there is nothing to seal. `before` is a time, or its text."""
    cut = to_micros(datetime.fromisoformat(before) if isinstance(before, str) else before)
    rows = sealable(log.ladder, cut)
    return archive.write_oldest(log.ladder, rows, cut) if len(rows) else None


def seal(log, archive, before):
    if record := seal_record(log, archive, before):
        assert not log.send(record).refusals
        assert log.ladder.notes.sealed[-1].file == record.file
