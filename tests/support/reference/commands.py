"""The page on the command line, from each command's help."""

import re
from inspect import cleandoc

import click

from ladderline.cli.inputs import history_files
from ladderline.cli.main import cli
from tests.support.reference.markdown import document, link, table

_READING = "Options for reading files"


def _marked(text):
    """Help is plain text, in which options and a config's sections are bare."""
    bare = r"`[^`]*`|(?<![\w-])--[a-z][a-z-]*|\[[a-z]+\](?: (?!and\b)[a-z_]+)?"
    return re.sub(bare, lambda found: f"`{found[0].strip('`')}`", text)


def _options(command):
    records = (parameter.get_help_record(click.Context(command)) for parameter in command.params)
    return [
        (f"`{names}`", _marked(text).replace("<=", "≤").replace(">=", "≥"))
        for names, text in filter(None, records)
    ]


def _section(name, command, reading):
    usage = " ".join(command.collect_usage_pieces(click.Context(command)))
    yield f"## {name}\n\n```text\nladderline {name} {usage}\n```"
    yield _marked(cleandoc(command.help))
    options = _options(command)
    if reads_files := set(reading) <= set(options):
        options = [option for option in options if option not in reading]
    if options:
        yield table(("option", "meaning"), options)
    if reads_files:
        yield f"It also takes the {link(_READING.lower())}."


def page():
    reading, commands = _options(click.command()(history_files()(lambda: None))), sorted(cli.commands.items())
    summaries = [(link(name), _marked(cleandoc(command.help).split("\n\n")[0])) for name, command in commands]
    parts = [
        _marked(cleandoc(cli.help)),
        table(("before the command", "meaning"), _options(cli)),
        table(("command", "what it does"), summaries),
        f"## {_READING}",
        table(("option", "meaning"), reading),
        *(part for name, command in commands for part in _section(name, command, reading)),
    ]
    return document("Commands", "ladderline/cli", parts)
