"""The steps of a seal. As a program, it is `ladderline`, killed after the step that DIE_AFTER names."""

import inspect
import os
import signal

from ladderline.pipeline.archive import archive, folder
from ladderline.pipeline.broker.broker import Broker
from ladderline.pipeline.broker.homes import Archived, Homes, Snapshot
from ladderline.pipeline.store.writer import LadderWriter
from ladderline.schemas.events import Seal
from ladderline.workers.rater import trimming


def _always(*_arguments, **_named):
    return True


def _is_sealing(writer, ladder, *_arguments, **_named):
    return ladder.notes.sealed and ladder.rewritten


def _claims(kind):
    return lambda _homes, claims, **_named: isinstance(claims[0], kind)


# In order: the function that ends each step, and which of its calls does.
STEPS = {
    "writing the matches": (folder, "sync_to_disk", lambda path: "/matches/" in str(path)),
    "reading them back": (archive.LadderArchive, "write_oldest", _always),
    "sending the seal": (Broker, "append", lambda _broker, _ladder, events, *_: isinstance(events[0], Seal)),
    "starting its commit": (LadderWriter, "_begin_generation", _is_sealing),
    "its commit": (LadderWriter, "_rewrite", _is_sealing),
    "writing the players": (folder.Folder, "write", lambda _folder, kind, *_: kind == folder.PLAYERS),
    "writing the snapshot": (archive.LadderArchive, "write_snapshot", _always),
    "claiming it": (Homes, "claim", _claims(Snapshot)),
    "removing an old file": (folder.Folder, "remove", _always),
    "claiming the log": (Homes, "claim", _claims(Archived)),
    "trimming it": (trimming, "trim_log", _always),
}


def after(step, act, assign=setattr):
    """Has `act` called whenever the step ends. `assign` may be `monkeypatch.setattr`."""
    owner, name, is_meant = STEPS[step]
    function = getattr(owner, name)

    def followed(*arguments, **named):
        result = function(*arguments, **named)
        if is_meant(*arguments, **named):
            act()
        return result

    async def awaited(*arguments, **named):
        result = await function(*arguments, **named)
        if is_meant(*arguments, **named):
            act()
        return result

    assign(owner, name, awaited if inspect.iscoroutinefunction(function) else followed)


if __name__ == "__main__":
    from ladderline.cli.main import main

    if step := os.environ.get("DIE_AFTER"):
        after(step, lambda: os.kill(os.getpid(), signal.SIGKILL))
    main()
