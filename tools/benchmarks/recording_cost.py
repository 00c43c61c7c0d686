"""The CPU time of recording alone, beside perf's frame-pointer mode, in short runs and long."""

import time
from pathlib import Path
from typing import Iterator

from benchmarks import java, node
from benchmarks.lib import kernel
from benchmarks.lib.bench import Bench
from benchmarks.lib.table import Table
from benchmarks.lib.tools import RATE_HZ, Bpfthr, Perf
from benchmarks.lib.workloads import Workload, each_workload

SHORT_S, LONG_S = 3, 60

METHOD = f"""\
Both tools are attached to the same run, at {RATE_HZ} Hz, and the work is repeated for at least so
long. A tool's time is all that its process uses, from its start to its end. bpfthr's also includes
its BPF programs, and has unwinding and naming in it. perf's leaves out its time in the interrupt,
which the kernel does not count apart, and it has named nothing yet."""


def compare(ours: Bpfthr, perf: Perf, workload: Workload, seconds: float) -> list[str]:
    perf.profile = Path("perf.data")
    pids = ",".join(map(str, workload.pids))
    with perf.attach(pids) as peer, ours.attach(pids) as recorder:
        end = time.monotonic() + seconds
        while time.monotonic() < end:
            workload.run()
        bpf_s = kernel.bpf_seconds(recorder.pid)
        peer_s, own_s = peer.interrupt().cpu_s, recorder.interrupt().cpu_s + bpf_s
    ours.profile.unlink()
    perf.profile.unlink()
    return [f"{own_s:.2f}", f"{bpf_s:.2f}", f"{peer_s:.2f}", f"{own_s / peer_s:.2f}"]


def run(bench: Bench) -> Iterator[Table]:
    lengths = [SHORT_S, bench.scaled(LONG_S)]
    table = Table("CPU seconds while recording",
                  ["workload", *(column for seconds in lengths for column in (
                      f"bpfthr, {seconds} s", "of that in BPF", "perf fp", "ratio"))], METHOD)

    def add(name: str, workload: Workload, event: str = "cpu-clock") -> None:
        ours = Bpfthr(bench, "-e", event)
        perf = Perf("perf fp", "-e", event, "-F", RATE_HZ, "--call-graph", "fp")
        table.add(name, *(cell for seconds in lengths
                          for cell in compare(ours, perf, workload, seconds)))

    with kernel.bpf_statistics():
        for name, workload in each_workload(bench):
            add(name, workload)
            if name == "g++":
                add("g++, `page-faults`", workload, "page-faults")
        if not bench.only_workloads:
            java.compile_work()
            with java.jvm("server 300") as workload:
                add("a Java server", workload)
            with node.node("express", 20) as workload:
                add("a Node server", workload)
    yield table
