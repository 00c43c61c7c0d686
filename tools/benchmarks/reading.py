"""Writing and reading ten million samples, and reading samples that all differ."""

import json
from pathlib import Path
from statistics import median
from typing import Iterator

from benchmarks.lib.bench import Bench, build
from benchmarks.lib.process import Cost, measure
from benchmarks.lib.table import MIB, Table, spread, verdict


def write(samples: int, stacks: int, name: str = "profile", **more: int) -> Cost:
    shape = {"samples": samples, "stacks": stacks, "functions": 2000, "depth": 40,
             "processes": 8, "threads": 32, "seed": 1, **more}
    Path("shape").write_text(json.dumps({"random": shape}))
    return measure(["sh", "-c", 'exec "$0" "$1" <shape', build("tests/tools/make_profile"), name])


def varied_stacks(bench: Bench) -> Table:
    count = bench.scaled(54_000)
    table = Table("Samples that all differ", ["reader", "CPU, s", "memory, MiB"],
                  f"{count:,} stacks, 32 deep, of 10,000 functions chosen at random.")
    for seed, name in enumerate(("before", "after")):
        write(count, count, name, functions=10_000, depth=32, unrelated=1, seed=seed)
    for command in (["report", "-i", "before"], ["diff", "before", "after"]):
        costs = [measure([bench.bpfthr, *command]) for _ in range(bench.repeats)]
        table.add(f"`{command[0]}`", spread(cost.cpu_s for cost in costs),
                  spread((cost.peak_bytes / MIB for cost in costs), 0))
    return table


def run(bench: Bench) -> Iterator[Table]:
    table = Table("Large profiles", ["samples", "distinct stacks", "writer's memory, MiB",
                                     "`report`, s", "its memory, MiB", "million samples a second",
                                     "at least 5"],
                  "Synthetic samples of 32 threads, through the recorder's own writer.")
    for samples, stacks in ((10**6, 10**4), (10**7, 10**4), (10**7, 10**5)):
        samples, stacks = bench.scaled(samples), bench.scaled(stacks)
        writing = write(samples, stacks)
        reports = [measure([bench.bpfthr, "report", "-i", "profile"]) for _ in range(bench.repeats)]
        rate = samples / median(report.wall_s for report in reports) / 1e6
        table.add(f"{samples:,}", f"{stacks:,}", f"{writing.peak_bytes / MIB:.0f}",
                  spread(report.wall_s for report in reports),
                  spread((report.peak_bytes / MIB for report in reports), 0), f"{rate:.1f}",
                  verdict(rate >= 5))
    yield table
    yield varied_stacks(bench)
