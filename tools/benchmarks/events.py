"""Events other than the timer: their counts, and their cost beside perf."""

import json
from collections import Counter
from typing import Iterator

from benchmarks.lib import kernel
from benchmarks.lib.bench import Bench, build
from benchmarks.lib.process import output
from benchmarks.lib.table import Table, spread
from benchmarks.lib.tools import PROFILE, Bpfthr, Perf, Tool
from benchmarks.lib.workloads import each_workload

EVENTS = {"g++": "page-faults", "redis": "syscalls:sys_enter_write"}

METHOD = """\
Each tool records the event with its default rate, attached before the work starts. CPU is as in the
`workloads` benchmark, and so is the judging of whole stacks. perf's total is the sum of its
samples' periods."""


def worst_error(tool: Tool, truth: dict[str, int]) -> float:
    found: Counter[str] = Counter()
    tool.write_stacks()
    for stack in tool.stacks():
        found.update(dict.fromkeys(stack.frames, stack.samples))
    return max(100 * abs(found[name] / true - 1) for name, true in truth.items())


def known_counts(bench: Bench) -> Table:
    counted = build("tests/programs/counted")
    table = Table("A program that knows its counts",
                  ["event", "occurrences", "option", "worst stack's error, %"],
                  "Three callers act in a random order, 60, 30 and 10 times in a hundred.")
    for action, event in [("fault", "page-faults"), ("getppid", "syscalls:sys_enter_getppid"),
                          ("call", f"uprobe:{counted}:call")]:
        for count, option in [(20_000, "-c 1"), (bench.scaled(1_000_000), "")]:
            errors = []
            for _ in range(bench.repeats):
                truth = json.loads(output([bench.bpfthr, "record", "-o", PROFILE, "-e", event,
                                           *option.split(), "--", counted, action, count]))
                errors.append(worst_error(Bpfthr(bench), truth))
            table.add(f"`{event.replace(str(counted), counted.name)}`", f"{count:,}",
                      option, spread(errors))
    return table


def total_of(tool: Tool) -> int:
    if isinstance(tool, Perf):
        periods = output([*tool.COMMAND, "script", "-G", "-F", "period", "-i", PROFILE])
        return sum(map(int, periods.split()))
    return sum(stack.samples for stack in tool.stacks())


def beside_perf(bench: Bench) -> Table:
    table = Table("Events beside perf",
                  ["workload", "event", "tool", "total", "whole, %", "CPU, s"], METHOD)
    for name, workload in each_workload(bench, *EVENTS):
        event = EVENTS[name]
        perf = Perf("perf dwarf", "-e", event, "--call-graph", "dwarf")
        for tool in Bpfthr(bench, "-e", event), perf:
            totals, whole, cpu_s = [], [], []
            for _ in range(bench.repeats):
                recording, naming = tool.record(workload), tool.write_stacks()
                totals.append(float(total_of(tool)))
                whole.append(100 * tool.whole_share())
                cpu_s.append(recording.cost.cpu_s + naming.cpu_s
                             + (recording.sampling.ns + recording.lifecycle.ns) / 1e9)
            table.add(name, f"`{event}`", tool.name, spread(totals, 0), spread(whole),
                      spread(cpu_s))
    return table


def run(bench: Bench) -> Iterator[Table]:
    yield known_counts(bench)
    with kernel.bpf_statistics():
        table = beside_perf(bench)
    yield table
