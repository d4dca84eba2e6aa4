"""`python -m ladderline` is the `ladderline` command."""

from workers.cli.main import main

main()
