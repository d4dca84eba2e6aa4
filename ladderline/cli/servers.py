"""Runs a command's work against Redis, against Redis and Kafka, or against the file of --ladder-file."""

from collections.abc import Awaitable, Callable
from typing import TYPE_CHECKING, TypeVar

import click
from msgspec.structs import asdict

from ladderline.schemas.config import Config
from ladderline.schemas.errors import InputError

if TYPE_CHECKING:
    from ladderline.pipeline.broker.broker import Broker
    from ladderline.pipeline.client.held import HeldFile
    from ladderline.pipeline.store.store import Store
    from ladderline.pipeline.views.source import Source

T = TypeVar("T")

NO_SERVERS = "ladderline.no_servers"  # in click's `meta`: the error to raise in place of connecting
LADDER_FILE = "ladderline.ladder_file"  # likewise: the LadderFile that stands in for the servers


def held_file(config: Config, ladder: str, *, may_be_new: bool = False) -> "HeldFile | None":
    """None without --ladder-file. A write puts in force the model settings that the config changes."""
    if not (context := click.get_current_context(silent=True)) or LADDER_FILE not in context.meta:
        return None
    from ladderline.pipeline.client.held import HeldFile
    from ladderline.pipeline.ladder.state.ladder import Ladder
    from ladderline.schemas.model import ModelSettings

    file, settings, defaults = context.meta[LADDER_FILE], config.settings_for(ladder), asdict(ModelSettings())
    if (stored := file.read()) is None and not may_be_new:
        raise InputError(f"there is no ladder file {file.shown} yet; `record`, `publish` or `serve` makes it")
    if stored and stored.name != ladder:
        raise InputError(f"{file.shown} holds the ladder {stored.name!r}, and not {ladder!r}")
    given = {name: value for name, value in asdict(settings).items() if value != defaults[name]}
    return HeldFile(file, Ladder.new(ladder, settings), given)


def view_live(config: Config, ladder: str, view: Callable[["Source"], Awaitable[T]]) -> T:
    """Raises NoSuchLadder."""
    if held := held_file(config, ladder):
        return held.view(view, with_metrics=True)
    from ladderline.pipeline.entry.typos import no_ladder
    from ladderline.pipeline.views.source import NoSuchLadder
    from ladderline.pipeline.views.stored import view_ladder

    async def work(store: "Store") -> T:
        try:
            return await view_ladder(store, ladder, view)
        except NoSuchLadder:
            if others := await store.ladders():
                raise NoSuchLadder(no_ladder(ladder, others)) from None
            raise

    return with_store(config, work)


def with_store(config: Config, work: Callable[["Store"], Awaitable[T]]) -> T:
    import asyncio

    from ladderline.pipeline.store.store import open_store

    if (context := click.get_current_context(silent=True)) and NO_SERVERS in context.meta:
        raise context.meta[NO_SERVERS]

    async def run() -> T:
        async with open_store(config.redis) as store:
            return await work(store)

    return asyncio.run(run())


def with_servers(config: Config, work: Callable[["Store", "Broker"], Awaitable[T]]) -> T:
    from ladderline.pipeline.broker.broker import open_broker

    async def run(store: "Store") -> T:
        async with open_broker(config) as broker:
            return await work(store, broker)

    return with_store(config, run)
