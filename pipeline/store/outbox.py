"""Messages that are committed with a ladder, and kept until they are known to be published."""

import msgspec

_OUTBOX_ENTRY_BYTES = 2**21
_ERASED_AN_ENTRY = 8_000


class Outgoing(msgspec.Struct, array_like=True):
    """An outbox entry: messages for `rating-changes`, and ids to remove from `ratings`."""

    changes: list[bytes]
    erased: list[str]


def outbox_entries(changes: list[bytes], erased: list[str]) -> list[Outgoing]:
    starts, size = range(0, len(erased) or 1, _ERASED_AN_ENTRY), 0
    entries = [Outgoing([], erased[at : at + _ERASED_AN_ENTRY]) for at in starts]
    for change in changes:
        if size > _OUTBOX_ENTRY_BYTES:
            entries.append(Outgoing([], []))
            size = 0
        entries[-1].changes.append(change)
        size += len(change)
    return entries if changes or erased else []
