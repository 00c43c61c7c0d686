"""Reading waits: `report --off-cpu` and `--wall`, and their columns in `threads`."""

import re

import pytest

from support import bpfthr
from support.synthetic import frame, sample, wait, write

MS = 1_000_000
FUTEX = [frame(name, kind="kernel") for name in ("__x64_sys_futex", "futex_wait", "schedule")]


def waiting(stack, ms, kind, waker="timer", **details):
    return sample(stack.split(";") + FUTEX, wait=wait(ms * MS, kind, waker), **details)


@pytest.fixture
def server():
    """For a second: a client waits for a lock, its holder works, and a pool has nothing to do."""
    holder = {"tid": 102, "comm": "holder"}
    client = {"tid": 101, "comm": "client"}
    return bpfthr.Profile(write("a.data", [
        sample("main;update;compute", count=1000, time=0, **holder),
        waiting("main;update;take", 600, "lock", sample("main;update;commit", **holder), time=0,
                **client),
        waiting("main;update;take", 100, "runnable", "none", time=600 * MS, **client),
        sample("main;update", count=300, time=700 * MS, **client),
        *(waiting("start;next_job;pthread_cond_wait", 1000, "lock", "none", time=0, tid=200 + n,
                  comm="pool") for n in range(50)),
    ], duration=1000 * MS))


def test_measures_are_never_mixed_unasked(server):
    assert server.json("report")["total_ns"] == server.info["cpu_ns"] == 1300 * MS
    assert server.json("report", "--off-cpu", "--show-idle")["total_ns"] == 50_700 * MS
    assert server.json("report", "--wall", "--show-idle")["total_ns"] == 52_000 * MS
    assert (server.info["samples"], server.info["waits"]) == (1300, 52)
    assert [len(server.script(*measure)) for measure in ([], ["--on-cpu"], ["--off-cpu"])] == [
        1352, 1300, 52]


def test_the_wait_that_matters_comes_first_with_who_ended_it(server):
    text = server.text("report", "--off-cpu")
    assert re.search(r"600 ms  lock: 101 client; 1 wait, longest 600 ms\n"
                     r" +in  main > update > take > futex\n"
                     r" +ended by  102 holder\n"
                     r" +from  main > update > commit\n\n"
                     r" +100 ms  runnable", text), text
    assert re.search(r"50.00 s  idle: 50 threads \(pool\) in .*pthread_cond_wait", text)
    assert text.count("pool") == 1
    first = server.json("report", "--off-cpu")["waits"][0]
    assert (first["state"], first["threads"][0]["tid"], first["wakers"][0]["tid"]) == (
        "lock", 101, 102)


def test_wall_joins_running_and_waiting(server):
    rows = server.json("report", "--wall")["functions"]
    assert [(row["function"], row["self_ns"]) for row in rows[:3]] == [
        ("compute", 1000 * MS), ("take", 700 * MS), ("update", 300 * MS)]
    assert "running 1.30 s, runnable 100 ms, lock 600 ms" in server.text("report", "--wall")
    assert "[waiting: lock]" in server.text("report", "--wall", "--tree")


def test_a_deadlock_is_not_idle():
    profile = bpfthr.Profile(write("a.data", [
        waiting("main;transfer;pthread_mutex_lock", 1000, "lock", "none", time=0, tid=tid)
        for tid in range(101, 105)], duration=1000 * MS))
    text = profile.text("report", "--off-cpu")
    assert "idle:" not in text and "transfer > pthread_mutex_lock" in text
    assert "ended by  nothing" in text
    assert "Add --off-cpu" in profile.text("report")


