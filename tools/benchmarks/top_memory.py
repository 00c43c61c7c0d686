"""The memory of `top` through a storm of processes."""

import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Iterator

from benchmarks.lib import kernel
from benchmarks.lib.bench import Bench, program
from benchmarks.lib.process import Measured, wait_until
from benchmarks.lib.table import MIB, Table
from benchmarks.lib.workloads import repeatable

PARTS = 5
SNAPSHOTS = Path("snapshots")


def run(bench: Bench) -> Iterator[Table]:
    table = Table("`top` in a fork storm", ["processes so far", "most resident, MiB"],
                  "Two loops run `/bin/true` without pause. Rings and BPF maps are included.")
    count = bench.scaled(15_000)
    command = [program("churn"), "processes", count]
    with (repeatable(command) as first, repeatable(command) as second, ThreadPoolExecutor() as pool,
          Measured([bench.bpfthr, "top", "-p", f"{first.pids[0]},{second.pids[0]}"],
                   SNAPSHOTS) as top):
        wait_until(SNAPSHOTS.read_bytes, "top samples")
        for part in range(1, PARTS + 1):
            loops, most = [pool.submit(each.run) for each in (first, second)], 0
            while not all(loop.done() for loop in loops):
                most = max(most, kernel.resident_bytes(top.pid))
                time.sleep(0.25)
            for loop in loops:
                loop.result()
            table.add(f"{2 * count * part:,}", f"{most / MIB:.0f}")
        top.interrupt()
    yield table
