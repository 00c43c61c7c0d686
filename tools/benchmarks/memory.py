"""--memory: its accuracy and its own memory, and beside heaptrack its answers and its cost."""

import json
import re
import subprocess
import time
from collections import Counter
from pathlib import Path
from typing import Any, Callable, Iterator

from benchmarks.lib.bench import Bench, build, require
from benchmarks.lib.process import Command, background, output, wait_until
from benchmarks.lib.table import MIB, Table, spread
from benchmarks.lib.tools import PROFILE, Bpfthr
from benchmarks.lib.workloads import INPUTS, free_port, succeeds

TOP, DEPTH = 5, 3
Site = tuple[tuple[str, int], ...]  # Each frame's file, and its address within a page.

METHOD = f"""\
Each tool starts the program. An allocator is the {DEPTH} innermost native frames above `malloc` or
`new`, by address, and the top ones are heaptrack's {TOP} largest by bytes allocated. The difference
is the largest between the tools' bytes for one of those. bpfthr's file also has CPU samples,
which `-F 1` all but leaves out. Redis is timed by its client; the others' times include
the tools' starting and ending."""

UNIT = """\
#include <map>
#include <string>
""" + "".join(f"""
int count{i}(const std::map<std::string, int> &names) {{ return names.count("{i}"); }}
""" for i in range(20))


def by_function(bench: Bench, event: str) -> Counter[str]:
    found: Counter[str] = Counter()
    rows = json.loads(output([bench.bpfthr, "report", "--json", "--by", "function", "--event",
                              event, "-i", PROFILE]))["rows"]
    for row in rows:
        found[row["function"]] += row["total_bytes"]
    return found


def first_held(bench: Bench) -> Any:
    report = json.loads(output([bench.bpfthr, "report", "--json", "-i", PROFILE]))
    return report["memory"]["held"]["sites"][0]["stack"][0]


def known_bytes(bench: Bench, heap: Path) -> Table:
    table = Table("A program that knows its bytes",
                  ["option", "blocks", "worst stack's error, %", "first row of what is held"],
                  "Three callers allocate and free 12, 38 and 50% of the bytes, and `leak` keeps "
                  "one block in 760.")
    for option, rounds in ("--memory=all", 100_000), ("--memory", 660_000):
        errors, first_rows = [], set()
        for _ in range(bench.repeats):
            said = output([bench.bpfthr, "record", option, "-o", PROFILE, "--", heap, "churn",
                           bench.scaled(rounds)])
            truth = {name: int(size) for name, size, _ in map(str.split, said.splitlines())}
            found = by_function(bench, "allocated")
            errors.append(max(100 * abs(found[name] / size - 1) for name, size in truth.items()
                              if option == "--memory=all" or name != "leak"))
            first_rows.add(f"`{first_held(bench)}`")
        table.add(f"`{option}`", f"{bench.scaled(rounds * 1.5176):,}", spread(errors),
                  ", ".join(sorted(first_rows)))
    return table


def own_memory(bench: Bench, heap: Path) -> Table:
    counts = [1, bench.scaled(1_000_000)]
    table = Table("bpfthr's peak memory, in MiB",
                  ["option", *(f"{count:,} held" for count in counts)],
                  "The blocks are of 64 bytes. The figures include the rings.")
    for option in "--memory", "--memory=all":
        peaks = []
        for count in counts:
            output([bench.bpfthr, "record", option, "-o", PROFILE, "--", heap, "hoard", count])
            peaks.append(f"{Bpfthr(bench).info()['own_peak_bytes'] / MIB:.0f}")
        table.add(f"`{option}`", *peaks)
    return table


def timed(command: Command) -> float:
    started = time.monotonic()
    output(command)
    return time.monotonic() - started


