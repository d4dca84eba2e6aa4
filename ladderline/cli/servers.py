"""Runs a command's work against Redis, or against Redis and Kafka."""

from collections.abc import Awaitable, Callable
from typing import TYPE_CHECKING, TypeVar

import click

from ladderline.schemas.config import Config

if TYPE_CHECKING:
    from ladderline.pipeline.broker.broker import Broker
    from ladderline.pipeline.store.reader import StoredLadder
    from ladderline.pipeline.store.store import Store

T = TypeVar("T")

NO_SERVERS = "ladderline.no_servers"  # in click's `meta`: the error to raise in place of connecting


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


def read_ladder(config: Config, name: str, reading: Callable[["StoredLadder"], Awaitable[T]]) -> T | None:
    """None if there is no such ladder yet."""
    return with_store(config, lambda store: store.read(name, reading))
