"""The setting that a benchmark runs in. Its current folder is an empty one of its own."""

import shutil
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).resolve().parents[3]


class Unavailable(Exception):
    """A benchmark or workload cannot run here; the message says why."""


@dataclass(frozen=True)
class Bench:
    bpfthr: Path
    repeats: int
    scale: float  # Of the work; under 1 only to try a benchmark out.
    only_workloads: list[str]

    def scaled(self, count: float) -> int:
        return max(1, round(count * self.scale))


def build(target: str) -> Path:
    """Brings a file under build/ up to date."""
    subprocess.run(["make", "-s", "-C", ROOT, f"build/{target}"], check=True, stdout=sys.stderr)
    return ROOT / "build" / target


def program(name: str) -> Path:
    """Builds tools/benchmarks/programs/NAME.c, which may use all of bpfthr's modules."""
    return build(f"tools/benchmarks/programs/{name}")


def require(tool: str) -> str:
    if path := shutil.which(tool) or shutil.which(tool, path=ROOT / "build/tools/bin"):
        return path
    raise Unavailable(f"{tool} is not installed")


def progress(text: str) -> None:
    print(text, file=sys.stderr, flush=True)
