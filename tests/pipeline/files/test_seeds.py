import pytest

from ladderline.pipeline.files import tables
from ladderline.pipeline.files.options import ReadOptions
from ladderline.pipeline.files.seeds import read_seeds
from ladderline.schemas.errors import InputError
from ladderline.schemas.events import SeededPlayer

IDS = ["=SUM(A1)", "'@x", " spaced ", "e\u0301", "007", "1.0", "NA", "a\rb"]
STANDINGS = [
    {
        "player": player,
        "name": None,
        "score": 1400.5,
        "tier": 14,
        "floor": -100,
        "skill": 1.125,
        "deviation": 0.5,
    }
    for player in IDS
]


@pytest.mark.parametrize(
    "text",
    [
        "".join(tables.csv_rows(STANDINGS)),
        tables.json_rows(STANDINGS),
        '{"type":"match","sides":[]}\n'
        + "".join(tables.json_rows([{"type": "standing"} | row])[2:-2] for row in STANDINGS),
    ],
    ids=["csv", "json", "export"],
)
def test_standings_seed_exactly_their_players_from_their_skill(save, text):
    assert read_seeds(save(text)) == [SeededPlayer(player, 1.125, 1, None, -100) for player in IDS]


def test_a_clubs_rating_list_is_read_and_unrated_players_are_counted(save, notes):
    path = save("Club ratings\nID;Name;Elo;RD\n7;Ann;1.850,5;60\n\n8;Bob;1.500;\n9;Cy;;\n")
    assert read_seeds(path, note=notes.append) == [
        SeededPlayer("7", 1850.5, 60, "Ann"),
        SeededPlayer("8", 1500, None, "Bob"),
    ]
    assert "a.csv: skipped 1 row with no rating (line 6)" in notes


def test_an_option_maps_other_headers(save):
    options = ReadOptions(columns={"player": "Spieler", "rating": "DWZ"})
    assert read_seeds(save("Spieler,DWZ\nAnn,1700"), options) == [SeededPlayer("Ann", 1700)]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("player,wins\nAnn,3", "--column rating=HEADER"),
        ("player,elo\nAnn,1500\nAnn,1600", 'line 3: player "Ann" is also at line 2'),
        ("player,elo\n,1500", "line 2: player is empty"),
        ("player,elo\nAnn,high", 'line 2: elo "high" is not a number'),
        ("player,elo\nAnn,99999", "not from -20,000 to 20,000"),
        ("player,elo,deviation\nAnn,1500,0", "not from 1 to 1,000"),
        ("player,elo,floor\nAnn,1500,1400.5", "not a whole number"),
        ('{"type":"match","sides":[1]}', 'no line of type "standing"'),
    ],
)
def test_a_bad_seed_is_named(save, text, message):
    with pytest.raises(InputError, match=message):
        read_seeds(save(text))
