"""Removes what solvers and simulators have left of a deleted ladder."""

from ladderline.pipeline.broker.broker import Broker
from ladderline.pipeline.broker.sender import Record
from ladderline.pipeline.broker.topics import POLICIES
from ladderline.pipeline.store.store import Store


async def clear_remains(store: Store, broker: Broker, ladder: str) -> None:
    await store.redis.unlink(*store.keys(ladder).of_visitors())
    await broker.partition_for(ladder)
    home, key = broker.homes.known[ladder], ladder.encode()
    await broker.sender.send(POLICIES, home.output_partition(key), [Record(key, None)])
