"""Fixtures for real servers. A server that cannot start fails its tests; nothing is skipped."""

from contextlib import ExitStack, closing

import pytest
from hypothesis import HealthCheck, settings

from ladderline.stack.kafka import KafkaServer
from ladderline.stack.redis import RedisServer
from tests.support.deployment import Deployment, config_for
from tests.support.programs import program_path
from tests.support.servers import killed_at_exit, shared_kafka, shared_redis

settings.register_profile(
    "repeatable", derandomize=True, deadline=None, database=None, suppress_health_check=[HealthCheck.too_slow]
)
settings.load_profile("repeatable")

_SERVER_FIXTURES = {"kafka", "redis", "private_kafka", "private_redis", "deploy", "program"}


def pytest_addoption(parser):
    parser.addoption("--soak", action="store_true", help="run the fault suite at its full length")


@pytest.hookimpl(tryfirst=True)  # Before `-m` selects.
def pytest_collection_modifyitems(items):
    for item in items:
        # A parameter that happens to share a fixture's name is listed among the fixtures too.
        parameters = item.callspec.params if hasattr(item, "callspec") else ()
        if _SERVER_FIXTURES.intersection(getattr(item, "fixturenames", ())).difference(parameters):
            item.add_marker(pytest.mark.servers)


@pytest.fixture(scope="session")
def soak(request):
    return request.config.getoption("--soak")


@pytest.fixture(scope="session")
def kafka(tmp_path_factory):
    """The run's broker, at `.address`. Other tests use it too, so never stop it."""
    with shared_kafka(tmp_path_factory.mktemp("kafka")) as server:
        yield server


@pytest.fixture(scope="session")
def redis(tmp_path_factory):
    """The run's Redis, at `.url`. Other tests use it too, so never stop or flush it."""
    with shared_redis(tmp_path_factory.mktemp("redis")) as server:
        yield server


@pytest.fixture(scope="session")
def servers(kafka, redis):
    """A Config that names the run's servers, from which a wider-scoped Deployment can be made."""
    return config_for(kafka={"bootstrap_servers": [kafka.address]}, redis={"url": redis.url})


@pytest.fixture
def private_kafka(tmp_path):
    """A running KafkaServer that the test may stop, kill and start."""
    with killed_at_exit(KafkaServer(tmp_path / "kafka")) as server:
        yield server


@pytest.fixture
def private_redis(tmp_path):
    """A running RedisServer that the test may stop, kill, flush and start."""
    with killed_at_exit(RedisServer(tmp_path / "redis")) as server:
        yield server


@pytest.fixture
def deploy(tmp_path_factory):
    """Makes a Deployment on the servers that a Config names, and closes it after the test."""
    with ExitStack() as opened:
        yield lambda servers: opened.enter_context(
            closing(Deployment(tmp_path_factory.mktemp("deployment"), servers))
        )


@pytest.fixture
def deployment(servers, deploy):
    """A Deployment on the run's servers."""
    return deploy(servers)


@pytest.fixture(scope="session")
def program():
    """`program("kcat")` is that program's path. It is installed if it is missing."""
    return program_path
