"""JavaScript's frames: how right they are, their cost, and a check against V8's own profiler."""

import contextlib
import json
import os
import subprocess
from collections import Counter
from pathlib import Path
from typing import Any, Iterator

from benchmarks.lib import kernel
from benchmarks.lib.bench import ROOT, Bench, require
from benchmarks.lib.process import Measured, background, output, wait_until
from benchmarks.lib.table import Table
from benchmarks.lib.tools import PROFILE, RATE_HZ, Bpfthr, read_samples
from benchmarks.lib.workloads import INPUTS, Workload, compiler

PROGRAMS = {"tsc": "the TypeScript compiler", "express": "an Express server and its client"}
PROCESS_COUNT = 10


@contextlib.contextmanager
def node(kind: str, amount: int, *profile: str) -> Iterator[Workload]:
    with background([require("node"), INPUTS / "node_work.js", kind, amount, *profile], bufsize=0,
                    stdin=subprocess.PIPE, stdout=subprocess.PIPE,
                    env=os.environ | {"NODE_PATH": "/usr/share/nodejs"}) as process:
        def await_line() -> None:
            assert process.stdout
            if not process.stdout.readline():
                raise subprocess.CalledProcessError(process.wait(), process.args)

        def work() -> None:
            assert process.stdin
            process.stdin.write(b"\n")
            await_line()

        await_line()
        yield Workload([process.pid], work)


def functions(sample: Any) -> list[Any]:
    return [frame for frame in sample["frames"] if frame["language"]]


def known_stacks(bench: Bench) -> Table:
    table = Table("A program that knows its stacks",
                  ["Node", "samples", "right functions, %", "and every line, %"], """\
It runs every kind of call in every tier, and has V8 replace and collect its code all the time.""")
    for program in [require("node"), *sorted(ROOT.glob("build/tools/conda/nodejs-*/bin/node"))]:
        lines = output([bench.bpfthr, "record", "-o", PROFILE, "--", program,
                        ROOT / "tests/programs/node/kinds.js"]).splitlines()
        spans = [json.loads(line) for line in lines if line.startswith("{")]
        pairs = [(functions(each) if each["complete"] else [], span["stack"])
                 for each in read_samples(bench) for span in spans
                 if each["tid"] == span["tid"] and span["start"] <= each["time"] <= span["end"]]
        right = [(ours, true) for ours, true in pairs
                 if [[frame["name"], frame["file"]] for frame in ours] == [one[:2] for one in true]]
        exact = sum(all(one[2] <= (frame["line"] or 0) <= one[3] for frame, one in zip(*pair))
                    for pair in right)
        table.add(output([program, "--version"]).strip(), str(len(pairs)),
                  f"{100 * len(right) / len(pairs):.1f}", f"{100 * exact / len(pairs):.1f}")
    return table


def add_cost(table: Table, bench: Bench, title: str, workload: Workload) -> None:
    idle = Bpfthr(bench).record(Workload(workload.pids, lambda: None))
    run = Bpfthr(bench).record(workload)
    whole = [each["complete"] for each in read_samples(bench)
             if not all(frame["kernel"] for frame in each["frames"])]
    table.add(title, f"{len(whole):,}", f"{100 * sum(whole) / len(whole):.2f}",
              f"{run.sampling.ns / 1e3 / len(whole):.1f}",
              f"{1e6 * (run.cost.cpu_s - idle.cost.cpu_s) / len(whole):.0f}")


def costs(bench: Bench) -> Table:
    table = Table("JavaScript beside native code",
                  ["program", "samples", "whole, %", "BPF, µs a sample", "the rest, µs"], f"""\
bpfthr is attached before the work starts, and samples at {RATE_HZ} Hz, so it meets all code for the
first time. The rest is its own CPU time, with naming, less that of an empty recording.""")
    with compiler("clang++", bench) as workload:
        add_cost(table, bench, "clang", workload)
    for kind, title in PROGRAMS.items():
        with node(kind, bench.scaled(100)) as workload:
            add_cost(table, bench, title, workload)
    return table


def hottest(bench: Bench, kind: str, title: str, rows: int = 10) -> Table:
    table = Table(f"The hottest functions of {title}",
                  ["function", "V8's samples", "bpfthr's", "bpfthr's rank"], """\
Both sample the same run. V8 counts the collector and native functions apart, so those are left out.
""")
    with node(kind, bench.scaled(100), "v8.json") as workload:
        Bpfthr(bench).record(workload)
    ours = Counter((frame["name"], Path(frame["file"] or "").name)
                   for each in read_samples(bench)
                   if not any("Heap::CollectGarbage" in (frame["name"] or "")
                              for frame in each["frames"])
                   for frame in functions(each)[:1])
    theirs: Counter[tuple[str, str]] = Counter()
    for each in json.loads(Path("v8.json").read_text())["nodes"]:
        frame = each["callFrame"]
        if frame["url"]:
            name = frame["functionName"] or "(anonymous)"
            theirs[name, Path(frame["url"]).name] += each["hitCount"]
    ranks = {function: rank for rank, (function, _) in enumerate(ours.most_common(), 1)}
    for function, count in theirs.most_common(rows):
        table.add(f"`{function[0]}`", str(count), str(ours[function]), str(ranks.get(function, "")))
    return table


def daemon(bench: Bench) -> Table:
    table = Table(f"The daemon with {PROCESS_COUNT} processes of Node", ["peak, MiB", "at most"],
                  "Two check types and the others answer requests. The daemon has its defaults.")
    with contextlib.ExitStack() as stack:
        nodes = [stack.enter_context(node("tsc" if i < 2 else "express", bench.scaled(10)))
                 for i in range(PROCESS_COUNT)]
        pids = ",".join(str(each.pids[0]) for each in nodes)
        with Measured([bench.bpfthr, "daemon", "--dir", "daemon", "-p", pids]) as running:
            wait_until(lambda: running.has_said("recording"), "bpfthr records")
            for each in nodes:
                each.run()
            rings = kernel.ring_correction(running.pid)
            table.add(f"{(running.interrupt().peak_bytes + rings) / 2**20:.0f}", "64")
    return table


def run(bench: Bench) -> Iterator[Table]:
    yield known_stacks(bench)
    with kernel.bpf_statistics():
        table = costs(bench)
    yield table
    for kind, title in PROGRAMS.items():
        yield hottest(bench, kind, title)
    yield hottest(bench, "lookups", "a program whose `outer` only calls `inner`", 2)
    yield daemon(bench)
