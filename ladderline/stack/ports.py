"""Free ports for servers that must find theirs still free when they start again."""

import secrets
import socket

from ladderline.schemas.errors import ServiceError

LOOPBACK = "127.0.0.1"
# Below the ports that Linux and macOS give to outgoing connections, one of which could otherwise take
# a stopped server's port.
_PORTS = range(15_000, 32_000)
_handed_out: set[int] = set()


def is_free(port: int, host: str = LOOPBACK) -> bool:
    try:
        socket.create_server((host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET).close()
    except OSError:
        return False
    return True


def free_port(preferred: int = 0, host: str = LOOPBACK) -> int:
    """`preferred` if it is free. Otherwise a free port that this process has not been given before."""
    if preferred and is_free(preferred, host):
        _handed_out.add(preferred)
        return preferred
    for _ in range(1_000):
        port = secrets.choice(_PORTS)
        if port not in _handed_out and is_free(port, host):
            _handed_out.add(port)
            return port
    raise ServiceError(f"cannot listen on {host}: is it an address of this machine?")


def answers(port: int, host: str = LOOPBACK) -> bool:
    try:
        socket.create_connection((host, port), timeout=1).close()
    except OSError:
        return False
    return True
