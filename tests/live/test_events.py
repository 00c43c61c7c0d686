"""Events other than the timer, on a program that knows its own counts."""

import json
import re
import subprocess
from collections import Counter

import pytest

from support import bpfthr
from support.environment import IN_GUEST, program

GETPPID = "syscalls:sys_enter_getppid"


def record(action, count, *options):
    """Gives the profile, and how often each caller truly acted."""
    result = bpfthr.run("record", *options, "--", program("counted"), action, count)
    return bpfthr.Profile("bpfthr.data", result.stderr), json.loads(result.stdout)


def by_caller(profile, truth, *options):
    counted = Counter()
    for line in profile.text("export", "-f", "folded", *options).splitlines():
        stack, value = line.rsplit(" ", 1)
        for caller in truth:
            counted[caller] += int(value) * (f";main;{caller};" in stack)
    return counted


@pytest.mark.guest
@pytest.mark.parametrize("action, event, leaf", [
    ("fault", "page-faults", "fault"), ("getppid", GETPPID, "getppid"),
    ("call", "uprobe:{}:call", "call"), ("call", "usdt:{}:counted:passed", "call")])
def test_every_occurrence_is_counted_with_its_whole_stack(action, event, leaf):
    event = event.format(program("counted"))
    profile, truth = record(action, 300 if IN_GUEST else 3000, "-e", event, "-c", 1,
                            *["--buffer", "256M"] * (not IN_GUEST))
    assert by_caller(profile, truth) == truth
    ours = [sample for sample in profile.samples if truth.keys() & set(sample.names)]
    assert {(sample.event, sample.value, sample.value_unit, sample.complete)
            for sample in ours} == {(event, 1, "count", True)}
    assert all(sample.names[0].endswith(leaf) for sample in ours)


def test_a_count_is_what_each_sample_stands_for():
    """All the samples fit in the buffer, so none is thinned however late the recorder is."""
    profile, truth = record("getppid", 30000, "-e", GETPPID, "-c", 10, "--buffer", "256M")
    assert {sample.value for sample in profile.samples} == {10}
    assert sum(by_caller(profile, truth).values()) == pytest.approx(30000, abs=40)


@pytest.mark.parametrize("options, most", [([], 200_000), (["-c", 1], 2_900_000)])
def test_millions_of_occurrences_are_thinned_without_bias(options, most):
    """By rate, or else by the budget, which depends on how fast the machine is."""
    profile, truth = record("getppid", 3_000_000, "-e", GETPPID, *options)
    counted = by_caller(profile, truth)
    assert profile.info["samples"] < most and ", 0 lost" in profile.messages
    # Five standard errors of the rarest caller, and of the total.
    assert counted == pytest.approx(truth, rel=0.1)
    assert sum(counted.values()) == pytest.approx(3_000_000, rel=0.03)
    assert not options or "quarter of a CPU" in profile.messages


def test_events_are_kept_apart():
    profile, truth = record("fault", 2000, "-e", "faults:u,cpu-clock", "-e", GETPPID, "-c", 1,
                            "--off-cpu")
    assert by_caller(profile, truth) == truth
    assert by_caller(profile, truth, "--event", "faults:u") == truth
    units = {(sample.event, sample.value_unit) for sample in profile.samples if not sample.off_cpu}
    assert units == {("faults:u", "count"), ("cpu-clock", "nanoseconds")}


def test_context_switches_agree_with_the_kernel():
    script = "for i in 1 2 3 4 5; do sleep 0.01; done; exec grep ctxt_switches /proc/self/status"
    result = bpfthr.run("record", "-e", "cs", "-c", 1, "--", "sh", "-c", script)
    samples = bpfthr.Profile("bpfthr.data").samples
    shell, = {sample.pid for sample in samples if sample.comm == "sh" and sample.names and
              any("wait" in (name or "") for name in sample.names)}
    own = [sample for sample in samples if sample.pid == shell]
    # The kernel's count also has those from before the command's exec.
    assert 5 <= len(own) <= sum(map(int, re.findall(r"\d+", result.stdout))) + 2
    # The scheduler is entered through many functions, such as schedule and __cond_resched.
    assert all("sched" in sample.frames[0]["name"] or sample.frames[0]["name"] == "do_task_dead"
               for sample in own), [sample.frames[0] for sample in own]


def test_a_probe_records_nobody_outside_the_target(spawn):
    outsider = spawn([program("counted"), "call", 10**12], stdout=subprocess.DEVNULL)
    profile, truth = record("call", 100, "-e", f"uprobe:{program('counted')}:call", "-c", 1)
    assert len(profile.samples) == 101 and outsider.poll() is None


@pytest.mark.parametrize("event, words", [
    ("page-fault", "Did you mean page-faults"),
    ("syscalls:sys_enter_wirte", "syscalls:sys_enter_write"),
    ("sys_enter_getppid", GETPPID),
    ("sched:*", "a pattern"),
    ("sched:../../x", "no event"),
    ("cpu-clock,", 'no event ""'),
    ("faults,page-faults", "the same event"),
    ("cycles:ppp", "modifier"),
    ("lock:contention_end", "deadlock"),
    ("sdt_libc:setjmp", "usdt:PATH"),
    ("uprobe:call", "a file and a name"),
    ("uprobe:./missing:call", "No such file"),
    ("uprobe:/etc/passwd:call", "not a 64-bit program"),
    ("uprobe:{}:somtimes", "Did you mean sometimes?"),
    ("usdt:{}:counted:pased", "Did you mean counted:passed?"),
])
def test_a_mistaken_event_is_explained(event, words):
    assert words in bpfthr.refusal("record", "-e", event.format(program("counted")), "--", "true")


def test_list_shows_what_can_be_recorded():
    listing = bpfthr.run("list").stdout
    assert "page-faults" in listing and f"  {GETPPID}\n" in listing
    has_pmu = bpfthr.run("record", "-e", "cycles", "--", "true", status=None).returncode == 0
    assert ("cycles or cpu-cycles" in listing) == has_pmu != ("no PMU" in listing)
    assert bpfthr.run("list", "ENTER_GETPPID").stdout.split() == ["Tracepoints", GETPPID]
    probes = f"usdt:{program('counted')}"
    assert bpfthr.run("list", probes).stdout.split() == [f"{probes}:counted:passed"]
    assert "no event matches" in bpfthr.refusal("list", "no-such-thing")
