"""Writing and reading ten million samples."""

import json
from pathlib import Path
from statistics import median
from typing import Iterator

from benchmarks.lib.bench import Bench, build
from benchmarks.lib.process import Cost, measure
from benchmarks.lib.table import MIB, Table, spread, verdict


def write(samples: int, stacks: int) -> Cost:
    shape = {"samples": samples, "stacks": stacks, "functions": 2000, "depth": 40,
             "processes": 8, "threads": 32, "seed": 1}
    Path("shape").write_text(json.dumps({"random": shape}))
    return measure(["sh", "-c", 'exec "$0" profile <shape', build("tests/tools/make_profile")])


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
