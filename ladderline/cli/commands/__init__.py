"""One module for each family of commands. `main` finds the commands in them.

`--help` imports every module here, so each imports `pipeline` inside its functions.
"""
