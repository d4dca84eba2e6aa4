import json
import os
import zipfile

import pytest

import ladderline


@pytest.fixture
def saved(tmp_path):
    ladder = ladderline.Ladder("club", tier_width=50)
    ladder.record(
        [[{"id": "ann", "name": "Ånn", "stats": {"kills": 3}}, "bob"], ["cy"]], match_id="m", map="Arena"
    )
    ladder.record(["dee", "eve"])
    ladder.command("ban", players=["eve"])
    ladder.save(path := tmp_path / "club.ladder")
    return ladder, path


def test_a_loaded_ladder_has_its_settings_players_matches_and_commands(saved):
    ladder, path = saved
    loaded = ladderline.load(path)
    assert (loaded.name, loaded.settings, loaded.standings()) == ("club", ladder.settings, ladder.standings())
    with pytest.raises(ladderline.InputError, match="conflict"):
        loaded.record(["ann", "bob"], match_id="m")
    with pytest.raises(ladderline.InputError, match="banned"):
        loaded.record(["ann", "eve"])


def test_a_save_that_fails_leaves_the_old_file_and_no_other(saved, monkeypatch):
    ladder, path = saved
    before = path.read_bytes()
    ladder.record(["ann", "cy"])

    def full(_):
        raise OSError(28, "No space left on device")

    monkeypatch.setattr(os, "fsync", full)
    with pytest.raises(ladderline.Error, match="No space left"):
        ladder.save(path)
    assert (path.read_bytes(), list(path.parent.iterdir())) == (before, [path])


def test_a_newer_format_is_refused(saved):
    with zipfile.ZipFile(saved[1]) as archive:
        head = json.loads(archive.read("ladder.json"))
    with zipfile.ZipFile(saved[1], "w") as archive:
        archive.writestr("ladder.json", json.dumps({"format": head["format"] + 1, "engine": head["engine"]}))
    with pytest.raises(ladderline.InputError, match="newer Ladderline"):
        ladderline.load(saved[1])


def test_damage_anywhere_is_refused_or_harmless(saved):
    ladder, path = saved
    whole, expected, refused = path.read_bytes(), ladder.standings(), 0
    flipped = (whole[:at] + bytes([whole[at] ^ 0x55]) + whole[at + 1 :] for at in range(0, len(whole), 7))
    for damaged in (b"", b"winner,loser\n", whole[: len(whole) // 2], *flipped):
        path.write_bytes(damaged)
        try:
            assert ladderline.load(path).standings() == expected
        except ladderline.InputError:
            refused += 1
    assert refused > len(whole) / 14
