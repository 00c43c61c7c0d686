"""The command line of tools/bench."""

import argparse
import contextlib
import importlib
import os
import pkgutil
import re
import subprocess
import tempfile
import time
import traceback
from pathlib import Path
from types import ModuleType

from benchmarks.lib.bench import ROOT, Bench, Unavailable, progress
from benchmarks.lib.process import output


def discover() -> dict[str, ModuleType]:
    return {module.name: importlib.import_module(f"benchmarks.{module.name}")
            for module in pkgutil.iter_modules([str(ROOT / "tools/benchmarks")])
            if not module.ispkg}


def parse(description: str, known: dict[str, ModuleType]) -> argparse.Namespace:
    listing = "\n".join(f"  {name:16} {str(module.__doc__).splitlines()[0]}"
                        for name, module in known.items())
    parser = argparse.ArgumentParser(description=description, epilog=f"benchmarks:\n{listing}",
                                     formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("names", nargs="*", metavar="BENCHMARK", help="default: all")
    parser.add_argument("--bpfthr", type=Path, help="default: build/bpfthr, brought up to date")
    parser.add_argument("--repeats", type=int, default=3, help="default: 3")
    parser.add_argument("--scale", type=float, default=1, help="multiplies the work; default: 1")
    parser.add_argument("--workload", action="append", default=[], help="only this; repeatable")
    arguments = parser.parse_args()
    if unknown := set(arguments.names) - set(known):
        parser.error(f"there is no benchmark {', '.join(unknown)}; --help lists them")
    if arguments.repeats < 1 or arguments.scale <= 0:
        parser.error("--repeats and --scale must be positive")
    if os.geteuid() != 0:
        parser.error("recording needs root; run this with sudo")
    return arguments


def setting(bench: Bench) -> str:
    model = re.search(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
    versions = [output([tool, "--version"]).strip() for tool in (bench.bpfthr, "perf")]
    return (f"{os.cpu_count()} CPUs ({model[1] if model else os.uname().machine}), "
            f"Linux {os.uname().release}, {', '.join(versions)}. Figures are medians of "
            f"{bench.repeats} runs, with their range, at scale {bench.scale:g}.\n")


def run_one(name: str, module: ModuleType, bench: Bench) -> bool:
    started = time.monotonic()
    try:
        with tempfile.TemporaryDirectory(prefix="bpfthr-") as folder, contextlib.chdir(folder):
            for table in module.run(bench):
                print(table, flush=True)
    except Unavailable as reason:
        print(f"`{name}` was not run: {reason}.\n")
    except Exception as error:  # The others are still worth their minutes.
        progress(traceback.format_exc() + str(getattr(error, "stderr", None) or ""))
        print(f"`{name}` failed.\n")
        return False
    progress(f"{name} took {time.monotonic() - started:.0f} s")
    return True


def main(description: str) -> int:
    known = discover()
    arguments = parse(description, known)
    for name in ("SUDO_UID", "SUDO_GID", "SUDO_USER"):
        os.environ.pop(name, None)
    os.environ["DEBUGINFOD_URLS"] = ""  # If it were unset, the system's servers would be asked.
    with contextlib.ExitStack() as cleanup:
        cleanup.callback(output, ["bash", ROOT / "tools/lib/checkout.sh"])  # Hands build/ back.
        if not arguments.bpfthr:
            subprocess.run(["make", "-s", "-C", ROOT, f"-j{os.cpu_count()}"], check=True)
        bench = Bench((arguments.bpfthr or ROOT / "build/bpfthr").resolve(), arguments.repeats,
                      arguments.scale, arguments.workload)
        print(setting(bench), flush=True)
        results = [run_one(name, known[name], bench) for name in arguments.names or known]
    return 0 if all(results) else 1
