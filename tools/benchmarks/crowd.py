"""How long it takes to start recording a cgroup of many processes, and in how much memory."""

import subprocess
import time
from pathlib import Path
from typing import Iterator

from benchmarks.lib.bench import Bench
from benchmarks.lib.cgroup import inside, own_cgroup
from benchmarks.lib.process import Measured, background, wait_until
from benchmarks.lib.table import MIB, Table, spread, verdict


def start_recording(bench: Bench, cgroup: Path) -> tuple[float, float]:
    """Milliseconds until sampling is live, and the peak memory in MiB."""
    started = time.monotonic()
    with Measured([bench.bpfthr, "record", "--cgroup", cgroup]) as recorder:
        wait_until(lambda: recorder.has_said("recording"), "bpfthr records")
        return 1000 * (time.monotonic() - started), recorder.interrupt().peak_bytes / MIB


def run(bench: Bench) -> Iterator[Table]:
    table = Table("Starting on a crowded cgroup",
                  ["processes", "ms until recording", "peak MiB", "within a second"],
                  "Each process is a `sleep` of its own.")
    for count in map(bench.scaled, (200, 2000)):
        script = f"for _ in $(seq {count}); do sleep infinity & done; echo; wait"
        with (own_cgroup() as cgroup,
              background(inside(cgroup, ["sh", "-c", script]), stdout=subprocess.PIPE) as crowd):
            assert crowd.stdout and crowd.stdout.readline()
            times, peaks = zip(*(start_recording(bench, cgroup) for _ in range(bench.repeats)))
        table.add(f"{count:,}", spread(times, 0), spread(peaks, 1), verdict(max(times) < 1000))
    yield table
