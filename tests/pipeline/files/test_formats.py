import csv
import gzip
import io
import json
from datetime import UTC, date, datetime
from decimal import Decimal

import openpyxl
import pandas
import polars
import pyarrow as pa
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pyarrow import parquet

from ladderline.pipeline.files import delimited, source
from ladderline.pipeline.files.histories import read_history
from ladderline.schemas.errors import InputError

HEADER = ["Date", "Player 1", "Player 2", "Result", "Map", "Importance"]
ROWS = [
    [date(2025, 1, 30), 101, "José", 1, "투혼", 1.125],
    [date(2025, 1, 31), 102, "Ann Lee", 0.5, None, None],
]
CSV = f"{','.join(HEADER)}\n2025-01-30,101,José,1,투혼,1.125\n2025-01-31,102,Ann Lee,0.5,,\n"
RECORDS = [dict(zip(HEADER, row, strict=True)) for row in ROWS]


def workbook(**sheets):
    book = openpyxl.Workbook()
    book.remove(book.active)
    for title, rows in sheets.items():
        sheet = book.create_sheet(title)
        for row in rows:
            sheet.append(row)
    book.save(saved := io.BytesIO())
    return saved.getvalue()


def as_parquet(table):
    parquet.write_table(table, saved := io.BytesIO(), row_group_size=1)
    return saved.getvalue()


SAVED_AS = {
    "gzip": gzip.compress(CSV.encode()),
    "tabs": CSV.replace(",", "\t"),
    "semicolons and a decimal comma": CSV.replace(",", ";").replace(".", ","),
    "spaces and quotes": CSV.replace(",", ", ").replace("Ann Lee", '"Ann Lee"'),
    "a byte-order mark and CRLF": "\ufeff" + CSV.replace("\n", "\r\n"),
    "CR": CSV.replace("\n", "\r"),
    "UTF-16": CSV.encode("utf-16"),
    "a title": "sep=,\nResults; by date, map\n\n" + CSV,
    "a wrapped header": CSV.replace("Player 1", '"Player\n1"'),
    "empty rows": CSV.replace("\n", "\n\n,,,,,\n  \n"),
    "short rows": CSV.replace("0.5,,", "0.5"),
    "a repeated header": CSV + ",".join(HEADER),
    "unseen differences": CSV.replace("é", "e\u0301").replace("Ann ", "Ann\xa0"),
    "ids as floats": CSV.replace("101", "101.0").replace("102", "1.02E+02"),
    "JSON Lines": "\n\n".join(json.dumps(record, default=str) for record in RECORDS),
    "a JSON array": json.dumps(RECORDS, default=str, indent=2),
    "xlsx": workbook(Notes=[["Rules"]], Games=[["Results"], [], *([None, *r] for r in [HEADER, *ROWS])]),
    "Parquet": as_parquet(pa.Table.from_pylist(RECORDS)),
}


@pytest.mark.parametrize("form", SAVED_AS)
def test_every_way_of_saving_gives_the_same_matches_and_ids(matches, form):
    expected = matches(CSV)
    assert [match.importance for match in expected] == [1.125, None]
    assert matches(SAVED_AS[form]) == expected


def test_parquet_times_keep_their_zone(read):
    moment = datetime(2025, 1, 31, 18, tzinfo=UTC)
    times = pa.array([moment], pa.timestamp("ns", "Asia/Seoul"))
    table = pa.table({"date": times, "winner": ["x"], "loser": ["y"], "map": [None]})
    assert read(as_parquet(table), time_zone="-05:00").played_at.tolist() == [moment.timestamp() * 1e6]


@pytest.mark.parametrize("make", [pa.Table.from_pylist, pandas.DataFrame, polars.DataFrame, list])
def test_a_table_in_memory_is_read_as_its_file_is(matches, make):
    assert list(read_history([make(RECORDS)]).events("x")) == matches(CSV)


def test_categories_in_memory_are_their_text():
    columns = {"winner": ["x", "y"], "loser": ["y", "z"]}
    for table in (
        pandas.DataFrame(columns, dtype="category"),
        polars.DataFrame(columns).cast(polars.Categorical),
    ):
        assert read_history([table]).participants.player == ["x", "y", "y", "z"]


STEAM = [76561198000000001, 76561198000000002]


