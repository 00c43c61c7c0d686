"""Java's frames: how whole they are, their cost beside native code's, and a check against JFR."""

import contextlib
import os
import subprocess
import zipfile
from collections import Counter
from pathlib import Path
from typing import Iterator

from benchmarks.lib import kernel
from benchmarks.lib.bench import Bench, Unavailable, require
from benchmarks.lib.process import Measured, background, output, wait_until
from benchmarks.lib.table import Table
from benchmarks.lib.tools import RATE_HZ, Bpfthr, read_samples
from benchmarks.lib.workloads import INPUTS, Workload, compiler

PACKAGE = "java.base/java/util/concurrent/"
JVM_COUNT = 10


def jdk() -> Path:
    return Path(os.environ.get("JAVA_HOME") or Path(require("javac")).resolve().parents[1])


def compile_work() -> None:
    output([jdk() / "bin/javac", "-d", ".", INPUTS / "Work.java"])


def prepare() -> None:
    if not (jdk() / "lib/src.zip").exists():
        raise Unavailable(f"{jdk()} has no sources; set JAVA_HOME to a JDK that has")
    with zipfile.ZipFile(jdk() / "lib/src.zip") as sources:
        sources.extractall(members=[name for name in sources.namelist()
                                    if name.startswith(PACKAGE)])
    compile_work()


@contextlib.contextmanager
def jvm(request: str, *flags: str) -> Iterator[Workload]:
    with background([jdk() / "bin/java", *flags, "Work"], bufsize=0, stdin=subprocess.PIPE,
                    stdout=subprocess.PIPE) as process:
        def await_line(wanted: bytes) -> None:
            assert process.stdout
            while (line := process.stdout.readline()) != wanted:
                if not line:
                    raise subprocess.CalledProcessError(process.wait(), process.args)

        def work() -> None:
            assert process.stdin
            process.stdin.write(f"{request}\n".encode())
            await_line(b"done\n")

        await_line(b"ready\n")
        yield Workload([process.pid], work)
        process.communicate()


def add_cost(table: Table, bench: Bench, title: str, workload: Workload) -> None:
    idle = Bpfthr(bench).record(Workload(workload.pids, lambda: None))
    run = Bpfthr(bench).record(workload)
    stacks = [(each["complete"], len(each["frames"])) for each in read_samples(bench)
              if not all(frame["kernel"] for frame in each["frames"])]
    whole, depth = (sum(column) / len(stacks) for column in zip(*stacks))
    cpu_s = run.cost.cpu_s - idle.cost.cpu_s + run.sampling.ns / 1e9
    table.add(title, f"{len(stacks):,}", f"{depth:.0f}", f"{100 * whole:.2f}",
              f"{1e6 * cpu_s / len(stacks):.0f}")


def costs(bench: Bench) -> Table:
    table = Table("Java beside native code",
                  ["program", "samples", "mean depth", "whole, %", "CPU a sample, µs"], f"""\
bpfthr is attached to a new JVM before its work starts, and samples at {RATE_HZ} Hz, so it meets all
code for the first time. Its CPU time includes BPF and naming, less that of an empty recording.""")
    with compiler("clang++", bench) as workload:
        add_cost(table, bench, "clang", workload)
    for title, request in (("javac on java.util.concurrent", "javac java.base"),
                           ("an HTTP server and its client", f"server {bench.scaled(1500)}")):
        with jvm(request) as workload:
            add_cost(table, bench, title, workload)
    return table


def hottest(bench: Bench) -> Table:
    table = Table("The hottest methods", ["method", "JFR", "bpfthr", "bpfthr's rank"], """\
Both sample the server's second run. JFR sees only threads that run Java's own code, so bpfthr's
samples are counted if their leaf is a Java method.""")
    with jvm(f"server {bench.scaled(6000)}") as workload:
        jcmd = [jdk() / "bin/jcmd", workload.pids[0]]
        workload.run()
        output([*jcmd, "JFR.start", "filename=flight.jfr", "settings=none",
                "+jdk.ExecutionSample#enabled=true", "+jdk.ExecutionSample#period=1ms"])
        Bpfthr(bench).record(workload)
    ours = Counter(leaf["name"] for leaf in (each["frames"][0] for each in read_samples(bench))
                   if leaf["language"])
    lines = output([jdk() / "bin/jfr", "print", "--stack-depth", 1, "flight.jfr"]).splitlines()
    theirs = Counter(leaf.strip().partition("(")[0] for before, leaf in zip(lines, lines[1:])
                     if "stackTrace = [" in before)
    ranks = {name: rank for rank, (name, _) in enumerate(ours.most_common(), 1)}
    for name, count in theirs.most_common(10):
        table.add(f"`{name}`", f"{count} of {theirs.total():,}",
                  f"{ours[name]} of {ours.total():,}", str(ranks.get(name, "")))
    return table


def daemon(bench: Bench) -> Table:
    table = Table(f"The daemon with {JVM_COUNT} JVMs", ["peak, MiB", "at most"],
                  "Each starts the server and answers requests, while the daemon has its defaults.")
    with contextlib.ExitStack() as stack:
        jvms = [stack.enter_context(jvm(f"server {bench.scaled(100)}")) for _ in range(JVM_COUNT)]
        pids = ",".join(str(each.pids[0]) for each in jvms)
        with Measured([bench.bpfthr, "daemon", "--dir", "daemon", "-p", pids]) as running:
            wait_until(lambda: running.has_said("recording"), "bpfthr records")
            for each in jvms:
                each.run()
            rings = kernel.ring_correction(running.pid)
            table.add(f"{(running.interrupt().peak_bytes + rings) / 2**20:.0f}", "64")
    return table


def run(bench: Bench) -> Iterator[Table]:
    prepare()
    with kernel.bpf_statistics():
        table = costs(bench)
    yield table
    yield hottest(bench)
    yield daemon(bench)
