"""Ten times the samples, distinct stacks, processes or threads."""

import os
from concurrent.futures import ThreadPoolExecutor, wait
from dataclasses import dataclass
from typing import Iterator

from benchmarks.lib import kernel
from benchmarks.lib.bench import Bench, program
from benchmarks.lib.process import Command
from benchmarks.lib.table import MIB, Table, verdict
from benchmarks.lib.tools import Bpfthr
from benchmarks.lib.workloads import repeatable


@dataclass(frozen=True)
class Usage:
    cpu_s: float
    peak_mib: float
    descriptors: int
    lost: int


def usage(tool: Bpfthr, command: Command) -> Usage:
    descriptors = 0
    with repeatable(command) as workload, tool.attach(str(workload.pids[0])) as recorder:
        with ThreadPoolExecutor() as pool:
            work = pool.submit(workload.run)
            while wait([work], timeout=0.05).not_done:
                descriptors = max(descriptors, len(os.listdir(f"/proc/{recorder.pid}/fd")))
            work.result()
        rings = kernel.ring_correction(recorder.pid)
        cost = recorder.interrupt()
    return Usage(cost.cpu_s + tool.write_stacks().cpu_s, (cost.peak_bytes + rings) / MIB,
                 descriptors, sum(tool.info()["lost"].values()))


def run(bench: Bench) -> Iterator[Table]:
    table = Table("Ten times as much", ["", "CPU, s", "ratio", "at most 11", "memory, MiB",
                                        "descriptors", "records lost"],
                  "CPU is of recording plus `export -f folded`; memory and descriptors are the "
                  "recorder's peaks. One run each.")
    churn, usual, fast = program("churn"), Bpfthr(bench), Bpfthr(bench, "-F", 20_000)
    unit = bench.scaled(10_000)
    cases: dict[str, tuple[Bpfthr, list[Command]]] = {
        "samples": (fast, [[churn, "stacks", n // 20, 1] for n in (unit, 10 * unit)]),
        "samples of distinct stacks":
            (fast, [[churn, "stacks", n // 20, 1 << 24] for n in (unit, 10 * unit)]),
        "processes": (usual, [[churn, "processes", n] for n in (unit, 10 * unit)]),
        "threads": (usual, [[churn, "threads", n] for n in (unit, 10 * unit)]),
    }
    for name, (tool, commands) in cases.items():
        few, many = (usage(tool, command) for command in commands)
        ratio = many.cpu_s / few.cpu_s
        table.add(f"{unit:,} → {10 * unit:,} {name}", f"{few.cpu_s:.2f} → {many.cpu_s:.2f}",
                  f"{ratio:.1f}", verdict(ratio <= 11), f"{few.peak_mib:.1f} → {many.peak_mib:.1f}",
                  f"{few.descriptors} → {many.descriptors}", f"{few.lost} → {many.lost}")
    yield table
