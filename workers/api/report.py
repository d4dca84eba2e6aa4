"""The ladder page as static files: the same page, with a source that reads data/ in place of the API."""

from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass
from importlib.resources import files
from pathlib import Path

import msgspec

from ladderline.pipeline.evaluation.backtest import Backtest
from ladderline.pipeline.views import board, history, odds, players
from ladderline.pipeline.views.source import MemorySource
from ladderline.schemas.api import Leaderboard, Seasons
from ladderline.schemas.errors import InputError
from ladderline.schemas.policy import Policy
from ladderline.workers.api.advice import advice_of
from ladderline.workers.api.pages import page_files

_PLAYERS_A_FILE = 8
_RECENT = 100  # as in page/chart.js
_INDEX = "data/ladder.js"


@dataclass(frozen=True)
class Contents:
    source: MemorySource
    policy: Policy
    backtest: Backtest | None
    top: int  # players
    entries: int  # of each player's history
    flags: bool


def check_folder(folder: Path) -> None:
    """Raises InputError if a report there would replace files that are not an earlier report's."""
    if (folder / _INDEX).exists():
        return
    for name in (*page_files(), "data"):
        if (folder / name).exists():
            raise InputError(
                f"--out: {folder / name} exists and is not part of a report; name another folder"
            )


def _write_data(folder: Path, name: str, data: object) -> Path:
    path = folder / "data" / f"{name}.js"
    path.write_bytes(b'received("%s",%s);\n' % (name.encode(), msgspec.json.encode(data)))
    return path


async def write_report(folder: Path, contents: Contents, on_progress: Callable[[int, int], None]) -> int:
    """Returns how many players it holds. No file's name comes from a user's text."""
    source, flags = contents.source, contents.flags
    standings = await board.leaderboard(source, 0, contents.top, flags=flags)
    # A player's number does not change as matches are added, so a host's cached files still fit together.
    homes = [f"players-{number // _PLAYERS_A_FILE}" for number in (await source.board(0, contents.top))[0]]
    seasons = board.past_seasons(source)
    flagged = [row for row in standings.rows if row.farming or row.smurf]
    index = {
        "ladder": await board.summary(source),
        "rows": standings.rows,
        "files": homes,
        "seasons": Seasons(seasons),
        "balance": await odds.balance(source),
        "accuracy": await odds.accuracy(source),
        "policy": contents.policy,
        "advice": advice_of(contents.policy),
        "backtest": contents.backtest,
        "flags": Leaderboard(standings.players, flagged, standings.next) if flags else None,
    }
    (folder / "data").mkdir(parents=True, exist_ok=True)
    # First, since it marks the folder as a report's, even if this run is cut short.
    written = {_write_data(folder, "ladder", index)}
    own_source = (files("ladderline.workers.api") / "report_source.js").read_bytes()
    for name, content in (page_files() | {"source.js": own_source}).items():
        (folder / name).write_bytes(content)

    by_file, done = defaultdict(list), 0
    for home, row in zip(homes, standings.rows, strict=True):
        by_file[home].append(row.player)
    for home, ids in by_file.items():
        written.add(_write_data(folder, home, [await _pages_of(player, contents) for player in ids]))
        done += len(ids)
        on_progress(done, len(homes))
    for past in seasons:
        final = await board.season_standings(source, past.season, 0, contents.top)
        written.add(_write_data(folder, f"season-{past.season}", final))
    # An earlier report's file may hold a player who has since been erased.
    for pattern in ("players-*.js", "season-*.js"):
        for stale in set((folder / "data").glob(pattern)) - written:
            stale.unlink()
    return len(homes)


async def _pages_of(player: str, contents: Contents) -> dict[str, object]:
    source = contents.source
    profile = await players.profile(source, player, flags=contents.flags)
    return {
        "profile": profile,
        "recent": await players.chart(source, player, _RECENT) if profile.player.matches > _RECENT else None,
        "chart": await players.chart(source, player),
        "history": await history.history(source, player, contents.entries),
    }
