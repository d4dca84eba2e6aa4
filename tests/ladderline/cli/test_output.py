import json
import os
import subprocess
import sys

from ladderline.cli.output import note, print_result, print_rows


def test_a_piped_table_is_whole_and_plain(capsys):
    print_rows([{"player": "x" * 500, "name": "[bold]\x1b[2J"}], "table")
    assert capsys.readouterr().out.splitlines()[1] == "x" * 500 + "  [bold]\\x1b[2J"


def test_columns_shape_only_the_table(capsys):
    print_rows([{"a": 1, "b": 2}], "csv", ["a"])
    print_rows([], "table", empty="No players yet.")
    assert capsys.readouterr().out == "a,b\n1,2\nNo players yet.\n"


def test_csv_on_a_terminal_shows_control_characters(capsys, monkeypatch):
    monkeypatch.setattr(sys.stdout, "isatty", lambda: True)
    print_rows([{"a": "x\x1b[2J"}], "csv")
    assert capsys.readouterr().out == "a\nx\\x1b[2J\n"


def test_a_result_goes_to_stdout_and_a_note_to_stderr(capsys):
    print_result({"gain": 1 / 3}, "json")
    note("a\nb")
    out, err = capsys.readouterr()
    assert (json.loads(out), err) == ({"gain": 1 / 3}, "a\\nb\n")


def test_output_is_utf8_in_any_locale_and_a_closed_pipe_ends_quietly():
    script = "from ladderline.cli.output import *; print_lines(*['\\ud22c'] * 200_000)"
    ascii_locale = os.environ | {"PYTHONIOENCODING": "ascii"}
    pipe = subprocess.PIPE
    with subprocess.Popen(
        [sys.executable, "-c", script], stdout=pipe, stderr=pipe, env=ascii_locale
    ) as process:
        assert process.stdout.readline().decode() == "투\n"
        process.stdout.close()
        assert (process.stderr.read(), process.wait()) == (b"", 0)
