from datetime import UTC, datetime, timedelta

import pytest

from ladderline.pipeline.history import to_datetime
from ladderline.schemas.errors import InputError


@pytest.fixture
def times(read):
    def times(*texts, header="date", **options):
        rows = (f"x|y|1|{text}" for text in texts)
        history = read("\n".join([f"p1|p2|result|{header}", *rows]), **options)
        return [f"{to_datetime(micros):%Y-%m-%d %H:%M:%S}" for micros in history.played_at.tolist()]

    return times


@pytest.mark.parametrize(
    "text",
    [
        *("2024-01-31", "20240131", "20240131.0", "2.0240131E+07", "2024/1/31", "2024.01.31", "2024. 1. 31."),
        *(
            "2024년 1월 31일",
            "31.01.2024",
            "1/31/2024",
            "31/01/24",
            "Wed 31/01/2024",
            "31 Jan 2024",
            "31-Jan-24",
        ),
        *("Wednesday, January 31st, 2024", "45322"),
    ],
)
def test_a_day_in_any_spelling(times, text):
    assert times(text) == ["2024-01-31 00:00:00"]


@pytest.mark.parametrize(
    "text",
    [
        *("2024-01-31T18:00:00Z", "2024-01-31 18:00", "2024-02-01T03:00:00+09:00", "2024-01-31t18:00:00z"),
        *("2024-01-31 18:00:00 UTC", "2024-01-31 13:00:00 -0500", "1/31/2024 6:00 PM", "31.01.2024, 18:00"),
        *("Wed, 31 Jan 2024 18:00:00 GMT", "Wed Jan 31 2024 19:00:00 GMT+0100 (Central European Time)"),
        *("2024. 1. 31. 오후 6:00:00", "45322.75", "1706724000", "1706724000000", "20240131180000"),
    ],
)
def test_a_moment_in_any_spelling(times, text):
    assert times(text) == ["2024-01-31 18:00:00"]


def test_a_time_column_is_joined_to_the_date(times):
    rows = ("31/01/2024|12:30 AM", "20240201|9:05", "2024-02-02|", "2024-02-03|2024-02-03T10:00Z")
    expected = ["2024-01-31 00:30:00", "2024-02-01 09:05:00", "2024-02-02 00:00:00", "2024-02-03 10:00:00"]
    assert times(*rows, header="date|time") == expected


def test_one_date_settles_the_order_for_the_whole_file(times):
    assert times("01/02/2024", "13/02/2024")[0] == "2024-02-01 00:00:00"
    assert times("01/02/2024", "02/13/2024")[0] == "2024-01-02 00:00:00"
    assert times("Thu 01/02/2024", "Tue 13/02/2024")[0] == "2024-02-01 00:00:00"
    assert times("12/02/24", "13/02/24")[0] == "2024-02-12 00:00:00"


def test_dates_that_could_be_either_way_round_name_the_option(times):
    with pytest.raises(InputError, match=r'line 3: date "01/02/2024" could be .* --date-order dmy for day'):
        times("01/01/2024", "01/02/2024")
    assert times("01/02/2024", date_order="mdy") == ["2024-01-02 00:00:00"]
    assert times("24.01.02", date_order="ymd") == ["2024-01-02 00:00:00"]


def test_the_order_applies_to_named_months_too(times):
    assert times("24-Jan-02", date_order="ymd") == ["2024-01-02 00:00:00"]
    assert times("24-Jan-02", date_order="dmy") == ["2002-01-24 00:00:00"]


def test_a_time_zone_applies_only_to_times_that_name_none(times):
    found = times(
        "2024-01-01 12:00", "2024-07-01 12:00", "2024-08-01T12:00:00Z", time_zone="America/New_York"
    )
    assert found == ["2024-01-01 17:00:00", "2024-07-01 16:00:00", "2024-08-01 12:00:00"]
    assert times("2024-01-01 12:00", time_zone="+05:30") == ["2024-01-01 06:30:00"]
    with pytest.raises(InputError, match="--time-zone"):
        times("2024-01-01", time_zone="Atlantis")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "is empty"),
        ("30/02/2024", "not a day that exists"),
        ("2024-02-30T00:00:00Z", "not a day that exists"),
        ("01/14/2024", "when read day first"),
        ("0001-01-01T00:00:00Z", "before the year 1000"),
        *((text, "is not a date") for text in ("31 Jan", "Jan 2024", "2024", "12:30", "31 Jan 2024 6pm")),
        *((text, "is not a date") for text in ("2024-01-31 18:00 EST", "2024-01-31+09:00", "9" * 5000)),
    ],
    ids=lambda value: value[:24],
)
def test_nothing_about_a_date_is_guessed(times, text, message):
    with pytest.raises(InputError, match=f"line 4: .*{message}"):
        times("13/01/2024", "14/01/2024", text)


def test_a_match_more_than_a_day_ahead_is_refused_as_the_rater_would(times):
    soon, late = (f"{datetime.now(UTC) + timedelta(hours=hours):%FT%T}Z" for hours in (23, 25))
    assert len(times(soon)) == 1
    with pytest.raises(InputError, match="in the future"):
        times(late)


def test_a_unix_time_that_a_spreadsheet_rounded_is_read_if_it_still_tells_the_day(read, notes):
    text = "created_at,winner,loser\n{},a,b"
    assert read(text.format("1.50421E+12")).played_at.tolist() == [1_504_210_000_000_000]
    assert "rounded the times" in notes[0]
    with pytest.raises(InputError, match="rounded to over a day"):
        read(text.format("1.50E+12"))
