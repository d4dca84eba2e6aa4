"""`publish` and `export`: a history into a live ladder, and out of one."""

import io
import os
import sys
from functools import partial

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
@click.option(
    "--replace", is_flag=True, help="Like --sync, for a file that was renamed or has lost many rows."
)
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

    If you fix or delete a row and publish the file again, `publish` lists the row and stops. Add --sync to
    correct or void its match. The next --sync restores a row that returns. Publishing again never undoes a
    command, and never voids a game server's matches.

    In a file without ids, a row with a new result is corrected in place. A row with another player or time
    voids the old match and adds a new one. Identical rows in two files are one match, so give ids or times
    of day if a day's games span files.

    --sync voids only matches that came from a file of the same name: up to 2, or a quarter as many as the
    file keeps. If more are missing, or they came under another name, `publish` cannot tell a new version
    from another file, and asks for --replace or --append. Matches from before a file's first date are kept,
    so a file may hold only the latest month.

    A ladder file goes whole, with its commands, and `publish` always waits for it.
    """
    from ladderline.cli.moving import publish_ladder
    from ladderline.cli.sending import with_client
    from ladderline.cli.text import publishing as text
    from ladderline.pipeline.client import recording
    from ladderline.pipeline.client.archiving import sealed_pages
    from ladderline.pipeline.client.histories import stored_in
    from ladderline.pipeline.client.ladders import Ladders
    from ladderline.pipeline.sync.comparison import TABLES, compare
    from ladderline.pipeline.sync.export import read_turning_points
    from ladderline.pipeline.sync.plan import Consent, is_first, plan_for
    from ladderline.schemas.operating import Counts

    if stored := stored_in(files.paths):
        return text.print_counts(
            publish_ladder(config, stored, ladder, dry_run=dry_run), output, dry_run=dry_run
        )
    replacing = consent.pop("replace")
    consent["sync"] |= replacing
    if consent["sync"] and consent["append"]:
        raise click.UsageError("give --append, or --sync or --replace, not both")
    points, reading = read_turning_points(_only_file(files), ladder), files.reading()
    reading.require_dates()
    names = [] if "-" in files.paths else [os.path.basename(path) for path in files.paths]

    async def work(client: Ladders) -> Counts:
        copy = await client.copy(ladder, TABLES, may_be_new=True)
        archive = partial(sealed_pages, config, copy) if config.archive.url else None
        found = compare(copy, reading.history, names, replacing=replacing, archive=archive)
        text.note_differences(found)
        first = is_first(copy, found)
        obstacle = await client.why_not_rerate(ladder) if first else None
        plan = plan_for(copy, found, points, Consent(**consent, rerate=first and not obstacle))
        text.note_plan(plan, obstacle)
        if dry_run:
            return plan.counts
        if plan.commands:
            await client.check_can_command(ladder)
        total = len(found.new) + len(plan.commands)
        if (rejects := await recording.publish(client, ladder, plan.events, total, wait=wait)) is not None:
            text.note_rejects(rejects)
            plan.counts.rejected = rejects.total()
        return plan.counts

    return text.print_counts(with_client(config, ladder, work, patient=wait), output, dry_run=dry_run)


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
    `rate` reads only the matches. Sealed matches are read from the archive, a page at a time.
    """
    from ladderline.cli.progress import progress
    from ladderline.cli.sending import existing_copy
    from ladderline.pipeline.client.archiving import sealed_pages
    from ladderline.pipeline.sync.export import export_lines

    copy = existing_copy(config, ladder)
    if any(turn.settings for turn in copy.notes.turns):
        note("The ladder's settings changed along the way, so rating this again gives other skills.")
    with progress("Exporting"):
        write(export_lines(copy, sealed_pages(config, copy)))
