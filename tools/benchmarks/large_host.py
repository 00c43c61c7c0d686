"""How many samples a second one consumer takes, with real records replayed as from many CPUs."""

import sys
from statistics import median
from typing import Iterator

from benchmarks.lib.bench import Bench, program, require
from benchmarks.lib.process import Command, output
from benchmarks.lib.table import Table, verdict
from benchmarks.lib.workloads import INPUTS

RATE_HZ = 997


def run(bench: Bench) -> Iterator[Table]:
    compile_regex = ["-O2", "-c", INPUTS / "regex.cpp", "-o", "regex.o"]
    commands: dict[str, Command] = {
        "g++": [require("g++"), *compile_regex],
        "python3": [sys.executable, INPUTS / "documents.py", bench.scaled(100)],
        "clang": [require("clang++"), *compile_regex],
    }
    table = Table("Large hosts, by replay",
                  ["records of", "KiB each", "samples/s as 64 CPUs", "as 256 CPUs",
                   f"holds 256 CPUs at {RATE_HZ} Hz"],
                  "From the ring to the profile writer, on one thread. A second of each host "
                  "repeats one capture, so it meets fewer new stacks than a real host would.")
    for name, command in commands.items():
        runs = [[[int(word) for word in line.split()]
                 for line in output([program("large_host"), *command]).splitlines()[-2:]]
                for _ in range(min(bench.repeats, 3))]
        few, many = (median(lines[host][1] for lines in runs) for host in (0, 1))
        table.add(name, f"{runs[0][1][2] / 1024:.1f}", f"{few:,.0f}", f"{many:,.0f}",
                  verdict(many >= 256 * RATE_HZ))
    yield table
