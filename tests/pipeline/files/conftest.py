from collections import defaultdict

import pytest

from ladderline.pipeline.files.histories import read_history
from ladderline.pipeline.files.options import ReadOptions


@pytest.fixture
def notes():
    return []


@pytest.fixture
def save(tmp_path, monkeypatch):
    """Saves text or bytes in the working directory, so that messages hold a short name."""
    monkeypatch.chdir(tmp_path)

    def save(content, name="a.csv"):
        (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
        return name

    return save


@pytest.fixture
def read(save, notes):
    """Reads each content as a file: a.csv, b.csv and so on."""

    def read(*contents, **options):
        paths = [save(content, f"{letter}.csv") for content, letter in zip(contents, "abc", strict=False)]
        return read_history(paths, ReadOptions(**options), notes.append)

    return read


@pytest.fixture
def matches(read):
    """The same, as events, which can be compared."""
    return lambda *contents, **options: list(read(*contents, **options).events("x"))


@pytest.fixture
def told(read):
    """Each match in short, the best side first: "a+b>c=d". A line-up is in alphabetical order."""

    def tell(match):
        places = defaultdict(list)
        for side in match.sides:
            places[side.rank or -side.score].append("+".join(sorted(player.id for player in side.players)))
        return ">".join("=".join(sorted(places[place])) for place in sorted(places))

    return lambda *contents, **options: list(map(tell, read(*contents, **options).events("x")))
