"""Changes to the whole machine, which only a guest may have."""

import contextlib
from pathlib import Path

from support.environment import IN_GUEST

PARANOIA = "/proc/sys/kernel/perf_event_paranoid"


@contextlib.contextmanager
def setting(path, value):
    """Writes a file of /proc/sys or /sys, and puts its value back afterwards."""
    assert IN_GUEST
    before = Path(path).read_text()
    Path(path).write_text(str(value))
    try:
        yield
    finally:
        Path(path).write_text(before)
