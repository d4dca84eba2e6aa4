"""`publish` and `export`: a history into a live ladder, and out of one."""

import io
import os
import sys

import click

from ladderline.cli.inputs import Files, history_files
from ladderline.cli.options import ladder_option, result_format
from ladderline.cli.output import note, write
from ladderline.schemas.config import Config


@click.command()
@history_files()
@ladder_option
@click.option("--wait", is_flag=True, help="Return once the matches are rated.")
@click.option("--backfill", is_flag=True, help="Allow old matches, and rate the history in order of time.")
@click.option("--sync", is_flag=True, help="Correct and void matches whose rows have changed or gone.")
@click.option("--append", is_flag=True, help="Leave such matches as they are, and send the new rows.")
@click.option("--dry-run", is_flag=True, help="Compare and count, and send nothing.")
@result_format
@click.pass_obj
def publish(
    config: Config, /, files: Files, ladder: str, wait: bool, dry_run: bool, output: str, **consent: bool
) -> None:
    """Send a history of matches to a live ladder: only those that it does not have.

    It counts the rows that were new and already known, and with --wait, those that were rejected. After a
    first import it has the ladder rated again, so that it agrees with `rate`. That step needs the signing
    key, if there is one.

    A late row is rated after the matches that are already there. --backfill puts it in its place, then or
    later, and is required for a row over 30 days older than the ladder's latest match.

    Each row is compared with what its file said last time, so publishing again never undoes a command. In a
    file without ids, a new row counts as a fix of a missing one if it has the same time and all but one
    player, or the same players and result. Identical rows in two files are one match, so give ids or times of
    day if a day's games span files.

    --sync voids a missing row only if this is plainly the file that it came from. Each match carries a digest
    of its file's name, so a game server's matches are never voided. The next --sync restores a row that
    returns.

    If the file has the same name as before, --sync voids the rows missing within its dates, unless they
    outnumber the rest. From the end of the file it voids up to 2 rows, or a quarter as many as it keeps.

    If the file has another name or is standard input, --sync voids the rows missing within its dates: up to
    2, or a tenth as many as it keeps.

    If the file shares no row with an earlier one, or starts later, none of the earlier rows is voided. But if
    most rows keep their times and players, as after adding a column, they are corrected.
    """
    from ladderline.cli.sending import remark_if_no_rater, with_client
    from ladderline.cli.text import publishing as text
    from ladderline.pipeline.client.client import Client
    from ladderline.pipeline.client.publishing import carry_out, may_rerate
    from ladderline.pipeline.files.ids import is_derived
    from ladderline.pipeline.sync.comparison import TABLES, compare
    from ladderline.pipeline.sync.export import read_turning_points
    from ladderline.pipeline.sync.plan import Consent, is_first, plan_for
    from ladderline.schemas.operating import Counts

    if consent["sync"] and consent["append"]:
        raise click.UsageError("give --sync or --append, not both")
    points, reading = read_turning_points(_only_file(files), ladder), files.reading()
    reading.require_dates()
    names = [] if "-" in files.paths else [os.path.basename(path) for path in files.paths]

    async def work(client: Client) -> Counts:
        copy = await client.copy(ladder, TABLES, may_be_new=True)
        found = compare(copy, reading.history, names, is_derived, reading.misread_ids)
        text.note_differences(found)
        rerate = is_first(copy, found) and await may_rerate(client, ladder)
        plan = plan_for(copy, found, points, Consent(**consent, rerate=rerate))
        if is_first(copy, found) and not rerate:
            text.note_no_rerate(has_key=client.can_command)
        text.note_plan(plan)
        if not dry_run:
            await remark_if_no_rater(client.store)
            if (rejects := await carry_out(client, plan, wait=wait)) is not None:
                text.note_rejects(rejects)
                plan.counts.rejected = rejects.total()
        return plan.counts

    text.print_counts(with_client(config, ladder, work, patient=wait), output, dry_run=dry_run)


def _only_file(files: Files) -> bytes:
    """Empty if there are several."""
    from ladderline.pipeline.files import source

    path = files.paths[0]
    if len(files.paths) > 1 or not (path == "-" or os.path.isfile(path)):
        return b""
    raw = source.read_bytes(path)
    if path == "-":  # the matches have yet to be read from it
        sys.stdin = io.TextIOWrapper(io.BytesIO(raw))
    return raw


@click.command()
@ladder_option
@click.pass_obj
def export(config: Config, ladder: str) -> None:
    """Write a ladder's history and standings as JSON Lines, which `publish`, `rate` and `seed` read.

    Each line has `"export_version": 1` and one of four types. A `seed` has the `player` whose starting rating
    it gives. A `match` is a match event, as corrected, in rating order; one that was taken out has `"void":
    true` and a `void_cause`, and is skipped when read. A `season` has the `name`, `keep_floors` and
    `soft_reset` of a season that ended `before` the match with that id. A `standing` is a row of `standings`,
    best first.

    Published to an empty ladder with the same, unchanged settings, an export gives the same skills. Ratings
    and floors are worked out afresh. Bans, merged ids, void matches and the audit are not carried over.
    `rate` reads only the matches.
    """
    from ladderline.cli.progress import progress
    from ladderline.cli.sending import existing_copy
    from ladderline.pipeline.sync.export import export_lines

    copy = existing_copy(config, ladder)
    if any(turn.settings for turn in copy.notes.turns):
        note("The ladder's settings changed along the way, so rating this again gives other skills.")
    with progress("Exporting"):
        write(export_lines(copy))


COMMANDS = [publish, export]
