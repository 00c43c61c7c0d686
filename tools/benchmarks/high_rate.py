"""Both cores at 10 kHz."""

from concurrent.futures import ThreadPoolExecutor
from typing import Iterator

from benchmarks.lib.bench import Bench
from benchmarks.lib.table import Table, verdict
from benchmarks.lib.tools import Bpfthr
from benchmarks.lib.workloads import WORKLOADS, Workload


def together(workloads: list[Workload]) -> Workload:
    def work() -> None:
        with ThreadPoolExecutor() as pool:
            list(pool.map(Workload.run, workloads))

    return Workload([pid for workload in workloads for pid in workload.pids], work)


def run(bench: Bench) -> Iterator[Table]:
    table = Table("Two copies at once, at 10 kHz",
                  ["workload", "samples a second", "whole", "records lost", "nothing lost"])
    tool = Bpfthr(bench, "-F", 10_000)
    for name in ("redis", "g++"):
        with WORKLOADS[name](bench) as first, WORKLOADS[name](bench) as second:
            seconds = tool.record(together([first, second])).workload_s
        tool.write_stacks()
        info = tool.info()
        lost = sum(info["lost"].values())
        table.add(name, f"{info['samples'] / seconds:,.0f}", f"{tool.whole_share():.2%}", lost,
                  verdict(lost == 0))
    yield table
