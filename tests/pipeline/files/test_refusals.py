"""No result is made up, and every option that a refusal suggests works."""

import re
import shlex
from pathlib import Path

import pytest

from ladderline.schemas.errors import InputError
from tests.pipeline.files.test_formats import workbook

CASES = Path(__file__).with_name("cases")


def case(name):
    return (CASES / f"{name}.csv").read_text()


def lines(text):
    return text.replace("|", "\n")


def suggested(message):
    """Each way out in a message, as a shell would pass it on."""
    for way in re.split(r", or (?=--)", message.rpartition("; give ")[2]):
        words, options = shlex.split(re.sub(r" (?:if|for|to) .*", "", way)), {"columns": {}}
        while words:
            name = words.pop(0).removeprefix("--").replace("-", "_")
            if name == "column":
                options["columns"].update([words.pop(0).split("=", 1)])
            else:
                options[name] = True if name == "skip_bad_rows" else words.pop(0)
        yield options


@pytest.fixture
def ways_out(told):
    """A file's refusal, and what it gives under each suggestion."""

    def ways_out(content):
        with pytest.raises(InputError) as refusal:
            told(content)
        message = str(refusal.value)
        return message, [" ".join(told(content, **options)) for options in suggested(message)]

    return ways_out


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("own-scores-often-equal", "ann+bo>cy+di ann+cy>bo+di bo+cy>ann+di"),
        ("place-with-suffix", "ann>bo>cy>di"),
        (
            "team-label-case",
            "Ann Lee+Bob Ray>Cy Dunn+Dee Fox Bob Ray+Eve Orr>Ann Lee+Cy Dunn Dee Fox+Eve Orr>Ann Lee+Cy Dunn",
        ),
    ],
)
def test_a_file_that_can_mean_only_one_thing_is_read(told, name, expected):
    assert " ".join(told(case(name))) == expected


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("match_id,player,team,score|1,a,Ｒｅｄ,5|1,b,red.,5|1,c,Team B,3|1,d,teamb,3", "a+b>c+d"),
        ("p1,p1_team,p2,p2_team,p3,p3_team,p4,p4_team,winner|a,Red,b,RED,c,Blue,d,blue.,red", "a+b>c+d"),
        ("date,game,player,score|2025-01-01,Go,a,5|2025-01-01,GO,b,7|2025-01-01,go.,c,3", "b>a>c"),
        ("p1,p2,winner|Ann,Bo,ann.|Ann,Bo,ＢＯ|Ann,Bo,Draw.", "Ann>Bo Bo>Ann Ann=Bo"),
        (
            "id,player,rank|1,a,1er|1,b,2ème|1,c,3º|1,d,第4名|1,e,5th place|1,f,6-7|1,g,６位|1,h,8등",
            "a>b>c>d>e>f=g>h",
        ),
        ("1着,2着,3着|a,b,c", "a>b>c"),
        ("Game,Al,Bo,Cy|1,2nd,1st,3rd|2,1位,,2位", "Bo>Al>Cy Al>Cy"),
        ("p1,p2,p3,result1,result2,result3|a,b,c,2着,1着,3着", "b>a>c"),
        ("Game,Al,Bo,Cy,Di|1,10,10.0,6,6|2,４,10,4,1E+01", "Al+Bo>Cy+Di Bo+Di>Al+Cy"),
        ("home,away,home_score,away_score|a,b,2,1|c,d,0,3|a,d,0,0", "a>b d>c a=d"),
        ("home,away,home_score,away_score,HTR,home_win|a,b,2,1,A,1|c,d,0,3,D,0|a,d,1,1,H,0", "a>b d>c a=d"),
        ("Player,Opponent,Won,Score|a,b,yes,2-1|a,c,no,1-1|b,c,no,0-1", "a>b a=c c>b"),
        ("id,player,rank,score|1,a,1,9|1,b,2,5|1,c,,1|1,d,,3", "a>b>d>c"),
        ("team1,team2,toss_winner,winner,win_by_runs|a,b,b,a,20|c,a,c,a,0", "a>b a>c"),
        ("p1,p2,score1,score2,Match Winner|a,b,2,1,a|c,d,0,2,d|a,d,1,1,", "a>b d>c a=d"),
        ("p1,p2,winner,score1,score2|a,b,0,2,1|c,d,1,0,2|a,d,0,0,0", "a>b d>c a>d"),
        ("date,p1,p2,winner|2025-01-01,a,b,a|2025-01-02,a,,|Last updated in May,,,", "a>b"),
    ],
)
def test_spellings_and_columns_that_mean_nothing_change_nothing(told, text, expected):
    assert " ".join(told(lines(text))) == expected


