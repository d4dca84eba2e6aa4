import socket
from urllib.parse import urlsplit

import pytest
from prometheus_client import CollectorRegistry

from ladderline.schemas.config import MetricsConfig
from ladderline.schemas.errors import InputError
from ladderline.stack.ports import free_port
from ladderline.workers.monitoring import probes
from ladderline.workers.monitoring.probes import serving
from tests.support.monitoring import get


def test_a_probe_says_what_is_wrong_even_beside_a_silent_client():
    checks = {"/healthz": lambda: None, "/readyz": lambda: "it is starting"}
    with (
        serving(MetricsConfig(), CollectorRegistry(), checks) as url,
        socket.create_connection(("127.0.0.1", urlsplit(url).port)),
    ):
        answers = [get(url.replace("/metrics", path)) for path in ("/metrics", "/healthz", "/readyz", "/")]
    assert [answer.status_code for answer in answers] == [200, 200, 503, 404]
    assert answers[2].text == "it is starting\n"


def test_workers_that_share_a_config_take_ports_from_its_own_upward():
    config = MetricsConfig(port=free_port())
    with (
        serving(config, CollectorRegistry(), {}) as first,
        serving(config, CollectorRegistry(), {}) as second,
    ):
        assert urlsplit(first).port == config.port < urlsplit(second).port < config.port + 32


def test_having_no_port_is_refused_by_name(monkeypatch):
    monkeypatch.setattr(probes, "METRICS_PORTS", 1)
    with socket.create_server(("127.0.0.1", 0)) as taken:
        config = MetricsConfig(port=taken.getsockname()[1])
        with (
            pytest.raises(InputError, match=rf"metrics\.port: {config.port}"),
            serving(config, CollectorRegistry(), {}),
        ):
            pass
