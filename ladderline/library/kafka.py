"""The pipeline's sender and reader on kafka-python. Their coroutines block, so each call is whole."""

import asyncio
import time
from collections.abc import AsyncGenerator, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractAsyncContextManager, ExitStack, contextmanager, nullcontext
from dataclasses import dataclass
from typing import Any

from kafka import KafkaConsumer, KafkaProducer, TopicPartition
from kafka.errors import KafkaError
from kafka.net.sasl.oauth import AbstractTokenProvider

from ladderline.pipeline.broker.broker import Broker
from ladderline.pipeline.broker.connections import (
    CONNECT_SECONDS,
    KAFKA_ERRORS,
    KafkaAway,
    address_of,
    connection_options,
)
from ladderline.pipeline.broker.reading import Reader
from ladderline.pipeline.broker.sender import Record, Sender
from ladderline.pipeline.broker.tokens import CommandTokens
from ladderline.pipeline.client.client import Client
from ladderline.pipeline.store.store import Store
from ladderline.schemas.config import Config, KafkaConfig

_ANSWER_SECONDS = 30


@contextmanager
def kafka_errors(config: KafkaConfig) -> Iterator[None]:
    try:
        yield
    except KafkaAway:
        raise
    except (KafkaError, *KAFKA_ERRORS) as error:
        # It words a wrong password, a wrong certificate and a broker that is away alike.
        raise KafkaAway(
            f"Kafka at {address_of(config)}: {error}; `ladderline status` shows the cause"
        ) from None


class _Tokens(AbstractTokenProvider):  # type: ignore[misc]
    def __init__(self, tokens: CommandTokens) -> None:
        self._tokens, self.extensions = tokens, tokens.extensions
        self.token()  # so that a command which fails does so here, and not in the client's own thread

    def token(self) -> str:
        with ThreadPoolExecutor(1) as thread:  # since this one may be running a loop already
            return thread.submit(asyncio.run, self._tokens.token()).result()


def _options(config: KafkaConfig) -> dict[str, Any]:
    options = connection_options(config)
    if tokens := options.get("sasl_oauth_token_provider"):
        options["sasl_oauth_token_provider"] = _Tokens(tokens)
    return options | {
        "bootstrap_servers": config.bootstrap_servers,
        "bootstrap_timeout_ms": 1000 * CONNECT_SECONDS,
        "allow_auto_create_topics": False,  # one made so would have the broker's retention, and lose matches
    }


class BlockingReader(Reader):
    """A fetch that waits for records holds up the connection's other requests, for up to `wait_ms`."""

    def __init__(self, config: KafkaConfig, wait_ms: int) -> None:
        self._prefix = config.topic_prefix
        self._consumer = KafkaConsumer(
            **_options(config),
            enable_auto_commit=False,
            auto_offset_reset="none",
            isolation_level="read_committed",
            fetch_max_wait_ms=wait_ms,
            metadata_max_age_ms=5_000,
        )

    def close(self) -> None:
        self._consumer.close(timeout_ms=1000 * CONNECT_SECONDS)

    def _numbers(self, topic: str) -> list[TopicPartition]:
        name = self._prefix + topic
        if not (numbers := self._consumer.partitions_for_topic(name)):
            raise KafkaAway(f"there is no topic {name} yet; a rater or `ladderline publish` creates it")
        return [TopicPartition(name, number) for number in sorted(numbers)]

    async def starts(self, topic: str) -> dict[int, int]:
        return {at.partition: n for at, n in self._consumer.beginning_offsets(self._numbers(topic)).items()}

    async def ends(self, topic: str) -> dict[int, int]:
        return {at.partition: n for at, n in self._consumer.end_offsets(self._numbers(topic)).items()}

    def seek(self, topic: str, starts: dict[int, int]) -> list[TopicPartition]:
        partitions = [TopicPartition(self._prefix + topic, number) for number in starts]
        self._consumer.assign(partitions)
        for partition in partitions:
            self._consumer.seek(partition, starts[partition.partition])
        self._consumer.resume(*partitions)
        return partitions

    def poll(self) -> list[Any]:
        return [record for run in self._consumer.poll(timeout_ms=200).values() for record in run]

    def is_at_end(self) -> bool:
        """Whether all has been read that the last fetches knew of."""
        consumer = self._consumer
        known = {at: consumer.highwater(at) for at in consumer.assignment()}
        ends = consumer.end_offsets(list(known)) if None in known.values() else known
        return all(consumer.position(at) >= end for at, end in ends.items())

    async def read(
        self, topic: str, starts: dict[int, int], ends: dict[int, int] | None
    ) -> AsyncGenerator[list[Any]]:
        """Only up to `ends`, since reading for ever would block for ever."""
        assert ends is not None
        if not (starts := {number: start for number, start in starts.items() if start < ends[number]}):
            return
        partitions, heard = self.seek(topic, starts), time.monotonic()
        try:
            while any(
                self._consumer.position(at, 1000 * _ANSWER_SECONDS) < ends[at.partition] for at in partitions
            ):
                if records := [record for record in self.poll() if record.offset < ends[record.partition]]:
                    yield records
                    heard = time.monotonic()
                elif time.monotonic() - heard > _ANSWER_SECONDS:
                    raise KafkaAway(
                        f"Kafka stopped answering while topic {self._prefix}{topic} was being read"
                    )
        finally:
            self._consumer.pause(*partitions)


class BlockingSender(Sender):
    def __init__(self, config: KafkaConfig) -> None:
        self._prefix = config.topic_prefix
        self._producer = KafkaProducer(
            **_options(config) | {"request_timeout_ms": 1000 * _ANSWER_SECONDS // 2},
            acks="all",
            enable_idempotence=True,
            max_block_ms=1000 * _ANSWER_SECONDS,
            delivery_timeout_ms=1000 * _ANSWER_SECONDS,
        )

    def close(self) -> None:
        self._producer.close(timeout=CONNECT_SECONDS)

    async def partitions(self, topic: str, *, fresh: bool = False) -> int:
        return len(self._producer.partitions_for(self._prefix + topic))

    async def send(self, topic: str, partition: int, records: Sequence[Record]) -> int:
        sent = [
            self._producer.send(self._prefix + topic, one.value, one.key, list(one.headers), partition)
            for one in records
        ]
        return max((each.get(timeout=_ANSWER_SECONDS).offset + 1 for each in sent), default=0)


@dataclass(frozen=True, kw_only=True)
class BlockingClient(Client):
    only_reader: BlockingReader

    def reader(self) -> AbstractAsyncContextManager[Reader]:
        return nullcontext(self.only_reader)


def open_client(config: Config, store: Store, patience: float, opened: ExitStack) -> Client:
    """`opened` closes it."""
    with ExitStack() as opening:
        reader = BlockingReader(config.kafka, wait_ms=10)
        opening.callback(reader.close)
        sender = BlockingSender(config.kafka)
        opening.callback(sender.close)
        opened.enter_context(opening.pop_all())
    return BlockingClient(store, Broker(config, sender, reader), patience=patience, only_reader=reader)
