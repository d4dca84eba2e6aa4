"""The examples in the manual and the README run as they are written."""

import re
import shutil
from pathlib import Path

import pytest

from tests.support.operating import rated  # noqa: F401

# ruff: noqa: F811

ROOT = Path(__file__).parents[3]


@pytest.mark.parametrize("page", ["docs/how-to/library.md", "README.md"])
def test_the_librarys_examples_run(page, rated, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    shutil.copy(rated.config_path, "ladderline.toml")
    rows = (f"2024-{1 + n // 28:02}-{1 + n % 28:02},p{n % 7},p{7 + n % 5}" for n in range(200))
    Path("matches.csv").write_text("\n".join(["played_at,winner,loser", *rows]))
    examples = re.findall(r"```python\n(.*?)```", (ROOT / page).read_text("utf-8"), re.DOTALL)
    assert any("import ladderline" in example for example in examples)
    exec(compile("\n".join(examples), page, "exec"), {})
