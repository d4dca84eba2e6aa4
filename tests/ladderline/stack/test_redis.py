import socket

import pytest
from redis import Redis

from ladderline.schemas.errors import ServiceError
from ladderline.stack.redis import RedisServer


def test_a_killed_redis_comes_back_with_its_keys_and_new_settings(private_redis):
    with Redis.from_url(private_redis.url, decode_responses=True) as client:
        client.set("kept", "yes")
        private_redis.kill()
        private_redis.settings["maxmemory"] = 50_000_000
        private_redis.start()
        assert client.get("kept") == "yes"
        assert client.config_get("maxmemory", "maxmemory-policy") == {
            "maxmemory": "50000000",
            "maxmemory-policy": "noeviction",
        }


@pytest.mark.servers
def test_a_stranger_on_the_port_is_not_taken_for_the_server(tmp_path):
    server = RedisServer(tmp_path)
    with socket.create_server(("127.0.0.1", server.port)), pytest.raises(ServiceError, match="did not start"):
        server.start()
