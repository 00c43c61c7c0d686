"""The daemon beside the OpenTelemetry eBPF profiler. Both sample the whole host, so in a guest.

Build that profiler outside the checkout, as FOLDER/ebpf-profiler, and run:
tools/guest --kernel 6.12 --scratch FOLDER -- env PATH=/mnt:/usr/bin \\
    tools/bench --bpfthr build/bpfthr opentelemetry
"""

import os
import subprocess
import time
from dataclasses import dataclass
from pathlib import Path
from typing import Iterator

from benchmarks import java
from benchmarks.lib import kernel, otlp
from benchmarks.lib.bench import Bench, Unavailable, progress, require
from benchmarks.lib.daemon import FOLDER
from benchmarks.lib.process import Measured, background, wait_until
from benchmarks.lib.table import MIB, Table
from benchmarks.lib.tools import read_samples
from benchmarks.lib.workloads import INPUTS

RATE_HZ, SECONDS = 19, 25
LAST_REPORT_S = 8  # The peer sends its samples every 5 s or so.
# A script for each, and the type of its own frames.
WORKLOADS = {
    "g++": (f"while :; do g++ -O2 -c {INPUTS}/regex.cpp -o /dev/null; done", "native"),
    "Python": (f"/usr/bin/python3 {INPUTS}/documents.py 1000000", "cpython"),
    "Java": ("yes server 1000000 | java Work", "jvm"),
    "Node": (f"yes | NODE_PATH=/usr/share/nodejs node {INPUTS}/node_work.js express 1000", "v8js"),
    "short native processes": ("while :; do gcc -x c -S -o /dev/null /dev/null; done", "native"),
    "short Python processes": ("while :; do /usr/bin/python3 -c 'import json'; done", "cpython"),
}
FRAME_TYPES = {None: "native", "python": "cpython", "java": "jvm", "javascript": "v8js"}
CUT = "abort-marker"

METHOD = f"""\
Both tools sample the same emulated guest at once, at {RATE_HZ} Hz, and each workload runs for
{SECONDS} s. CPU time includes BPF, but not the tools' start. Memory includes rings and BPF maps.
The samples are those of the workload that have any user stack. Whether that is whole is the tool's
own word. It is named if it has a frame of the workload's language, and the innermost has a name.
The daemon has `--max-cpu 100`, since under emulation it would otherwise lower its rate."""


@dataclass(frozen=True)
class Phase:
    name: str
    pids: range
    cpu_s: list[float]  # These two are by tool.
    resident_bytes: list[int]


def last_pid() -> int:
    return int(Path("/proc/loadavg").read_text().split()[-1])


def run_phase(name: str, tools: list[int], seconds: int) -> Phase:
    def cpu_s() -> list[float]:
        return [kernel.process_seconds(pid) + kernel.bpf_seconds(pid) for pid in tools]

    progress(name)
    first_pid, before = last_pid() + 1, cpu_s()
    with background(["sh", "-c", WORKLOADS[name][0]], stdout=subprocess.DEVNULL) as workload:
        time.sleep(seconds)
        assert workload.poll() is None, f"{name} has ended"
        return Phase(name, range(first_pid, last_pid() + 1),
                     [now - then for now, then in zip(cpu_s(), before)],
                     list(map(kernel.resident_bytes, tools)))


def own_samples(bench: Bench) -> Iterator[otlp.Sample]:
    for each in read_samples(bench, FOLDER):
        frames = [("kernel" if frame["kernel"] else FRAME_TYPES.get(frame["language"], ""),
                   frame["name"] or "") for frame in each["frames"]]
        is_cut = not each["complete"] and each["stack_end"] != "no_user_stack"
        yield otlp.Sample(each["pid"], frames + [(CUT, "")] * is_cut)


def judge(samples: list[otlp.Sample], phase: Phase) -> list[str]:
    stacks = [each.frames for each in samples
              if each.pid in phase.pids and any(kind != "kernel" for kind, _ in each.frames)]
    whole = [frames for frames in stacks if all(kind != CUT for kind, _ in frames)]
    named = [frames for frames in whole
             if next((name for kind, name in frames if kind == WORKLOADS[phase.name][1]), "")]
    return [str(len(stacks)), *(f"{100 * len(part) / (len(stacks) or 1):.1f}"
                                for part in (whole, named))]


def run(bench: Bench) -> Iterator[Table]:
    if not os.environ.get("BPFTHR_GUEST"):
        raise Unavailable("it samples the whole host; tools/benchmarks/opentelemetry.py says how")
    java.compile_work()
    requests: list[bytes] = []
    with (kernel.bpf_statistics(), otlp.receiver(requests) as address,
          Measured([require("ebpf-profiler"), "-collection-agent", address, "-disable-tls",
                    "-samples-per-second", RATE_HZ, "-send-error-frames"]) as peer,
          Measured([bench.bpfthr, "daemon", "--dir", FOLDER, "-F", RATE_HZ,
                    "--max-cpu", 100]) as daemon):
        wait_until(lambda: daemon.has_said("recording"), "the daemon samples")
        wait_until(lambda: peer.has_said("") and requests, "the peer reports", seconds=600)
        phases = [run_phase(name, [daemon.pid, peer.pid], bench.scaled(SECONDS))
                  for name in WORKLOADS]
        time.sleep(LAST_REPORT_S)
        daemon.interrupt()
        progress(daemon.messages)
    tools = {"bpfthr": list(own_samples(bench)), "OpenTelemetry": list(otlp.samples(requests))}
    table = Table("Beside the OpenTelemetry eBPF profiler",
                  ["workload", "tool", "CPU, s", "memory, MiB", "samples", "whole, %",
                   "whole and named, %"], METHOD)
    for phase in phases:
        for index, (name, samples) in enumerate(tools.items()):
            table.add(phase.name, name, f"{phase.cpu_s[index]:.2f}",
                      f"{phase.resident_bytes[index] / MIB:.0f}", *judge(samples, phase))
    yield table
