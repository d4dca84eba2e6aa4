from contextlib import closing

import pytest

from tests.support.live import Live

pytest.register_assert_rewrite("tests.faults.faults", "tests.faults.flow", "tests.faults.verdict")


@pytest.fixture
def live(deployment):
    deployment.configure(rater={"audit_seconds": 0.2})
    with closing(Live(deployment)) as opened:
        yield opened
