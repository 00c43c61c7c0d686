"""Recorders start and stop without pause over a storm, and the kernel must find nothing amiss.

This is the short form. tools/soak runs it for longer, on every kernel.
"""

import contextlib
import itertools
import os
import random
import re
import signal
import subprocess
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from support import bpfthr
from support.cgroups import Cgroup, hierarchy
from support.environment import TIMEOUT, kill_group, program, wait_until

pytestmark = pytest.mark.guest_only

STARTS = int(os.environ.get("BPFTHR_SOAK_STARTS", 10))
HIGHEST_RATE = Path("/proc/sys/kernel/perf_event_max_sample_rate")
TROUBLE = re.compile(r"Oops|BUG\b|WARNING:|UBSAN:|lockup|LOCKUP|\bstalls?\b|kthread starved|"
                     r"blocked for more than|INFO: (possible|inconsistent|trying)|corruption")
TAINTS = 1 << 7 | 1 << 9 | 1 << 14  # By an oops, a warning or a soft lockup.
SPARE_BYTES = 160 << 20
# One program for each runtime whose frames BPF reads. They replace their code all the time.
INTERPRETED = [
    ["/usr/bin/python3", "-IS", "-c",
     "import os\nprint(flush=True)\nwhile True: exec('os.getppid()')"],
    ["/usr/bin/perl", "-e", '$| = 1; print "\\n"; sub f { eval 1 } f() while 1'],
    ["ruby", "--disable-gems", "-e", "puts; $stdout.flush; loop { eval '[1].each {}' }"],
    ["php", "-n", "-r", 'echo "\\n"; for (;;) eval("array_map(fn($x) => $x, [1]);");'],
    ["node", "-e", "fs.writeSync(1, '\\n'); for (let i = 0; ; i++) new Function('return ' + i)()"],
]


def kernel_troubles():
    log = subprocess.run(["/run/busybox", "dmesg"], capture_output=True, text=True, check=True)
    return [line for line in log.stdout.splitlines()
            if TROUBLE.search(line) and "command line" not in line.lower()]


@contextlib.contextmanager
def short_memory():
    available = int(re.search(r"MemAvailable: *(\d+)", Path("/proc/meminfo").read_text())[1]) << 10
    with open(os.memfd_create("ballast")) as ballast:
        os.posix_fallocate(ballast.fileno(), 0, available - SPARE_BYTES)
        yield


@pytest.fixture
def no_debug_files():
    """Reading them, or seeking their packages, takes longer than all that the kernel does here."""
    folders = ["/usr/lib/debug", "/var/lib/dpkg"]
    for folder in folders:
        subprocess.run(["mount", "-t", "tmpfs", "tmpfs", folder], check=True)
    yield
    subprocess.run(["umount", "-l", *folders], check=True)


def expendable(*command):
    """Should memory run out, it is this that the kernel kills, and not the test."""
    return ["sh", "-c", 'echo 1000 >/proc/self/oom_score_adj && exec "$@"', "sh", *command]


