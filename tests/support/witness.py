"""Scores samples against what a program said of itself through tests/programs/witness/."""

import math
import os
from collections import Counter, defaultdict
from dataclasses import dataclass, field
from pathlib import Path

from support.bpfthr import RATE
from support.environment import IN_GUEST, STEAL, wait_until


@dataclass
class Window:
    """A span of time in which every sample of one thread has one right answer."""

    pid: int
    tid: int
    start: int
    end: int
    cpu_ns: int
    comm: str
    exe: str
    stack: list  # Leaf first.

    @classmethod
    def parse(cls, line):
        *numbers, comm, exe, stack = line.split("\t")
        comm, exe = (bytes.fromhex(text).decode(errors="replace") for text in (comm, exe))
        return cls(*map(int, numbers), comm, exe, stack.split())


def windows():
    log = Path(os.environ["WITNESS_LOG"])
    lines = log.read_text().split("\n") if log.exists() else []
    return [Window.parse(line[:-1]) for line in lines if line.endswith(";")]


def wait_for_windows(count, after):
    """Until so many have begun after that time."""
    wait_until(lambda: sum(window.start > after for window in windows()) >= count,
               f"{count} windows have closed")


def pair(samples, among):
    """Each CPU sample that fell in one of the windows, with that window."""
    by_tid = defaultdict(list)
    for window in among:
        by_tid[window.tid].append(window)
    return [(sample, window) for sample in samples if not sample.off_cpu
            for window in by_tid[sample.tid] if window.start <= sample.time <= window.end]


def is_subsequence(part, whole):
    rest = iter(whole)
    return all(item in rest for item in part)


@dataclass
class Score:
    """Samples are right, vague (they admit to not knowing something) or wrong."""

    due: float  # How many the windows' CPU time calls for.
    slack: float  # How far from that a count may honestly be.
    right: int = 0
    vague: Counter = field(default_factory=Counter)
    wrong: Counter = field(default_factory=Counter)

    @property
    def judged(self):
        return self.right + self.vague.total() + self.wrong.total()

    def add(self, sample, window, witnessed, rooted):
        exe, true_exe = (path.removesuffix(" (deleted)") for path in (sample.exe or "", window.exe))
        stack = [name.split(".")[0] for name in sample.names if name]  # Without ".cold".
        stack = [name for name in stack if name in witnessed] if window.stack else []
        facts = [("pid", sample.pid, window.pid, sample.pid == -1),
                 ("comm", sample.comm, window.comm, not sample.comm),
                 ("exe", exe, true_exe, not exe),
                 ("stack", stack, window.stack, is_subsequence(stack, window.stack)
                  and (None in sample.names or not sample.complete))]
        if rooted and window.stack:
            facts.append(("complete", sample.complete, True, True))
        misses = [(admitted, f"{fact} is {got!r:.200}, not {true!r:.200}")
                  for fact, got, true, admitted in facts if got != true]
        if misses:
            admitted, reason = min(misses)
            (self.vague if admitted else self.wrong)[reason] += 1
        else:
            self.right += 1

    def assert_never_wrong(self):
        assert not self.wrong, f"of {self.judged} samples: {self.wrong.most_common(3)}"

    def assert_exact(self):
        self.assert_never_wrong()
        assert self.vague.total() <= self.judged / 200, \
            f"of {self.judged} samples: {self.vague.most_common(3)}"
        # Under emulation the timer comes late, and skips most periods.
        assert self.judged > (0.1 * self.due if IN_GUEST else max(self.due - self.slack, 0)), \
            f"{self.judged} samples, where {self.due:.0f} were due, give or take {self.slack:.0f}"


def chance(among, rate):
    """Four standard deviations of the count, for where the timer's ticks happen to fall.

    A stretch on a CPU gains or loses up to one. A thread that was kept waiting may have had a new
    stretch for each period of that, and at worst every sample is a matter of chance.
    """
    variance = sum(min(0.25 * (1 + max(window.end - window.start - window.cpu_ns, 0) * rate / 1e9),
                       window.cpu_ns * rate / 1e9) for window in among)
    return 4 * math.sqrt(variance)


def score(samples, among=None, rate=RATE, rooted=True):
    """Only frames of witnessed functions are compared. `rooted` stacks must be complete."""
    everything = windows()
    among = everything if among is None else among
    witnessed = {name for window in everything for name in window.stack}
    seconds = sum(window.cpu_ns for window in among) / 1e9
    result = Score(due=seconds * rate,
                   slack=(0.05 + STEAL.share_of(seconds)) * seconds * rate + chance(among, rate))
    for sample, window in pair(samples, among):
        result.add(sample, window, witnessed, rooted)
    return result
