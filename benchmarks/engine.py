"""The engine alone, whole model, beside riix's Elo and openskill. Every one is given numbered players."""

import sys
import time
from collections.abc import Callable

import numpy as np
from openskill.models import PlackettLuce
from riix.models.elo import Elo

from benchmarks.workload import LADDER, synthetic
from ladderline.pipeline.files.histories import read_history
from ladderline.pipeline.history import History
from ladderline.pipeline.ladder.ladder import Ladder
from ladderline.pipeline.ladder.matches import play, store
from ladderline.pipeline.rating import engine
from ladderline.schemas.model import ModelSettings

_RUNS = 5
_OPENSKILL_MATCHES = 30_000


def _cpu_seconds(work: Callable[..., object], *arguments: object) -> float:
    started = time.process_time()
    work(*arguments)
    return time.process_time() - started


def _stored(history: History) -> tuple[Ladder, np.ndarray]:
    ladder = Ladder.new(LADDER, ModelSettings())
    return ladder, store(ladder, history)[1]


def _openskill(players: int, pairs: list[list[int]], results: list[float]) -> None:
    model = PlackettLuce()
    ratings = [model.rating() for _ in range(players)]
    for (a, b), result in zip(pairs, results, strict=True):
        (ratings[a],), (ratings[b],) = model.rate([[ratings[a]], [ratings[b]]], scores=[result, 1 - result])


def beside_peers(history: History) -> None:
    ours, riix = [], []
    for _ in range(_RUNS):
        ladder, rows = _stored(history)
        pairs = ladder.state.appearances.rows["player"].reshape(-1, 2).astype(np.int64)
        ours.append(_cpu_seconds(engine.rate, ladder.state, rows))
        riix.append(_cpu_seconds(Elo(ladder.roster.ids).update, pairs, history.result))
    few = slice(_OPENSKILL_MATCHES)
    seconds = _cpu_seconds(
        _openskill, len(ladder.roster.ids), pairs[few].tolist(), history.result[few].tolist()
    )
    speed, elo, openskill = len(history) / min(ours), len(history) / min(riix), len(pairs[few]) / seconds
    print(f"{len(history):,} matches of {len(ladder.roster.ids):,} players, in matches a CPU-second:")
    print(f"  Ladderline {speed:,.0f}")
    print(f"  riix's Elo {elo:,.0f} ({speed / elo:.1f} times)")
    print(f"  openskill {openskill:,.0f} ({speed / openskill:.0f} times)")


def _cost(players: int, matches: int) -> np.ndarray:
    """CPU seconds to take the matches in by the thousand and rate them, and bytes of the tables."""
    history = synthetic(players, matches)
    batches = [history[at : at + 1_000] for at in range(0, matches, 1_000)]
    ladder = Ladder.new(LADDER, ModelSettings())
    seconds = sum(_cpu_seconds(play, ladder, batch) for batch in batches)
    return np.array([seconds, sum(table.rows.nbytes for table in ladder.tables().values())])


def growth(players: int = 10_000, matches: int = 300_000) -> None:
    base = _cost(players, matches)
    for what, size in {"matches": (players, 10 * matches), "players": (10 * players, matches)}.items():
        cpu, memory = _cost(*size) / base
        print(f"ten times the {what}: {cpu:.1f} times the CPU, {memory:.1f} times the memory")


if __name__ == "__main__":
    beside_peers(read_history(sys.argv[1:]) if sys.argv[1:] else synthetic(1_000, 300_000))
    growth()