class Soak:
    def __init__(self, cgroup, spawn):
        self.cgroup, self.spawn = cgroup, spawn
        self.sides = [cgroup.child("east"), cgroup.child("west")]
        self.cramped = cgroup.child("cramped")
        self.interpreters = None
        self.storm = None
        self.numbers = itertools.count()
        self.outcomes = Counter()

    def keep_storming(self, side):
        if not self.storm or self.storm.poll() is not None:
            self.storm = self.spawn(expendable("nice", "-n", 19, program("storm")))
        with contextlib.suppress(ProcessLookupError):
            self.sides[side].add(self.storm.pid)

    @contextlib.contextmanager
    def interpreting(self):
        """They are the target meanwhile. Their walkers take long to verify under emulation."""
        self.interpreters = self.cgroup.child("interpreters")
        processes = [self.spawn([*self.interpreters.command(), *command], stdout=subprocess.PIPE)
                     for command in INTERPRETED]
        for process in processes:
            assert process.stdout.readline() == b"\n", process.args
            os.setpriority(os.PRIO_PROCESS, process.pid, 19)
        yield
        for process in processes:
            kill_group(process)
        self.interpreters = None

    def arguments(self, number):
        """The lengths of these lists share no factor, so all their combinations come up."""
        targets = [["-a"], ["--", program("storm")], ["-p", self.storm.pid],
                   ["--cgroup", self.sides[0].path], ["-t", self.storm.pid]]
        if self.interpreters:
            targets = [["--cgroup", self.interpreters.path]]
        events = ["-e", "cpu-clock,page-faults,context-switches,sched:sched_waking",
                  "-e", "syscalls:sys_enter_getppid",
                  "-e", f"uprobe:{program('storm')}:probed"]
        target = targets[number % len(targets)]
        memory = [[], []] if target == ["-a"] else [["--memory"], ["--memory=all"]]
        options = [[], ["--off-cpu"], [], [*events, "-c", 1], memory[0], ["--off-cpu"], memory[1]]
        buffers = ["4M", "256K", "1M", "8M"]
        return ["-F", HIGHEST_RATE.read_text().strip(), "--buffer", buffers[number % len(buffers)],
                *options[number % len(options)], *target]

    def start_and_stop(self, lane, is_short):
        """Returns whether the recorder got as far as sampling."""
        number = next(self.numbers)
        chance = random.Random(number)
        if lane == 0:
            self.keep_storming(chance.randrange(2))
        under = expendable()
        if is_short and chance.random() < 0.3:
            (self.cramped.folder / "memory.max").write_text(f"{chance.randrange(24, 96)}M")
            under = expendable(*self.cramped.command())
        arguments = self.arguments(number)
        with contextlib.ExitStack() as stack:
            recorder = bpfthr.Running("record", "-o", f"{lane}.data", *arguments, under=under)
            stack.push(recorder)
            if number % 23 == 10:  # Killed while it loads or attaches its programs.
                time.sleep(chance.uniform(0.2, 2))
                return False
            wait_until(lambda: recorder.process.poll() is not None or
                       "bpfthr: recording" in recorder.messages, "it records", interval=0.1)
            began = "bpfthr: recording" in recorder.messages
            time.sleep(chance.uniform(0, 0.2) + 2 * bool(self.interpreters))
            how = [signal.SIGKILL, signal.SIGTERM, signal.SIGKILL][number % 3]
            recorder.process.send_signal(how)
            status = recorder.process.wait(TIMEOUT)
            expected = [-how] if how == signal.SIGKILL else [0, 128 + how]
            assert (began and status in expected) or \
                (is_short and status in (1, -signal.SIGKILL)), (arguments, recorder.messages)
            self.outcomes[how.name if began and status in expected else "out of memory"] += 1
            return began

    def run(self, starts, is_short=False):
        def lane(number):
            left = -(-starts // 2)
            for _ in range(4 * left):
                left -= self.start_and_stop(number, is_short)
                if not left:
                    return
            pytest.fail("most recorders could not start")

        self.keep_storming(0)
        with ThreadPoolExecutor(2) as pool:
            list(pool.map(lane, range(2)))
        assert not kernel_troubles()


def test_the_kernel_survives(spawn, capsys, no_debug_files):
    Path("/dev/kmsg").write_text("WARNING: a trial of the soak's own\n")
    assert len(kernel_troubles()) == 1
    subprocess.run(["/run/busybox", "dmesg", "-c"], stdout=subprocess.DEVNULL, check=True)
    signal.alarm(0)  # Its length is its caller's choice, and the guest has a limit of its own.
    (hierarchy() / "cgroup.subtree_control").write_text("+memory")
    began = time.monotonic()
    with Cgroup() as cgroup:
        (cgroup.folder / "cgroup.subtree_control").write_text("+memory")
        soak = Soak(cgroup, spawn)
        cramped, interpreted = STARTS // 6, min(STARTS // 30, 8)
        if interpreted:
            with soak.interpreting():
                soak.run(interpreted)
        soak.run(STARTS - cramped - interpreted)
        with short_memory():
            soak.run(cramped, is_short=True)
        kill_group(soak.storm)
    with capsys.disabled():
        print(f"\nLinux {os.uname().release}: {dict(soak.outcomes)}"
              f" in {time.monotonic() - began:.0f} s")
    assert not kernel_troubles()
    assert not int(Path("/proc/sys/kernel/tainted").read_text()) & TAINTS
    lockdep = Path("/proc/lockdep_stats")
    assert not lockdep.exists() or re.search(r"debug_locks: *1", lockdep.read_text())
