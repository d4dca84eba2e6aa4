"""The two kinds of failure that are reported as one line, with no traceback."""


class InputError(ValueError):
    """What the user gave is wrong. The message says what, where, and what to do. Exit status 2."""


class ServiceError(RuntimeError):
    """A server or stored state is not as it must be. The message holds no secret. Exit status 1."""
