import gc
from contextlib import closing
from types import SimpleNamespace
from zlib import crc32

import pytest

from tests.support.live import Live
from tests.support.shortened import shorten

pytest.register_assert_rewrite("tests.faults.faults", "tests.faults.flow", "tests.faults.verdict")
pytest.register_assert_rewrite("tests.support.archived_site", "tests.support.published")

from tests.faults import faults  # noqa: E402
from tests.faults.flow import Flow  # noqa: E402
from tests.faults.verdict import check_flow  # noqa: E402


def pytest_ignore_collect(collection_path, config):
    return (collection_path.name == "test_three_brokers.py" and not config.getoption("--soak")) or None


@pytest.fixture
def live(deployment):
    deployment.configure(rater={"audit_seconds": 0.2})
    with closing(Live(deployment)) as opened:
        yield opened


@pytest.fixture
def survive(request, soak, monkeypatch):
    """Runs a flow, strikes it with each fault in turn, and checks what is left.

    Its ladders soon count as long, so their voids and bans are postponed.
    """
    shorten(monkeypatch.setattr)

    def run(deployment, strikes, **servers):
        site = SimpleNamespace(least_repeats=0, **servers)
        moments = sum(faults.MOMENTS.get(strike, (1, 1))[soak] for strike in strikes)
        flow = Flow(deployment, soak=soak, moments=moments, seed=crc32(request.node.name.encode()))
        with closing(flow.live):
            flow.begin()
            for strike in strikes:
                strike(flow, site)
            flow.finish()
            gc.disable()  # which would go through its million records again and again
            try:
                repeats = check_flow(flow)
            finally:
                gc.enable()
        print(f"{flow.size:,} matches; {repeats:,} changes were repeated")
        assert repeats >= site.least_repeats

    return run
