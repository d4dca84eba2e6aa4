"""The periodic solve: beside evalica's Bradley–Terry fit, and alone on a very large ladder.

Every solve is whole (anchors, fit and anchoring) and starts cold, with all players at the centre.
"""

import multiprocessing
import resource
import sys
import time
from concurrent.futures import ProcessPoolExecutor
from typing import NamedTuple

import numpy as np

from ladderline.pipeline.history import DAY
from ladderline.pipeline.rating.solve import Anchoring, Solution, Solver
from ladderline.pipeline.rating.state import State
from ladderline.schemas.model import ModelSettings

DAYS = 365
_CHUNK = 100_000
_WEAK_PRIOR = 0.4  # these players have no skills for the fit to lean on, so it must find them all
_PAIRING_WIDTH = 0.1  # opponents are this far apart in order of skill, as a share of the ladder


class Timing(NamedTuple):
    players: int
    matches: int
    cpu_seconds: float
    seconds: float
    peak_bytes: int  # of the whole process, the ladder's own tables included
    steps: int


def matchmade_ladder(players: int, matches: int) -> State:
    """A year of matches between players of similar skill, written straight into the tables."""
    random = np.random.default_rng(0)
    skill = random.normal(0, 1, players)
    by_skill = np.argsort(skill)
    state = State(ModelSettings(prior_strength=_WEAK_PRIOR))
    state.add_players(players)
    state.players.rows["matches"] = 1
    stored, sides = state.matches.add(matches), state.appearances.add(2 * matches).reshape(-1, 2)
    stored["weight"] = stored["importance"] = sides["weight"] = 1
    stored["sides"] = stored["participants"] = 2
    sides["side"][:, 1] = 1
    for start in range(0, matches, _CHUNK):
        rows, size = slice(start, start + _CHUNK), min(_CHUNK, matches - start)
        place = random.integers(players, size=size)
        other = np.abs(place + np.rint(random.normal(0, _PAIRING_WIDTH * players, size)).astype(np.int64))
        other = players - 1 - np.abs(players - 1 - other)
        other[other == place] -= 1
        a, b, offset = by_skill[place], by_skill[other], random.normal(0, 0.2, size)
        won = random.random(size) < 1 / (1 + np.exp(skill[b] - skill[a] - offset))
        stored["played_at"][rows] = np.arange(start, start + size) * (DAYS * DAY // matches)
        stored["first"][rows] = 2 * np.arange(start, start + size)
        sides["offset"][rows] = np.column_stack([offset, -offset])
        sides["player"][rows] = np.column_stack([a, b])
        sides["half_points"][rows] = 2 * np.column_stack([won, ~won])
    state.ladder.rows["clock"] = stored["played_at"][-1]
    return state


def _solve(state: State) -> Solution:
    tables = state.players.rows, state.matches.rows, state.appearances.rows
    return Solver(state.settings).solve(*tables, state.clock, Anchoring())


def _time_here(players: int, matches: int, repeats: int) -> Timing:
    _solve(matchmade_ladder(10, 100))  # loads the compiled code
    state, timings = matchmade_ladder(players, matches), []
    for _ in range(repeats):
        cpu, wall = time.process_time(), time.perf_counter()
        steps = _solve(state).steps
        timings.append((time.process_time() - cpu, time.perf_counter() - wall))
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * (1 if sys.platform == "darwin" else 1024)
    return Timing(players, matches, *min(timings), peak, steps)


def time_solve(players: int, matches: int, repeats: int = 3) -> Timing:
    """The best of `repeats`, in a new process so that the peak of memory is this ladder's alone."""
    with ProcessPoolExecutor(1, multiprocessing.get_context("forkserver")) as pool:
        timing = pool.submit(_time_here, players, matches, repeats).result()
    print(
        f"solve, {players:,} players and {matches:,} matches: {timing.cpu_seconds:.3f} CPU s, "
        f"{timing.seconds:.3f} s, {timing.peak_bytes / 1e9:.2f} GB, {timing.steps} Newton steps"
    )
    return timing


def beside_evalica(players: int = 10_000, matches: int = 1_000_000) -> float:
    """How many times faster the solve is, in CPU time, on the same matches and weights."""
    import evalica
    import pandas as pd

    state = matchmade_ladder(players, matches)
    sides = state.appearances.rows.reshape(-1, 2)
    a, b = sides["player"].T.tolist()
    winners = [evalica.Winner.X if won else evalica.Winner.Y for won in sides["half_points"][:, 0].tolist()]
    ages = (state.clock - state.matches.rows["played_at"]) / DAY
    weights = (0.5 ** (ages / state.settings.score_half_life)).tolist()
    started = time.process_time()
    theirs = evalica.bradley_terry(a, b, winners, index=pd.RangeIndex(players), weights=weights)
    seconds = time.process_time() - started

    ratio = seconds / time_solve(players, matches).cpu_seconds
    agreement = theirs.scores.sort_index().rank().corr(pd.Series(_solve(state).strength).rank())
    print(
        f"evalica {evalica.__version__}: {seconds:.2f} CPU s, {theirs.iterations} iterations of at most "
        f"{theirs.limit}. The solve is {ratio:.0f} times faster; rank correlation {agreement:.3f}"
    )
    return ratio


def at_scale(players: int = 1_000_000, matches: int = 10_000_000) -> Timing:
    """The large solve, and what it costs over one with a tenth of the players, the matches, or both."""
    large = time_solve(players, matches)
    for tenth, size in {
        "players": (players // 10, matches),
        "matches": (players, matches // 10),
        "players and matches": (players // 10, matches // 10),
    }.items():
        small = time_solve(*size)
        print(
            f"  ten times the {tenth}: {large.cpu_seconds / small.cpu_seconds:.1f} times the CPU, "
            f"{large.peak_bytes / small.peak_bytes:.1f} times the memory"
        )
    return large


if __name__ == "__main__":
    beside_evalica()
    at_scale()
