"""Why a file is refused, and the ways out. Each way is tried on the file before it is suggested."""

import shlex
from collections.abc import Callable, Iterator, Mapping, Sized
from dataclasses import replace
from itertools import islice
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray

from ladderline.pipeline.files.options import ReadOptions
from ladderline.schemas.errors import InputError

Found = TypeVar("Found", bound=Sized)
Note = Callable[[str], None]
Reader = Callable[[ReadOptions, Note], Found]

LISTED = 20
_FEW = 3  # bad matches that a small file may lose, if they are no more than half of it
SKIPPED_SHARE = 0.1
_TRIALS, _STEPS = 24, 3  # readings of a refused file in all, and refusals that one way out may pass


class Way:
    """Options that may settle a refusal, and `when` they are the right ones."""

    def __init__(self, when: str = "", columns: Mapping[str, str] | None = None, **options: Any) -> None:
        self.when, self.columns, self.options = when, dict(columns or {}), options

    def __add__(self, other: "Way") -> "Way":
        when = " and ".join(dict.fromkeys(filter(None, (self.when, other.when))))
        return Way(when, self.columns | other.columns, **self.options | other.options)

    def __str__(self) -> str:
        words = [word for pair in self.columns.items() for word in ("--column", "=".join(pair))]
        for name, value in self.options.items():
            words += [f"--{name.replace('_', '-')}", *([] if value is True else [value])]
        return f"{shlex.join(words)} {self.when}".strip()


class Refusal(InputError):
    """`advice` stands where none of the `ways` works."""

    def __init__(self, cause: str, *ways: Way, advice: str = "") -> None:
        super().__init__(cause)
        self.cause, self.ways, self.advice = cause, list(ways), advice

    def summary(self) -> str:
        return "; ".join(filter(None, (self.cause, self.advice)))

    def __str__(self) -> str:
        return self.summary()


class BadRows(Refusal):
    """Rows that cannot be read. `causes` are the first few rows', by line."""

    def __init__(
        self, name: str, unit: str, lines: NDArray[np.int64], causes: Mapping[int, str], *ways: Way
    ) -> None:
        self.name, self.unit, self.lines = name, unit, np.unique(lines)
        self.causes = dict(sorted(causes.items())[:LISTED])
        shown = f" (the first {LISTED} are listed)" * (len(self.lines) > LISTED)
        self.tally = f"{len(self.lines):,} bad row{'s' * (len(self.lines) > 1)}{shown}"
        super().__init__(f"{name}: {self.tally}" if len(self.lines) > 1 else self.listing()[0], *ways)
        self.args = (name, unit, lines, causes)

    def __add__(self, other: "BadRows") -> "BadRows":
        lines, ways = np.append(self.lines, other.lines), self.ways + other.ways
        return BadRows(self.name, self.unit, lines, other.causes | self.causes, *ways)

    def __str__(self) -> str:
        return "\n".join([*self.listing() * (len(self.lines) > 1), self.summary()])

    def listing(self) -> list[str]:
        return [f"{self.name}, {self.unit} {line}: {cause}" for line, cause in self.causes.items()]

    def settle(self, lost: int, matches: int, options: ReadOptions, note: Note) -> None:
        """Refuses the file, or says what was skipped: `lost` of its `matches`."""
        if lost > max(SKIPPED_SHARE * matches, min(_FEW, matches / 2)):
            self.cause += (
                f". Skipping would lose {lost:,} of {matches:,} matches, and is for a tenth of a file at most"
            ) * options.skip_bad_rows
            raise self from None
        if not options.skip_bad_rows:
            self.ways = [Way("to go on without the bad rows", skip_bad_rows=True), *self.ways]
            raise self from None
        for line in self.listing():
            note(line)
        note(f"{self.name}: skipped {self.tally}, and so {lost:,} of {matches:,} matches")


def _may_follow(way: Way, refusal: Refusal) -> bool:
    """Where one way out spoils rows or the layout, to go on naming columns would only read nonsense."""
    return not any(way.columns.values()) and not (way.columns and isinstance(refusal, BadRows))


def with_ways_out(read: Reader[Found], given: ReadOptions | None, note: Note | None) -> Found:
    """`read`'s answer, or its refusal with the options under which it does read something."""
    options, trials = given or ReadOptions(), iter(range(_TRIALS))

    def working(way: Way, steps: int) -> Iterator[Way]:
        tried = replace(options, columns={**options.columns, **way.columns}, **way.options)
        further: list[Way] = []
        try:
            if next(trials, None) is not None and read(tried, lambda _: None):
                yield way
        except InputError as error:
            if isinstance(error, Refusal) and steps > 1:
                further = [then for then in error.ways if _may_follow(then, error)]
        for then in further:
            if then.options.keys().isdisjoint(way.options) and then.columns.keys().isdisjoint(way.columns):
                yield from working(way + then, steps - 1)

    try:
        return read(options, note or (lambda _: None))
    except Refusal as refusal:
        distinct = {str(way): way for way in refusal.ways}.values()
        if found := [str(each) for way in distinct for each in islice(working(way, _STEPS), 2)]:
            refusal.advice = f"give {', or '.join(found)}"
        raise
