"""Each fault, on real servers and processes, in the middle of a flow over 20 ladders.

A short run combines faults in flows of 4,000 matches. With `--soak`, each has a flow of 100,000 to itself.
"""

from tests.faults import faults
from tests.support.deployment import config_for
from tests.support.topologies import redis_cluster, redis_sentinel, secured_servers

_OF_WORKERS = [
    faults.kill_a_rater_in_the_middle_of_a_batch,
    faults.kill_the_solver,
    faults.kill_raters,
    faults.freeze_a_rater,
    faults.add_partitions,
    faults.join_and_leave,
]
_OF_SERVERS = [
    faults.restart_kafka,
    faults.restart_redis,
    faults.fill_redis,
    faults.restore_an_older_snapshot,
    faults.empty_redis,
    faults.empty_redis_and_lose_group_offsets,
]


def pytest_generate_tests(metafunc):
    for name, family in (("of_workers", _OF_WORKERS), ("of_servers", _OF_SERVERS)):
        if name in metafunc.fixturenames:
            if metafunc.config.getoption("--soak"):
                metafunc.parametrize(
                    name, [[each] for each in family], ids=[each.__name__ for each in family]
                )
            else:
                metafunc.parametrize(name, [family], ids=["together"])


def test_nothing_is_lost_or_counted_twice_when_workers_fail(
    of_workers, survive, deploy, kafka, private_redis
):
    servers = config_for(kafka={"bootstrap_servers": [kafka.address]}, redis={"url": private_redis.url})
    survive(deploy(servers), of_workers, redis=private_redis)


def test_nothing_is_lost_or_counted_twice_when_servers_fail(
    of_servers, survive, deploy, private_kafka, private_redis
):
    servers = config_for(
        kafka={"bootstrap_servers": [private_kafka.address]}, redis={"url": private_redis.url}
    )
    survive(deploy(servers), of_servers, kafka=private_kafka, redis=private_redis)


def test_a_cluster_survives_the_loss_of_a_node_and_of_a_rater(survive, deploy, servers, tmp_path):
    with redis_cluster(tmp_path) as cluster:
        strikes = [faults.restart_redis, faults.empty_redis, faults.kill_a_rater]
        survive(deploy(cluster.config(servers)), strikes, redis=cluster.servers[0])
        assert all(faults.ask(node, "DBSIZE") for node in cluster.servers)


def test_a_failover_that_loses_writes_loses_no_match(survive, deploy, servers, tmp_path):
    with redis_sentinel(tmp_path) as watched:
        primary, replica = watched.servers
        survive(deploy(watched.config(servers)), [faults.fail_over], redis=primary, replica=replica)


def test_the_flow_runs_over_tls_with_passwords_that_reach_no_log(survive, deploy, tmp_path):
    with secured_servers(tmp_path) as secured:
        deployment = deploy(secured.config())
        deployment.configure(log={"level": "debug"})
        survive(deployment, [faults.restart_redis, faults.kill_a_rater], redis=secured.servers[1])
        config = deployment.config
        secrets = [config.kafka.password, config.redis.password, config.commands.key, "not-the-password"]
        said = [process.output() for process in deployment.processes]
        for section in ("KAFKA", "REDIS"):
            wrong = {f"LADDERLINE_{section}_PASSWORD": secrets[-1]}
            refused = deployment.run("worker", "solver", status=1, variables=wrong)
            assert f"ladderline: {section.title()} at " in refused.stderr
            assert section == "REDIS" or "authentication failed" in refused.stderr
            said.append(refused.stdout + refused.stderr)
        assert not [secret for secret in secrets for text in said if secret in text]
