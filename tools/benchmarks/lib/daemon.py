"""A daemon that samples a cgroup."""

import os
import time
from dataclasses import dataclass
from pathlib import Path

from benchmarks.lib import kernel
from benchmarks.lib.bench import Bench
from benchmarks.lib.cgroup import cpu_seconds
from benchmarks.lib.process import Measured, wait_until

FOLDER = Path("profiles")


@dataclass(frozen=True)
class Reading:
    time: float
    profiled_s: float
    own_s: float
    bpf_s: float  # 0 without bpf_statistics().
    resident_bytes: int
    descriptors: int
    stored_bytes: int


class Daemon(Measured):
    def __init__(self, bench: Bench, cgroup: Path, *options: object) -> None:
        super().__init__([bench.bpfthr, "daemon", "--dir", FOLDER, "--cgroup", cgroup, *options])
        self.cgroup = cgroup
        wait_until(lambda: self.has_said("recording"), "the daemon samples")

    def read(self) -> Reading:
        pid = self.pid
        return Reading(time.monotonic(), cpu_seconds(self.cgroup), kernel.process_seconds(pid),
                       kernel.bpf_seconds(pid), kernel.resident_bytes(pid),
                       len(os.listdir(f"/proc/{pid}/fd")),
                       sum(path.stat().st_size for path in FOLDER.glob("*.data")))
