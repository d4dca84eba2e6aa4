"""A live ladder with an archive, for the tests that make its sealing fail."""

import os
from collections import Counter
from datetime import timedelta

from pyarrow import parquet

from ladderline.pipeline.archive.archive import LadderArchive
from ladderline.pipeline.broker.broker import open_reader
from ladderline.pipeline.ladder.matches.play import play
from ladderline.pipeline.ladder.standings.rows import standings
from ladderline.pipeline.ladder.state.ladder import Ladder
from ladderline.pipeline.store.sealing import SealingBacklog
from ladderline.schemas.events import Archive
from tests.support.live import START, won
from tests.support.published import first_of_each_change, last_rows, rows_of

HOUR = 3_600


class Site:
    """One ladder of a match an hour, all in one partition, and what must hold of it."""

    def __init__(self, live, folder):
        self.live, self.deployment, self.folder, self.sent = live, live.deployment, folder, []
        self.deployment.configure(
            archive={"url": str(folder), "trim_log": True},
            kafka={"partitions": 1},
            rater={"session_seconds": 1, "audit_seconds": 0.2},
        )

    def play(self, count):
        numbers = range(len(self.sent), len(self.sent) + count)
        self.sent += [won(f"player-{n % 7}", f"player-{7 + n % 5}", n, seconds=n * HOUR) for n in numbers]
        self.live.append(*self.sent[-count:])

    def ask(self, count):
        """To seal the first so many matches."""
        before = START + timedelta(hours=count)
        return self.live.append(Archive(ladder="main", command_id=os.urandom(8).hex(), before=before)).end

    def snapshot(self, ladder="main"):
        async def newest(broker):
            await broker.homes.refresh()
            return broker.homes.snapshots.get(ladder)

        return self.live.call(self.live.using_broker(newest))

    def unfinished(self):
        return self.live.call(SealingBacklog(self.live.store).all())

    def problem(self):
        return self.live.wait_for(
            lambda: getattr(self.unfinished().get("main"), "problem", None), "a problem"
        )

    def await_snapshot(self, end, ladder="main"):
        def is_done():
            return (snapshot := self.snapshot(ladder)) and snapshot.offset >= end and not self.unfinished()

        self.live.wait_for(is_done, "a snapshot")

    def log_start(self):
        async def first():
            async with open_reader(self.deployment.config) as reader:
                return (await reader.starts("matches"))[0]

        return self.live.call(first())

    def files(self, kind="*"):
        return sorted(self.folder.glob(f"main/{kind}/*"))

    def refill(self):
        had = self.live.standings()
        self.live.lose_redis()
        self.live.wait_for(self.live.stored, "the refill")
        self.live.settle()
        assert self.live.standings() == had

    def check(self, sealed):
        """Each match is in the archive or the ladder, once, and the log starts at the first unsealed one."""
        live, config = self.live, self.deployment.config

        def first_on_log():
            return next(event["match_id"] for event in live.messages("matches") if event["type"] == "match")

        live.wait_for(
            lambda: first_on_log() != "m0" and int(first_on_log()[1:]) >= sealed, "the log's trimming"
        )
        live.settle()
        assert (first_on_log(), live.messages("matches")[0]["type"]) == (f"m{sealed}", "match")
        ladder, whole = live.ladder(), Ladder.new("main", config.defaults)
        pages = LadderArchive(config.archive, "main").pages(ladder)
        archived = [match_id for page, rows in pages for match_id in page.match_ids.take(rows)]
        assert archived == [f"m{n}" for n in range(sealed)]
        assert len(ladder.state.matches) == len(self.sent) - sealed
        play(whole, self.sent)
        assert live.standings() == standings(whole)
        assert last_rows(live)["main"] == rows_of(standings(whole))
        first_of_each_change(live)
        rated = {
            (one["match_id"], one["sequence"]) for one in live.messages("rating-changes") if one["match_id"]
        }
        assert Counter(match_id for match_id, _ in rated) == Counter(match.match_id for match in self.sent)

    def check_folder(self, sealed):
        """It has nothing left over, so an analyst counts each match once."""
        self.live.wait_for(lambda: not self.unfinished(), "the archive's tidying")
        ids = parquet.read_table(self.folder / "main" / "matches")["match_id"].to_pylist()
        assert Counter(ids) == {f"m{n}": 2 for n in range(sealed)}
        assert [len(self.files(kind)) for kind in ("snapshots", "players", "commands")] == [1, 1, 1]
