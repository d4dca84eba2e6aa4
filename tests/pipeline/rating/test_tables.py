"""The quick ways with rows give what numpy's own do."""

import numpy as np
import pytest

from ladderline.pipeline.ladder.standings.positions import CHANGE, ROW
from ladderline.pipeline.rating.tables import blank, distinct, take, values_of


def flat(values):
    return tuple(one for value in values for one in (value if isinstance(value, tuple) else [value]))


@pytest.mark.parametrize("layout", [CHANGE, ROW], ids=["change", "row"])
def test_values_are_those_of_tolist(layout):
    rows, chance = blank(5, layout), np.random.default_rng(1)
    for name in layout.names:
        for column in [rows[name][inner] for inner in layout[name].names or ()] or [rows[name]]:
            column[:] = 1.5 * chance.integers(-3, 4, len(rows))
    assert list(values_of(rows)) == list(map(flat, rows.tolist()))


@pytest.mark.parametrize("numbers", [[], [2, 0, 2, -1]])
@pytest.mark.parametrize("step", [1, 3])
def test_taking_rows_copies_what_indexing_gives(numbers, step):
    rows = np.array([(n, n / 2) for n in range(9)], "i4,f8")[::step]
    taken = take(rows, numbers)
    assert taken.tolist() == rows[numbers].tolist()
    assert taken.flags.writeable
    assert not np.shares_memory(taken, rows)


def test_distinct_numbers_are_their_union():
    one, other = np.random.default_rng(1).integers(50, size=(2, 40))
    assert distinct(one.astype(np.uint32), other, other[:0]).tolist() == sorted({*one, *other})
    assert distinct(other[:0]).tolist() == []
