"""Reaches a broker that answers, and words each failure of Kafka as one line."""

import asyncio
import ssl
from collections.abc import Iterable
from typing import Any

from aiokafka import errors
from aiokafka.conn import AIOKafkaConnection, collect_hosts, create_conn
from aiokafka.helpers import create_ssl_context
from aiokafka.protocol.metadata import MetadataRequest

from ladderline.pipeline.broker.tokens import CommandTokens
from ladderline.schemas.config import KafkaConfig
from ladderline.schemas.errors import InputError, ServiceError

CONNECT_SECONDS = 5
Address = tuple[str, int]

_NOT_ALLOWED = "its ACLs must let this user use the topics and the group under kafka.topic_prefix"
_TOO_OLD = "Ladderline needs Kafka 3.6 or later"
# What no amount of waiting cures.
_LASTING = {
    errors.InvalidSessionTimeoutError: "rater.session_seconds must lie between the broker's "
    "group.min.session.timeout.ms and group.max.session.timeout.ms, which are 6 s and 30 minutes by default",
    errors.InconsistentGroupProtocolError: "another kind of consumer is in the raters' group",
    errors.InvalidTimestampError: "this machine's clock is too far from the broker's; set it right",
    errors.TopicAuthorizationFailedError: _NOT_ALLOWED,
    errors.GroupAuthorizationFailedError: _NOT_ALLOWED,
    errors.ClusterAuthorizationFailedError: _NOT_ALLOWED,
    errors.IncompatibleBrokerVersion: _TOO_OLD,
    errors.UnsupportedVersionError: _TOO_OLD,
}
_LOGIN_ERRORS = (
    errors.AuthenticationFailedError,
    errors.SaslAuthenticationFailed,
    errors.UnsupportedSaslMechanismError,
)


class KafkaAway(ServiceError):
    """Kafka did not answer, or failed a request. Trying again later may work."""


KAFKA_ERRORS = (errors.KafkaError, KafkaAway)


def address_of(config: KafkaConfig) -> str:
    return ", ".join(config.bootstrap_servers)


def explained(config: KafkaConfig, error: BaseException) -> ServiceError:
    """KafkaAway, unless only an operator can mend it. A login may work later, as secrets are renewed."""
    kafka = f"Kafka at {address_of(config)}"
    if remedy := _LASTING.get(type(error)):
        return ServiceError(f"{kafka} refuses: {error}: {remedy}")
    if isinstance(error, _LOGIN_ERRORS):
        login = "token_command" if config.sasl_mechanism == "OAUTHBEARER" else "username, password"
        check = f"check kafka.{login}, sasl_mechanism and security_protocol"
        return KafkaAway(f"{kafka}: authentication failed ({error}); {check}")
    if isinstance(error, ssl.SSLError):
        return KafkaAway(f"{kafka}: TLS failed ({error}); check kafka.ca_file and security_protocol")
    if isinstance(error, OSError):
        return KafkaAway(f"{kafka} does not answer" + (f": {error}" if str(error) else ""))
    return KafkaAway(f"{kafka}: {error}")


def connection_options(config: KafkaConfig) -> dict[str, Any]:
    options: dict[str, Any] = {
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
    if not config.security_protocol.startswith("SASL"):
        return options
    options["sasl_mechanism"] = config.sasl_mechanism
    if config.sasl_mechanism == "OAUTHBEARER":
        if not config.token_command:
            raise InputError("kafka.token_command: OAUTHBEARER needs a command that prints a token")
        return options | {"sasl_oauth_token_provider": CommandTokens(config)}
    if config.username is None or config.password is None:
        raise InputError(f"kafka.username and kafka.password: {config.security_protocol} needs both")
    return options | {"sasl_plain_username": config.username, "sasl_plain_password": config.password}


def bootstrap_addresses(config: KafkaConfig) -> list[Address]:
    try:
        return [(host, port) for host, port, _ in collect_hosts(config.bootstrap_servers)]
    except ValueError:
        raise InputError(f"kafka.bootstrap_servers: {address_of(config)} is not host:port") from None


async def reach(config: KafkaConfig, addresses: Iterable[Address]) -> AIOKafkaConnection:
    """The first to answer. aiokafka would wait on each in turn, and keep the cause of a refusal to itself."""
    options = connection_options(config)
    if tokens := options.get("sasl_oauth_token_provider"):
        await tokens.token()  # its time is not the broker's
    tries = [asyncio.ensure_future(_answering(address, options)) for address in set(addresses)]
    failures: list[BaseException] = []
    first = None
    try:
        for attempt in asyncio.as_completed(tries, timeout=CONNECT_SECONDS):
            try:
                first = await attempt
            except (OSError, errors.KafkaError) as error:
                failures.append(error)
            else:
                return first
    finally:
        await cancel_all(tries)
        for attempt in tries:
            if not attempt.cancelled() and not attempt.exception() and attempt.result() is not first:
                attempt.result().close()
    raise explained(
        config, max(failures, key=lambda error: isinstance(error, (*_LOGIN_ERRORS, ssl.SSLError)))
    )


async def _answering(address: Address, options: dict[str, Any]) -> AIOKafkaConnection:
    connection = await create_conn(*address, **options)
    try:
        answer = await connection.send(MetadataRequest([]))
        if options.get("sasl_mechanism") == "OAUTHBEARER" and not answer.brokers:
            raise errors.AuthenticationFailedError("the token was refused")  # which aiokafka overlooks
    except BaseException as error:
        connection.close()
        if isinstance(error, errors.KafkaConnectionError) and "sasl_mechanism" not in options:
            raise errors.AuthenticationFailedError(
                "the broker hung up, as it does if it wants a login"
            ) from None
        raise
    return connection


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
