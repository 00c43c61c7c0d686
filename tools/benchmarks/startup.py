"""How long `record -- true` takes, beside perf."""

from statistics import median
from typing import Iterator

from benchmarks.lib.bench import Bench
from benchmarks.lib.process import Command, measure
from benchmarks.lib.table import Table, spread, verdict


def run(bench: Bench) -> Iterator[Table]:
    perf = ["perf", "--buildid-dir", "cache", "record", "-e", "cpu-clock"]
    recorders: dict[str, Command] = {
        "bpfthr record": [bench.bpfthr, "record"],
        "perf record": perf,
        "perf record --no-bpf-event": [*perf, "--no-bpf-event"],
    }
    times: dict[str, list[float]] = {name: [] for name in recorders}
    for _ in range(bench.repeats):
        for name, recorder in recorders.items():
            times[name].append(1000 * measure([*recorder, "--", "true"]).wall_s)

    table = Table("Recording `true`", ["", "ms", "bpfthr takes no longer"],
                  "`--no-bpf-event` is not perf's default; it spares perf a side thread.")
    for name, values in times.items():
        met = median(times["bpfthr record"]) <= median(values)
        table.add(f"`{name}`", spread(values, 0), verdict(met) if name == "perf record" else "")
    yield table
