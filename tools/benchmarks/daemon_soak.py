"""The daemon under 100,000 processes, 5,000 binaries, containers and rotations."""

import json
import os
from pathlib import Path
from statistics import median
from typing import Iterator

from benchmarks.lib.bench import Bench, progress, require
from benchmarks.lib.cgroup import inside, own_cgroup
from benchmarks.lib.daemon import FOLDER, Daemon, Reading
from benchmarks.lib.process import output
from benchmarks.lib.table import MIB, Table, verdict
from benchmarks.lib.workloads import INPUTS

BUILD_ID = b"the template's build"
RUNS_OF_EACH, BINARIES_A_BATCH, PARTS = 20, 25, 5


def make_binary(template: bytes, number: int) -> Path:
    path = Path(f"bundle/rootfs/soak/{number}")
    path.write_bytes(template.replace(b"soak_00000", b"soak_%05d" % number)
                     .replace(BUILD_ID, b"%020d" % number))
    path.chmod(0o755)
    return path


def run_in_container(cgroup: Path, name: str, script: str) -> None:
    """Of runc, with the host's programs and libraries."""
    shared = [path for path in ("/usr", "/bin", "/lib", "/lib64") if os.path.exists(path)]
    Path("bundle/config.json").write_text(json.dumps({
        "ociVersion": "1.0.2", "root": {"path": "rootfs"},
        "process": {"cwd": "/soak", "args": ["/bin/sh", "-ec", script]},
        "mounts": [{"destination": "/proc", "type": "proc", "source": "proc"},
                   *({"destination": path, "source": path, "options": ["bind", "ro"]}
                     for path in shared)],
        "linux": {"cgroupsPath": f"/{cgroup.name}/{name}",
                  "namespaces": [{"type": "pid"}, {"type": "mount"}]}}))
    output([require("runc"), "--root", "runc", "run", "--bundle", "bundle", name])


def run_batch(cgroup: Path, template: bytes, batch: int) -> None:
    """New binaries, each run several times and then deleted; every other batch in a container."""
    paths = [make_binary(template, batch * BINARIES_A_BATCH + i) for i in range(BINARIES_A_BATCH)]
    script = "\n".join(f"./{path.name} 300" for path in paths * RUNS_OF_EACH)
    if batch % 2:
        run_in_container(cgroup, f"{batch:064x}", script)
    else:
        output(inside(cgroup, ["sh", "-ec", script]), cwd=paths[0].parent)
    for path in paths:
        path.unlink()


def run(bench: Bench) -> Iterator[Table]:
    output([require("cc"), "-O1", f"-Wl,--build-id=0x{BUILD_ID.hex()}", "-o", "template",
            INPUTS / "soak.c"])
    template, batches = Path("template").read_bytes(), PARTS * bench.scaled(200 / PARTS)
    Path("bundle/rootfs/soak").mkdir(parents=True)
    parts: list[list[Reading]] = [[] for _ in range(PARTS)]
    with own_cgroup() as cgroup, Daemon(bench, cgroup, "-F", 997, "--max-cpu", 100,
                                        "--rotate", "300ms") as daemon:
        for batch in range(batches):
            run_batch(cgroup, template, batch)
            parts[batch * PARTS // batches].append(daemon.read())
        output(inside(cgroup, [make_binary(template, 99999), 200_000]))
        daemon.interrupt()
        progress(daemon.messages)

    mib = [median(reading.resident_bytes for reading in part) / MIB for part in parts]
    descriptors = [median(reading.descriptors for reading in part) for part in parts]
    folded = output([bench.bpfthr, "export", "-f", "folded", "-i", FOLDER])
    names = {name for line in folded.splitlines() for name in line.rsplit(" ", 1)[0].split(";")
             if name.startswith("soak_")}
    table = Table("A soak of the daemon", ["processes so far", "resident, MiB", "descriptors"],
                  f"Medians of each fifth, at 997 Hz so that every binary is read. There were "
                  f"{batches * BINARIES_A_BATCH + 1:,} binaries, of which {len(names):,} have "
                  f"named samples, {batches // 2} containers and "
                  f"{len(list(FOLDER.glob('*.data')))} files. The last binary is named: "
                  f"{verdict('soak_99999' in names)}.")
    for part in range(PARTS):
        table.add(f"{(part + 1) * batches // PARTS * BINARIES_A_BATCH * RUNS_OF_EACH:,}",
                  f"{mib[part]:.1f}", f"{descriptors[part]:.0f}")
    table.add("the last within 10% of the middle",
              *(verdict(values[-1] <= 1.1 * values[PARTS // 2]) for values in (mib, descriptors)))
    yield table
