"""Throughput under `record --off-cpu`, beside perf tracing every context switch."""

from typing import Iterator

from benchmarks.lib.bench import Bench
from benchmarks.lib.table import Interval, Table
from benchmarks.lib.tools import Bpfthr, Perf
from benchmarks.lib.workloads import redis, repeatable


def run(bench: Bench) -> Iterator[Table]:
    tools = [Bpfthr(bench, "--off-cpu"), Perf("perf", "-e", "sched:sched_switch", "-g")]
    table = Table("Throughput lost to recording waits, %",
                  ["workload", "`bpfthr record --off-cpu`",
                   "`perf record -e sched:sched_switch -g`", "less than perf", "at most 5%"],
                  "Against a run without a tool in the same round; means with 95% confidence "
                  "intervals. The pipe's two ends share a CPU, as its speed otherwise depends on "
                  "where the scheduler puts them.")
    pipe = ["taskset", "-c", 0, "perf", "bench", "sched", "pipe", "-l", bench.scaled(200_000)]
    for name, setting in (("perf bench sched pipe", repeatable(pipe)), ("redis", redis(bench))):
        with setting as workload:
            workload.run()
            rounds = [[100 * (1 - alone_s / tool.record(workload).workload_s) for tool in tools]
                      for alone_s in (workload.run() for _ in range(bench.repeats))]
        ours, perfs = (Interval.of(losses) for losses in zip(*rounds))
        excess = Interval.of([our_loss - perf_loss for our_loss, perf_loss in rounds])
        table.add(name, ours, perfs, excess.verdict_at_most(0),
                  ours.verdict_at_most(5) if name == "redis" else "")
    yield table
