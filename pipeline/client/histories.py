"""Lets a ladder file be given wherever a file of matches can."""

import os
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

import msgspec

from ladderline.pipeline.history import History
from ladderline.pipeline.ladder.matches.stored import stored_history
from ladderline.pipeline.ladder.sealing.seal import Page
from ladderline.pipeline.ladder.solves.schedule import refresh_metrics
from ladderline.pipeline.ladder.state.ladder import Ladder
from ladderline.pipeline.ladder.state.order import rating_order
from ladderline.pipeline.rating.layouts import STRUCK
from ladderline.pipeline.store.file import is_ladder_file, load


def _is_ladder(source: object) -> bool:
    return isinstance(source, str | os.PathLike) and is_ladder_file(Path(os.path.realpath(source)))


def stored_in(paths: Sequence[str]) -> Ladder | None:
    """The ladder itself, if the paths are one ladder file."""
    if len(paths) != 1 or not _is_ladder(paths[0]):
        return None
    refresh_metrics(ladder := load(paths[0])[0])
    return ladder


def as_matches(sources: Sequence[Any]) -> list[Any]:
    """Each ladder file becomes its matches as they stand, less those that are void or banned."""
    return [_events_in(load(source)[0]) if _is_ladder(source) else source for source in sources]


def _events_in(ladder: Ladder) -> list[dict[str, Any]]:
    history = standing_history([(ladder, rating_order(ladder))])
    return list(map(msgspec.to_builtins, history.events(ladder.name)))


def standing_history(pages: Iterable[Page]) -> History:
    """Less the matches that are void or banned."""
    return History.joined(
        [
            stored_history(part, rows[part.state.matches.rows["status"][rows] & STRUCK == 0])
            for part, rows in pages
        ]
    )
