"""Stores a synthetic ladder in Redis, in the format of whichever installation runs this file.

Arguments: a config file, players, matches and days. It prints what a match costs there.
"""

import asyncio
import sys
import time
from dataclasses import replace
from importlib import import_module, util
from pathlib import Path
from statistics import median

_BATCH, _COMMITS = 500, 20


def _own(module: str, name: str):
    """Release 0.1.0 had its packages at the top level."""
    return getattr(import_module("ladderline." * bool(util.find_spec("ladderline.pipeline")) + module), name)


async def fill(config: str, players: int, matches: int, days: int) -> None:
    generate, play = _own("pipeline.synthetic", "generate"), _own("pipeline.ladder.matches", "play")
    history = generate(
        players=players, matches=matches, days=days, seed=1, end=int(1e6 * time.time())
    ).history
    history = replace(history, match_id=[f"{number:016x}" for number in range(matches)])
    ladder = _own("pipeline.ladder.ladder", "Ladder").new("default", _own("schemas.model", "ModelSettings")())
    redis = _own("workers.config", "load_config")(Path(config), {}).redis
    async with _own("pipeline.store.store", "open_store")(redis) as store:
        empty = (await store.redis.info("memory"))["used_memory"]
        writer = _own("pipeline.store.writer", "LadderWriter")(store, ladder.name)
        await writer.take_over()
        bulk, seconds = matches - _BATCH * _COMMITS, []
        for at in range(0, bulk, 100_000):
            play(ladder, history[at : min(at + 100_000, bulk)])
        await writer.commit(ladder, [])
        for at in range(bulk, matches, _BATCH):
            play(ladder, history[at : at + _BATCH])
            started = time.perf_counter()
            await writer.commit(ladder, [])
            seconds.append(time.perf_counter() - started)
        used = (await store.redis.info("memory"))["used_memory"] - empty
    print(f"{used / matches:.0f} bytes of Redis a match; {1000 * median(seconds):.0f} ms to commit {_BATCH}")


if __name__ == "__main__":
    asyncio.run(fill(sys.argv[1], *map(int, sys.argv[2:])))
