"""The Lua scripts, which the client loads into Redis as it needs them."""

from importlib.resources import files

from redis.asyncio import Redis


class Scripts:
    def __init__(self, redis: Redis) -> None:
        folder = files("ladderline.pipeline.store") / "lua"
        self.claim, self.commit, self.gather, self.names, self.walk = (
            redis.register_script((folder / f"{name}.lua").read_text("utf-8"))
            for name in ("claim", "commit", "gather", "names", "walk")
        )
