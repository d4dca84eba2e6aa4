"""Looks at processes from outside."""

import psutil

from tests.support.waiting import wait_for


def is_alive(process):
    """An orphan that has ended stays a zombie where nothing reaps it, as in many containers."""
    try:
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


def await_gone(processes):
    wait_for(lambda: not any(map(is_alive, processes)), f"the end of {processes}", timeout=30)


def await_stopped(child):
    """After SIGSTOP, which takes a moment to act."""
    wait_for(lambda: psutil.Process(child.pid).status() == psutil.STATUS_STOPPED, "it to stop")


def listening(process):
    """The (address, port) pairs on which it accepts connections."""
    return {tuple(each.laddr) for each in process.net_connections() if each.status == psutil.CONN_LISTEN}
