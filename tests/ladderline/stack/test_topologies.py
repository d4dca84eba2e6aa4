"""The arrangements that the fault suite relies on are what they claim to be."""

import pytest
from redis import AuthenticationError, Redis, RedisCluster, Sentinel

from tests.support.topologies import redis_cluster, redis_sentinel, secured_servers
from tests.support.waiting import wait_for

pytestmark = pytest.mark.servers


def test_the_cluster_spreads_keys_over_three_nodes(tmp_path):
    with redis_cluster(tmp_path) as cluster, RedisCluster.from_url(cluster.config().redis.url) as client:
        for key in "abc":  # Slots 15495, 3300 and 7365.
            client.set(key, 1)
        assert [Redis.from_url(node.url).keys() for node in cluster.servers] == [[b"b"], [b"c"], [b"a"]]


def test_the_sentinel_promotes_the_replica_when_the_master_dies(tmp_path):
    with redis_sentinel(tmp_path) as topology:
        master, replica = topology.servers
        sentinel = Sentinel([("127.0.0.1", topology.sentinels[0].port)])
        service = topology.config().redis.sentinel_service
        assert sentinel.discover_master(service) == ("127.0.0.1", master.port)
        master.kill()
        (watcher,) = sentinel.sentinels
        wait_for(lambda: int(watcher.sentinel_master(service)["port"]) == replica.port, "the failover")
        assert Redis.from_url(replica.url).role()[0] == b"master"


def test_the_secured_servers_take_their_passwords_over_tls(tmp_path, deploy):
    with secured_servers(tmp_path) as secured:
        deployment = deploy(secured.config())
        deployment.create_topics()
        deployment.produce({"n": 1})
        assert deployment.messages("matches") == [{"n": 1}]
        redis = deployment.config.redis
        assert Redis.from_url(redis.url, password=redis.password, ssl_ca_certs=redis.ca_file).ping()
        with pytest.raises(AuthenticationError):
            Redis.from_url(redis.url, ssl_ca_certs=redis.ca_file, retry=None).ping()