@pytest.mark.parametrize(
    ("text", "column", "expected"),
    [
        (case("winner-column-ignored"), "set winner", "ann>bo di>cy ann>di cy>bo di>bo"),
        ("p1,p2,Match Winner,score1,score2|a,b,a,2,1|c,d,d,0,2|a,d,a,0,0", "Match Winner", "a>b d>c a>d"),
        ("p1,p2,Kazanan,score1,score2|a,b,a,2,1|c,e,e,0,2|b,e,b,2,0|a,e,e,1,1", "Kazanan", "a>b e>c b>e e>a"),
        ("p1,p2,score1,score2,Loser|a,b,72,75,b|c,d,80,71,c", "Loser", "a>b d>c"),
        ("p1,p2,score1,score2,Game Winner|a,b,72,75,Player 1|c,d,80,71,Player 2", "Game Winner", "a>b d>c"),
        ("home,away,home_score,away_score,status|a,b,2,1,final|a,d,0,0,scheduled", "status", "a>b"),
        ("p1,p2,P1 Points,P2 Points,P1 Sets,P2 Sets|a,b,40,44,3,2|a,c,33,9,3,0", "P1 Sets", "a>b a>c"),
        (
            "p1,p2,score1,score2,Voittaja|" + "a,b,2,1,a|" * 19 + "a,c,2,0,c",
            "Voittaja",
            " ".join(["a>b"] * 19),
        ),
        ("Player,Opponent,W/L,Score|a,b,W,21-15|a,c,L,21-12", "W/L", "a>b c>a"),
        ("Player,Opponent,Won?,Score|a,b,Yes,6-1 6-2|a,c,No,6-3 6-3", "Won?", "a>b c>a"),
        ("p1,p2,score1,score2,WL|a,b,2,1,W|a,c,0,0,L|b,c,1,1,D", "WL", "a>b c>a b=c"),
        ("winner,loser,notes|a,b,|b,c,draw", "notes", "a>b b=c"),
        ("match_id,player,score,Has Won|1,a,5,yes|1,b,5,no|2,a,1,no|2,b,2,yes", "Has Won", "a>b b>a"),
        ("match_id,player,rank,winner|1,a,1,b|1,b,2,b", "winner", "b>a"),
        ("match_id,player,score,Standing|1,a,70,1|1,b,72,2|1,c,75,3", "Standing", "a>b>c"),
        ("p1,s1,p2,s2,p3,s3,Sieger|a,5,b,5,c,1,b|a,1,b,2,c,3,c", "Sieger", "b>a>c c>b>a"),
    ],
)
def test_an_unused_column_that_contradicts_the_results_is_named(ways_out, text, column, expected):
    message, readings = ways_out(lines(text))
    assert f'"{column}"' in message
    assert readings[0] == expected
    assert len(set(readings)) > 1


def test_a_code_in_any_language_is_noticed_once_it_has_followed_many_results(ways_out):
    rows = "".join(f"a,b,{n % 2},{1 - n % 2},{'xz'[n % 2]}y\n" for n in range(20))
    message, _ = ways_out(f"p1,p2,score1,score2,Tulos\n{rows}a,b,1,1,xy\na,b,1,1,zy")
    assert 'line 22: the column "Tulos"' in message


