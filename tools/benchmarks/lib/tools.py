"""bpfthr and perf, driven alike."""

import abc
import contextlib
import functools
import json
import os
import re
import shutil
from dataclasses import dataclass
from pathlib import Path
from typing import Any, ContextManager, Iterator

from benchmarks.lib import kernel
from benchmarks.lib.bench import Bench
from benchmarks.lib.process import Command, Cost, Measured, measure, output, wait_until
from benchmarks.lib.workloads import Workload

RATE_HZ = 997
PROFILE, STACKS = Path("profile"), Path("stacks")
ELF_ENTRY = slice(24, 32)
ROOT_FRAME = re.compile(r"(_start|__libc_start\w*|_dl_start\w*|start_thread|_*clone3)(@|$)")
# In these kernel functions a task is between programs, and may have no user stack to find.
NO_PROGRAM_FRAME = re.compile(r"(bprm_execve|do_execveat_common|do_exit|ret_from_fork)")


def read_samples(bench: Bench, profile: object = PROFILE) -> Iterator[Any]:
    """As `script --json` gives them."""
    return map(json.loads, output([bench.bpfthr, "script", "--json", "-i", profile]).splitlines())


@functools.cache
def is_entry_point(frame: str) -> bool:
    """Whether a frame with no name, such as `sed+0x4a60`, is where its program's file starts."""
    program, _, address = frame.partition("+0x")
    if not (path := address and shutil.which(program)):
        return False
    with open(path, "rb") as file:
        return f"{int.from_bytes(file.read(ELF_ENTRY.stop)[ELF_ENTRY], 'little'):x}" == address


@dataclass(frozen=True)
class Recording:
    workload_s: float
    cost: Cost  # Its peak has the rings.
    sampling: kernel.Runs  # These two are zero without kernel.bpf_statistics().
    lifecycle: kernel.Runs
    file_bytes: int


@dataclass(frozen=True)
class Stack:
    samples: int
    frames: list[str]

    def has(self, frame: re.Pattern[str]) -> bool:
        return any(map(frame.match, self.frames))

    def is_whole(self) -> bool:
        return self.has(ROOT_FRAME) or any(map(is_entry_point, self.frames))


class Tool(abc.ABC):
    name: str
    profile = PROFILE  # Two tools that record at once need two.

    @abc.abstractmethod
    def attach(self, pids: str) -> ContextManager[Measured]:
        """Records into PROFILE; sampling is live inside the block."""

    @abc.abstractmethod
    def write_stacks(self) -> Cost:
        """Turns PROFILE into named stacks in STACKS."""

    @abc.abstractmethod
    def stacks(self) -> Iterator[Stack]:
        """Reads STACKS."""

    def whole_share(self) -> float:
        """Judged by the frames, so that no tool judges itself."""
        stacks = [stack for stack in self.stacks() if not stack.has(NO_PROGRAM_FRAME)]
        return (sum(stack.samples for stack in stacks if stack.is_whole())
                / sum(stack.samples for stack in stacks))

    def record(self, workload: Workload) -> Recording:
        PROFILE.unlink(missing_ok=True)
        with self.attach(",".join(map(str, workload.pids))) as recorder:
            workload_s = workload.run()
            sampling = kernel.program_runs(recorder.pid, sampling=True)
            lifecycle = kernel.program_runs(recorder.pid, sampling=False)
            rings = kernel.ring_correction(recorder.pid)
            cost = recorder.interrupt()
        return Recording(workload_s, Cost(cost.wall_s, cost.cpu_s, cost.peak_bytes + rings),
                         sampling, lifecycle, PROFILE.stat().st_size)


class Bpfthr(Tool):
    name = "bpfthr"

    def __init__(self, bench: Bench, *options: object) -> None:
        self._binary, self._options = bench.bpfthr, options

    def attach(self, pids: str) -> ContextManager[Measured]:
        return self.attach_to("-p", pids)

    @contextlib.contextmanager
    def attach_to(self, *target: object) -> Iterator[Measured]:
        with Measured([self._binary, "record", "-F", RATE_HZ, "-o", self.profile, *self._options,
                       *target]) as recorder:
            wait_until(lambda: recorder.has_said("recording"), "bpfthr records")
            yield recorder

    def write_stacks(self) -> Cost:
        return measure([self._binary, "export", "-f", "folded", "-i", PROFILE], STACKS)

    def stacks(self) -> Iterator[Stack]:
        for line in STACKS.read_text(errors="replace").splitlines():
            frames, _, count = line.rpartition(" ")
            yield Stack(int(count), frames.split(";"))

    def info(self) -> Any:
        return json.loads(output([self._binary, "info", "--json", "-i", PROFILE]))


class Perf(Tool):
    COMMAND: Command = ["perf", "--buildid-dir", "perf-cache"]
    FRAME = re.compile(r"^\t *[0-9a-f]+ (.*)$", re.M)

    def __init__(self, name: str, *options: object) -> None:
        self.name, self._options = name, options

    @classmethod
    def sampling(cls, call_graph: str, rate: int = RATE_HZ) -> "Perf":
        return cls(f"perf {call_graph}", "-e", "cpu-clock", "-F", rate, "--call-graph", call_graph)

    @contextlib.contextmanager
    def attach(self, pids: str) -> Iterator[Measured]:
        commands, send = os.pipe()
        with open(commands, "rb"), open(send, "w", buffering=1) as control, Measured(
                [*self.COMMAND, "record", "-o", self.profile, *self._options, "-p", pids,
                 "--delay=-1", f"--control=fd:{commands}"], pass_fds=[commands]) as recorder:
            control.write("enable\n")
            wait_until(lambda: recorder.has_said("Events enabled"), "perf records")
            yield recorder

    def write_stacks(self) -> Cost:
        return measure([*self.COMMAND, "script", "--no-inline", "-i", PROFILE], STACKS)

    def stacks(self) -> Iterator[Stack]:
        for sample in STACKS.read_text(errors="replace").split("\n\n")[:-1]:
            sample = re.sub(r"(\+0x[0-9a-f]+)? \(.*\)$", "", sample, flags=re.M)
            yield Stack(1, self.FRAME.findall(sample))
