"""What a recorder costs in the kernel, which its own resource usage leaves out."""

import contextlib
import ctypes
import json
import os
import re
import struct
import time
from dataclasses import dataclass
from pathlib import Path
from typing import Iterator

from benchmarks.lib.process import output

BPF_SYSCALL = {"x86_64": 321, "aarch64": 280}
PERF_EVENT_OPEN = {"x86_64": 298, "aarch64": 241}
BPF_ENABLE_STATS, BPF_STATS_RUN_TIME = 32, 0
PERF_EVENT_PROGRAM, RING_BUFFER_MAP = 7, 27


@contextlib.contextmanager
def bpf_statistics() -> Iterator[None]:
    """The kernel times BPF programs for as long as this descriptor is open."""
    attributes = struct.pack("I", BPF_STATS_RUN_TIME)
    fd = ctypes.CDLL(None, use_errno=True).syscall(BPF_SYSCALL[os.uname().machine],
                                                   BPF_ENABLE_STATS, attributes, len(attributes))
    if fd < 0:
        raise OSError(ctypes.get_errno(), "cannot enable BPF statistics")
    try:
        yield
    finally:
        os.close(fd)


@contextlib.contextmanager
def bare_timers(pids: list[int], rate_hz: int) -> Iterator[None]:
    """Interrupts the tasks and their children as a sampler does, and records nothing."""
    software, cpu_clock, inherit, close_on_exec = 1, 0, 2, 8
    attributes = struct.pack("IIQQQQQ16x", software, 64, cpu_clock, 10**9 // rate_hz, 0, 0, inherit)
    with contextlib.ExitStack() as stack:
        for pid in pids:
            fd = ctypes.CDLL(None, use_errno=True).syscall(PERF_EVENT_OPEN[os.uname().machine],
                                                           attributes, pid, -1, -1, close_on_exec)
            if fd < 0:
                raise OSError(ctypes.get_errno(), "cannot open a timer")
            stack.callback(os.close, fd)
        yield


def descriptors(pid: int) -> Iterator[dict[str, int]]:
    """The numbers in the fdinfo of each."""
    for path in Path(f"/proc/{pid}/fdinfo").iterdir():
        with contextlib.suppress(FileNotFoundError):
            yield {key: int(value)
                   for key, value in re.findall(r"^(\w+):\s+(\d+)$", path.read_text(), re.M)}


@dataclass(frozen=True)
class Runs:
    count: int = 0
    ns: int = 0

    def __sub__(self, earlier: "Runs") -> "Runs":
        return Runs(self.count - earlier.count, self.ns - earlier.ns)


def program_runs(pid: int, sampling: bool) -> Runs:
    """Of the process's sampling programs, or of all its others."""
    programs = {info["prog_id"]: info for info in descriptors(pid) if "run_cnt" in info
                and (info["prog_type"] == PERF_EVENT_PROGRAM) == sampling}.values()
    return Runs(sum(info["run_cnt"] for info in programs),
                sum(info["run_time_ns"] for info in programs))


def bpf_seconds(pid: int) -> float:
    return (program_runs(pid, True).ns + program_runs(pid, False).ns) / 1e9


def process_seconds(pid: int) -> float:
    """CPU time so far, without that of its children."""
    return time.clock_gettime(~pid << 3 | 2)  # As clock_getcpuclockid() makes it.


def runs_by_program(pid: int) -> dict[str, Runs]:
    ours = {info["prog_id"] for info in descriptors(pid) if "run_cnt" in info}
    return {each["name"]: Runs(each.get("run_cnt", 0), each.get("run_time_ns", 0))
            for each in json.loads(output(["bpftool", "--json", "prog"])) if each["id"] in ours}


def ring_correction(pid: int) -> int:
    """Bytes to add to a process's resident size so that each ring and BPF map counts once, whole.
    Depending on the kernel, a mapped ring is counted as resident twice, in part, or not at all."""
    maps = {info["map_id"]: info for info in descriptors(pid) if "map_type" in info}.values()
    total = sum(max(info["memlock"], info["max_entries"] * (info["map_type"] == RING_BUFFER_MAP))
                for info in maps)
    for kind, size, resident in re.findall(
            r"anon_inode:(\[perf_event]|bpf-map)\nSize: +(\d+) kB.*?\nRss: +(\d+) kB",
            Path(f"/proc/{pid}/smaps").read_text(), re.S):
        total += 1024 * ((0 if kind == "bpf-map" else int(size)) - int(resident))
    return total


def resident_bytes(pid: int) -> int:
    """With its rings and BPF maps."""
    kib = re.findall(r"VmRSS:\s*(\d+)", Path(f"/proc/{pid}/status").read_text())[0]
    return 1024 * int(kib) + ring_correction(pid)
