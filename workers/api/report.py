"""The ladder page as static files: the same page, with a source that reads data/ in place of the API."""

import sys
import unicodedata
from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass
from importlib.resources import files
from pathlib import Path

import msgspec

from ladderline.pipeline.evaluation.backtest import Backtest
from ladderline.pipeline.views import board, directory, history, learnt, players
from ladderline.pipeline.views.policy_text import advice_of
from ladderline.pipeline.views.search import Filter
from ladderline.pipeline.views.source import MemorySource
from ladderline.schemas.api import Seasons
from ladderline.schemas.errors import InputError
from ladderline.schemas.messages import Standing
from ladderline.schemas.policy import Policy
from ladderline.workers.api.pages import page_files

_PLAYERS_A_FILE = 8
_RECENT = 100  # as in page/chart.js
_OPPONENTS = 30  # about as many of a match's are kept, or its size would grow with the square of a lobby's
_NOT_TEXT = {"Cn", "Co", "Cs"}  # unassigned, private and surrogate code points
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


def _folds() -> dict[str, str]:
    """What a search makes of each character, where that is more than its decomposition."""
    letters = (chr(code) for code in range(sys.maxunicode + 1))
    folded = (
        (one, directory.searchable(one)) for one in letters if unicodedata.category(one) not in _NOT_TEXT
    )
    return {one: fold for one, fold in folded if fold != unicodedata.normalize("NFKD", one)}


async def _flagged(source: MemorySource) -> list[Standing]:
    """All of them, though some may be past the report's last place."""
    everyone = source.length("players")
    return (await board.leaderboard(source, 0, everyone, Filter(flagged=True), flags=True)).rows


async def write_report(folder: Path, contents: Contents, on_progress: Callable[[int, int], None]) -> int:
    """Returns how many players it holds. No file's name comes from a user's text."""
    source, flags = contents.source, contents.flags
    standings = await board.leaderboard(source, 0, contents.top, flags=flags)
    # A player's number does not change as matches are added, so a host's cached files still fit together.
    homes = [f"players-{number // _PLAYERS_A_FILE}" for number in (await source.board(0, contents.top))[0]]
    seasons = await board.seasons(source)
    index = {
        "ladder": await board.summary(source),
        "rows": standings.rows,
        "files": homes,
        "seasons": Seasons(seasons),
        "balance": await learnt.balance(source),
        "accuracy": await learnt.accuracy(source),
        "policy": contents.policy,
        "advice": advice_of(contents.policy),
        "backtest": contents.backtest,
        "flags": await _flagged(source) if flags else None,
    }
    (folder / "data").mkdir(parents=True, exist_ok=True)
    # First, since it marks the folder as a report's, even if this run is cut short.
    written = {_write_data(folder, "ladder", index), _write_data(folder, "folds", _folds())}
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
    past = await history.history(source, player, contents.entries)
    for match in (entry.match for entry in past.entries if entry.match):
        sides = {rival.side for rival in match.opponents[:_OPPONENTS]}
        match.opponents = [rival for rival in match.opponents if rival.side in sides]
    return {
        "profile": profile,
        "recent": await players.chart(source, player, _RECENT) if profile.player.matches > _RECENT else None,
        "chart": await players.chart(source, player),
        "history": past,
    }
