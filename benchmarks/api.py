"""How fast `serve` answers on a large ladder, one request at a time over a kept-alive connection."""

import asyncio
import http.client
import random
import sys
import time
from collections.abc import Callable
from contextlib import closing
from urllib.parse import urlencode

import numpy as np

from benchmarks.workload import LADDER, cpu_seconds, running, servers, synthetic
from ladderline.pipeline.ladder.ladder import Ladder
from ladderline.pipeline.ladder.matches import play
from ladderline.pipeline.ladder.standings import is_listed
from ladderline.pipeline.store.store import open_store
from ladderline.pipeline.store.writer import LadderWriter
from ladderline.schemas.config import Config
from ladderline.stack.child import Child
from ladderline.stack.ports import answers

PLAYERS = 100_000
_WARM_UP = 20


async def fill(config: Config, players: int) -> list[str]:
    """Writes a rated ladder straight to Redis, and returns its players' ids."""
    ladder = Ladder.new(LADDER, config.defaults)
    play(ladder, synthetic(players, 10 * players))
    ladder.rewritten = True
    async with open_store(config.redis) as store:
        writer = LadderWriter(store, LADDER)
        await writer.take_over()
        await writer.commit(ladder, [])
    listed = int(is_listed(ladder.state.players.rows).sum())
    print(f"{listed:,} players on the leaderboard, {len(ladder.state.matches):,} matches")
    return ladder.roster.ids


def time_requests(
    connection: http.client.HTTPConnection, server: Child, title: str, path: Callable[[], str], count: int
) -> None:
    def once() -> float:
        address, started = path(), time.perf_counter()
        connection.request("GET", address)
        answer = connection.getresponse()
        body = answer.read()
        if answer.status != 200:
            raise RuntimeError(f"{address} answered {answer.status}: {body!r}")
        return 1000 * (time.perf_counter() - started)

    for _ in range(_WARM_UP):
        once()
    before = cpu_seconds(server)
    median, p99 = np.percentile([once() for _ in range(count)], [50, 99])
    cpu = 1000 * (cpu_seconds(server) - before) / count
    print(f"{title:<34} p50 {median:5.1f} ms   p99 {p99:5.1f} ms   server CPU {cpu:5.1f} ms   n={count}")


def measure(players: int = PLAYERS) -> None:
    with servers() as stack:
        ids, pick = asyncio.run(fill(stack.config, players)), random.Random(1)

        def route(name: str, *player_keys: str, **values: object) -> str:
            chosen = dict(zip(player_keys, pick.sample(ids, len(player_keys)), strict=True))
            return f"/v1/{name}?{urlencode(chosen | values)}"

        requests: list[tuple[str, Callable[[], str], int]] = [
            ("leaderboard page of 50", lambda: route("leaderboard", offset=pick.randrange(len(ids))), 2_000),
            ("around a player, 50 rows", lambda: route("leaderboard", "around"), 2_000),
            ("profile", lambda: route("player", "player"), 2_000),
            ("history, 25 matches", lambda: route("player/history", "player"), 300),
            ("prediction", lambda: route("prediction", "a", "b"), 300),
            ("search that finds nobody", lambda: route("leaderboard", search="no such name"), 100),
            ("filter that finds nobody", lambda: route("leaderboard", race="no such race"), 100),
        ]
        port = stack.config.http.port
        with running(stack, "api", "ladderline", "--config", str(stack.config_path), "serve") as server:
            while not answers(port):
                if server.status is not None:
                    raise RuntimeError(server.output())
                time.sleep(0.1)
            with closing(http.client.HTTPConnection(stack.config.http.host, port)) as connection:
                for title, path, count in requests:
                    time_requests(connection, server, title, path, count)


if __name__ == "__main__":
    measure(*map(int, sys.argv[1:]))
