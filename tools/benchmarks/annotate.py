"""`annotate` beside `perf annotate`: shares by instruction, and the time on 200 MB of DWARF."""

import json
import math
import re
from pathlib import Path
from statistics import median
from typing import Any, Iterator

from benchmarks.large_dwarf import build_program, dwarf_bytes
from benchmarks.lib.bench import ROOT, Bench, require
from benchmarks.lib.process import background, measure, output
from benchmarks.lib.table import MIB, Table, spread, verdict

ROUNDS = 400_000_000
MOST_DEVIATIONS = 3


def perf(command: str, *options: object) -> list[object]:
    own = ["-N", "-e", "cpu-clock", "-F", "991", "-o"] if command == "record" else ["-i"]
    return [require("perf"), "--buildid-dir", "cache", command, *own, "perf.data", *options]


def deviations(one: int, of_one: int, other: int, of_other: int) -> float:
    """How far two shares are apart, in standard errors."""
    pooled = (one + other) / (of_one + of_other)
    error = math.sqrt(pooled * (1 - pooled) * (1 / of_one + 1 / of_other))
    return abs(one / of_one - other / of_other) / error if error else 0


def compare_shares(bench: Bench) -> Table:
    output([require("gcc"), "-O2", "-g", "-o", "hot", ROOT / "tests/programs/names/hot_line.c"])
    output([bench.bpfthr, "record", "--", *perf("record", "./hot", bench.scaled(ROUNDS))])
    rows: list[dict[str, Any]] = json.loads(
        output([bench.bpfthr, "annotate", "work", "--exe", "hot", "--asm", "--json"])
    )["instructions"]
    listing = output(perf("annotate", "--stdio", "-n", "-s", "work"))
    theirs = {int(address, 16): int(count)
              for count, address in re.findall(r"^ +(\d+) +: +([0-9a-f]+):", listing, re.M)}
    ours = {int(row["address"], 16): row["self_samples"] for row in rows}
    assert set(ours) == set(theirs), "the two list different instructions"
    totals = sum(ours.values()), sum(theirs.values())
    apart = {address: deviations(ours[address], totals[0], theirs[address], totals[1])
             for address in ours}

    table = Table("Shares by instruction", ["", "bpfthr, %", "perf, %", "standard errors apart"],
                  f"Both sampled one run of a loop around a division, {totals[0]:,} and "
                  f"{totals[1]:,} times. That no instruction is over {MOST_DEVIATIONS} standard "
                  f"errors apart: {verdict(max(apart.values()) <= MOST_DEVIATIONS)}.")
    for row in sorted(rows, key=lambda row: -int(row["self"]))[:3]:
        address = int(row["address"], 16)
        table.add(f"`{row['text']}`", f"{100 * ours[address] / totals[0]:.1f}",
                  f"{100 * theirs[address] / totals[1]:.1f}", f"{apart[address]:.1f}")
    return table


def compare_times(bench: Bench) -> Table:
    build_program(bench)
    with background(["./large"]) as program:
        output([bench.bpfthr, "record", "-p", program.pid, "-d", 2])
        output(perf("record", "-p", program.pid, "--", "sleep", 2))
    symbol = re.findall(r"\] (work\.\d+)", output(perf("report", "--stdio", "--sort", "sym")))[0]
    commands = {
        "`bpfthr annotate`": [bench.bpfthr, "annotate", "work"],
        "`bpfthr annotate --asm`": [bench.bpfthr, "annotate", "work", "--asm"],
        "`perf annotate`": perf("annotate", "--stdio", "-s", symbol),
    }
    table = Table(f"Annotating a function among {dwarf_bytes('large') / 1e6:.0f} MB of DWARF",
                  ["", "seconds", "peak MiB", "under a second"],
                  "The program is that of `large_dwarf`. bpfthr takes all the sampled copies of "
                  "the function, each in a unit of its own, and perf one of them.")
    for name, command in commands.items():
        costs = [measure(command, "listing.txt") for _ in range(bench.repeats)]
        assert "counts[" in Path("listing.txt").read_text(errors="replace"), f"{name} has no source"
        seconds = [cost.wall_s for cost in costs]
        table.add(name, spread(seconds), spread((cost.peak_bytes / MIB for cost in costs), 0),
                  verdict(median(seconds) < 1) if "bpfthr" in name else "")
    return table


def run(bench: Bench) -> Iterator[Table]:
    yield compare_shares(bench)
    yield compare_times(bench)
