"""Ruby's frames: what they cost beside rbspy, and whether the two agree."""

import os
import re
import subprocess
import time
from collections import Counter
from pathlib import Path
from typing import Iterator

from benchmarks.lib import kernel
from benchmarks.lib.bench import Bench, require
from benchmarks.lib.process import Measured, background
from benchmarks.lib.table import Table
from benchmarks.lib.tools import RATE_HZ, Bpfthr, read_samples
from benchmarks.lib.workloads import INPUTS, Workload

COMPARED = 20
METHOD = f"""\
RDoc renders comments as HTML, on Debian's Ruby or the one that RUBY names. Each tool is attached
before the work starts, and samples at {RATE_HZ} Hz; rbspy stops Ruby for a sample, and reads only
Ruby's frames. bpfthr's CPU time includes its start, its BPF programs and writing folded stacks. The
last column compares the total shares of rbspy's {COMPARED} commonest methods that are in Ruby."""


def shares(stacks: list[tuple[list[str], int]]) -> Counter[str]:
    """In hundredths of a percent, by the method's bare name."""
    counts: Counter[str] = Counter()
    for names, count in stacks:
        counts.update({re.split(r"[ #.]", name)[-1]: count for name in names})
    total = sum(count for _, count in stacks)
    return Counter({name: 10000 * count // total for name, count in counts.items()})


def compare(bench: Bench, table: Table, title: str, workload: Workload) -> None:
    tool = Bpfthr(bench)
    run = tool.record(workload)
    cpu_s = run.cost.cpu_s + run.sampling.ns / 1e9 + tool.write_stacks().cpu_s
    samples = list(read_samples(bench))
    stacks = [[frame for frame in sample["frames"] if frame["language"]] for sample in samples]
    whole = sum(sample["complete"] and bool(stack) and all(frame["name"] for frame in stack)
                for sample, stack in zip(samples, stacks))
    ours = shares([([frame["name"] for frame in stack if frame["file"]], 1) for stack in stacks])

    with Measured([require("rbspy"), "record", "--silent", "-r", RATE_HZ,
                   "--raw-file", "rbspy.gz", "-o", "collapsed", "-f", "rbspy.txt",
                   "-p", workload.pids[0]]) as peer:
        time.sleep(0.3)  # It does not say when it has attached.
        seconds, peer_cpu_s = workload.run(), peer.interrupt().cpu_s
    lines = [line.rpartition(" ") for line in Path("rbspy.txt").read_text().splitlines()]
    theirs = shares([([frame.partition(" - ")[0] for frame in stack.split(";")
                       if "[c function]" not in frame], int(count))
                     for stack, _, count in lines if "/rdoc/" in stack])
    gap = max(abs(ours[name] - share) for name, share in theirs.most_common(COMPARED))
    table.add(title, tool.name, f"{run.workload_s:.2f}", f"{cpu_s:.2f}", f"{len(samples):,}",
              f"{100 * whole / len(samples):.2f}", f"{gap / 100:.1f}")
    table.add(title, "rbspy", f"{seconds:.2f}", f"{peer_cpu_s:.2f}",
              f"{sum(int(count) for _, _, count in lines):,}", "", "")


def run(bench: Bench) -> Iterator[Table]:
    table = Table("Ruby beside rbspy", ["mode", "tool", "work, s", "CPU, s", "samples",
                                        "whole and named, %", "largest gap, points"], METHOD)
    for title, option in ("interpreted", "--disable=yjit"), ("YJIT", "--yjit"):
        with kernel.bpf_statistics(), background(
                [os.environ.get("RUBY") or require("ruby"), option, INPUTS / "ruby_work.rb",
                 bench.scaled(20)], bufsize=0, stdin=subprocess.PIPE,
                stdout=subprocess.PIPE) as process:
            def work() -> None:
                assert process.stdin and process.stdout
                process.stdin.write(b"\n")
                if not process.stdout.readline():
                    raise subprocess.CalledProcessError(process.wait(), process.args)

            workload = Workload([process.pid], work)
            workload.run()
            compare(bench, table, title, workload)
    yield table
