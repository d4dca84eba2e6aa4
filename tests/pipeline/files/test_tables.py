import csv
import io
import json
import unicodedata

import msgspec
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from ladderline.pipeline.files import tables
from ladderline.pipeline.files.tables import Column

quick = settings(max_examples=100, deadline=None, derandomize=True)
texts = st.text("'=+-@ \t\r\n\",a투\x00\x1b\x9b\u202e", max_size=6)


class Standing(msgspec.Struct, omit_defaults=True):
    player: str
    score: float
    floor: int | None = None


def test_a_table_lines_up_wide_letters_and_rounds_only_what_it_shows():
    rows = [Standing("투혼", 1523.456, 1400), Standing("[bold]x", 987.6)]
    assert tables.table_rows(rows, ["player", Column("score", "points", ".0f"), "floor"]) == [
        "player   points  floor",
        "투혼       1523   1400",
        "[bold]x     988      -",
    ]


def test_json_and_csv_keep_every_digit():
    rows = [{"x": np.float64(0.1) + 0.2, "n": np.int64(-3), "none": float("nan"), "on": np.True_}]
    assert json.loads(tables.json_rows(rows)) == [{"x": 0.1 + 0.2, "n": -3, "none": None, "on": True}]
    assert "".join(tables.csv_rows(rows)) == "x,n,none,on\n0.30000000000000004,-3,,true\n"


def test_no_rows_are_an_empty_list_or_a_header():
    assert json.loads(tables.json_rows([])) == []
    assert "".join(tables.csv_rows([], ["a", "b"])) == "a,b\n"


def test_a_table_shows_nested_values_as_text():
    row = {"gain": 0.123456, "advice": {"k": 24}, "arms": ["\x1b", True]}
    assert tables.table_rows([row])[1].split() == ["0.1235", "k=24", "\\x1b,", "yes"]


@pytest.mark.parametrize("text", ["<script>", "=SUM(A1)", "[bold]x", "{x}", "a/b", "투혼", "👩\u200d🔧"])
def test_ordinary_text_is_shown_as_it_is(text):
    assert tables.safe_text(text) == text


@quick
@given(texts)
def test_nothing_in_a_table_or_json_acts_on_a_terminal(text):
    document = tables.json_rows([{"x": text}])
    shown = "".join(tables.table_rows([{text: text}])) + document.replace("\n", "")
    assert not {"Cc", "Cf"} & set(map(unicodedata.category, shown))
    assert json.loads(document) == [{"x": text}]


@quick
@given(texts)
def test_no_csv_cell_starts_a_formula_and_the_guard_can_be_undone(text):
    written = "".join(tables.csv_lines(["a", "b"], [[text, -1.5]]))
    _, (cell, number) = csv.reader(io.StringIO(written, newline=""))
    assert not cell.lstrip().startswith(tuple("=+-@"))
    assert (tables.unguarded(cell), number) == (text, "-1.5")


def test_our_own_csv_reads_back_as_the_same_players(read):
    players = ["=SUM(A1)", "'=x", "'t Hooft", "-1", "@a,b", '"q"', "\x1b[31m", " x"]
    rows = [["2025-01-31", player, "y"] for player in players]
    assert (
        read("".join(tables.csv_lines(["date", "winner", "loser"], rows))).participants.player[::2] == players
    )
