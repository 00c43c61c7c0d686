"""Fixtures that several live tests share."""

import os
import subprocess
from pathlib import Path

import pytest

from support.environment import program


@pytest.fixture
def busy(spawn):
    return spawn([program("spin"), 1e6]).pid


@pytest.fixture
def small_disk(spawn):
    """A megabyte that is mounted only in the namespace of a process that holds it."""
    os.mkdir("disk")
    holder = spawn(["unshare", "--mount", "sh", "-ec",
                    "mount -t tmpfs -o size=1M tmpfs disk; echo; exec sleep infinity"],
                   stdout=subprocess.PIPE)
    with holder.stdout:
        assert holder.stdout.readline()
    return Path(f"/proc/{holder.pid}/cwd/disk")