def redis(bench: Bench, under: Command) -> float:
    port = free_port()
    with background([*under, require("redis-server"), "--bind", "127.0.0.1", "--port", port,
                     "--save", ""], stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as server:
        wait_until(lambda: succeeds(["redis-cli", "-p", port, "ping"]), "redis answers")
        seconds = timed([require("redis-benchmark"), "-p", port, "-q", "-t", "set,get,lpush,lpop",
                         "-n", bench.scaled(30_000)])
        succeeds(["redis-cli", "-p", port, "shutdown"])
        server.wait()
    return seconds


def compiler(bench: Bench, under: Command) -> float:
    """Not through the driver, since heaptrack follows no child."""
    if not Path("unit.ii").exists():
        output([require("g++"), "-E", "-x", "c++", "-o", "unit.ii", "-"], input=UNIT)
    proper = output(["g++", "-print-prog-name=cc1plus"]).strip()
    return timed([*under, proper, "-quiet", "-fpreprocessed", "-O2", "unit.ii", "-o", "unit.s"])


def python(bench: Bench, under: Command) -> float:
    return timed([*under, "/usr/bin/python3", INPUTS / "documents.py", bench.scaled(100)])


def heaptrack_sites(path: Path) -> Counter[Site]:
    """From its file, since its own report has no bytes allocated."""
    strings, places, traces = [""], [("", 0, "")], [(0, 0)]
    kinds: list[tuple[int, int]] = []
    calls: Counter[int] = Counter()
    for line in output(["zstd", "-dc", path]).splitlines():
        tag, *fields = line.split(" ", 4 if line[:1] == "i" else 2)
        if tag == "+":
            calls[int(fields[0], 16)] += 1
        elif tag == "s":
            strings.append(fields[1])
        elif tag == "i":
            address, module, function = (int(field, 16) for field in [*fields, "0"][:3])
            places.append((Path(strings[module]).resolve().name, address % 4096, strings[function]))
        elif tag in ("t", "a"):
            (traces if tag == "t" else kinds).append((int(fields[0], 16), int(fields[1], 16)))
    sites: Counter[Site] = Counter()
    for kind, count in calls.items():
        size, trace = kinds[kind]
        frames: list[tuple[str, int]] = []
        while trace and len(frames) < DEPTH:
            place, trace = traces[trace]
            if frames or not places[place][2].startswith("operator new"):
                frames.append(places[place][:2])
        sites[tuple(frames)] += size * count
    return sites


def bpfthr_sites(bench: Bench) -> Counter[Site]:
    sites: Counter[Site] = Counter()
    for line in output([bench.bpfthr, "script", "--json", "--event", "allocated", "-i",
                        PROFILE]).splitlines():
        sample = json.loads(line)
        frames = [frame for frame in sample["frames"]
                  if not frame["inlined"] and not frame["language"]]
        if not re.search("mmap|mremap", frames[0]["name"] or ""):
            callers = [(Path(frame["module"] or "").name, int(frame["address"], 16) % 4096)
                       for frame in frames[1:]
                       if not (frame["name"] or "").startswith("operator new")]
            sites[tuple(callers[:DEPTH])] += sample["value"]
    return sites


def beside_heaptrack(bench: Bench) -> Table:
    table = Table("Memory beside heaptrack",
                  ["program", "alone, s", "heaptrack, s", "bpfthr, s", "heaptrack's file, KiB",
                   "bpfthr's file, KiB", "with `-F 1`", "same top allocators",
                   "difference, %"], METHOD)
    programs: dict[str, Callable[[Bench, Command], float]] = {
        "redis": redis, "cc1plus": compiler, "python3": python}
    tools: list[Command] = [[], [require("heaptrack"), "-o", "tracked"],
                            [bench.bpfthr, "record", "--memory", "-o", PROFILE, "--"]]
    for name, work in programs.items():
        seconds = [spread(work(bench, under) for _ in range(bench.repeats)) for under in tools]
        tracked = Path("tracked.zst")
        theirs, ours = dict(heaptrack_sites(tracked).most_common(TOP)), bpfthr_sites(bench)
        same = theirs.keys() & dict(ours.most_common(TOP)).keys()
        sizes = [f"{path.stat().st_size >> 10:,}" for path in (tracked, PROFILE)]
        work(bench, [bench.bpfthr, "record", "--memory", "-F", 1, "-o", PROFILE, "--"])
        sizes.append(f"{PROFILE.stat().st_size >> 10:,}")
        table.add(name, *seconds, *sizes, f"{len(same)} of {TOP}",
                  f"{max(100 * abs(ours[site] / size - 1) for site, size in theirs.items()):.1f}")
    return table


def run(bench: Bench) -> Iterator[Table]:
    heap = build("tests/programs/memory/heap-shared")
    yield known_bytes(bench, heap)
    yield own_memory(bench, heap)
    yield beside_heaptrack(bench)
