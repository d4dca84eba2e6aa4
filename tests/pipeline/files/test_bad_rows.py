from pathlib import Path

import pytest

from ladderline.schemas.errors import InputError

MIXED = """date,player_a,player_b,result
2025-01-39,a,b,1
2025-01-01,a,b,1
2025-01-02,a,a,1
2025-01-03,a,b,maybe
2025-01-04,a,,1
2025-01-05,Lee, Ann,b,1
2025-01-06,b,a,1
"""
GOOD = "2025-01-07,a,b,1\n"


def test_one_typo_is_named_with_the_way_past_it(told):
    text = (Path(__file__).with_name("cases") / "one-typo.csv").read_text()
    with pytest.raises(InputError, match=r'^a.csv, line 3: date "2026-03-39" .*--skip-bad-rows[^\n]*$'):
        told(text)
    assert told(text, skip_bad_rows=True) == ["p1>p2", "p1>p3", "p2=p3"]


def test_a_refusal_lists_the_rows_of_every_kind_of_fault_in_order(read):
    with pytest.raises(InputError) as refusal:
        read(MIXED + GOOD * 50)
    *listed, summary = str(refusal.value).splitlines()
    assert [line.split(":")[0] for line in listed] == [f"a.csv, line {n}" for n in (2, 4, 5, 6, 7)]
    assert "5 bad rows" in summary
    assert "--skip-bad-rows" in summary


def test_skipping_says_how_many_and_lists_twenty(told, notes):
    assert len(told(MIXED + "x,a,b,1\n" * 30 + GOOD * 313, skip_bad_rows=True)) == 315
    assert notes[20] == "a.csv: skipped 35 bad rows (the first 20 are listed), and so 35 of 350 matches"


@pytest.mark.parametrize(("bad", "good"), [(1, 0), (2, 1), (4, 4), (4, 35), (101, 900)])
def test_skipping_is_neither_done_nor_suggested_for_over_a_tenth_of_a_file(read, bad, good):
    text = "date,player_a,player_b,result\n" + "2025-01-39,a,b,1\n" * bad + GOOD * good
    with pytest.raises(InputError, match=f"would lose {bad} of {bad + good:,} matches"):
        read(text, skip_bad_rows=True)
    with pytest.raises(InputError) as refusal:
        read(text)
    assert "--skip-bad-rows" not in str(refusal.value)


def test_a_bad_row_takes_its_whole_match_with_it(told, notes):
    text = "match_id,player,rank\n1,a,1\n1,b,x\n1,c,3\n2,a,2\n2,b,1\n"
    assert told(text, skip_bad_rows=True) == ["b>a"]
    assert notes[1] == "a.csv: skipped 1 bad row, and so 1 of 2 matches"


@pytest.mark.parametrize(
    "text",
    [
        '{"date":"2025-01-31","winner":"a","loser":"b"}\n{"date":"20',
        '{"type":"match","ladder":"x","match_id":"1","played_at":"2025-01-31T00:00:00Z",'
        '"sides":[{"players":[{"id":"a"}],"rank":1},{"players":[{"id":"b"}],"rank":2}]}\n{"type',
        "id,date,winner,loser\n1,2025-01-31,a,b\n1,2025-01-31,b,a",
    ],
    ids=["rows", "events", "an id twice"],
)
def test_other_bad_lines_can_be_skipped_too(told, text):
    with pytest.raises(InputError, match="--skip-bad-rows"):
        told(text)
    assert told(text, skip_bad_rows=True) == ["a>b"]


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        ("x,a,b,1,0\ny,a,b,1,0", "would lose 2 of 2"),
        ("01/02/2025,a,b,1,0", "--date-order"),
        ('2025-01-31,a,b,"1,200",950', "--decimal"),
    ],
)
def test_what_is_wrong_with_the_whole_file_is_not_skipped(read, rows, message):
    with pytest.raises(InputError, match=message):
        read(f"date,p1,p2,score1,score2\n{rows}", skip_bad_rows=True)


@pytest.mark.parametrize(
    "text",
    [
        'date,players,winner\n2024-01-13,,a\n2024-01-14,"a, b",a',
        'date,players,scores\n2024-01-13,,"3, 4"\n2024-01-14,"a, b","6, 5"',
        "date,player1,player2,player3,winner\n2024-01-13,,,,a\n2024-01-14,a,b,,a",
    ],
)
def test_a_result_with_no_players_is_a_bad_row(told, text):
    with pytest.raises(InputError, match=r"line 2: .*(nobody played|no players)"):
        told(text)
    assert told(text, skip_bad_rows=True) == ["a>b"]


def test_a_row_in_which_nobody_played_is_not_passed_over_in_silence(told, notes):
    assert told("date,1st,2nd,3rd\n2024-01-13,-,-,-\n2024-01-14,a,b,") == ["a>b"]
    assert "a.csv: skipped 1 row in which nobody played (line 2)" in notes
