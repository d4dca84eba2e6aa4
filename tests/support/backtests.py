"""Histories of any shape with one match a day, for backtests."""

import numpy as np

from ladderline.pipeline.history import DAY, History


def whole(walk):
    return np.concatenate(list(walk))


def any_shapes(count, seed=1):
    """Sides and their ranks: two to five sides of one to three players, with ties."""
    random, matches = np.random.default_rng(seed), []
    for _ in range(count):
        sizes, players = random.integers(1, 4, random.integers(2, 6)), random.permutation(25).astype(str)
        sides = [side.tolist() for side in np.split(players, np.cumsum(sizes))[:-1]]
        matches.append((sides, random.integers(1, 7, len(sides)).tolist()))
    return matches


def lobbies(matches, **columns):
    seats = [
        (player, number, ranks[number])
        for sides, ranks in matches
        for number, side in enumerate(sides)
        for player in side
    ]
    player, side, rank = map(list, zip(*seats, strict=True))
    ids, sizes = [f"m{n}" for n in range(len(matches))], [sum(map(len, sides)) for sides, _ in matches]
    return History.of_columns(ids, np.arange(len(ids)) * DAY, sizes, player, side, rank=rank, **columns)