def pool(stack, call, kind, waker, wakes, cpu_ms=0):
    """Eight threads that spend nine tenths of a second at one place."""
    frames = [*stack.split(";"), frame(f"__x64_sys_{call}", kind="kernel")]
    tids = range(200, 208)
    return bpfthr.Profile(write("a.data", [
        sample(frames, wait=wait(900 * MS // wakes, kind, waker), tid=tid,
               time=turn * 1000 * MS // wakes)
        for tid in tids for turn in range(wakes)
    ], threads={(100, tid): {"cpu_ns": cpu_ms * MS} for tid in tids}, duration=1000 * MS))


@pytest.mark.parametrize("idle, details", [
    (True, ("get;PyThread_acquire_lock_timed", "futex", "lock", "none", 1)),
    (True, ("next_job;read", "read", "io", "none", 1)),
    (True, ("serve;epoll_wait", "epoll_wait", "io", "interrupt", 50)),
    (True, ("next_job;pthread_cond_timedwait", "futex", "lock", "timer", 200)),
    (False, ("query_database;read", "read", "io", "interrupt", 50)),
    (False, ("take_turn;pthread_cond_timedwait", "futex", "lock", "timer", 200, 100))])
def test_which_pools_are_idle(idle, details):
    (place,) = pool(*details).json("report", "--off-cpu")["waits"]
    assert place["idle"] == idle


@pytest.mark.parametrize("order", [(0, 1, 2), (0, 2, 1)])
def test_the_parts_of_a_wait_are_rejoined(order):
    writer = sample("main;reply", tid=102)
    parts = [waiting("main;ask", 1000, "io", waker, time=part * 1000 * MS)
             for part, waker in enumerate(["none", "none", writer])]
    profile = bpfthr.Profile(write("a.data", [
        *(parts[part] for part in order),
        waiting("main;ask", 500, "io", "none", time=3000 * MS),
        waiting("main;ask", 400, "io", "none", time=3600 * MS),
        waiting("main;ask", 1000, "io", writer, time=1000 * MS, tid=103),
    ], duration=4000 * MS))
    assert [(each.off_cpu["ns"] / MS, each.off_cpu["waker"]) for each in profile.samples] == [
        (3000, "thread"), (1000, "thread"), (500, "none"), (400, "none")]
    (first_second,) = profile.script("--time", "0s..1s")
    assert first_second.off_cpu["waker_tid"] == 102


def test_a_finished_wait_with_no_waker_is_not_said_to_go_on():
    profile = bpfthr.Profile(write("a.data", [
        waiting("main;ask", 500, "io", "none", time=0),
        sample("main;use_answer", count=500, time=500 * MS)], duration=1000 * MS))
    assert re.search("ended by +nothing seen", profile.text("report", "--off-cpu"))


@pytest.mark.parametrize("measure", ["--off-cpu", "--wall"])
def test_many_waits_fit_one_screen(measure):
    deep = ";".join(f"a_function_with_a_long_name_{n}" for n in range(30))
    profile = bpfthr.Profile(write("a.data", [
        *(waiting(f"{deep};f{n}", 10, "io", sample(deep, tid=99), time=0, tid=101 + n)
          for n in range(30)),
        *(waiting(f"idle{n}", 1000, "sleep", time=0, tid=200 + n) for n in range(30)),
    ], duration=1000 * MS, lost=[1] * 8))
    assert len(profile.text("report", measure).splitlines()) <= 40
    assert profile.text("report", measure, "-n", 0).count("ended by") == 30


def test_a_threads_columns_add_up_to_its_life(server):
    (process,) = server.json("threads")["processes"]
    assert all(sum(thread["activity_ns"].values()) == thread["life_ns"] == 1000 * MS
               for thread in process["threads"])
    assert re.search(r" 300 +100 +600 +├ thread 101 client", server.text("threads"))


def test_a_wait_is_cut_to_the_time_asked_for(server):
    (part,) = server.script("--tid", 101, "--time", "100ms..350ms")
    assert (part.off_cpu["ns"], part.weight_ns, part.off_cpu["state"]) == (250 * MS, 250 * MS,
                                                                           "lock")
    assert part.time == server.info["start"] + 100 * MS and part.off_cpu["waker_tid"] == 102


def test_short_waits_count_by_their_weight():
    profile = bpfthr.Profile(write("a.data", [
        sample("main;read", wait=wait(50_000, "io", "interrupt"), value=MS, count=100)]))
    (site,) = profile.json("report", "--off-cpu")["waits"]
    assert (site["total_ns"], site["count"], site["longest_ns"]) == (100 * MS, 2000, 50_000)
