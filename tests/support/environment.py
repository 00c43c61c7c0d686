"""Where things are, and what kind of run this is."""

import contextlib
import os
import shutil
import signal
import time
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]
BUILD = ROOT / os.environ.get("BPFTHR_BUILD", "build")
BINARY = ROOT / os.environ.get("BPFTHR", BUILD / "bpfthr")
TOOLS = ROOT / "build/tools/bin"  # From tools/install-packages, whichever build is tested.
IN_GUEST = bool(os.environ.get("BPFTHR_GUEST"))
CAN_RUN_TOOLS = not os.environ.get("BPFTHR_FOREIGN_GUEST")  # They are of the host's architecture.
TOOL_PATH = f"{TOOLS}:" * CAN_RUN_TOOLS + f"{os.environ['PATH']}:/usr/sbin:/sbin"
SANITIZED = BINARY.exists() and b"__asan_init" in BINARY.read_bytes()
TIMEOUT = 600 if IN_GUEST else 120  # Seconds. Only a test that fails waits so long.


def program(name):
    """The built form of tests/programs/NAME.c."""
    path = BUILD / "tests/programs" / name
    assert path.exists(), f"{path} is missing: run `make test-programs`"
    return path


def require(tool):
    """The path of an installed tool. Without it the test is skipped, or in CI fails."""
    path = shutil.which(tool, path=TOOL_PATH)
    if not path:
        (pytest.fail if os.environ.get("CI") else pytest.skip)(f"{tool} is not installed")
    return path


def wait_until(condition, what, interval=0.01):
    """Returns the condition's first true value."""
    deadline = time.monotonic() + TIMEOUT
    while not (value := condition()):
        assert time.monotonic() < deadline, f"gave up waiting until {what}"
        time.sleep(interval)
    return value


class Steal:
    """Time that the hypervisor takes from this machine's CPUs. A timer skips periods in it."""

    MOST = 0.15  # Of any amount. A machine that loses more is too busy to count samples on.

    def __init__(self):
        self.reset()

    @staticmethod
    def so_far():
        return int(Path("/proc/stat").read_text().split()[8]) / os.sysconf("SC_CLK_TCK")

    def reset(self):
        self.before = self.so_far()

    def share_of(self, seconds):
        """How much of so many seconds it may have cost during this test, up to MOST."""
        return min((self.so_far() - self.before) / max(seconds, 1e-9), self.MOST)


STEAL = Steal()


def kill_group(process):
    """Ends a Popen that leads a process group, with all the rest of that group."""
    with contextlib.suppress(ProcessLookupError):
        os.killpg(process.pid, signal.SIGKILL)
    process.wait()
