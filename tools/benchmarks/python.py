"""Python's frames: what they cost beside py-spy and austin, and whether short scripts have them."""

import subprocess
import time
from typing import Iterator

from benchmarks.lib import kernel
from benchmarks.lib.bench import Bench, require
from benchmarks.lib.process import Command, Measured, background, wait_until
from benchmarks.lib.table import Table, spread
from benchmarks.lib.tools import PROFILE, RATE_HZ, Bpfthr, read_samples
from benchmarks.lib.workloads import INPUTS, Workload, repeatable

PYTHON = "/usr/bin/python3"
PROGRAMS = {"flask": "a Flask server", "tests": "four of Python's test modules", "numpy": "numpy"}
SHORT_SCRIPT = "import time\nwhile time.process_time() < 0.03: sum(range(1000))"

METHOD = f"""\
Each tool is attached to Debian's Python before the work starts, and samples at {RATE_HZ} Hz.
bpfthr's CPU time includes its start, its BPF programs and writing folded stacks. The peers read
only Python's frames, and py-spy runs with `--nonblocking`."""


def peers(pid: int) -> dict[str, Command]:
    return {
        "py-spy": [require("py-spy"), "record", "--nonblocking", "-r", RATE_HZ, "-f", "raw",
                   "-o", PROFILE, "-p", pid],
        "austin": [require("austin"), "-i", 10**6 // RATE_HZ, "-o", PROFILE, "-p", pid],
    }


def peer_cost(command: Command, workload: Workload) -> tuple[float, float]:
    with Measured(command) as peer:
        time.sleep(0.1)  # Neither says when it has attached.
        return workload.run(), peer.interrupt().cpu_s


def costs(bench: Bench) -> Table:
    table = Table("Real programs", ["program", "tool", "work, s", "CPU, s", "BPF, µs a sample"],
                  METHOD)
    for kind, title in PROGRAMS.items():
        with background([PYTHON, INPUTS / "python_work.py", kind, bench.scaled(100)], bufsize=0,
                        stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:
            def work() -> None:
                assert process.stdin and process.stdout
                process.stdin.write(b"\n")
                if not process.stdout.readline():
                    raise subprocess.CalledProcessError(process.wait(), process.args)

            workload, tool = Workload([process.pid], work), Bpfthr(bench)
            workload.run()
            runs = [(tool.record(workload), tool.write_stacks()) for _ in range(bench.repeats)]
            table.add(title, tool.name, spread([run.workload_s for run, _ in runs]),
                      spread([run.cost.cpu_s + run.sampling.ns / 1e9 + naming.cpu_s
                              for run, naming in runs]),
                      spread([run.sampling.ns / 1e3 / run.sampling.count for run, _ in runs], 1))
            for name, command in peers(process.pid).items():
                seconds, cpu_s = zip(*(peer_cost(command, workload) for _ in range(bench.repeats)))
                table.add(title, name, spread(seconds), spread(cpu_s), "")
    return table


def short_scripts(bench: Bench) -> Table:
    count = bench.scaled(200)
    table = Table(f"{count} scripts of 30 ms", ["recorder", "samples in Python code", "named, %"],
                  "Each recorder is attached to a shell, and has not met Python before.")
    recorders: dict[str, Command] = {
        "record": ["record", "-o", "scripts"], "daemon": ["daemon", "--dir", "daemon"]}
    for name, recorder in recorders.items():
        with repeatable([PYTHON, "-c", SHORT_SCRIPT], count) as workload, Measured(
                [bench.bpfthr, *recorder, "-p", workload.pids[0]]) as running:
            wait_until(lambda: running.has_said("recording"), "bpfthr records")
            workload.run()
            running.interrupt()
        stacks = [each["frames"] for each in read_samples(bench, recorder[-1])
                  if any(frame["name"] == "_PyEval_EvalFrameDefault" for frame in each["frames"])]
        names = [[frame["name"] for frame in frames if frame["language"]] for frames in stacks]
        named = sum(bool(each) and all(each) for each in names)
        table.add(f"`{name}`", f"{len(stacks):,}", f"{100 * named / len(stacks):.1f}")
    return table


def run(bench: Bench) -> Iterator[Table]:
    with kernel.bpf_statistics():
        table = costs(bench)
    yield table
    yield short_scripts(bench)
