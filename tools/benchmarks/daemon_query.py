"""A query for one minute, in a day's files and in that minute's alone."""

import json
import os
import time
from pathlib import Path
from statistics import median
from typing import Iterator

from benchmarks.lib.bench import Bench, build
from benchmarks.lib.process import output
from benchmarks.lib.table import Table, spread, verdict

MIDNIGHT = 1_700_006_400


def write_minute(maker: Path, minute: int) -> Path:
    """As the daemon would for two busy cores."""
    start = MIDNIGHT + 60 * minute
    path = Path("day", time.strftime("bpfthr-%Y%m%dT%H%M%S.000Z-00000001.data", time.gmtime(start)))
    output([maker, path], input=json.dumps({
        "start": (1 + 60 * minute) * 10**9, "start_unix_ns": start * 10**9, "rate_hz": 38,
        "duration": 60 * 10**9, "random": {"samples": 60 * 38, "stacks": 1000, "seed": minute}}))
    return path


def run(bench: Bench) -> Iterator[Table]:
    maker, minutes = build("tests/tools/make_profile"), max(3, bench.scaled(24 * 60))
    for folder in ("day", "minute"):
        os.mkdir(folder)
    chosen = [write_minute(maker, minute) for minute in range(minutes)][minutes // 2]
    os.link(chosen, Path("minute", chosen.name))
    since = MIDNIGHT + 60 * (minutes // 2)
    times: dict[str, list[float]] = {"day": [], "minute": []}
    for _ in range(10 * bench.repeats):
        for folder, values in times.items():
            started = time.monotonic()
            output([bench.bpfthr, "report", "-i", folder, "--since", f"@{since}",
                    "--until", f"@{since + 60}"])
            values.append(1000 * (time.monotonic() - started))

    ratio = median(times["day"]) / median(times["minute"])
    table = Table("One minute out of a day", ["`report` of one minute", "ms", "at most twice"],
                  "Synthetic files of a minute each, in the page cache.")
    table.add("its own file alone", spread(times["minute"], 1), "")
    table.add(f"among {minutes:,} files", spread(times["day"], 1),
              f"{ratio:.2f}: {verdict(ratio <= 2)}")
    yield table
