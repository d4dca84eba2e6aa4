"""One module for each family of commands, which it lists in `COMMANDS`.

`--help` imports every module here, so each imports `pipeline` inside its functions.
"""
