"""Cuts a commit that is too large for one call into short ones, which write beside the live keys."""

from collections.abc import Callable, Iterator, Sequence

import numpy as np

from ladderline.pipeline.ladder.state.ladder import TABLES, Ladder
from ladderline.pipeline.store.calls import Call
from ladderline.pipeline.store.keys import GenerationKeys, rows_a_page, runs
from ladderline.pipeline.store.outbox import Outgoing

PLAYERS_A_CALL = 2_000  # a batch's worth; many more would hold Redis up for other clients
BYTES_A_SPAN, _SPANS_A_PAGE = 512, 250  # what costs as much as writing one row, and one whole page
_PAGES_A_CALL, _COPIES_A_CALL = 8, 32

# By table, what `Table.changes` gives: the old rows that changed, and where the new rows start and stop.
Changes = dict[str, tuple[list[int], int, int]]
Pages = dict[str, list[int]]  # by table


def pages_to_draft(changes: Changes, most_spans: int) -> Pages:
    """The pages that cost most to change in place, so that the rest take at most so many spans."""
    costs = {}
    for name, (old, new, stop) in changes.items():
        each = rows_a_page(name)
        costs[name] = np.bincount(np.asarray(old, np.int64) // each, minlength=stop // each + 1)
        for page, first, end in runs(name, new, stop):
            costs[name][page] += 1 + (end - first) * TABLES[name].itemsize // BYTES_A_SPAN
    ordered = np.sort(np.concatenate([*costs.values(), [most_spans + 1]]))
    too_dear = min(ordered[ordered.cumsum() > most_spans][0], _SPANS_A_PAGE)
    pages = {name: np.flatnonzero(cost >= too_dear).tolist() for name, cost in costs.items()}
    return {name: numbers for name, numbers in pages.items() if numbers}


def whole_pages(
    new_call: Callable[[], Call], ladder: Ladder, name: str, pages: Sequence[int]
) -> Iterator[Call]:
    table, each = ladder.tables[name], rows_a_page(name)
    for at in range(0, len(pages), _PAGES_A_CALL):
        call = new_call()
        for page in pages[at : at + _PAGES_A_CALL]:
            call.write_run(name, table, page, page * each, min(len(table), (page + 1) * each))
        yield call


def changed_pages(
    new_call: Callable[[], Call], live: GenerationKeys, ladder: Ladder, changes: Changes, pages: Pages
) -> Iterator[Call]:
    """Yields the calls that write `pages` under the generation of `new_call`.

    A page with few changed rows is copied from the `live` generation by Redis, and only those rows are sent.
    """
    for name, listed in pages.items():
        (old, new, _), numbers, each = changes[name], np.array(listed), rows_a_page(name)
        rows = np.asarray(old, np.int64)
        starts, ends = np.searchsorted(rows, (numbers * each, (numbers + 1) * each))
        has_few = (ends - starts < _SPANS_A_PAGE) & ((numbers + 1) * each <= new)
        yield from whole_pages(new_call, ladder, name, numbers[~has_few].tolist())
        copied = np.column_stack([numbers, starts, ends])[has_few].tolist()
        for at in range(0, len(copied), _COPIES_A_CALL):
            call, patched = new_call(), []
            for page, start, end in copied[at : at + _COPIES_A_CALL]:
                call.copy(f"{live.pages_of(name)}{page}", f"{call.generation.pages_of(name)}{page}")
                patched += old[start:end]
            call.write_rows(name, ladder.tables[name], patched)
            yield call


def whole_board(new_call: Callable[[], Call], ladder: Ladder, *, with_names: bool) -> Iterator[Call]:
    everyone = range(len(ladder.state.players))
    for at in range(0, len(everyone), PLAYERS_A_CALL):
        call = new_call()
        if with_names:
            call.write_names(ladder, everyone[at : at + PLAYERS_A_CALL])
        call.write_board(ladder, everyone[at : at + PLAYERS_A_CALL])
        yield call


def whole_outbox(new_call: Callable[[], Call], outbox: list[Outgoing]) -> Iterator[Call]:
    for entry in outbox:
        call = new_call()
        call.write_outbox(entry)
        yield call
