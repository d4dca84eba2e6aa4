"""Each run is a process of its own, with a package of two small kernels."""

import subprocess
import sys

import pytest

from tests.support.deployment import clean_environment

CALLER = """
from ladderline.pipeline.compiled import kernel
from callee import value

@kernel
def answer():
    return value()
"""
CALLEE = """
from ladderline.pipeline.compiled import inlined

@inlined
def value():
    return {}
"""
AS_A_COMMAND = """
from ladderline.cli.main import cli, main

@cli.command()
def ask():
    from caller import answer
    print(answer())

main()
"""


@pytest.fixture
def run(tmp_path):
    (tmp_path / "caller.py").write_text(CALLER)
    (tmp_path / "callee.py").write_text(CALLEE.format(1))

    def run(script=AS_A_COMMAND, **variables):
        command, environment = [sys.executable, "-B", "-c", script, "ask"], clean_environment(**variables)
        done = subprocess.run(command, cwd=tmp_path, env=environment, capture_output=True, text=True)
        assert done.returncode == 0, done.stderr
        return done.stdout.strip(), done.stderr

    return run


def test_only_a_run_that_compiles_says_so_and_a_chosen_cache_never_gives_stale_kernels(run, tmp_path):
    chosen = {"NUMBA_CACHE_DIR": str(tmp_path / "chosen")}
    assert run(**chosen) == ("1", "Compiling part of the engine, for later runs too\n")
    assert run(**chosen) == ("1", "")
    assert list((tmp_path / "chosen").rglob("*.nbi"))
    (tmp_path / "callee.py").write_text(CALLEE.format(2))
    # As a library, which prints nothing though it compiles.
    assert run("from caller import answer; print(answer())", **chosen) == ("2", "")


def test_with_nowhere_to_write_it_runs_uncached_and_says_so(run, tmp_path):
    (tmp_path / "__pycache__").touch()  # no folder can be made at or under a file, even by root
    home = str(tmp_path / "__pycache__" / "home")
    answer, said = run(HOME=home, XDG_CACHE_HOME=home, NUMBA_CACHE_DIR="")
    assert answer == "1"
    assert "as every run must" in said
    assert "cannot be written. Set NUMBA_CACHE_DIR" in said
