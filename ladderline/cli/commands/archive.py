"""`archive`: seals a ladder's old matches now."""

from datetime import UTC, datetime, timedelta
from typing import TYPE_CHECKING, Any

import click

from ladderline.cli.commands.operate import operation_options
from ladderline.cli.options import moment
from ladderline.cli.output import note
from ladderline.schemas import events

if TYPE_CHECKING:
    from ladderline.cli.operating import Operation
    from ladderline.pipeline.ladder.state.ladder import Ladder


@click.command()
@click.option(
    "--before",
    metavar="DATE",
    help="The cut: a UTC date, such as 2025-01-01, or a time.  [default: keep_days before the latest match]",
)
@operation_options
def archive(operation: "Operation", before: str | None) -> None:
    """Seal a ladder's old matches into the archive now, write a new snapshot, and wait.

    The ladder's rater does the work, so it needs [archive] url too. No rating or tier moves. This cannot be
    undone: a sealed match cannot be voided or corrected, a ban or a merge does not reach it, and a new match
    that is dated before the cut is refused.

    A seal stops at the first match, in rating order, that is dated after the cut.
    """
    from ladderline.pipeline.history import to_micros
    from ladderline.pipeline.ladder.sealing.seal import sealable
    from ladderline.pipeline.views.accounts import time_of

    def fields(copy: "Ladder") -> dict[str, Any]:
        now = datetime.now(UTC)
        latest = min(time_of(copy.state.clock) or now, now)
        cut = moment(before, "UTC", "--before") or latest - timedelta(operation.config.archive.keep_days)
        count, kept = len(sealable(copy, to_micros(cut))), len(copy.state.matches)
        note(f"The cut at {cut:%Y-%m-%d %H:%M} takes {count:,} of the {kept:,} unsealed matches.")
        return {"before": cut}

    operation.run(events.Archive, fields)