@pytest.mark.parametrize(
    ("text", "skipped", "drawn"),
    [
        ("p1,p2,score1,score2|a,b,2,1|a,c,-1,-1|b,c,0,-1", "a>b b>c", "a>b a=c b>c"),
        ("p1,p2,score1,score2|a,b,21,11|a,c,0,0", "a>b", "a>b a=c"),
        ("p1,p2,score|a,b,3-1|a,c,0-0|b,c,2-3|b,a,3-0", "a>b c>b b>a", "a>b a=c c>b b>a"),
        ("white,black,result|a,b,½-½|a,c,0-0", "a=b", "a=b a=c"),
        ("winner,loser,winner_score,loser_score|a,b,3,1|a,c,0,0", "a>b", "a>b a=c"),
        ("p1,p2,p1_won,p2_won|a,b,1,0|a,c,0,0", "a>b", "a>b a=c"),
        ("match_id,player,win|1,a,1|1,b,0|2,a,0|2,c,0", "a>b", "a>b a=c"),
        ("Date,Al,Bo,Cy|2025-01-01,50,30,10|2025-01-02,0,0,0", "Al>Bo>Cy", "Al>Bo>Cy Al=Bo=Cy"),
    ],
)
def test_a_match_that_nobody_won_or_scored_in_is_a_draw_only_by_an_option(ways_out, text, skipped, drawn):
    message, readings = ways_out(lines(text))
    assert "nobody won or scored" in message
    assert readings[:2] == [skipped, drawn]


TEAMS = "match_id,player,team,score|1,a,X,5|1,b,X,5|1,c,Y,3|1,d,Y,3|2,a,X,1|2,d,X,1|2,b,Y,3|2,c,Y,3|"


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (case("scores-cell-cannot-be-dropped"), ["ann>bo bo>ann=cy cy>bo ann>cy"]),
        ("Heim,Gast,Tore,Gegentore|a,b,1,2|b,c,3,0", ["b>a b>c"]),
        ("Local,Visitante,Marcador|a,b,2-1|b,c,1-1", ["a>b b=c"]),
        ("Erster,Zweiter,Dritter|a,b,c|c,a,b", ["a>b>c c>a>b"]),
        ("Partie,Spielerin,Punkte|1,a,30|1,b,20|1,c,50|2,a,10|2,c,5", ["c>a>b a>c"]),
        ("Date,Player,Score|2025-01-30,a,3|2025-01-30,b,5|2025-01-31,a,9|2025-01-31,c,1", ["b>a a>c"]),
        ("Partida,Jugador,Equipo,Fin|1,a,U,W|1,b,U,W|1,c,V,L|1,d,V,L|2,a,U,L|2,c,V,W", ["a+b>c+d c>a"]),
        ("p1,p2,p3,score1,score2,score3,1st,2nd,3rd|a,b,c,3,2,1,c,b,a", ["a>b>c", "c>b>a"]),
        ("p1,p2,result,Result|a,b,1,0", ["a>b", "b>a"]),
        (
            "Track,Position,Driver,Grid,Laps|U,1,a,2,57|U,2,b,1,57|U,3,c,3,5|V,1,c,2,50|V,2,a,1,50|V,3,b,3,50",
            ["a>b>c c>a>b"],
        ),
        ("Red,Blue,Winner|a,b,1|a,b,2", ["a>b b>a"]),
        ("p1,p2,winner|a,b,1|a,c,0", ["a>b c>a", "b>a a>c"]),
        ("date,winner,loser|01/02/2025,a,b|02/01/2025,b,a|soon,a,c", ["b>a a>b", "a>b b>a"]),
        (TEAMS + "3,a,X,9|3,c,X,2|3,b,Y,7|3,d,Y,7", ["a+b>c+d b+c>a+d", "a+b>c+d b+c>a+d b+d>a+c"]),
        (TEAMS + "3,a,Xx,9|3,c,X,9|3,b,Y,7|3,d,Y,7", ["a+b>c+d b+c>a+d", "a+b>c+d b+c>a+d a=c>b+d"]),
    ],
)
def test_a_refusal_suggests_the_options_that_read_the_file(ways_out, text, expected):
    assert ways_out(lines(text))[1][: len(expected)] == expected


@pytest.mark.parametrize("name", ["score", "Scores", "scores", "#3"])
def test_a_column_is_left_out_by_its_field_its_header_or_its_number(told, name):
    assert len(told(case("scores-cell-cannot-be-dropped"), columns={name: ""})) == 4


