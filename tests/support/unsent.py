"""Files for the daemon to push, left in the folder "dir" as an earlier run would have."""

import time
from pathlib import Path

from support.daemon import Daemon
from support.environment import wait_until
from support.synthetic import write


def daemon_starter(spawn, monkeypatch):
    """Its daemons watch an idle process, so that they send only the files that the test left."""
    monkeypatch.setenv("no_proxy", "*")
    idle = spawn(["sleep", "1000"])

    def start(server, *options, pid=idle.pid):
        return Daemon("-p", pid, server.option, server.url, *options, folder="dir")

    return start


def mark_unsent(kind, name):
    """`kind` is a server, or its class."""
    marks = Path("dir/unsent", kind.option.lstrip("-"))
    marks.mkdir(parents=True, exist_ok=True)
    (marks / name).touch()
    return marks / name


def leave_unsent(kind, name, *arguments, make=write, age=60 * 10**9, **recording):
    """`age` is the nanoseconds since the file began."""
    mark = mark_unsent(kind, name)
    make(f"dir/{name}", *arguments, start_unix_ns=time.time_ns() - age, **recording)
    return mark


def await_delivery(mark):
    wait_until(lambda: not mark.exists(), f"{mark.name} is dealt with")
