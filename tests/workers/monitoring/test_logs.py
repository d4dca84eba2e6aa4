import json
import logging
import sys
from urllib.parse import quote

import pytest
from hypothesis import given
from hypothesis import strategies as st

from ladderline.schemas.config import LogConfig
from ladderline.workers.monitoring.logs import Formatter, Handler, Redactor

SECRET = "sésame/\\'\"42"


def formatter(form="json", secrets=(SECRET,)):
    return Formatter("rater", LogConfig(format=form), Redactor(secrets))


def record(message, *arguments, name="ladderline.workers.rater", level=logging.WARNING, failure=None):
    try:
        raise ValueError(failure)
    except ValueError:
        return logging.LogRecord(name, level, "", 0, message, arguments, failure and sys.exc_info())


def test_a_line_is_json_with_fixed_fields():
    line = json.loads(formatter().format(record("ladder %r", "eu")))
    assert line.pop("time").endswith("+00:00")
    assert line == {
        "level": "warning",
        "role": "rater",
        "logger": "workers.rater",
        "message": "ladder 'eu'",
    }


@pytest.mark.parametrize("form", ["json", "text"])
@pytest.mark.parametrize(
    "quoted",
    [SECRET, repr(SECRET), ascii(SECRET), repr(SECRET.encode()), json.dumps(SECRET), quote(SECRET, safe="")],
)
def test_a_secret_is_hidden_however_it_is_quoted(form, quoted):
    line = formatter(form).format(record("login %s failed", quoted, failure=quoted))
    assert "same" not in line
    assert line.count("[hidden]") == 2


def test_arguments_that_do_not_fit_a_message_are_not_printed():
    assert "same" not in formatter().format(record("%d", SECRET))


def test_any_login_in_a_url_is_hidden():
    assert Redactor([])("at redis://me:p@ss@host:1/0") == "at redis://[hidden]@host:1/0"


def test_a_short_secret_leaves_other_words_readable():
    assert Redactor(["at", "at-last"])("the rater: at, at-last") == "the rater: [hidden], [hidden]"


def test_shortening_a_long_message_exposes_no_part_of_a_secret():
    line = formatter().format(record(SECRET * 10_000))
    assert len(line) < 17_000
    assert "42" not in json.loads(line)["message"]


@given(st.text(st.sampled_from('\n\r\x1b\x85\u2028\u202e\x00\udc80"}{%sa'), min_size=1))
def test_users_text_cannot_start_a_line_or_drive_a_terminal(text):
    entry = record("ladder %s", text, failure=text)
    as_json = formatter("json").format(entry)
    assert as_json.isprintable()
    assert json.loads(as_json)["message"] == f"ladder {text}"
    first, *rest = formatter("text").format(entry).splitlines()
    assert all(line.isprintable() for line in [first, *rest])
    assert all(line.startswith("  | ") for line in rest)


def test_nothing_is_written_until_the_process_has_started(capsys):
    def heard():
        return [json.loads(line)["message"] for line in capsys.readouterr().err.splitlines()]

    handler = Handler(formatter(), holding=True)
    handler.handle(record("retrying", name="aiokafka"))
    assert heard() == []
    handler.let_through()
    handler.handle(record("again", name="aiokafka"))
    assert heard() == ["retrying", "again"]


def test_a_clients_repeats_are_counted_and_our_own_are_all_written(capsys):
    handler = Handler(formatter(), holding=False)
    for second in range(21):
        for name in ("aiokafka.client", "ladderline.workers.rater"):
            entry = record("node %d is away", second, name=name)
            entry.created = second
            handler.handle(entry)
    lines = [json.loads(line) for line in capsys.readouterr().err.splitlines()]
    assert sum(line["logger"] == "workers.rater" for line in lines) == 21
    assert [line["message"] for line in lines if line["logger"] == "aiokafka.client"] == [
        "node 0 is away",
        "node 10 is away (and 9 more like it since the last)",
        "node 20 is away (and 9 more like it since the last)",
    ]
