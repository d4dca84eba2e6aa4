import subprocess
import sys

from tests.support.deployment import clean_environment

# Rates a small file to load the code, and then has room for only 64 MiB more.
SQUEEZED = """
import resource, sys, psutil
from ladderline.cli.main import cli, main

cli.main(["rate", "small.csv"], standalone_mode=False)
print("squeezed", file=sys.stderr)
limit = psutil.Process().memory_info().vms + 64 * 2**20
resource.setrlimit(resource.RLIMIT_AS, (limit, limit))
main()
"""


def test_running_out_of_memory_is_one_line_and_status_1(tmp_path):
    header, row = "played_at,player_a,player_b,result\n", "2024-03-01,ann,bob,1\n"
    (tmp_path / "small.csv").write_text(header + row)
    (tmp_path / "large.csv").write_text(header + row * 2_000_000)
    command = [sys.executable, "-c", SQUEEZED, "rate", "large.csv"]
    done = subprocess.run(command, cwd=tmp_path, env=clean_environment(), capture_output=True, text=True)
    assert (
        done.stderr.partition("squeezed\n")[2]
        == "ladderline: out of memory; give it more, or a smaller history\n"
    )
    assert done.returncode == 1
