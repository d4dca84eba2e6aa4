"""`python -m ladderline` is the `ladderline` command."""

from ladderline.cli.main import main

main()
