from contextlib import closing

import pytest

from tests.support.deployment import Deployment


@pytest.fixture(scope="package")
def live(servers, tmp_path_factory):
    """A running rater, which the tests share. Each uses a ladder of its own."""
    with closing(Deployment(tmp_path_factory.mktemp("live"), servers)) as deployment:
        deployment.create_topics()
        deployment.start("worker", "rater")
        yield deployment
