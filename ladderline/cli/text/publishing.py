"""What `publish` says of a file: how it differs from the ladder, and what became of it."""

from collections import Counter
from collections.abc import Iterator
from itertools import chain, islice

from ladderline.cli.output import note, print_json, print_lines
from ladderline.cli.text.matches import described
from ladderline.pipeline.files.grid import counted
from ladderline.pipeline.sync.comparison import Comparison
from ladderline.pipeline.sync.plan import Plan
from ladderline.schemas.events import Season, Seed
from ladderline.schemas.operating import Counts

_LISTED = 50


def _differences(found: Comparison) -> Iterator[str]:
    were, are = (history[:_LISTED].events("") for history in (found.was, found.now))
    for was, now, returned in zip(were, are, found.returned, strict=False):
        before = "void, having gone" if returned else described(was)
        yield f"changed {now.match_id}: was {before}; is {described(now)}"
    for gone in found.gone[:_LISTED].events(""):
        yield f"gone {gone.match_id}: {described(gone)}"
    for lacking in found.doubtful[:_LISTED].events(""):
        yield f"not in this file {lacking.match_id}: {described(lacking)}"


def note_differences(found: Comparison) -> None:
    for line in islice(_differences(found), _LISTED):
        note(line)
    if (differing := len(found.now) + len(found.gone) + len(found.doubtful)) > _LISTED:
        note(f"and {differing - _LISTED:,} more")
    if found.sealed:
        note(f"Passed over {counted(found.sealed, 'row')} from before the cut. A sealed match cannot change.")
    if found.left:
        note(
            f"Kept {counted(found.left, 'match', 'matches')} published before that this file lacks, "
            "since it may be only a part of the history; `ladderline void` takes a match out."
        )


def note_plan(plan: Plan, obstacle: str | None) -> None:
    """`obstacle` is what stops a first import from being rated again."""
    if obstacle:
        note(
            f"Since {obstacle}, the import is not rated again at its end, "
            "and ratings will differ from `rate`'s."
        )
    if plan.late:
        note(
            f"Rated in order of arrival, and so after later matches: {counted(plan.late, 'new row')}. "
            "Publishing with --backfill, now or afterwards, rates the history in order of time."
        )
    if plan.left_out:
        note("The ladder has matches of its own, so the export's seeds and seasons are left out.")
    if imports := list(chain(*plan.between.values())):
        seeds = sum(len(command.players) for command in imports if isinstance(command, Seed))
        seasons = sum(isinstance(command, Season) for command in imports)
        note(
            f"From the export: {counted(seeds, 'seed')} and {counted(seasons, 'season end')}, "
            "which are sent as commands."
        )


def note_rejects(reasons: Counter[str]) -> None:
    for reason, times in reasons.most_common(_LISTED):
        note(f"Rejected {times:,}: {reason}")


def print_counts(counts: Counts, output: str, *, dry_run: bool) -> None:
    if output == "json":
        return print_json(counts)
    extras = {"corrected": counts.corrected, "voided": counts.voided, "rejected": counts.rejected}
    parts = [f"{counts.new:,} new", f"{counts.known:,} already known"]
    parts += [f"{count:,} {what}" for what, count in extras.items() if count]
    return print_lines(f"{'Dry run' if dry_run else 'Published'}: {', '.join(parts)}.")
