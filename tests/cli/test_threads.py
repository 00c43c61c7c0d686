"""`threads`: the history as a tree."""

import os
import re

import pytest

from support import bpfthr
from support.synthetic import sample, write

MS = 1_000_000
CC1 = "/usr/lib/gcc/cc1"


@pytest.fixture
def build():
    def child(parent, start, end, status=0):
        return {"parent_thread": (parent, parent), "start": start * MS, "end": end * MS,
                "exit_status": status}

    def exec_of(pid, start, *arguments, tid=None):
        return {"from_exec": True, "start": start * MS, "arguments": list(arguments),
                "exec_thread": (pid, tid or pid), "exec_tid": tid or pid}

    options = [f"-I/usr/include/library{n}" for n in range(20)]
    return bpfthr.Profile(write("a.data", [
        sample("main", count=30, pid=12, exe=CC1), sample("main", count=500, pid=13, exe=CC1),
    ], duration=1000 * MS, processes={
        10: {}, 11: child(10, 1, 900, 2 << 8), 12: child(11, 2, 40), 13: child(11, 50, 800, 9),
        14: child(10, 900, 950), 15: child(10, 950, 960),
    }, threads={
        (10, 10): {"cpu_ns": 7 * MS}, (11, 11): {}, (14, 14): {}, (15, 15): {},
        (14, 20): {"comm": "helper", "start": 910 * MS}, (13, 13): {"cpu_ns": 510 * MS},
    }, programs={
        (10, "/bin/make"): {"arguments": ["make", "-j2"]}, (11, "/bin/cc"): exec_of(11, 1, "cc"),
        (12, CC1): exec_of(12, 2, CC1, "small.c"),
        (13, CC1): exec_of(13, 50, CC1, *options, "src/large.c", *options),
        (14, "/bin/sh"): exec_of(14, 900, "sh"), (14, "/bin/ld"): exec_of(14, 920, "ld", tid=20),
        (15, "/bin/true"): {},
    }))


def test_the_tree_has_times_statuses_and_commands(build):
    text = build.text("threads")
    assert re.search(r" 7.0 +547 +10 make -j2\n", text)
    assert re.search(r"0.001 +0.900 +540 +2 +├ 11 cc\n", text)
    assert re.search(r"0.002 +0.040 +30 +0 +│ ├ 12 /usr/lib/gcc/cc1 small.c\n", text)
    assert re.search(r" 510 +SIGKILL +│ └ 13 ", text)
    assert re.search(r"0.920 .*exec by thread 20: ld\n", text) and "thread 20 helper" in text
    assert "└ 15 /bin/true" in text


def test_a_narrow_terminal_still_says_which_compile_took_the_time(build):
    text = bpfthr.run("threads", "-i", build.path, env=os.environ | {"COLUMNS": "80"}).stdout
    assert re.search(r"Most CPU time, of 6 processes\n +510 ms +93.2% +13 cc1 … large.c\n", text)


def test_json(build):
    processes = build.json("threads")["processes"]
    by_pid = {process["pid"]: process for process in processes}
    assert [(p["pid"], p["depth"]) for p in processes] == [(10, 0), (11, 1), (12, 2), (13, 2),
                                                           (14, 1), (15, 1)]
    assert by_pid[13]["parent"] == by_pid[11]["id"]
    assert [(by_pid[pid]["exit_code"], by_pid[pid]["signal"]) for pid in (10, 11, 13)] == [
        (None, None), (2, None), (None, 9)]
    assert (by_pid[13]["cpu_ns"], by_pid[10]["family_cpu_ns"]) == (510 * MS, 547 * MS)
    last = by_pid[14]["programs"][-1]
    assert (last["arguments"], last["exec_tid"]) == (["ld"], 20)
    assert last["exec_thread"] == by_pid[14]["threads"][1]["id"]


@pytest.mark.parametrize("options, pids", [
    (["--sort", "cpu"], [10, 11, 13, 12, 14, 15]), (["-n", "2"], [12, 13]),
    (["--exe", "ld"], [14]), (["--pid", "15"], [15])])
def test_processes_can_be_ordered_and_chosen_even_without_samples(build, options, pids):
    assert [process["pid"] for process in build.json("threads", *options)["processes"]] == pids


@pytest.mark.parametrize("rows", range(1, 6))
def test_showing_fewer_processes_changes_no_figure(build, rows):
    def figures(*options):
        return {(process["pid"], process["cpu_ns"], process["family_cpu_ns"])
                for process in build.json("threads", *options)["processes"]}

    assert len(figures("-n", rows)) == rows and figures("-n", rows) < figures()
    assert f"{6 - rows} more; -n 0 shows all" in build.text("threads", "-n", rows)


def test_shares_and_families_count_the_processes_that_are_not_shown():
    profile = bpfthr.Profile(write(
        "a.data", [sample("main", pid=pid, count=200 - pid) for pid in range(1, 21)],
        processes={pid: {"parent_thread": (1, 1)} for pid in range(2, 21)}))
    few, every = profile.text("threads", "-n", 8), profile.text("threads")
    assert few[few.index("Most CPU time"):] == every[every.index("Most CPU time"):]
    assert re.search(r" 199 +3,790 ", profile.text("threads", "-n", 1))


def test_a_part_of_the_time_counts_only_its_own_cpu(build):
    (process,) = build.json("threads", "--pid", 13, "--time", "100ms..200ms")["processes"]
    assert process["cpu_ns"] == 100 * MS


def test_a_chain_of_any_depth_is_printed():
    pids = range(2, 3000)
    profile = bpfthr.Profile(write(
        "a.data", [sample("main", pid=1)], threads={(pid, pid): {} for pid in pids},
        processes={pid: {"parent_thread": (pid - 1, pid - 1), "start": pid} for pid in pids}))
    lines = profile.text("threads").splitlines()
    assert len(lines) > 3000 and max(map(len, lines)) < 120
