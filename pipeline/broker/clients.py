"""Kafka clients with the settings that lose nothing, and their failures as one line."""

import asyncio
import logging
from collections.abc import AsyncIterator, Awaitable, Callable, Iterable
from contextlib import asynccontextmanager
from typing import Any

from aiokafka import AIOKafkaConsumer, AIOKafkaProducer
from aiokafka.admin import AIOKafkaAdminClient
from aiokafka.errors import KafkaError
from aiokafka.helpers import create_ssl_context

from ladderline.pipeline.broker.headers import forgive_header_keys
from ladderline.schemas.config import KafkaConfig
from ladderline.schemas.errors import InputError, ServiceError

BATCH_BYTES = 512 * 1024
_CONNECT_SECONDS = 5
_CLOSE_SECONDS = 2

# Without a handler, its retries would be printed beside a command's one-line error.
logging.getLogger("aiokafka").addHandler(logging.NullHandler())
forgive_header_keys()


class KafkaAway(ServiceError):
    """Kafka did not answer, or failed a request. Trying again later may work."""


KAFKA_ERRORS = (KafkaError, KafkaAway)


def address_of(config: KafkaConfig) -> str:
    return ", ".join(config.bootstrap_servers)


def _options(config: KafkaConfig) -> dict[str, Any]:
    options: dict[str, Any] = {
        "bootstrap_servers": config.bootstrap_servers,
        "client_id": "ladderline",
        "security_protocol": config.security_protocol,
        "request_timeout_ms": 30_000,
    }
    if config.security_protocol.endswith("SSL"):
        try:
            options["ssl_context"] = create_ssl_context(
                cafile=config.ca_file, certfile=config.cert_file, keyfile=config.key_file
            )
        except OSError as error:
            raise InputError(f"kafka.ca_file, cert_file or key_file: {error}") from None
    if config.security_protocol.startswith("SASL"):
        if config.username is None or config.password is None:
            raise InputError(f"kafka.username and kafka.password: {config.security_protocol} needs both")
        options |= {
            "sasl_mechanism": config.sasl_mechanism,
            "sasl_plain_username": config.username,
            "sasl_plain_password": config.password,
        }
    return options


async def cancel_all(tasks: Iterable["asyncio.Future[Any]"]) -> None:
    """Returns once they have ended. Asks again and again, since client libraries swallow cancellations."""
    tasks = list(tasks)
    while running := [task for task in tasks if not task.done()]:
        for task in running:
            task.cancel()
        await asyncio.wait(running, timeout=0.1)
    for task in tasks:
        if not task.cancelled():
            task.exception()  # or asyncio would log it


async def _briefly(work: Awaitable[None]) -> None:
    """Gives up on work that fails or takes long."""
    task = asyncio.ensure_future(work)
    try:
        await asyncio.wait([task], timeout=_CLOSE_SECONDS)
    finally:
        await cancel_all([task])


def _tasks_of(client: Any) -> list["asyncio.Task[Any]"]:
    parts = [getattr(client, name, None) for name in ("_sender", "_coordinator", "_fetcher")]
    held = [value for part in parts if part is not None for value in vars(part).values()]
    held += [member for value in held if isinstance(value, set) for member in value]
    return [value for value in held if isinstance(value, asyncio.Task)]


@asynccontextmanager
async def _started(
    config: KafkaConfig, client: Any, stop: Callable[[], Awaitable[None]]
) -> AsyncIterator[Any]:
    try:
        try:
            await asyncio.wait_for(client.start(), _CONNECT_SECONDS)
        except TimeoutError:
            raise KafkaAway(f"Kafka at {address_of(config)} does not answer") from None
        except ValueError:
            raise InputError(f"kafka.bootstrap_servers: {address_of(config)} is not host:port") from None
        yield client
    except KafkaError as error:
        raise KafkaAway(f"Kafka at {address_of(config)}: {error}") from None
    finally:
        # A client tries to flush or to leave its group, which never ends while the broker is away.
        # What that leaves running would later deliver old messages, or hold partitions for no one.
        await _briefly(stop())
        await cancel_all(_tasks_of(client))
        await _briefly((client.client if isinstance(client, AIOKafkaProducer) else client._client).close())


@asynccontextmanager
async def open_producer(config: KafkaConfig) -> AsyncIterator[AIOKafkaProducer]:
    producer = AIOKafkaProducer(
        **_options(config), acks="all", enable_idempotence=True, max_batch_size=BATCH_BYTES
    )

    async def stop() -> None:
        """Its own `stop` does this in a task that cannot be cancelled."""
        producer._closed = True
        await producer._message_accumulator.close()

    async with _started(config, producer, stop):
        yield producer


@asynccontextmanager
async def open_consumer(config: KafkaConfig, **more: Any) -> AsyncIterator[AIOKafkaConsumer]:
    """It commits nothing by itself, and fails rather than skip records that Kafka no longer has."""
    consumer = AIOKafkaConsumer(
        **_options(config),
        enable_auto_commit=False,
        auto_offset_reset="none",
        isolation_level="read_committed",
        **{"fetch_max_wait_ms": 100, "metadata_max_age_ms": 5_000} | more,
    )
    async with _started(config, consumer, consumer.stop):
        yield consumer


@asynccontextmanager
async def open_admin(config: KafkaConfig) -> AsyncIterator[AIOKafkaAdminClient]:
    admin = AIOKafkaAdminClient(**_options(config))
    async with _started(config, admin, admin.close):
        yield admin