@pytest.mark.parametrize(
    ("ids", "expected"),
    [
        (pa.array(STEAM), list(map(str, STEAM))),
        (pa.array(map(Decimal, STEAM), pa.decimal128(20, 2)), list(map(str, STEAM))),
        (pa.array([b"a", "é".encode()]), ["a", "é"]),
        (pa.array([b"\xff\x00", b"\x01\x02"], pa.binary(2)), ["ff00", "0102"]),
        (pa.array([{"id": "a", "tags": [1]}, {"id": "b", "tags": []}]), ["a", "b"]),
    ],
    ids=["whole", "decimal", "text as bytes", "bytes", "struct"],
)
def test_parquet_ids_stay_exact_beside_columns_that_are_not_used(read, ids, expected):
    unused = {"moves": [[1, 2]], "meta": [{"deep": {"x": 1}}]}
    table = pa.table({**unused, "date": ["2025-01-31"], "winner": ids[:1], "loser": ids[1:]})
    assert read(as_parquet(table)).participants.player == expected


def test_lists_of_players_are_read_from_parquet(read):
    table = pa.table({"date": ["2025-01-31"], "winners": [[1, 2]], "losers": [[3]]})
    assert read(as_parquet(table)).participants.player == ["1", "2", "3"]


@pytest.mark.parametrize(
    "content",
    [
        workbook(Games=[["date", "winner", "loser"], ["2025-01-31", *STEAM]]),
        as_parquet(pa.table({"winner": [float(STEAM[0])], "loser": [1.0]})),
        as_parquet(pa.table({"winner": pa.array([123456789.0], pa.float32()), "loser": [1.0]})),
    ],
    ids=["xlsx", "double", "float"],
)
def test_an_id_that_has_lost_digits_is_refused_and_never_skipped(read, content):
    with pytest.raises(InputError, match="store ids as text"):
        read(content, skip_bad_rows=True)


def edited(content, edit):
    edit(book := openpyxl.load_workbook(io.BytesIO(content)))
    book.save(saved := io.BytesIO())
    return saved.getvalue()


def test_a_hidden_sheet_is_read_only_if_it_is_named(read):
    both = workbook(Games=[HEADER[:4], ROWS[0][:4]], Old=[HEADER, ROWS[1]])
    book = edited(both, lambda book: setattr(book["Old"], "sheet_state", "hidden"))
    assert [read(book, sheet=sheet).participants.player[0] for sheet in (None, "old")] == ["101", "102"]


@pytest.mark.parametrize(("value", "style"), [(-1e20, "yyyy-mm-dd"), (1e12, "[h]:mm:ss"), (-2e11, "[h]:mm")])
def test_an_extreme_value_in_a_cell_is_bad_input(read, capfd, value, style):
    plain = workbook(Games=[HEADER, [value, *ROWS[0][1:]]])
    with pytest.raises(InputError, match="too large for its format"):
        read(edited(plain, lambda book: setattr(book["Games"]["A2"], "number_format", style)))
    assert not capfd.readouterr().err


def test_a_legacy_encoding_is_named_and_never_guessed(read):
    korean = CSV.replace("José", "Jo").encode("cp949")
    with pytest.raises(InputError, match=r"line 2: not UTF-8 text.* --encoding"):
        read(korean)
    assert read(korean, encoding="cp949").map[0] == "투혼"


def test_two_sheets_that_fit_need_a_choice(read):
    book = workbook(Spring=[HEADER, ROWS[0]], Autumn=[HEADER, ROWS[1]])
    with pytest.raises(InputError, match="--sheet"):
        read(book)
    assert read(book, sheet="autumn").participants.player[::2] == ["102"]


def test_a_workbooks_bad_row_has_the_number_that_the_sheet_shows(read):
    with pytest.raises(InputError, match="row 4: Result"):
        read(workbook(Games=[[], HEADER, ROWS[0], [*ROWS[1][:3], "?!"]]))


BROKEN = {
    "the file is empty": b" \n",
    "gzip data is damaged": SAVED_AS["gzip"][:-9],
    "not a workbook": SAVED_AS["xlsx"][:-200],
    "not a Parquet file": SAVED_AS["Parquet"][:-20],
    "not a workbook that can be read": SAVED_AS["xlsx"][:100] + SAVED_AS["xlsx"][105:],
    "old .xls": b"\xd0\xcf\x11\xe0",
    "line 2: a double quote is left open": CSV.replace("1.125", '"1.125'),
    "line 3: 7 cells, but the header has 6": CSV.replace("Ann Lee", "Lee, Ann").replace(",,", ",m,1"),
    "line 4: Result": CSV.replace("투혼", '"투\n혼"').replace("0.5", "7"),
    "line 4: not one JSON object": SAVED_AS["JSON Lines"] + '\n{"Date": ',
    "nested too deeply": '{"a":' + "[" * 100_000,
    "a spreadsheet has rounded": CSV.replace("101", "1.23457E+17"),
    "no header ends": "x" * 300_000,
}


@pytest.mark.parametrize("cause", BROKEN)
def test_a_broken_file_is_refused_with_its_cause(read, cause):
    with pytest.raises(InputError, match=f"^a.csv.*{cause}"):
        read(BROKEN[cause])


