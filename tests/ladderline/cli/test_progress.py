import io
import sys
import threading

import pytest

from ladderline.cli import progress as module


class Stderr(io.StringIO):
    def __init__(self, terminal):
        super().__init__()
        self.terminal, self.counted = terminal, threading.Event()

    def isatty(self):
        return self.terminal

    def write(self, text):
        written = super().write(text)
        if "1,500 of 2,000" in text:
            self.counted.set()
        return written


def test_quick_work_shows_nothing(capsys):
    with module.progress("Rating", 3) as bar:
        bar.advance(3)
    assert tuple(capsys.readouterr()) == ("", "")


@pytest.mark.parametrize("terminal", [False, True])
def test_long_work_shows_its_count_and_only_a_terminal_gets_control_codes(monkeypatch, terminal):
    monkeypatch.setenv("TERM", "xterm")
    monkeypatch.setattr(sys, "stderr", stderr := Stderr(terminal))
    monkeypatch.setattr(module, "_LINE_SECONDS", 0.01)
    monkeypatch.setattr(module, "_BAR_AFTER_SECONDS", 0.01)
    with module.progress("[bold]Rating", 2_000) as bar:
        bar.update(1_500)
        assert stderr.counted.wait(30)
    assert "[bold]Rating" in stderr.getvalue()
    assert ("\x1b" in stderr.getvalue()) == terminal
