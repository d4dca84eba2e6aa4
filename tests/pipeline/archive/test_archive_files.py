"""The files of a ladder's archive, in a real folder."""

from datetime import timedelta

import pytest
from pyarrow import parquet

from ladderline.pipeline.archive import folder
from ladderline.pipeline.client.archiving import sealed_pages
from ladderline.schemas.config import ArchiveConfig, Config
from tests.support.ladder_log import START, LadderLog, some_matches
from tests.support.sealing import archive_in, seal


@pytest.fixture
def log(tmp_path):
    """It has 30 matches, of which the first 10 are sealed."""
    log = LadderLog(*some_matches(30))
    seal(log, archive_in(tmp_path), START + timedelta(days=1))
    return log


def test_a_seal_and_an_export_each_checksum_a_file_once(log, tmp_path, monkeypatch):
    checked, check = [], folder.Folder.check
    monkeypatch.setattr(folder.Folder, "check", lambda *given: checked.append(given[2]) or check(*given))
    seal(log, archive_in(tmp_path), START + timedelta(days=2))
    first, second = (segment.file for segment in log.ladder.notes.sealed)
    pages = sealed_pages(Config(archive=ArchiveConfig(url=str(tmp_path))), log.ladder)
    assert checked == [second, first, second]
    assert sum(len(rows) for _, rows in pages) == 20
    assert checked == [second, first, second]


def test_a_half_written_file_is_hidden_from_analysts_and_then_tidied_away(log, tmp_path, monkeypatch):
    drafts, archive, matches = [], archive_in(tmp_path), tmp_path / "test" / "matches"
    monkeypatch.setattr(folder, "sync_to_disk", drafts.append)
    seal(log, archive, START + timedelta(days=2))
    with open(drafts[0].replace(log.ladder.notes.sealed[1].file, "1-000000000010-0f"), "wb") as left_over:
        left_over.write(b"PAR1")
    assert len(parquet.read_table(matches)) == 2 * 20
    archive.tidy(log.ladder.notes, 1, archive.write_snapshot(log.ladder))
    assert len(list(matches.iterdir())) == 2
