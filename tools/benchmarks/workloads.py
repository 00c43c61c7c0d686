"""Whole stacks and their cost on real programs, beside perf."""

from dataclasses import dataclass, field
from statistics import median
from typing import Iterator

from benchmarks.lib import kernel
from benchmarks.lib.bench import Bench
from benchmarks.lib.table import MIB, Interval, Table, spread, verdict
from benchmarks.lib.tools import Bpfthr, Perf, Tool
from benchmarks.lib.workloads import Workload, each_workload

METHOD = """\
All sample cpu-clock at 997 Hz, attached before the work starts. CPU is that of recording plus
`export -f folded` or `perf script --no-inline`, in user space and system calls; bpfthr's also has
its BPF programs' time. perf's time in the interrupt shows only in the slowdown, and in the
`slowdown` and `kernel_time` benchmarks. Memory is the larger peak of the two steps, with rings and
BPF maps.
A stack is whole if it has `_start`, `__libc_start*`, `_dl_start*`, `start_thread` or `clone3`, or
an unnamed frame at the entry point in its program's ELF header;
samples inside execve, exit or a new task's first return are left out, by name too. Slowdown is in
percent of a run without a tool in the same round: the mean, with its 95% confidence interval."""


@dataclass
class Figures:
    """One tool's, a value for each round."""

    whole: list[float] = field(default_factory=list)
    cpu_s: list[float] = field(default_factory=list)
    bpf_s: list[float] = field(default_factory=list)
    file_kb: list[float] = field(default_factory=list)
    peak_mib: list[float] = field(default_factory=list)
    slowdown: list[float] = field(default_factory=list)

    def add_round(self, tool: Tool, workload: Workload, alone_s: float) -> None:
        recording, naming = tool.record(workload), tool.write_stacks()
        self.whole.append(100 * tool.whole_share())
        self.bpf_s.append((recording.sampling.ns + recording.lifecycle.ns) / 1e9)
        self.cpu_s.append(recording.cost.cpu_s + naming.cpu_s + self.bpf_s[-1])
        self.file_kb.append(recording.file_bytes / 1000)
        self.peak_mib.append(max(recording.cost.peak_bytes, naming.peak_bytes) / MIB)
        self.slowdown.append(100 * (recording.workload_s / alone_s - 1))

    def cells(self) -> list[object]:
        return [spread(self.whole), spread(self.cpu_s), spread(self.bpf_s, 3),
                spread(self.file_kb, 0), spread(self.peak_mib, 0), Interval.of(self.slowdown)]


def compare(tools: list[Tool], workload: Workload, rounds: int) -> list[Figures]:
    figures = [Figures() for _ in tools]
    for turn in range(rounds):
        alone_s = workload.run()
        for step in range(len(tools)):  # Each round begins with another tool.
            index = (turn + step) % len(tools)
            figures[index].add_round(tools[index], workload, alone_s)
    return figures


def judge(ours: Figures, fp: Figures, dwarf: Figures) -> list[str]:
    def ratio_at_most(values: list[float], peers: list[float], limit: float) -> str:
        ratio = median(values) / median(peers)
        return f"{ratio:.2g}×, {verdict(ratio <= limit)}"

    return [verdict(median(ours.whole) >= 99.9), ratio_at_most(ours.cpu_s, fp.cpu_s, 1),
            ratio_at_most(ours.file_kb, dwarf.file_kb, 0.01),
            ratio_at_most(ours.peak_mib, dwarf.peak_mib, 1)]


def run(bench: Bench) -> Iterator[Table]:
    tools = [Bpfthr(bench), Perf.sampling("fp"), Perf.sampling("dwarf")]
    costs = Table("Workloads", ["workload", "tool", "whole, %", "CPU, s", "of that in BPF",
                                "file, kB", "memory, MiB", "slowdown, %"], METHOD)
    targets = Table("Targets", ["workload", "whole ≥ 99.9%", "CPU ≤ perf fp's",
                                "file ≤ 0.01× perf dwarf's", "memory ≤ perf dwarf's"])
    with kernel.bpf_statistics():
        for name, workload in each_workload(bench):
            figures = compare(tools, workload, bench.repeats)
            for tool, its_figures in zip(tools, figures):
                costs.add(name, tool.name, *its_figures.cells())
            targets.add(name, *judge(*figures))
    yield from (costs, targets)
