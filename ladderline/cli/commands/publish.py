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
    """Send a history of matches to a live ladder: only those that it does not have."""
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
    """Write a ladder's history and standings as JSON Lines, which `publish`, `rate` and `seed` read."""
    from ladderline.cli.progress import progress
    from ladderline.cli.sending import existing_copy
    from ladderline.pipeline.sync.export import export_lines

    copy = existing_copy(config, ladder)
    if any(turn.settings for turn in copy.notes.turns):
        note("The ladder's settings changed along the way, so rating this again gives other skills.")
    with progress("Exporting"):
        write(export_lines(copy))


COMMANDS = [publish, export]
