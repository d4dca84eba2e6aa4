import random

import networkx

import ladderline


def test_an_edge_counts_the_matches_in_which_two_players_were_opponents(tmp_path):
    ladder = ladderline.Ladder()
    assert len(ladder.match_graph()) == 0
    ladder.record([["a", "b"], ["c", "d"]])
    ladder.record(["a", "c", "e"])
    ladder.record(["b", "e"], rated=False)
    graph = ladder.match_graph()
    weights = {"".join(sorted(pair)): weight for *pair, weight in graph.edges(data="weight")}
    assert weights == {"ac": 2, "ad": 1, "bc": 1, "bd": 1, "ae": 1, "ce": 1}
    assert graph.nodes["a"]["rating"] == ladder.player("a").rating
    networkx.write_graphml(graph, tmp_path / "graph.xml")


def test_a_group_that_keeps_to_itself_is_an_island_and_anchors_have_the_highest_page_rank():
    choose, rows = random.Random(1), []
    for number in range(1_500):
        group, size = ("far", 12) if number % 5 == 0 else ("main", 38)
        winner, loser = (f"{group}{n}" for n in choose.sample(range(size), 2))
        rows.append({"played_at": "2024-01-01", "winner": winner, "loser": loser})
    graph = ladderline.rate(rows, rematch_cap=1e6).match_graph()
    assert dict(graph.nodes(data="island")) == {player: int(player.startswith("far")) for player in graph}
    ranks = networkx.pagerank(graph, tol=1e-12)
    assert {player for player, anchor in graph.nodes(data="anchor") if anchor} == set(
        sorted(ranks, key=ranks.get)[-5:]
    )
