"""What reading a language's frames costs, and how many stacks it gets whole."""

from typing import Any

from benchmarks.lib import kernel
from benchmarks.lib.bench import Bench
from benchmarks.lib.table import Table
from benchmarks.lib.tools import RATE_HZ, Bpfthr, read_samples
from benchmarks.lib.workloads import Workload


def cost_table(title: str) -> Table:
    return Table(title, ["program", "samples", "mean depth", "whole, %", "CPU a sample, µs"], f"""\
bpfthr is attached to a shell that starts the program, and samples at {RATE_HZ} Hz. Its CPU time
includes BPF, loading and naming, less that of an empty recording.
Depth counts only the language's frames.""")


def add_cost(table: Table, bench: Bench, title: str, workload: Workload) -> list[list[Any]]:
    """Returns each sample's frames of the language."""
    with kernel.bpf_statistics():
        idle = Bpfthr(bench).record(Workload(workload.pids, lambda: None))
        run = Bpfthr(bench).record(workload)
    samples = [each for each in read_samples(bench)
               if not all(frame["kernel"] for frame in each["frames"])]
    stacks = [[frame for frame in each["frames"] if frame["language"]] for each in samples]
    cpu_s = run.cost.cpu_s - idle.cost.cpu_s + run.sampling.ns / 1e9
    table.add(title, f"{len(samples):,}", f"{sum(map(len, stacks)) / len(stacks):.0f}",
              f"{100 * sum(each['complete'] for each in samples) / len(samples):.2f}",
              f"{1e6 * cpu_s / len(samples):.0f}")
    return stacks
