"""How much recording slows a workload that leaves no CPU to spare, beside perf."""

import contextlib
import os
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from typing import Iterator

from benchmarks.lib import kernel
from benchmarks.lib.bench import Bench, Unavailable, progress
from benchmarks.lib.cgroup import cpu_seconds, own_cgroup
from benchmarks.lib.table import Interval, Table
from benchmarks.lib.tools import PROFILE, RATE_HZ, Bpfthr, Perf, Tool
from benchmarks.lib.workloads import WORKLOADS, Workload, chosen_workloads

USUAL_WORKLOADS = ["redis", "postgres", "make"]

METHOD = """\
Two copies of the workload take turns on one CPU, so both meet the machine at the same speed. A tool
samples one of them, and runs on that CPU too, as it would have to if every core were busy. The cost
is the sampled copy's extra CPU time for the same work, plus the tool's own CPU time meanwhile. That
includes the time in BPF, and the caches that a sample disturbs. Every sampler also needs a timer,
whose interrupts are given apart: the other copy has a bare one, except in that column.
A figure is the mean of the rounds, in which the copies swap places and the tools take turns, with
its 95% confidence interval. Clients run on another CPU."""


@dataclass(frozen=True)
class Twin:
    workload: Workload
    cgroup: Path

    def run(self) -> float:
        """CPU seconds taken."""
        before = cpu_seconds(self.cgroup)
        self.workload.work()
        return cpu_seconds(self.cgroup) - before


@contextlib.contextmanager
def twin(bench: Bench, name: str, cpu: int, home: Path) -> Iterator[Twin]:
    home.mkdir()
    Path.cwd().chmod(0o711)
    with own_cgroup(home.name) as cgroup, contextlib.ExitStack() as stack:
        with contextlib.chdir(home):
            workload = stack.enter_context(WORKLOADS[name](bench))
        for pid in workload.pids:
            (cgroup / "cgroup.procs").write_text(str(pid))
            os.sched_setaffinity(pid, {cpu})
        yield Twin(workload, cgroup)


def run_both(sampled: Twin, control: Twin) -> tuple[float, float]:
    with ThreadPoolExecutor() as pool:
        sampled_s, control_s = pool.map(Twin.run, (sampled, control))
    return sampled_s, control_s


def timer_percent(sampled: Twin, control: Twin) -> float:
    with kernel.bare_timers(sampled.workload.pids, RATE_HZ):
        sampled_s, control_s = run_both(sampled, control)
    return 100 * (sampled_s / control_s - 1)


def tool_percent(tool: Tool, sampled: Twin, control: Twin, cpu: int) -> tuple[float, float]:
    """In the workload, and in the recorder."""
    # bpfthr's timers are the CPUs' own, so they interrupt the control already.
    timed = [] if isinstance(tool, Bpfthr) else control.workload.pids
    PROFILE.unlink(missing_ok=True)
    with (tool.attach(",".join(map(str, sampled.workload.pids))) as recorder,
          kernel.bare_timers(timed, RATE_HZ)):
        for thread in os.listdir(f"/proc/{recorder.pid}/task"):
            os.sched_setaffinity(int(thread), {cpu})
        before = kernel.process_seconds(recorder.pid)
        sampled_s, control_s = run_both(sampled, control)
        own_s = kernel.process_seconds(recorder.pid) - before
        recorder.interrupt()
    return 100 * (sampled_s / control_s - 1), 100 * own_s / control_s


def compare(tools: list[Tool], twins: list[Twin], cpu: int, rounds: int) -> list[Interval]:
    for each in twins:
        each.run()
    figures = []
    for turn in range(rounds):
        pair = twins[turn % 2], twins[1 - turn % 2]
        ours, peers = (tool_percent(tool, *pair, cpu) for tool in tools)
        figures.append([timer_percent(*pair), sum(ours), ours[1], sum(peers), peers[1],
                        sum(ours) - sum(peers)])
    return [Interval.of(column) for column in zip(*figures)]


def run(bench: Bench) -> Iterator[Table]:
    shared_cpu, *other_cpus = everywhere = sorted(os.sched_getaffinity(0))
    if not other_cpus:
        raise Unavailable("it takes two CPUs")
    tools = [Bpfthr(bench), Perf.sampling("fp")]
    table = Table("Slowdown with no CPU to spare, %",
                  ["workload", "the timer", "bpfthr", "of that its process", "perf fp",
                   "of that its process", "the difference"], METHOD)
    os.sched_setaffinity(0, other_cpus)
    try:
        for name in chosen_workloads(bench, *(bench.only_workloads or USUAL_WORKLOADS)):
            progress(name)
            try:
                with (twin(bench, name, shared_cpu, Path(f"{name}-east")) as east,
                      twin(bench, name, shared_cpu, Path(f"{name}-west")) as west):
                    table.add(name, *compare(tools, [east, west], shared_cpu, 2 * bench.repeats))
            except Unavailable as reason:
                print(f"{name} is left out: {reason}.\n")
    finally:
        os.sched_setaffinity(0, everywhere)
    yield table
