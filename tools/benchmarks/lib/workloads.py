"""Real programs to profile. Each run takes about two seconds at scale 1."""

import contextlib
import os
import shlex
import shutil
import signal
import socket
import subprocess
import time
from dataclasses import dataclass
from pathlib import Path
from typing import Callable, ContextManager, Iterator

from benchmarks.lib.bench import ROOT, Bench, Unavailable, progress, require
from benchmarks.lib.process import Command, background, output, wait_until, words

INPUTS = Path(__file__).resolve().parents[1] / "inputs"


@dataclass(frozen=True)
class Workload:
    """Processes that idle until `work` is called. A tool attaches to them beforehand, so that its
    own cost is apart from theirs."""

    pids: list[int]
    work: Callable[[], object]

    def run(self) -> float:
        """Seconds taken."""
        started = time.monotonic()
        self.work()
        return time.monotonic() - started


@contextlib.contextmanager
def repeatable(command: Command, times: int = 1) -> Iterator[Workload]:
    """A shell that runs the command, so many times in a row, on each request."""
    line = " && ".join([f"{shlex.join(words(command))} </dev/null >/dev/null"] * times)
    with background(["sh", "-c", f"while read -r _; do {line}; echo $?; done"], bufsize=0,
                    stdin=subprocess.PIPE, stdout=subprocess.PIPE) as shell:
        def work() -> None:
            assert shell.stdin and shell.stdout
            shell.stdin.write(b"\n")
            if status := int(shell.stdout.readline()):
                raise subprocess.CalledProcessError(status, words(command))

        yield Workload([shell.pid], work)


def compiler(name: str, bench: Bench) -> ContextManager[Workload]:
    command = [require(name), "-O2", "-c", INPUTS / "regex.cpp", "-o", "regex.o"]
    return repeatable(command, bench.scaled(1))


def rustc(bench: Bench) -> ContextManager[Workload]:
    # Not through rustup's proxy, which is no part of the compiler.
    binary = Path(output([require("rustc"), "--print", "sysroot"]).strip()) / "bin/rustc"
    return repeatable([binary, "-O", "--emit=obj", INPUTS / "collections.rs"], bench.scaled(1))


def python(bench: Bench) -> ContextManager[Workload]:
    return repeatable(["/usr/bin/python3", INPUTS / "documents.py", bench.scaled(100)])


def xz(bench: Bench) -> ContextManager[Workload]:
    with open(output(["gcc", "-print-prog-name=cc1"]).strip(), "rb") as source:
        Path("input").write_bytes(source.read(bench.scaled(8 << 20)))
    return repeatable([require("xz"), "-T2", "--block-size=1MiB", "-c", "input"])


def shell(bench: Bench) -> ContextManager[Workload]:
    body = "echo $i | sed s/1/one/ | sort; ls /; /bin/true"
    return repeatable(["sh", "-c", f"for i in $(seq {bench.scaled(500)}); do {body}; done"])


@contextlib.contextmanager
def make(bench: Bench) -> Iterator[Workload]:
    """A part of bpfthr itself, two files at a time."""
    sources = sorted(ROOT.glob("user/view/*.c"))[:bench.scaled(12)]
    folder = Path("build").absolute()
    objects = [folder / source.relative_to(ROOT).with_suffix(".o") for source in sources]
    command = ["make", "-s", "-j2", "-C", ROOT, f"BUILD={folder}", *objects]
    output(command)
    with repeatable([*command, *(f"--what-if={each.relative_to(ROOT)}" for each in sources)]) as it:
        yield it


def free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return int(listener.getsockname()[1])


def succeeds(command: Command) -> bool:
    return subprocess.run(words(command), capture_output=True).returncode == 0


@contextlib.contextmanager
def redis(bench: Bench) -> Iterator[Workload]:
    port = free_port()
    client = [require("redis-benchmark"), "-p", port, "-q", "-t", "set,get,lpush,lpop",
              "-n", bench.scaled(50_000)]
    with background([require("redis-server"), "--bind", "127.0.0.1", "--port", port, "--save", ""],
                    stdout=subprocess.DEVNULL) as server:
        wait_until(lambda: succeeds(["redis-cli", "-p", port, "ping"]), "redis answers")
        yield Workload([server.pid], lambda: output(client))


@contextlib.contextmanager
def postgres(bench: Bench) -> Iterator[Workload]:
    versions = sorted(Path("/usr/lib/postgresql").glob("*/bin/pgbench"))
    if not versions:
        raise Unavailable("PostgreSQL is not installed")
    tools, home = versions[-1].parent, Path("postgres").absolute()
    home.mkdir()
    shutil.chown(home, "nobody")
    home.parent.chmod(0o711)
    output([tools / "initdb", "--no-sync", "-A", "trust", "-U", "bench", home], user="nobody")
    address: Command = ["-h", home, "-U", "bench"]
    with background([tools / "postgres", "-D", home, "-k", home, "-h", "", "-F"], user="nobody",
                    stderr=subprocess.DEVNULL) as server:
        try:
            wait_until(lambda: succeeds([tools / "pg_isready", *address]), "PostgreSQL answers")
            pgbench = [tools / "pgbench", *address, "postgres"]
            output([*pgbench, "--initialize", "--scale", 2])
            yield Workload([server.pid], lambda: output(
                [*pgbench, "-c", 2, "--no-vacuum", "--transactions", bench.scaled(3000)]))
        finally:
            os.kill(server.pid, signal.SIGQUIT)  # Its children are in process groups of their own.
            server.wait()


WORKLOADS: dict[str, Callable[[Bench], ContextManager[Workload]]] = {
    "g++": lambda bench: compiler("g++", bench),
    "clang": lambda bench: compiler("clang++", bench),
    "python3": python,
    "xz": xz,
    "redis": redis,
    "shell": shell,
    "postgres": postgres,
    "rustc": rustc,
    "make": make,
}


def chosen_workloads(bench: Bench, *names: str) -> list[str]:
    """Those named, or all, that the user has not left out."""
    if unknown := set(bench.only_workloads) - set(WORKLOADS):
        raise Unavailable(f"{', '.join(unknown)} is none of {', '.join(WORKLOADS)}")
    return [name for name in names or WORKLOADS
            if not bench.only_workloads or name in bench.only_workloads]


def each_workload(bench: Bench, *names: str) -> Iterator[tuple[str, Workload]]:
    """The chosen ones in turn: each is set up, and has run once to warm the caches."""
    for name in chosen_workloads(bench, *names):
        try:
            with WORKLOADS[name](bench) as workload:
                progress(f"{name}: {workload.run():.1f} s a run")
                yield name, workload
        except Unavailable as reason:
            print(f"{name} is left out: {reason}.\n")
