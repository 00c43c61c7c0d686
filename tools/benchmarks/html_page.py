"""Opening the HTML page in Chromium, beside speedscope with the same samples."""

import json
import os
import subprocess
from pathlib import Path
from statistics import median
from typing import Iterator

from benchmarks.lib.bench import ROOT, Bench, Unavailable, require
from benchmarks.lib.table import MIB, Table, spread, verdict
from benchmarks.reading import write

MODULES = ROOT / "build/tools/node_modules"
SPEEDSCOPE = MODULES / "speedscope/dist/release/index.html"
SECONDS_SINCE_OPENING = ["evaluate", "performance.now() / 1000"]


def open_both(repeats: int) -> tuple[list[float], list[float]]:
    """Seconds until each has drawn. The first opening only warms the browser."""
    steps = [["open", str(SPEEDSCOPE)], ["loadInSpeedscope", str(Path("page.json").resolve())],
             SECONDS_SINCE_OPENING, ["open", "page.html"], SECONDS_SINCE_OPENING] * repeats
    result = subprocess.run(
        [require("node"), str(ROOT / "tests/browser/viewer.mjs"), require("chromium"), "page.html"],
        input=json.dumps(steps), text=True, stdout=subprocess.PIPE, check=True,
        env=os.environ | {"NODE_PATH": str(MODULES)})
    seconds = json.loads(result.stdout)["seen"]
    return seconds[1::2], seconds[::2]


def run(bench: Bench) -> Iterator[Table]:
    if not SPEEDSCOPE.exists():
        raise Unavailable("npm's speedscope is not installed")
    table = Table("Opening the HTML page",
                  ["samples", "distinct stacks", "page, MiB", "it opens in, s",
                   "speedscope's file, MiB", "speedscope opens in, s", "within 1 s"],
                  "Synthetic samples of 32 threads, in a running headless Chromium, until drawn.")
    samples, stacks = bench.scaled(50_000), bench.scaled(25_000)
    write(samples, stacks)
    for name in ("page.html", "page.json"):
        subprocess.run([bench.bpfthr, "export", "-i", "profile", "-o", name], check=True)
    ours, theirs = open_both(bench.repeats)
    page, file = (f"{Path(name).stat().st_size / MIB:.1f}" for name in ("page.html", "page.json"))
    table.add(f"{samples:,}", f"{stacks:,}", page, spread(ours), file, spread(theirs),
              verdict(median(ours) <= 1))
    yield table
