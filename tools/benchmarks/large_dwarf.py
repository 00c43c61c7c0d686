"""Naming a program with over 200 MB of DWARF, beside `perf script --inline`."""

import json
import math
import re
from pathlib import Path
from statistics import median
from typing import Iterator

from benchmarks.lib.bench import ROOT, Bench, progress, require
from benchmarks.lib.process import background, measure, output
from benchmarks.lib.table import MIB, Table, spread, verdict

DWARF_BYTES = 220_000_000
BUSY_SHARE = 4  # One unit in this many runs.
SECONDS = 3


def dwarf_bytes(path: str) -> int:
    return sum(map(int, re.findall(r"^\.debug_\w+ +(\d+)", output(["size", "-A", path]), re.M)))


def build_program(bench: Bench) -> None:
    output([require("g++"), "-O2", "-g", "-c", ROOT / "tools/benchmarks/inputs/large_unit.cpp"])
    # Each copy keeps its own code. Only their strings are merged.
    output(["ld", "-r", "--force-group-allocation", "large_unit.o", "-o", "unit.o"])
    strings = re.search(r"^\.debug_str +(\d+)", output(["size", "-A", "unit.o"]), re.M)
    each = dwarf_bytes("unit.o") - (int(strings[1]) if strings else 0)
    units = range(math.ceil(bench.scaled(DWARF_BYTES) / each))
    own = output(["nm", "--defined-only", "--extern-only", "-j", "unit.o"]).split()
    for unit in units:
        Path("names").write_text("".join(f"{name} {name}.{unit}\n" for name in own))
        output(["objcopy", "--redefine-syms=names", "unit.o", f"{unit}.o"])
    busy = units[::BUSY_SHARE]
    Path("main.c").write_text(
        "".join(f'long work{unit}(long) __asm__("work.{unit}");\n' for unit in busy)
        + "int main(void) { for (;;) {" + "".join(f"work{unit}(500);" for unit in busy) + "} }\n")
    output(["g++", "-O2", "-xc", "main.c", "-xnone", *(f"{unit}.o" for unit in units),
            "-o", "large"])


def bytes_read_by_children() -> int:
    return int(Path("/proc/self/io").read_text().split()[1])


def run(bench: Bench) -> Iterator[Table]:
    build_program(bench)
    perf = [require("perf"), "--buildid-dir", "cache"]
    ours, theirs, read, lost = [], [], [], 0
    with background(["./large"]) as program:
        for _ in range(bench.repeats):
            before = bytes_read_by_children()
            recording = measure([bench.bpfthr, "record", "-p", program.pid, "-d", SECONDS])
            read.append((bytes_read_by_children() - before) / 1e6)
            ours.append((recording, measure([bench.bpfthr, "script"], "ours.txt")))
            lost += json.loads(output([bench.bpfthr, "info", "--json"]))["lost_samples"]
            output([*perf, "record", "-N", "-e", "cpu-clock", "-F", 997, "--call-graph", "dwarf",
                    "-o", f"perf-{len(ours)}.data", "-p", program.pid, "--", "sleep", SECONDS])
    for repeat in range(1, bench.repeats + 1):
        progress("perf script --inline takes a while")
        theirs.append(measure([*perf, "script", "--inline", "-i", f"perf-{repeat}.data"],
                              "theirs.txt"))
    for text in "ours.txt", "theirs.txt":
        assert "(inlined)" in Path(text).read_text(errors="replace"), f"{text} has no inlining"

    our_s = [recording.cpu_s + script.cpu_s for recording, script in ours]
    their_s = [script.wall_s for script in theirs]
    table = Table(f"Naming a program with {dwarf_bytes('large') / 1e6:.0f} MB of DWARF",
                  ["", "seconds", "MB read", "samples lost", "peak MiB", "at most a tenth"],
                  f"{SECONDS} s at 997 Hz, in one of every {BUSY_SHARE} units. bpfthr names while "
                  "it records, so its time is all the CPU time of `record` and `script`. perf's is "
                  "the elapsed time of `script` alone, much of which is spent in its addr2line.")
    table.add("bpfthr", spread(our_s), spread(read, 0), lost,
              spread((recording.peak_bytes / MIB for recording, _ in ours), 0),
              verdict(10 * median(our_s) <= median(their_s) and not lost))
    table.add("`perf script --inline`", spread(their_s), "", "", "", "")
    yield table
