"""--memory, on programs that know their own bytes."""

import contextlib
import json
import re
import signal
import subprocess
import time
from collections import Counter
from pathlib import Path

import pytest

from support import bpfthr
from support.environment import IN_GUEST, ROOT, program, require, wait_until

EVENTS = ("allocated", "held")
ALLOCATORS = ["libjemalloc.so.2", "libtcmalloc_minimal.so.4", "libmimalloc.so.2"]


def heap():
    return program("memory/heap-shared")


def library(name):
    found = list(Path("/usr/lib").glob(f"*-linux-gnu/{name}"))
    return found[0] if found else require(name)


def accounts(text):
    """What a program says of itself, by event and function."""
    truth = {event: Counter() for event in EVENTS}
    for function, *amounts in map(str.split, text.splitlines()):
        for event, amount in zip(EVENTS, amounts):
            truth[event][function] += int(amount)
    return truth


def by_function(profile, event, functions, *options):
    counted = Counter()
    for line in profile.text("export", "-f", "folded", "--event", event, *options).splitlines():
        stack, value = line.rsplit(" ", 1)
        for function in set(functions) & set(stack.split(";")):
            counted[function] += int(value)
    return counted


def record(mode, *command):
    result = bpfthr.run("record", mode, "--", *command)
    return bpfthr.Profile("bpfthr.data", result.stderr), accounts(result.stdout)


def assert_exact(profile, truth, *options):
    assert truth["allocated"]
    for event in EVENTS:
        assert by_function(profile, event, truth[event], *options) == truth[event], event


def assert_nothing_else_is_large(profile, truth, *options):
    """What an allocator maps for its blocks would be."""
    for event in EVENTS:
        total = profile.json("report", "--event", event, *options)["total_bytes"]
        assert total - truth[event].total() < 100_000, event


@contextlib.contextmanager
def obeying(*arguments):
    """Gives the process, and a function that has it do as some letters say."""
    with subprocess.Popen([heap(), "obey", *arguments], stdin=subprocess.PIPE,
                          stdout=subprocess.PIPE, text=True) as process:
        def do(letters):
            process.stdin.write(letters)
            process.stdin.flush()
            assert process.stdout.read(len(letters)) == letters
        do(".")
        yield process, do


@pytest.mark.guest
@pytest.mark.arm64_guest
def test_every_byte_is_counted_once():
    profile, truth = record("--memory=all", heap(), "family")
    assert_exact(profile, truth)
    assert_nothing_else_is_large(profile, truth)
    assert not any(profile.info["lost"].values())
    ours = [sample for sample in profile.samples if "by_calloc" in sample.names
            and sample.event in EVENTS]
    assert Counter(sample.event for sample in ours) == {"allocated": 20, "held": 10}
    assert {(sample.value_unit, sample.complete) for sample in ours} == {("bytes", True)}


@pytest.mark.unsanitized
def test_other_allocators_and_linkings_are_followed():
    """In one recording, since its probes take long to remove."""
    commands = [*(f"LD_PRELOAD={library(name)} {heap()}" for name in ALLOCATORS),
                *sorted(set(heap().parent.glob("heap-*")) - {heap()})]
    script = "".join(f"{command} family >{number} & echo $! >>pids; wait; "
                     for number, command in enumerate(commands))
    profile = bpfthr.record(["sh", "-c", script], "--memory=all")
    for number, pid in enumerate(Path("pids").read_text().split()):
        truth = accounts(Path(str(number)).read_text())
        print(commands[number])
        assert_exact(profile, truth, "--pid", pid)
        assert_nothing_else_is_large(profile, truth, "--pid", pid)
    assert number == len(commands) - 1


@pytest.mark.guest
def test_children_are_followed_from_their_first_call():
    assert_exact(*record("--memory=all", heap(), "descendants"))


@pytest.mark.unsanitized
def test_exceptions_jumps_fibers_and_seccomp_are_unharmed():
    subprocess.run([require("g++"), "-O1", "-fno-builtin", "-o", "escapes",
                    ROOT / "tests/programs/memory/escapes.cc"], check=True)
    # With tcmalloc, the probed function is operator new itself.
    assert_exact(*record("--memory=all", "sh", "-c",
                         f"./escapes && LD_PRELOAD={library(ALLOCATORS[1])} ./escapes"))


def test_sampled_bytes_are_near_the_truth_and_the_leak_comes_first():
    profile, truth = record("--memory", heap(), "churn", 60_000)
    counted = by_function(profile, "allocated", truth["allocated"])
    for function in "small_blocks", "middling_blocks", "large_blocks":
        assert counted[function] == pytest.approx(truth["allocated"][function], rel=0.05)
    assert by_function(profile, "held", truth["held"]).keys() == {"leak"}
    screen = profile.text("report")
    assert re.search(r"Still held.*\n.*\bleak\b", screen), screen
    assert re.search(r"probes were hit [\d,]+ times, at a cost .* -e page-faults", profile.messages)


