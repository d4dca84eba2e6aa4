"""What clients and raters ask of the archive. Parquet's library is slow to load, so it waits for a need."""

import asyncio
import time
from collections.abc import Callable, Iterable
from functools import partial
from typing import TYPE_CHECKING

from ladderline.pipeline.broker.broker import Broker, Receipt
from ladderline.pipeline.ladder.commands.apply import Handler
from ladderline.pipeline.ladder.commands.effects import Effect
from ladderline.pipeline.ladder.sealing.afresh import SealedPages
from ladderline.pipeline.ladder.sealing.seal import Page
from ladderline.pipeline.ladder.state.ladder import Ladder
from ladderline.pipeline.rating.units import NEVER
from ladderline.pipeline.store.sealing import SEALING, SealingBacklog, is_flagged
from ladderline.pipeline.store.store import Store
from ladderline.schemas.config import Config
from ladderline.schemas.errors import ArchiveError, InputError, NotRatedYet
from ladderline.schemas.events import Archive, Rebuild

if TYPE_CHECKING:
    from ladderline.pipeline.archive.archive import LadderArchive

_POLL_SECONDS = 0.1


def archive_of(config: Config, ladder: str) -> "LadderArchive":
    from ladderline.pipeline.archive.archive import LadderArchive

    return LadderArchive(config.archive, ladder)


def sealed_pages(config: Config, ladder: Ladder, since: int = NEVER) -> Iterable[Page]:
    """Of the files that may have matches from `since` on. All are checked before the first page is given."""
    if not (segments := [segment for segment in ladder.notes.sealed if segment.before > since]):
        return ()
    (archive := archive_of(config, ladder.name)).check_matches(segments)
    return archive.pages(ladder, segments)


def sealed_histories(config: Config, ladder: Ladder) -> SealedPages | None:
    return partial(archive_of(config, ladder.name).histories, ladder) if ladder.notes.sealed else None


def with_archive(handler: Callable[..., Effect], config: Config, on_progress: Callable[[], None]) -> Handler:
    """For `rerate` or `rebuild_in_place`. After an ArchiveError, the command must be redone."""
    return lambda ladder, command: handler(ladder, command, sealed_histories(config, ladder), on_progress)


async def check_archive_for(command: Archive | Rebuild, store: Store, config: Config) -> None:
    """Before it is sent. A rater cannot refuse a `rebuild` whose files are away, and has to wait for them."""
    if isinstance(command, Archive):
        if not config.archive.url:
            raise InputError("there is no archive; set [archive] url, for the raters too")
    elif (stored := await store.head(command.ladder)) and stored.notes.sealed:
        await asyncio.to_thread(archive_of(config, command.ladder).check_matches, stored.notes.sealed)


async def wait_until_archived(store: Store, broker: Broker, receipt: Receipt, patience: float) -> None:
    """For an `archive` command that has been applied. It waits for as long as a rater is at work on it."""
    ladder, at_work = receipt.ladder, time.monotonic()
    while True:
        await broker.homes.refresh()
        unfinished, snapshot = (
            (await SealingBacklog(store).all()).get(ladder),
            broker.homes.snapshots.get(ladder),
        )
        if unfinished and unfinished.problem and unfinished.offset >= receipt.end:
            raise ArchiveError(f"{unfinished.problem}. Rating goes on, and the rater will try again")
        if snapshot and snapshot.offset >= receipt.end and not unfinished:
            return
        if await is_flagged(store, ladder, SEALING):
            at_work = time.monotonic()
        elif time.monotonic() - at_work > patience:
            raise NotRatedYet(
                f"the request stands, but no rater has worked on it for {patience:g} s; "
                "see `ladderline status`, and that the raters have [archive] url"
            )
        await asyncio.sleep(_POLL_SECONDS)
