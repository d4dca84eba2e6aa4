"""The Lua scripts, which the client loads into Redis as it needs them."""

from importlib.resources import files
from typing import Any

from redis.asyncio import Redis
from redis.exceptions import NoScriptError

from ladderline.pipeline.together import Together


class Scripts:
    def __init__(self, redis: Redis) -> None:
        folder = files("ladderline.pipeline.store") / "lua"
        self.claim, self._commit, self.gather, self.mark, self.names, self.walk = (
            redis.register_script((folder / f"{name}.lua").read_text("utf-8"))
            for name in ("claim", "commit", "gather", "mark", "names", "walk")
        )
        self._redis, self._commits = redis, Together(self._commit_all)

    async def commit(self, keys: list[str], arguments: list[Any]) -> Any:
        """Ladders that commit at once share a round trip."""
        return await self._commits((keys, arguments))

    async def _commit_all(self, calls: list[tuple[list[str], list[Any]]]) -> list[Any]:
        if len(calls) == 1:
            return [await self._commit(*calls[0])]
        pipeline = self._redis.pipeline(transaction=False)
        for keys, arguments in calls:
            pipeline.execute_command("EVALSHA", self._commit.sha, len(keys), *keys, *arguments)
        return [
            await self._commit(*call) if isinstance(result, NoScriptError) else result
            for call, result in zip(calls, await pipeline.execute(raise_on_error=False), strict=True)
        ]
