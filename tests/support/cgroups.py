"""Cgroups of a test's own, in the hierarchy that bpfthr follows."""

import contextlib
import os
import signal
import uuid
from pathlib import Path

from support.environment import wait_until


def mounts():
    """The folder and type of every cgroup hierarchy."""
    lines = [line.split() for line in Path("/proc/self/mounts").read_text().splitlines()]
    return [(Path(folder), kind) for _, folder, kind, *_ in lines if kind.startswith("cgroup")]


def hierarchy():
    return next((folder for folder, kind in mounts() if kind == "cgroup2"),
                Path("/sys/fs/cgroup/pids"))


def empty_and_remove(folder):
    for pid in (folder / "cgroup.procs").read_text().split():
        # A process of another pid namespace is listed as 0, which to kill() is our own group.
        if int(pid) > 0:
            with contextlib.suppress(ProcessLookupError):
                os.kill(int(pid), signal.SIGKILL)
    with contextlib.suppress(OSError):
        folder.rmdir()
    return not folder.exists()


class Cgroup:
    """`path` is as in /proc/PID/cgroup. Leaving a `with` block ends all that is in it."""

    def __init__(self, path=None):
        self.path = path or f"/bpfthr-test-{uuid.uuid4().hex[:8]}"
        self.folder = hierarchy() / self.path[1:]
        self.folder.mkdir(parents=True)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        # A container runtime makes its cgroups in every hierarchy.
        for mount, _ in mounts():
            for folder, _, _ in os.walk(mount / self.path[1:], topdown=False):
                wait_until(lambda: empty_and_remove(Path(folder)), f"{folder} is removed")

    def child(self, name):
        return Cgroup(f"{self.path}/{name}")

    def add(self, pid):
        (self.folder / "cgroup.procs").write_text(str(pid))

    def command(self, *words):
        """A command line that enters the cgroup, and then runs `words`."""
        enter = f'echo $$ >"{self.folder}/cgroup.procs" && exec "$@"'
        return ["sh", "-c", enter, "sh", *map(str, words)]
