"""Kafka clients with the settings that lose nothing, and their failures as one line."""

import asyncio
import logging
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from typing import Any

from aiokafka import AIOKafkaConsumer, AIOKafkaProducer
from aiokafka.admin import AIOKafkaAdminClient
from aiokafka.errors import KafkaError
from aiokafka.helpers import create_ssl_context

from schemas.config import KafkaConfig
from schemas.errors import InputError, ServiceError

BATCH_BYTES = 512 * 1024
_CONNECT_SECONDS = 7
_CLOSE_SECONDS = 3

# Without a handler, its retries would be printed beside a command's one-line error.
logging.getLogger("aiokafka").addHandler(logging.NullHandler())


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


@asynccontextmanager
async def _started(config: KafkaConfig, client: Any, stop: Any) -> AsyncIterator[Any]:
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
        stopping = asyncio.ensure_future(stop())
        await asyncio.wait([stopping], timeout=_CLOSE_SECONDS)
        stopping.cancel()
        if stopping.done() and not stopping.cancelled():
            stopping.exception()


@asynccontextmanager
async def open_producer(config: KafkaConfig) -> AsyncIterator[AIOKafkaProducer]:
    producer = AIOKafkaProducer(
        **_options(config), acks="all", enable_idempotence=True, max_batch_size=BATCH_BYTES
    )
    try:
        async with _started(config, producer, producer.stop):
            yield producer
    finally:
        # What a stop that timed out still holds must not be delivered later, behind newer messages.
        with suppress(KafkaError):
            await producer._sender.close()
        await producer.client.close()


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
