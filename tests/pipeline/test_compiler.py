"""The short cuts give what Python or plain numba gives."""

import math
import sys
from typing import NamedTuple

import numba
import numpy as np
import pytest

from ladderline.pipeline.compiled import allocating_kernel, by_reference, inlined, kernel


@pytest.fixture(autouse=True)
def _uncached(monkeypatch):
    monkeypatch.setattr("ladderline.pipeline.compiled._cache_for", lambda package: None)


@by_reference
class Inner(NamedTuple):
    grid: np.ndarray
    counts: np.ndarray


@by_reference
class Outer(NamedTuple):
    before: np.ndarray
    inner: Inner
    after: np.ndarray


def outer():
    return Outer(
        np.array([1.5]), Inner(np.arange(6.0).reshape(2, 3), np.zeros(2, np.int32)), np.arange(4)[::2]
    )


@pytest.mark.parametrize("compiled", [kernel, allocating_kernel])
def test_a_tuple_by_reference_gives_each_of_its_arrays_and_holds_on_to_none(compiled):
    @inlined
    def count(inner):
        inner.counts[1] += 7
        return inner.grid[1, 2]

    @compiled
    def read(given):
        return given.before[0], count(given.inner), given.after[1]

    given = outer()
    assert read(given) == (1.5, 5.0, 2)
    holders = sys.getrefcount(given.inner.grid)
    read(given)
    assert [holders, *given.inner.counts] == [sys.getrefcount(given.inner.grid), 0, 14]


def test_a_tuple_by_reference_holds_only_arrays():
    with pytest.raises(TypeError, match="Inner is passed by reference"):
        numba.typeof(Inner(np.zeros(1), 3))


def test_an_index_counts_from_the_end_only_if_it_is_negative():
    def move(items, back, small):
        items[back] = items[-1] + items[small] + 0.75
        items[0] = items[back - 1]

    items = np.arange(300, dtype=np.int32)
    kernel(move)(items, np.int8(-2), np.uint8(200))
    assert items[[0, 298]].tolist() == [297, 299 + 200]


@pytest.mark.parametrize("a", [0.1, -0.0, math.nan, -math.inf, 1e200])
def test_arithmetic_has_the_bits_of_plain_numba(a):
    def work(a, b, n):
        return min(a, b), min(b, a), max(a, n, b), max(b, a), a**2, a**3, n**2, n // 2, n % 2, a / b

    expected = numba.njit(error_model="numpy")(work)(a, 0.0, np.int32(-7))
    assert repr(kernel(work)(a, 0.0, np.int32(-7))) == repr(expected)


def test_a_part_is_compiled_once_for_all_constants():
    @inlined
    def double(value):
        return 2 * value

    assert kernel(lambda: double(1) + double(20))() == 42
    assert len(double.signatures) == 1
