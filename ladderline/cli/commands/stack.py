"""`up`: the whole pipeline on this machine."""

from contextlib import suppress
from pathlib import Path

import click


@click.command()
@click.option(
    "--dir",
    "directory",
    type=click.Path(path_type=Path),
    default=".ladderline",
    show_default=True,
    metavar="DIR",
    help="Holds the data, the logs and the config file.",
)
@click.option("--no-workers", is_flag=True, help="Run only Kafka and Redis.")
@click.pass_context
def up(context: click.Context, directory: Path, no_workers: bool) -> None:
    """Run a local Kafka, Redis and every worker, until Ctrl-C.

    DIR/ladderline.toml appears once all is ready: give it to other commands with --config. It is a link to
    DIR/ladderline.saved.toml, which holds the settings, with the signing key, passwords and tokens that the
    first start makes. Only you can open DIR. On Linux the link leads through /proc, so from another container
    use the saved file. A command that needs no server, such as `rate`, takes either name even while the stack
    is stopped.

    Data in DIR survives a restart or a power cut. DIR/logs has a file for each process, which is rotated at a
    start once it is over 16 MiB.

    To change a setting, edit the file and restart, or run `ladderline --config FILE up`, which saves FILE
    over it. Of [kafka] and [redis], only topic_prefix, partitions and key_prefix are taken from you. Ports
    are those of the last run, or your [http] port, if they are free. Everything listens on 127.0.0.1, and
    [http] host opens only the page and the API.

    On Ctrl-C, SIGTERM or SIGHUP, the workers get 15 s to finish. A worker that exits is restarted, after a
    pause that doubles up to 30 s. If Kafka or Redis dies, this exits with status 1 and names the log. After
    `kill -9` all of its processes end, and the servers recover at the next start. On macOS, killing them all
    at once leaves the link until then.

    Java 17, Redis 7 and Maven 3.6.3, or later, are taken from PATH, or else from conda-forge. Maven fetches
    Kafka 4.1.1 (43 MB), using your ~/.m2/settings.xml and SSL_CERT_FILE. Each is fetched once into
    ladderline/stack in your cache folder, which XDG_CACHE_HOME moves and which is safe to delete. Kafka's
    jars must match their pinned checksums at every start.
    """
    from ladderline.cli.output import note
    from ladderline.stack.local import local_stack
    from ladderline.stack.settings import overriding_variables, read_settings

    source = context.find_root().params["config"]
    settings = read_settings(source).unwrap() if source else {}
    if ignored := overriding_variables():
        note(f"The stack ignores {', '.join(ignored)}, but other commands obey. Unset to use this stack.")
    note(f"Starting in {directory}")
    with suppress(KeyboardInterrupt), local_stack(directory, settings, workers=not no_workers) as stack:
        note(f"Kafka   {stack.config.kafka.bootstrap_servers[0]}")
        note(f"Redis   {stack.config.redis.url}")
        if not no_workers:
            note(f"Page    {stack.url}")
        note(f"Config  {stack.config_path}")
        note(f"Logs    {stack.logs}")
        note("Kafka and Redis need the logins in the config.")
        note("Ready. Ctrl-C stops it.")
        stack.wait()