@pytest.mark.parametrize(
    ("text", "header", "expected"),
    [
        (case("no-header-finish-order"), ",date,1st,2nd,3rd,4th", "ann>bo>cy>di"),
        ("ann,bo|bo,cy|cy,ann", "winner,loser", "ann>bo"),
        ("2025-01-30,ann,bo,1,3|2025-01-31,bo,cy,0,2", "date,player_a,player_b,score_a,score_b", "bo>ann"),
        ("30/01/2025;ann;bo;bo|31/01/2025;bo;cy;bo", "date;player_a;player_b;winner", "bo>ann"),
        ("1,ann,2|1,bo,1|1,cy,3|2,bo,1|2,ann,2", "match_id,player,rank", "bo>ann>cy"),
        (
            "ann,bo,cy,di,4,10|ann,cy,bo,di,3,10",
            "side_a_player1,side_a_player2,side_b_player1,side_b_player2,score_a,score_b",
            "cy+di>ann+bo",
        ),
    ],
)
def test_a_file_with_no_header_is_shown_the_line_to_add(told, text, header, expected):
    for columns in ({}, {"winner": "ann", "loser": "#1"}):
        with pytest.raises(InputError, match=f"there is no header.*: {header}$"):
            told(lines(text), columns=columns)
    assert told(f"{header}\n{lines(text)}")[0] == expected


def test_a_workbook_is_read_from_the_sheet_that_has_matches(told, notes):
    table = [["Player", "Rank", "Points", "Team"], ["a", 1, 3, "x"]]
    assert told(workbook(Table=table, Games=[["Winner", "Loser"], ["a", "b"]])) == ["a>b"]
    assert 'read the sheet "Games", not "Table"' in notes[0]


def test_a_workbooks_refusal_names_its_other_sheets(ways_out):
    broken, games = [["Date", "Winner", "Loser"], ["soon", "a", "b"]], [["Winner", "Loser"], ["b", "a"]]
    message, readings = ways_out(workbook(Plan=broken, Rules=[["Be kind"]], Games=games))
    assert 'in the sheet "Plan"; there is also "Rules", "Games"' in message
    assert readings == ["b>a"]


@pytest.mark.parametrize("spelling", ["{}", "{}.0"])
def test_a_column_of_the_winners_numbers_is_noticed_among_other_numbers(ways_out, spelling):
    rows = [(n, n + 1, 2, 1, n + 5, n) for n in range(3, 20)] + [(3, 4, 1, 1, 9, 4)]
    body = (",".join([*map(spelling.format, row[:2]), *map(str, row[2:])]) for row in rows)
    message, readings = ways_out("\n".join(["p1,p2,score1,score2,Age,Kazanan", *body]))
    assert 'line 19: the column "Kazanan"' in message
    assert readings[0].endswith(" 4>3")


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("id,player,score,winner|1,a,50,|1,b,50,x|1,c,20,|2,a,10,|2,b,40,x", "b>a>c b>a"),
        ("id,player,score,win|1,a,9,|1,b,5,yes|1,c,2,|2,a,1,|2,b,4,yes", "b>a>c b>a"),
        ("match_id,account_id,win,lose|7,11,1,0|7,12,1,0|7,13,0,1|7,14,0,1", "11+12>13+14"),
        ("match_id,team,nickname,result|1,X,a,1|1,X,b,1|1,Y,c,0|1,Y,d,0", "a+b>c+d"),
        ("Entrant 1,Entrant 2,Score|a,b,6-1 2-6 [7-10]", "b>a"),
        ("W,L|a,b", "a>b"),
        ('[{"match": {"winner": {"id": "a"}, "loser": {"id": "b"}}}]', "a>b"),
    ],
)
def test_marks_flags_and_wrappers_are_read_for_what_they_are(told, text, expected):
    assert " ".join(told(lines(text))) == expected


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("id,driver,position,points|1,a,1,10|1,b,2,0|1,c,3,0|1,d,,0", "line 5: position .* is no rank"),
        ("id,player,place,score|1,a,1,70|1,b,2,72|1,c,,40", "line 4: place .* is no rank"),
        ("id,player,place,score|1,a,1,5|1,b,,5", "line 3: place .* is no rank"),
        ("id,player,result,score|1,a,draw,5|1,b,loss,7|1,c,,1", "line 4: result .* is no result"),
        ("Game,Al,Bo,Cy,Winner|1,x,x,x,Al|2,x,,x,Cy", 'line 2: Winner "Al" won, but nobody played'),
        ("Game,Al,Bo,Cy,Di|1,9,8,7,abs|2,5,6,7,abs|3,4,2,3,9", 'line 2: .* "abs" is not a number'),
        ("Game,Al,Bo,Cy,Di|1,W,L,L,L|2,L,W,L,L|3,L,L,L,Wn", 'line 4: .* "Wn" is not win'),
        ("Player,W,L|a,12,3|b,7,8", "do not say who played"),
        ("home,away,score|a,b,02-Jan|a,c,0-2", "if a spreadsheet made it of a score"),
        ("home,away,result|a,b,02:01:00", "if a spreadsheet made it of a score"),
        ('{"items": [{"winner": "a", "loser": "b"}], "start": 0, "end": 1}', 'a list inside "items"'),
        ('{"data": {"sets": {"nodes": [{"winner": "a", "loser": "b"}]}}}', 'a list inside "sets.nodes"'),
    ],
)
def test_a_file_that_would_give_made_up_results_is_refused_with_the_cause(told, text, cause):
    with pytest.raises(InputError, match=cause):
        told(lines(text))