def test_only_the_target_is_probed_and_nothing_is_left_behind():
    def code_of(process):
        maps = Path(f"/proc/{process.pid}/maps").read_text()
        area = re.search(r"(\w+)-(\w+) r-xp.*libc\.so", maps)
        start, end = (int(address, 16) for address in area.groups())
        with open(f"/proc/{process.pid}/mem", "rb") as memory:
            memory.seek(start)
            return hash(memory.read(end - start))

    with obeying() as (target, do), obeying() as (bystander, _):
        do("l")
        original = code_of(target)
        with bpfthr.attach("--memory=all", "-p", target.pid) as recorder:
            do("ll")
            assert code_of(target) != original == code_of(bystander)
            profile = recorder.stop()
        assert code_of(target) == original
    assert by_function(profile, "held", ["leak"]) == {"leak": 200_000}


@pytest.mark.unsanitized
def test_an_allocator_that_is_loaded_later_is_probed():
    with obeying(library("libmimalloc.so.2")) as (target, do), \
            bpfthr.attach("--memory=all", "-p", target.pid) as recorder:
        do("d")
        wait_until(lambda: "moment after" in bpfthr.Profile("bpfthr.data").text("info"),
                   "it is probed")
        do("dd")
        profile = recorder.stop()
    assert sum(sample.value == 900 and sample.names[1] == "by_late_allocator"
               for sample in profile.script("--event", "held")) >= 2


@pytest.mark.skipif(IN_GUEST, reason="the target is too slow there to fill a ring")
def test_lost_frees_are_told():
    with obeying() as (target, do), \
            bpfthr.attach("--memory=all", "--buffer", "128K", "-p", target.pid) as recorder:
        recorder.process.send_signal(signal.SIGSTOP)
        do("c")
        recorder.process.send_signal(signal.SIGCONT)
        profile = recorder.stop()
    lost = profile.info["lost"]
    assert lost["allocations"] and lost["frees"]
    assert "may have been freed" in profile.messages
    assert "may have been freed" in " ".join(profile.text("report").split())


def test_each_file_of_a_daemon_has_all_that_is_held_and_a_folder_has_it_once():
    def await_next_finished():
        """Returns the first file that began after now."""
        later = len(files())
        wait_until(lambda: files()[later + 1:] and bpfthr.Profile(files()[later]).info["finished"],
                   "files are rotated")
        return files()[later]

    def files():
        return sorted(Path("profiles").rglob("*.data"))

    def held(path, *options):
        return by_function(bpfthr.Profile(path), "held", ["leak", "peak"], *options)

    with obeying() as (target, do), \
            bpfthr.Running("daemon", "--memory", "-p", target.pid, "--dir", "profiles",
                           "--rotate", "1s", output="profiles") as daemon:
        began = time.time()
        do("lp")
        untouched = await_next_finished()
        at_peak = time.time()
        do("lf")
        daemon.stop()
    assert held(untouched) == {"leak": 100_000, "peak": 5 << 20}
    assert held(files()[-1]) == held("profiles") == {"leak": 200_000}
    assert held("profiles", "--until", f"@{at_peak}") == held(untouched)
    assert held("profiles", "--time", f"{at_peak - began - 0.5:.3f}s..") == {"leak": 100_000}


@pytest.mark.unsanitized
def test_top_takes_off_what_is_freed():
    lines = bpfthr.run("top", "--json", "--memory=all", "--", heap(), "family").stdout.splitlines()
    truth = accounts("\n".join(line for line in lines if not line.startswith("{")))
    last = json.loads(lines[-1])
    for snapshot in last, last["other_events"][0]:
        rows = {row["function"]: row["self_bytes"] for row in snapshot["functions"]}
        assert rows["by_calloc"] == truth[snapshot["event"]]["by_calloc"]


@pytest.mark.guest
@pytest.mark.matrix
def test_a_languages_frames_come_along():
    code = "def leak(): return bytearray(3 << 20)\nkept = leak()\nimport os; os._exit(0)"
    profile = bpfthr.record(["/usr/bin/python3", "-IS", "-c", code], "--memory")
    assert profile.json("report")["memory"]["held"]["sites"][0]["stack"][0] == "leak"


def test_the_whole_host_is_refused():
    assert "-e page-faults" in bpfthr.refusal("record", "--memory", "-a", "-d", "1")
    assert "=all" in bpfthr.refusal("record", "--memory=some", "--", "true")
    assert "--memory" in bpfthr.refusal("record", "-e", "held", "--", "true")
