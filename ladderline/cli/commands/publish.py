"""`publish` and `export`: a history into a live ladder, and out of one."""

from typing import Any

import click

from ladderline.cli.inputs import Files, history_files
from ladderline.cli.options import ladder_option, result_format
from ladderline.cli.output import note, print_lines, print_result, write
from ladderline.cli.servers import with_store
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
def publish(config: Config, /, files: Files, output: str, **options: Any) -> None:
    """Send a history of matches to a live ladder: only those that it does not have."""
    from ladderline.cli.publishing import Publication

    if options["sync"] and options["append"]:
        raise click.UsageError("give --sync or --append, not both")
    counts = Publication(config, **options).run(files)
    if output == "json":
        return print_result(counts, output)
    extras = {"corrected": counts.corrected, "voided": counts.voided, "rejected": counts.rejected}
    parts = [f"{counts.new:,} new", f"{counts.known:,} already known"]
    parts += [f"{count:,} {what}" for what, count in extras.items() if count]
    return print_lines(f"{'Dry run' if options['dry_run'] else 'Published'}: {', '.join(parts)}.")


@click.command()
@ladder_option
@click.pass_obj
def export(config: Config, ladder: str) -> None:
    """Write a ladder's history and standings as JSON Lines, which `publish`, `rate` and `seed` read."""
    from ladderline.cli.progress import progress
    from ladderline.cli.sending import existing_copy
    from ladderline.pipeline.sync.export import export_lines

    copy = with_store(config, lambda store: existing_copy(store, ladder))
    if any(turn.settings for turn in copy.notes.turns):
        note("The ladder's settings changed along the way, so rating this again gives other skills.")
    with progress("Exporting"):
        write(export_lines(copy))


COMMANDS = [publish, export]
