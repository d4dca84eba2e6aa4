"""Progress of long work, on stderr: a bar on a terminal, and an occasional line in a log."""

import sys
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from ladderline.cli.output import note, safe_text
from ladderline.pipeline.client.progress import Progress

_BAR_AFTER_SECONDS = 0.7
_BAR_SECONDS = 0.1
_LINE_SECONDS = 5.0
_LONGEST_LINE_SECONDS = 60.0


def _count(state: Progress) -> str:
    if state.total:
        return f"{state.done:,.0f} of {state.total:,.0f}"
    return f"{state.done:,.0f}" if state.done else ""


def _draw_bar(state: Progress, finished_within: Callable[[float], bool]) -> None:
    if finished_within(_BAR_AFTER_SECONDS):
        return
    from rich import console
    from rich import progress as rich

    with rich.Progress(
        rich.TextColumn("{task.description}", markup=False),
        rich.BarColumn(),
        rich.TextColumn("{task.fields[count]}"),
        rich.TimeElapsedColumn(),
        console=console.Console(file=sys.stderr),
        transient=True,
        auto_refresh=False,
        redirect_stdout=False,
    ) as bar:
        task = bar.add_task("", total=None, count="")
        while not finished_within(_BAR_SECONDS):
            label = safe_text(state.description)
            bar.update(task, description=label, total=state.total, completed=state.done, count=_count(state))
            bar.refresh()


def _write_lines(state: Progress, finished_within: Callable[[float], bool]) -> None:
    started, pause = time.monotonic(), _LINE_SECONDS
    while not finished_within(pause):
        note(f"{state.description}: {_count(state) or 'working'} ({time.monotonic() - started:.0f} s)")
        pause = min(1.5 * pause, _LONGEST_LINE_SECONDS)


@contextmanager
def progress(description: str, total: float | None = None) -> Iterator[Progress]:
    """Shows progress while the block runs. Work that ends quickly shows nothing."""
    state, finished = Progress(description, total), threading.Event()
    show = _draw_bar if sys.stderr.isatty() else _write_lines
    thread = threading.Thread(target=show, args=(state, finished.wait), daemon=True)
    thread.start()
    try:
        yield state
    finally:
        finished.set()
        thread.join()