@pytest.mark.parametrize(
    "text",
    [
        "Round,Ann,Bo,Cy|Ann,,3,2|Bo,1,,3|Cy,3,0,",
        ",Ann,Bo,Cy,Total|Ann,-,3,2,5|Bo,1,-,3,4|Cy,3,0,-,3",
        "No,Name,Rtg,1,2,3,Pts|1,Ann,1900,X,1,½,1.5|2,Bo,1850,0,X,1,1|3,Cy,1700,½,0,X,0.5",
        "Rk.,Name,1.Rd,2.Rd,3.Rd|1,Ann,4w1,2b1,3w½|2,Bo,3b1,1w0,4b1|3,Cy,2w0,4b1,1b½|4,Di,1b0,3w0,2w0",
        "No,Name,Rd 1,Rd 2,Rd 3|1,Ann,W4,W2,D3|2,Bo,W3,L1,W4|3,Cy,L2,W4,D1|4,Di,L1,L3,L2",
    ],
)
def test_a_crosstable_is_refused_with_no_option_that_would_misread_it(told, text):
    with pytest.raises(InputError, match="a crosstable") as refusal:
        told(lines(text))
    assert "--" not in str(refusal.value)


SHEET = "Game,Al,Bo|Catan,10,8|Azul,65,72|Hive,7,3|"
ROUND = "1,A,a,{0}|1,A,b,{1}|1,B,c,{1}|1,B,d,{0}"


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        *((f"{SHEET}{label},82,83", ["Al>Bo Bo>Al Al>Bo"]) for label in ("Gesamt", "Total points", "")),
        (f"{SHEET}Summe,82,83|Siege,2,1", ["Al>Bo Bo>Al Al>Bo"]),
        ("Round,Board,Player,Result|" + ROUND.format(1, 0), ["a>b d>c", "a+d>b+c"]),
        ("Round,Tisch,Player,Place|" + ROUND.format(1, 2), ["a>b d>c", "a=d>b=c"]),
        ("Round,Group,Player,Score|1,A,a,5|1,A,b,3|1,B,c,9|1,B,d,1", ["a>b c>d", "c>a>b>d"]),
        (
            "Round,Court,Team,Player,Score|1,1,X,a,9|1,1,Y,b,3|1,2,X,c,2|1,2,Y,d,5",
            ["a>b d>c", "a+c>b+d"],
        ),
        ("Player,Colour,Opponent,Result|x,White,y,1-0|x,Black,z,0-1", ["x>y z>x"]),
        ("1st,2nd,3rd|a,b / c,|c,a,b", ["a>b+c c>a>b", "a>b / c c>a>b"]),
        ("p1,s1,p2,s2,p3,s3|a and b,5,c,3,,|a,1,b,2,c,3", ["a+b>c c>b>a", "a and b>c c>b>a"]),
        ("ID,Round,Player,Score|1,1,a,10|2,1,b,8|3,2,a,5|4,2,b,6", ["a>b b>a"]),
        ("Black,White,Result|a,b,W|a,c,L", ["b>a a>c", "a>b c>a"]),
    ],
)
def test_a_file_that_could_be_misread_is_settled_by_an_option(ways_out, text, expected):
    assert ways_out(lines(text))[1] == expected


