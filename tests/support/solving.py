"""Solves as the workers run them, and slow solutions to compare them with."""

from itertools import combinations

import msgspec
import networkx as nx
import numpy as np
from hypothesis import strategies as st
from scipy.optimize import brentq
from scipy.special import expit

from ladderline.pipeline.history import DAY
from ladderline.pipeline.ladder.solves.parts import anchoring_of, apply_solve, plan_solve
from ladderline.pipeline.rating.layouts import UNCOUNTED
from ladderline.pipeline.rating.smoothing import smoothed_gaps
from ladderline.pipeline.rating.solve import Solver
from ladderline.schemas.decoding import decode_event
from tests.support.duels import duels


def solution_of(ladder):
    state = ladder.state
    tables = state.players.rows, state.matches.rows, state.appearances.rows
    return Solver(ladder.settings).solve(*tables, state.clock, anchoring_of(ladder))


def gaps_of(ladder):
    state = ladder.state
    return smoothed_gaps(state.players.rows, state.matches.rows, state.appearances.rows)


def ideal_fit(won, known, coefficients):
    """The likeliest worth of one term, where the rest of each edge is `known`, and its standard error."""
    worth = brentq(lambda x: coefficients @ (won - expit(known + x * coefficients)), -10, 10)
    chances = expit(known + worth * coefficients)
    return worth, (coefficients**2 @ (chances * (1 - chances))) ** -0.5


def sent(parts):
    """The parts as the rater receives them."""
    return [decode_event(msgspec.json.encode(part), None) for part in parts]


def apply_all(ladder, parts):
    for part in sent(parts):
        apply_solve(ladder, part)


def solve_now(ladder):
    apply_all(ladder, plan_solve(ladder, f"solve-{ladder.progress.revision}"))


def row_of(ladder, player):
    return ladder.state.players.rows[ladder.roster.rows[str(player)]]


def weighed_pairs(ladder, days):
    """Each pair of sides of each counted match at most `days` old: their appearances, and its stake."""
    for match in ladder.state.matches.rows:
        age = max(0, ladder.state.clock - int(match["played_at"])) / DAY
        stake = float(match["importance"]) * 0.5 ** (age / ladder.settings.score_half_life)
        lineup = ladder.state.appearances.rows[match["first"] :][: match["participants"]]
        if stake and age <= days and not match["status"] & UNCOUNTED:
            for a, b in combinations([lineup[lineup["side"] == n] for n in range(match["sides"])], 2):
                yield a, b, stake * 3 / (int(match["sides"]) + 1), match


def slow_page_rank(edges, damping=0.85):
    """By player, with a mean of 1. `edges` are (a, b, weight)."""
    graph = nx.MultiGraph()
    graph.add_weighted_edges_from(edges)
    ranks = nx.pagerank(graph, damping, tol=1e-13, max_iter=10_000)
    return {player: rank * len(ranks) for player, rank in ranks.items()}


@st.composite
def histories(draw, most_players=30, importance=(1.0, 1.0, 1.0, 0.0, 0.1, 2.5), in_order=False):
    """Small ladders with lopsided records, draws, long gaps and, unless `in_order`, late matches."""
    players, count = draw(st.integers(2, most_players)), draw(st.integers(1, 120))
    span, lean = draw(st.sampled_from([1, 30, 200, 4_000])), draw(st.sampled_from([0.45, 0.8, 1.0]))
    random = np.random.default_rng(draw(st.integers(0, 1_000)))
    a = random.integers(players, size=count)
    b = (a + random.integers(1, players, size=count)) % players
    result = random.choice([1, 0.5, 0], count, p=[lean, (1 - lean) / 5, (1 - lean) * 4 / 5])
    day = np.sort(random.integers(span, size=count))
    if not in_order and draw(st.booleans()):
        random.shuffle(day)
    return duels(
        a,
        b,
        np.where(a < b, result, 1 - result),
        day,
        importance=random.choice(importance, count),
        advantage=random.integers(-1, 2, count),
    )
