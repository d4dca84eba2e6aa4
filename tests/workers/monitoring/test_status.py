import asyncio
import json
import time

from ladderline.stack.ports import free_port
from ladderline.workers.monitoring.status import read_status
from tests.support.deployment import config_for
from tests.support.monitoring import get, match, samples


def status_of(deployment, **options):
    return asyncio.run(read_status(deployment.config, **options))


def test_both_servers_are_named_when_both_are_away(deploy):
    kafka, redis = f"127.0.0.1:{free_port()}", f"127.0.0.1:{free_port()}"
    away = deploy(
        config_for(kafka={"bootstrap_servers": [kafka]}, redis={"url": f"redis://:hunter2@{redis}"})
    )
    done = away.run("status", "--format", "json", status=1)
    status = json.loads(done.stdout)
    assert (status["ok"], status["workers"], status["lag"]) == (False, [], None)
    (line,) = done.stderr.splitlines()
    assert f"Kafka at {kafka}" in line
    assert f"Redis at {redis}" in line
    assert "hunter2" not in done.stdout + done.stderr


def test_lag_is_known_with_no_rater(deployment):
    new = status_of(deployment)
    assert new.problems == ["no rater is running; start `ladderline worker rater`"]
    assert "there are no topics yet" in new.notes[0]

    deployment.create_topics()
    deployment.produce(match("1"), partition=1, timestamp_ms=int(time.time() - 3_600) * 1000)
    deployment.produce(match("2"), match("3"), partition=1)
    status = status_of(deployment)
    assert [each.records for each in status.lag.partitions] == [0, 3, 0]
    assert 3_600 <= status.lag.age_seconds < 4_200
    assert "behind, with 3 records waiting" in status.problems[0]


def test_a_worker_is_listed_while_it_runs_and_is_not_ready_while_redis_is_away(kafka, private_redis, deploy):
    deployment = deploy(
        config_for(kafka={"bootstrap_servers": [kafka.address]}, redis={"url": private_redis.url})
    )
    solver = deployment.start("worker", "solver")
    (listed,) = status_of(deployment, wait=90, required=["solver"]).workers
    assert (listed.role, listed.pid, listed.ready) == ("solver", solver.pid, True)

    def probe(path):
        return get(listed.metrics_url.replace("/metrics", path)).status_code

    assert probe("/readyz") == 200
    private_redis.kill()
    deployment.wait_for(
        lambda: samples(get(listed.metrics_url).text)["ladderline_redis_up",] == 0, "a lost beat"
    )
    assert (probe("/readyz"), probe("/healthz")) == (503, 200)
    private_redis.start()
    deployment.wait_for(lambda: probe("/readyz") == 200, "readiness")

    assert solver.stop() == 0
    after = status_of(deployment, required=[])
    assert after.workers == []
    assert after.problems == ["no solver is running; start `ladderline worker solver`"]
