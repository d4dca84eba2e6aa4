"""`ladderline`, but killed just before it first enters the named method of the writer of ladder `main`."""

import os
import signal
import sys

from ladderline.cli.main import main
from ladderline.pipeline.store.writer import LadderWriter

if __name__ == "__main__":
    method = getattr(LadderWriter, name := sys.argv.pop(1))

    def doomed(writer, *arguments, **options):
        if writer._name == "main":
            os.kill(os.getpid(), signal.SIGKILL)
        return method(writer, *arguments, **options)

    setattr(LadderWriter, name, doomed)
    main()
