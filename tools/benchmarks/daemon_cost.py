"""What the daemon costs at 19 Hz: on busy servers, and during a parallel build."""

import os
import shutil
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Callable, Iterator

from benchmarks.lib.bench import ROOT, Bench, build, progress
from benchmarks.lib.cgroup import inside, own_cgroup
from benchmarks.lib.daemon import FOLDER, Daemon, Reading
from benchmarks.lib.kernel import bpf_statistics
from benchmarks.lib.process import output
from benchmarks.lib.table import MIB, Table, verdict
from benchmarks.lib.workloads import postgres, redis

Job = Callable[[], object]


def observe(daemon: Daemon, jobs: list[Job], seconds: float) -> list[Reading]:
    """Repeats the jobs side by side for at least so long."""
    def repeat(job: Job) -> None:
        while time.monotonic() < readings[0].time + seconds:
            job()

    readings = [daemon.read()]
    with ThreadPoolExecutor() as pool:
        running = [pool.submit(repeat, job) for job in jobs]
        while not all(future.done() for future in running):
            time.sleep(1)
            readings.append(daemon.read())
        for future in running:
            future.result()
    return readings


def cost_of(bench: Bench, cgroup: Path, jobs: list[Job], warm_up_s: float,
            seconds: float) -> list[Reading]:
    with Daemon(bench, cgroup) as daemon:
        observe(daemon, jobs, warm_up_s * bench.scale)
        readings = observe(daemon, jobs, seconds * bench.scale)
        daemon.interrupt()
        progress(daemon.messages)
    shutil.rmtree(FOLDER)
    return readings


def servers(bench: Bench) -> list[Reading]:
    with own_cgroup() as cgroup, redis(bench) as cache, postgres(bench) as database:
        for pid in cache.pids + database.pids:
            (cgroup / "cgroup.procs").write_text(str(pid))
        return cost_of(bench, cgroup, [cache.work, database.work], 90, 120)


def parallel_build(bench: Bench) -> list[Reading]:
    with own_cgroup() as cgroup:
        make = inside(cgroup, ["make", "-s", "-B", "-C", ROOT, f"-j{os.cpu_count()}",
                               f"BUILD={Path('build').absolute()}"])
        return cost_of(bench, cgroup, [lambda: output(make)], 0, 60)


def add_row(table: Table, name: str, readings: list[Reading], most_percent: float,
            most_mib: float | None) -> None:
    first, last = readings[0], readings[-1]
    profiled_s = last.profiled_s - first.profiled_s
    own = 100 * (last.own_s - first.own_s) / profiled_s
    bpf = 100 * (last.bpf_s - first.bpf_s) / profiled_s
    mib = max(reading.resident_bytes for reading in readings) / MIB
    table.add(name, f"{last.time - first.time:.0f}", f"{profiled_s / (last.time - first.time):.2f}",
              f"{own:.3f}", f"{bpf:.3f}", f"{most_percent}: {verdict(own + bpf <= most_percent)}",
              f"{mib:.0f}", f"{most_mib}: {verdict(mib <= most_mib)}" if most_mib else "",
              f"{(last.stored_bytes - first.stored_bytes) / profiled_s * 86400 / MIB:.0f}")


def run(bench: Bench) -> Iterator[Table]:
    table = Table("The daemon at 19 Hz",
                  ["", "seconds", "busy cores", "its process, %", "its BPF programs, %",
                   "together at most", "resident, MiB", "at most", "MiB a busy core and day"],
                  "One run with the default options and `--cgroup`. Shares are of the cgroup's CPU "
                  "time; the servers' clients are outside it. The servers are measured after a "
                  "warm-up, and the build, of bpfthr itself, from the daemon's start. Memory is "
                  "the most seen in a reading each second, with every ring counted whole.")
    with bpf_statistics():
        add_row(table, "redis and PostgreSQL", servers(bench), 0.1, 64)
        add_row(table, "`make -j`", parallel_build(bench), 0.25, None)
    yield table

    table = Table("The daemon's rings by the number of CPUs", ["CPUs", "MiB"],
                  "As the recorder sizes them for 19 Hz. Nothing else is kept for each CPU.")
    for cpus in (2, 16, 64, 256):
        ring_bytes = int(output([build("tools/benchmarks/programs/ring_sizes"), cpus, 19]))
        table.add(cpus, f"{ring_bytes / MIB:.1f}")
    yield table
