"""How much recording slows a workload that leaves no CPU to spare, beside perf."""

import contextlib
import os
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from statistics import mean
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
The tools take turns, and halfway the copies swap places. One copy is often a little faster, so each
round is averaged with its counterpart after the swap. A figure is the mean of those pairs, with its
95% confidence interval. bpfthr's first round, in which all code is new to it, is given apart.
Clients run on another CPU."""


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


@dataclass(frozen=True)
class Round:
    """In percent of the control's CPU time."""

    in_workload: float
    in_recorder: float = 0

    @property
    def total(self) -> float:
        return self.in_workload + self.in_recorder


def run_round(sampled: Twin, control: Twin, recorder: int | None = None) -> Round:
    def recorder_s() -> float:
        return kernel.process_seconds(recorder) if recorder else 0

    before = recorder_s()
    with ThreadPoolExecutor() as pool:
        sampled_s, control_s = pool.map(Twin.run, (sampled, control))
    return Round(100 * (sampled_s / control_s - 1), 100 * (recorder_s() - before) / control_s)


def timer_rounds(sampled: Twin, control: Twin, count: int) -> list[Round]:
    with kernel.bare_timers(sampled.workload.pids, RATE_HZ):
        return [run_round(sampled, control) for _ in range(count)]


def tool_rounds(tool: Tool, sampled: Twin, control: Twin, count: int) -> list[Round]:
    # bpfthr's timers are the CPUs' own, so they interrupt the control already.
    timed = [] if isinstance(tool, Bpfthr) else control.workload.pids
    PROFILE.unlink(missing_ok=True)
    with (tool.attach(",".join(map(str, sampled.workload.pids))) as recorder,
          kernel.bare_timers(timed, RATE_HZ)):
        for thread in os.listdir(f"/proc/{recorder.pid}/task"):
            os.sched_setaffinity(int(thread), os.sched_getaffinity(sampled.workload.pids[0]))
        rounds = [run_round(sampled, control, recorder.pid) for _ in range(count)]
        recorder.interrupt()
    return rounds


def over_pairs(rounds: list[Round]) -> Interval:
    """The second half has the copies swapped."""
    return Interval.of([(one.total + other.total) / 2
                        for one, other in zip(rounds, rounds[len(rounds) // 2:])])


def compare(bench: Bench, east: Twin, west: Twin) -> list[object]:
    first, ours, peers, timer = [], [], [], []
    run_round(east, west)
    for pair in (east, west), (west, east):
        earliest, *later = tool_rounds(Bpfthr(bench), *pair, 1 + bench.repeats)
        first.append(earliest.in_recorder)
        ours += later
        peers += tool_rounds(Perf.sampling("fp"), *pair, bench.repeats)
        timer += timer_rounds(*pair, bench.repeats)
    return [*map(over_pairs, (timer, peers, ours)),
            f"{mean(each.in_recorder for each in ours):.1f}", f"{mean(first):.1f}"]


def run(bench: Bench) -> Iterator[Table]:
    shared_cpu, *other_cpus = everywhere = sorted(os.sched_getaffinity(0))
    if not other_cpus:
        raise Unavailable("it takes two CPUs")
    table = Table("Slowdown with no CPU to spare, %",
                  ["workload", "the timer", "perf fp", "bpfthr", "of that its process",
                   "its process in the first round"], METHOD)
    os.sched_setaffinity(0, other_cpus)
    try:
        for name in chosen_workloads(bench, *(bench.only_workloads or USUAL_WORKLOADS)):
            progress(name)
            try:
                with (twin(bench, name, shared_cpu, Path(f"{name}-east")) as east,
                      twin(bench, name, shared_cpu, Path(f"{name}-west")) as west):
                    table.add(name, *compare(bench, east, west))
            except Unavailable as reason:
                print(f"{name} is left out: {reason}.\n")
    finally:
        os.sched_setaffinity(0, everywhere)
    yield table