@pytest.mark.parametrize(
    ("limit", "value", "content", "message"),
    [
        ("FILE_BYTES", 50, CSV, "more than 50 bytes"),
        ("FILE_BYTES", 9_000, gzip.compress(b"\n" * 10_000), "once decompressed"),
        ("FILE_BYTES", 9_000, SAVED_AS["xlsx"], "once decompressed"),
        ("GZIP_ANY_RATIO_BYTES", 9_000, gzip.compress(b"\n" * 1_000_000), "once decompressed"),
        ("FILE_BYTES", 9_000, CSV + "\n" * 2_000, "more than 9,000 cells"),
        ("ROWS", 1, CSV, "more than 1 lines"),
        ("ROWS", 1, SAVED_AS["Parquet"], "more than 1 rows"),
        ("COLUMNS", 5, SAVED_AS["JSON Lines"], "more than 5 distinct keys"),
    ],
    ids=range(8),
)
def test_a_file_past_a_limit_is_refused(read, monkeypatch, limit, value, content, message):
    monkeypatch.setattr(source, limit, value)
    with pytest.raises(InputError, match=message):
        read(content)


def test_a_stray_cell_in_the_far_corner_is_refused_before_the_sheet_is_laid_out(read):
    book = openpyxl.Workbook()
    book.active["A1"] = book.active["XFD1048576"] = "x"
    book.save(saved := io.BytesIO())
    with pytest.raises(InputError, match="1,048,576 rows by 16,384 columns"):
        read(saved.getvalue())


cells = st.text(',"\n\r a투', max_size=4).map(lambda text: '"' + text.replace('"', '""') + '"')
cells = cells | cells.map(" ".__add__) | st.text(" a투", max_size=3) | st.just('5" a')
rows = st.lists(cells, min_size=1, max_size=4).map(",".join)


@settings(max_examples=300, deadline=None, derandomize=True)
@given(st.lists(rows, min_size=1, max_size=5), st.sampled_from(["\n", "\r\n", "\r", "\n\n"]))
def test_cells_and_their_lines_are_what_the_standard_library_reads(body, line_end):
    text = line_end.join(["x,y,z", *body])
    reader, expected, line = csv.reader(io.StringIO(text, newline=""), skipinitialspace=True), [], 1
    for row in reader:
        if line > 1 and any(map(str.strip, row)):
            expected.append(
                (line, [cell.strip() for cell in [*row, "", ""][:3]], any(map(str.strip, row[3:])))
            )
        line = reader.line_num + 1
    sheet = delimited.open_delimited("a", text.encode(), lambda row: "x" in row, print)
    lines, columns, faults = sheet.load([0, 1, 2])
    found = [(line, [c[row].strip() for c in columns], line in faults) for row, line in enumerate(lines)]
    assert [row for row in found if any(row[1]) or row[2]] == expected


def test_a_large_file_keeps_its_ids_and_names_its_bad_line(read):
    text = "id,date,winner,loser\n" + "".join(
        f"match-number-{n},2025-01-31,x{n % 7},y\n" for n in range(40_000)
    )
    history = read(text)
    assert (history.match_id[-1], history.participants.player[-2]) == ("match-number-39999", f"x{39_999 % 7}")
    with pytest.raises(InputError, match='line 40002: player "y" plays against themself'):
        read(text + "last,2025-01-31,y,y")


@pytest.mark.parametrize("count", [127, 128, 255, 256, 257])
def test_names_stay_apart_where_their_numbers_outgrow_a_byte(read, count):
    rows = [(f"w{n // 2}", f"l{n // 2}", n // 2 + 1, 0) for n in range(2 * count)]
    each = read("\n".join(["p1,p2,score1,score2", *(",".join(map(str, row)) for row in rows)])).participants
    assert each.player == [name for row in rows for name in row[:2]]
    assert each.score.tolist() == [score for row in rows for score in row[2:]]


def test_every_row_may_be_shorter_or_longer_than_the_header(told, read, notes):
    assert told("winner,loser,map,notes\na,b\nb,c\nc,d,Mesa") == ["a>b", "b>c", "c>d"]
    assert "3 rows shorter than the header" in notes[0]
    assert read("winner,loser,map,notes\na,b\nb,c\nc,d,Mesa").map == ["", "", "Mesa"]
    assert told("winner,loser\na,b,\nb,c,\nc,d") == ["a>b", "b>c", "c>d"]
    with pytest.raises(InputError, match="line 3: 3 cells, but the header has 2"):
        told("winner,loser\na,b,\nLee, Ann,c\nc,d,")


def test_a_last_row_that_is_cut_before_its_players_is_pointed_out(told, notes):
    assert told("event,winner,loser\nOpen,a,b\nOp") == ["a>b"]
    assert "1 row shorter than the header" in notes[0]
