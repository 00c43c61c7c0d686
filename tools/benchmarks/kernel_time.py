"""Time in the kernel: for a sample, for a task outside the target, and for a process's life."""

from statistics import median
from typing import Iterator

from benchmarks.lib import kernel
from benchmarks.lib.bench import Bench, program
from benchmarks.lib.process import output
from benchmarks.lib.table import Table, spread, verdict
from benchmarks.lib.tools import Bpfthr, Perf, Tool
from benchmarks.lib.workloads import Workload, each_workload, repeatable

RATE = 4999  # Far above the scheduler's tick, so that the typical interruption is a sample.


def interruption_us(bench: Bench, tool: Tool | None) -> float:
    command = [program("interruptions"), bench.scaled(400), "median", 0 if tool else RATE]
    with repeatable(command) as workload:
        if tool:
            tool.record(workload)
        else:
            workload.run()
    with open("median") as result:
        return int(result.read()) / 1000


def interruptions(bench: Bench) -> tuple[Table, float]:
    """Also gives the timer's own cost."""
    table = Table("How long a sample interrupts a program", ["", "µs"],
                  "The median gap that a loop sees between readings of the clock.")
    timer = [interruption_us(bench, None) for _ in range(bench.repeats)]
    table.add("the timer alone", spread(timer, 1))
    for tool in (Bpfthr(bench, "-F", RATE), *(Perf.sampling(by, RATE) for by in ("fp", "dwarf"))):
        table.add(tool.name, spread((interruption_us(bench, tool) for _ in timer), 1))
    return table, median(timer)


def per_sample(bench: Bench, timer_us: float, outsider_us: float) -> Table:
    table = Table("BPF time for a sample", ["workload", "µs", "under the timer's own cost"],
                  "The sampling program's time in one run, less that for tasks outside the target.")
    tool = Bpfthr(bench)
    for name, workload in each_workload(bench, "g++", "redis", "python3", "clang", "rustc"):
        runs, samples = tool.record(workload).sampling, tool.info()["seen_samples"]
        us = (runs.ns / 1000 - (runs.count - samples) * outsider_us) / samples
        table.add(name, f"{us:.1f}", "" if name in ("clang", "rustc") else verdict(us < timer_us))
    return table


def outsider_cost_us(bench: Bench, idle: Workload) -> float:
    with Bpfthr(bench).attach(str(idle.pids[0])) as recorder:
        before = kernel.program_runs(recorder.pid, sampling=True)
        output([program("churn"), "stacks", bench.scaled(1000), 1])
        runs = kernel.program_runs(recorder.pid, sampling=True) - before
    return runs.ns / runs.count / 1000


def bystanders(bench: Bench) -> tuple[Table, float]:
    """Also gives an outsider's cost."""
    table = Table("Other BPF time", ["", "", "target", ""],
                  "The kernel's statistics count one reading of the clock into each run.")
    with repeatable([program("churn"), "processes", bench.scaled(2000)]) as workload:
        outsiders = [outsider_cost_us(bench, workload) for _ in range(bench.repeats)]
        shares = [100 * Bpfthr(bench).record(workload).lifecycle.ns / 1e9 / workload.run()
                  for _ in range(bench.repeats)]
    table.add("a sample outside the target, µs", spread(outsiders), "under 0.3",
              verdict(median(outsiders) < 0.3))
    table.add("lifecycle programs, % of a fork, exec and exit of `/bin/true`", spread(shares),
              "under 1", verdict(median(shares) < 1))
    return table, median(outsiders)


def run(bench: Bench) -> Iterator[Table]:
    table, timer_us = interruptions(bench)
    yield table
    with kernel.bpf_statistics():
        table, outsider_us = bystanders(bench)
        yield from (table, per_sample(bench, timer_us, outsider_us))
