"""The unwinder beside libdw's dwfl_thread_getframes, on the same captured stacks."""

from pathlib import Path
from statistics import median
from typing import Iterator

from benchmarks.lib.bench import Bench, program, require
from benchmarks.lib.process import Command, output
from benchmarks.lib.table import Table, spread, verdict

SOURCE = '#include <regex>\nbool f(const char *s) { return regex_match(s, std::regex("a+b")); }\n'
SCRIPT = "import json\nwhile True: json.loads(json.dumps([{'a': [1, 2, 3.5]}] * 1000))"


def run(bench: Bench) -> Iterator[Table]:
    Path("regex.cc").write_text(SOURCE)
    output([require("g++"), "-E", "regex.cc", "-o", "regex.ii"])
    compiler = output(["g++", "-print-prog-name=cc1plus"]).strip()
    commands: dict[str, Command] = {
        "g++": [compiler, "-quiet", "-O2", "regex.ii"],
        "clang": [require("clang++"), "-O2", "-c", "regex.cc"],
        "python3": ["/usr/bin/python3", "-c", SCRIPT],
    }
    table = Table("Unwinding, in ns a frame",
                  ["", "frames a stack", "bpfthr", "libdw", "times as fast", "at least 20",
                   "bpfthr, first pass", "libdw, first pass", "stacks that differ"],
                  "The first pass loads the unwind data. libdw stops in PLT stubs and without CFI.")
    walker = program("unwind_bench")
    for name, command in commands.items():
        lines = [output([walker, bench.scaled(1000), *command]) for _ in range(bench.repeats)]
        runs = [[int(word) for word in line.split()] for line in lines]
        first, ours, libdw_first, libdw = ([run[i] / run[5] for run in runs] for i in range(4))
        stacks, frames, differing = (sum(run[i] for run in runs) for i in range(4, 7))
        ratios = [theirs / own for own, theirs in zip(ours, libdw)]
        table.add(name, f"{frames / stacks:.0f}", spread(ours, 0), spread(libdw, 0),
                  spread(ratios, 0), verdict(median(ratios) >= 20), spread(first, 0),
                  spread(libdw_first, 0), f"{differing} of {stacks}")
    yield table
