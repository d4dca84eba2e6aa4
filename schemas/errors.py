"""The failures that are reported as one line, with no traceback."""


class Error(Exception):
    """Any failure that Ladderline reports."""


class InputError(Error, ValueError):
    """What the user gave is wrong. The message says what, where, and what to do. Exit status 2."""


class ServiceError(Error, RuntimeError):
    """A server or stored state is not as it must be. The message holds no secret. Exit status 1."""


class NotReady(ServiceError):
    """A ladder cannot be read for now, because it is being refilled or upgraded. Try again shortly."""


class ArchiveError(ServiceError):
    """The archive cannot be reached or written to, or a file that the message names is missing or damaged."""


class NotRatedYet(ServiceError):
    """Kafka has the records, and they will be rated once a rater gets to them.

    Retry a match only with the same `match_id` and `played_at`.
    """


class ChangesExpired(InputError):
    """Kafka has deleted rating changes that a follower has not read. It must reload the ladder."""
