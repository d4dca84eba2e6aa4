"""The entry point: finds the commands, and turns a failure into one line and an exit status."""

import atexit
import errno
import gc
import importlib
import logging
import os
import pkgutil
import sys
from pathlib import Path
from typing import NoReturn

import click

from ladderline.cli import commands
from ladderline.cli.output import abandon_stdout
from ladderline.cli.servers import LADDER_FILE, NO_SERVERS
from ladderline.schemas.errors import InputError, ServiceError

_MAY_NEED_NO_SERVER = {
    *("rate", "backtest", "sample", "theory", "experiments"),
    *("advise", "health", "player", "predict", "bracket", "balance", "balance-teams", "report", "tiers"),
}
_ONLY_FOR_SERVERS = {"up", "demo", "worker", "status", "tail", "revoke-key", "archive"}
_TASKS = {
    "Try it": ("demo", "sample"),
    "Rate a file, with no server": ("rate", "backtest"),
    "Send results to a ladder": ("record", "publish", "seed"),
    "Look at a ladder": ("standings", "player", "predict", "balance", "seasons", "report", "export", "tail"),
    "Correct a ladder": ("void", "correct", "rename", "merge", "unmerge", "ban", "unban", "erase", "audit"),
    "Manage a ladder": ("season", "tiers", "set-floor", "solve", "rebuild", "archive", "delete-ladder"),
    "Make matches": ("balance-teams", "bracket", "advise", "health", "theory", "experiments"),
    "Run the servers": ("up", "worker", "serve", "status", "revoke-key"),
}
_NO_ROOM = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)


class _ByTask(click.Group):
    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        listed = {name for names in _TASKS.values() for name in names}
        longest = max(map(len, self.commands))
        room = formatter.width - longest - 6  # for the indent and the gap
        for task, names in {**_TASKS, "Other commands": sorted(self.commands.keys() - listed)}.items():
            if names:
                with formatter.section(task):
                    formatter.write_dl(
                        [
                            (name.ljust(longest), self.commands[name].get_short_help_str(room))
                            for name in names
                        ]
                    )


@click.group(cls=_ByTask, context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110})
@click.option(
    "--config",
    type=click.Path(path_type=Path),
    envvar="LADDERLINE_CONFIG",
    metavar="FILE",
    help="A TOML file.",
)
@click.option(
    "--ladder-file",
    type=click.Path(dir_okay=False, readable=False),
    metavar="FILE",
    help="Keep the live ladder in this file, with no servers.",
)
@click.version_option(package_name="ladderline")
@click.pass_context
def cli(context: click.Context, config: Path | None, ladder_file: str | None) -> None:
    """Ratings and matchmaking for competitive games. Try `ladderline demo`.

    Results go to stdout as UTF-8, and progress to stderr. `--format table` shows the main fields, rounded,
    and spells out control characters. JSON and CSV have every field, unrounded. In JSON, a number that is not
    finite is null. In CSV, text that a spreadsheet could run gets an apostrophe before it, which Ladderline
    takes off on reading.

    The exit status is 2 if what you gave is wrong, and 1 if a server or its stored state is.
    """
    from ladderline.workers.config import load_config

    # `up` shows its config file only while it runs, and keeps the contents beside it.
    if config and not config.exists() and (saved := config.with_name("ladderline.saved.toml")).exists():
        stopped = ServiceError(
            f"that stack is not running; start it with `ladderline up --dir {config.parent}`"
        )
        if context.invoked_subcommand in ("up", "demo"):
            config = context.params["config"] = None
        elif context.invoked_subcommand in _MAY_NEED_NO_SERVER:
            # Its settings hold, but its ports may be another program's by now.
            config, context.meta[NO_SERVERS] = saved, stopped
        else:
            raise stopped
    context.obj = load_config(config)
    if ladder_file is not None:
        _use_file(context, ladder_file)


def _use_file(context: click.Context, path: str) -> None:
    from ladderline.pipeline.store.file import LadderFile

    command = context.invoked_subcommand
    needs_servers = InputError(f"`{command}` works with servers, so it takes no --ladder-file")
    if command in _ONLY_FOR_SERVERS:
        raise needs_servers
    file = context.meta[LADDER_FILE] = LadderFile(path)
    context.meta[NO_SERVERS] = needs_servers
    if command != "delete-ladder":  # which has to be told the name
        context.default_map = {str(command): {"ladder": lambda: file.name() or "default"}}


for _module in pkgutil.iter_modules(commands.__path__):
    for _found in vars(importlib.import_module(f"{commands.__name__}.{_module.name}")).values():
        if isinstance(_found, click.Command):
            cli.add_command(_found)


def _fail(message: str, status: int) -> NoReturn:
    line = "".join(character if character.isprintable() else ascii(character)[1:-1] for character in message)
    click.echo(f"ladderline: {line}", err=True)
    sys.exit(status)


def _has_stray_bytes(argument: str) -> bool:
    return any("\udc80" <= character <= "\udcff" for character in argument)


class _Notices(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        return "WARNING: " * (record.levelno >= logging.WARNING) + record.getMessage()


def _show_notices() -> None:
    """Our own warnings, and word of compiling. A worker puts its own handler in this one's place."""
    handler = logging.StreamHandler()
    handler.addFilter(logging.Filter("ladderline"))
    handler.setFormatter(_Notices())
    logging.basicConfig(handlers=[handler])
    logging.getLogger("ladderline.pipeline.compiled").setLevel(logging.INFO)


def main() -> None:
    # The maths is many small array operations, which a pool of BLAS threads only slows.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    # Imports, compiling and batches make many objects and few cycles, so collect seldom, and not at the end.
    gc.set_threshold(50_000)
    atexit.register(gc.freeze)
    _show_notices()
    try:
        status = cli.main(prog_name="ladderline", standalone_mode=False)
    except click.exceptions.NoArgsIsHelpError as error:
        error.show()
        status = error.exit_code
    except click.NoSuchOption as error:
        name = error.option_name
        misplaced = (
            f"{name} is misplaced; it comes before the command, as in `ladderline {name} FILE standings`"
        )
        _fail(misplaced if name in ("--config", "--ladder-file") else error.format_message(), 2)
    except click.ClickException as error:
        _fail(" ".join(error.format_message().split()), error.exit_code)
    except InputError as error:
        _fail(str(error), 2)
    except ServiceError as error:
        _fail(str(error), 1)
    except OSError as error:
        if error.errno not in _NO_ROOM:
            raise
        abandon_stdout()
        _fail(
            f"cannot write {error.filename or 'to the disk'}: {error.strerror}; make room, and run it again",
            1,
        )
    except MemoryError:
        _fail("out of memory; give it more, or a smaller history", 1)
    except UnicodeEncodeError as error:
        # Python carries an argument's stray bytes as surrogates, which fail wherever it is first encoded.
        if error.reason != "surrogates not allowed" or not any(map(_has_stray_bytes, sys.argv)):
            raise
        _fail("an argument is not UTF-8", 2)
    except click.Abort:
        status = 130
    sys.exit(status)
