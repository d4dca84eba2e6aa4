"""A Redis that keeps every key, in an append-only file."""

from pathlib import Path

from ladderline.stack.ports import LOOPBACK
from ladderline.stack.programs import REDIS, locate
from ladderline.stack.server import Server


class RedisServer(Server):
    """Each setting is a line of `redis.conf`, so quote a value that holds spaces."""

    name = "Redis"
    _ready_line = "Ready to accept connections"

    @property
    def url(self) -> str:
        return f"redis://{self.address}/0"

    def _prepare(self) -> list[str | Path]:
        settings = {
            "bind": LOOPBACK,
            "port": self.port,
            "dir": ".",
            "appendonly": "yes",
            "save": '""',
            "maxmemory-policy": "noeviction",
        } | self.settings
        file = self.directory / "redis.conf"
        file.write_text("".join(f"{key} {value}\n" for key, value in settings.items()), "utf-8")
        return [locate(REDIS), file]