def test_a_round_whose_players_name_their_opponents_is_no_free_for_all(told):
    with pytest.raises(InputError, match='"Opponent" pairs off the players'):
        told(lines("Round,Player,Opponent,Points|1,a,b,3|1,b,a,0|1,c,d,1|1,d,c,1"))


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("Game,Al,Bo|1,10,8|2,5,9|3,15,17", "Al>Bo Bo>Al Bo>Al"),
        ("Game,Al,Bo|Go,3,0|Go,0,4|Go,3,4", "Al>Bo Bo>Al Bo>Al"),
        ("Game,Player,Score|1,a,10|1,b,8|1,Total,18|2,a,4|2,b,9|2,Total,13", "a>b b>a"),
        ("Game,Al,Al total,Bo,Bo total|1,10,10,8,8|2,4,14,9,17", "Al>Bo Bo>Al"),
        ("Game,Al Score,Bo Score,Al Elo,Bo Elo|1,21,15,1516,1484|2,18,21,1499,1501", "Al>Bo Bo>Al"),
        (
            "p1,p2,p3,p4,s1,s2,s3,s4,p1 rank,p2 rank,p3 rank,p4 rank|"
            "a,b,c,d,9,9,6,6,1,2,3,4|a,b,c,d,5,9,9,5,4,1,2,3",
            "a>b>c>d b>c>d>a",
        ),
        ("Game,Player,Score|1,a,10|1,b,8|1,Sum,9", "a>Sum>b"),
        ("Race,Driver,Group,Place|1,a,EU,1|1,b,EU,2|1,c,KR,3|1,d,KR,4", "a>b>c>d"),
        ("Winner,Loser,Result|a,b,1-0|c,b,½-½|c,a,1/2 - 1/2", "a>b b=c a=c"),
        ("White,Black,Winner|x,y,B|x,z,W|y,z,D", "y>x x>z y=z"),
        ("Black,White,Result|x,y,B|x,z,W", "x>y z>x"),
        ('Winners,Losers|"a|b","c|d"|"a|c","b|d"', "a+b>c+d a+c>b+d"),
        ("p1,s1,p1 win,p2,s2,p2 win,p3,s3,p3 win|a,5,0,b,5,1,c,1,0|a,2,,b,6,x,c,3,", "b>a>c b>c>a"),
    ],
)
def test_what_only_looks_like_a_total_a_pod_or_a_win_is_read_as_written(told, text, expected):
    assert " ".join(told(lines(text))) == expected


def test_a_sponsors_tag_is_no_team_mate(ways_out, told):
    text = "Winner,Loser\nTSM | a,C9 | b\nTSM | c,C9 | d"
    assert ways_out(text)[1] == ["TSM+a>C9+b TSM+c>C9+d", "TSM | a>C9 | b TSM | c>C9 | d"]
    assert told("Winner,Loser\na | b,c | d\nb | c,d | a") == ["a+b>c+d", "b+c>a+d"]


def test_a_workbooks_empty_template_gives_way_to_the_sheet_with_matches(told):
    template, games = [["Date", "Winner", "Loser", "Map"]], [["Winner", "Loser"], ["a", "b"]]
    assert told(workbook(Template=template, Games=games)) == ["a>b"]


def test_players_who_each_have_a_score_are_not_offered_as_two_teams(told):
    with pytest.raises(InputError, match="player1,score1,player2") as refusal:
        told(lines("東,東点,南,南点,西,西点,北,北点|a,32,b,28,c,25,d,15|b,12,a,41,d,27,c,20"))
    assert "side_a" not in str(refusal.value)


def test_a_rare_pair_among_singles_is_pointed_out(told, notes):
    assert told(lines("Winner,Loser|a+e,c+f|a,c|a,b|d,c"))[0] == "a+e>c+f"
    assert '"a+e" is one name (give --team-separator + for teams)' in notes[0]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ('players,scores|"a, b, c","7, 10"', "does not list one for each player"),
        ("id,player,rank|1,a,0|1,b,1|2,a,1|2,b,2", "line 2: .* the best is 1"),
        ("id,player,rank,share|1,a,1,2|1,b,2,1", "is not from 0 to 1"),
        ("p1,p2,p1_won,p2_won|x,y,1,1", "both sides are marked as having won"),
        ("p1,p2,result,advantage|x,y,1,z", "is not a, b, empty or a player's name"),
    ],
)
def test_a_row_that_contradicts_itself_is_a_bad_row(told, text, cause):
    with pytest.raises(InputError, match=cause):
        told(lines(text))
