"""What a wait is said to be: its kind, whether it is idle, and how much of it was for a CPU."""

import re

import pytest

from support import bpfthr
from support.synthetic import frame, sample, wait, write

MS = 1_000_000
JAVA = "java.util.concurrent"
PARK = "void jdk.internal.misc.Unsafe.park(boolean, long);Unsafe_Park;pthread_cond_wait"


def pool_in(stack):
    return bpfthr.Profile(write("a.data", [
        sample(f"start;{stack}", wait=wait(1000 * MS, "lock", "none"), time=0, tid=tid)
        for tid in range(200, 208)], duration=1000 * MS))


@pytest.mark.parametrize("names", [[], ["--full-names"]], ids=["short", "full"])
@pytest.mark.parametrize("idle, stack", [
    (True, "_ZNSt18condition_variable4waitERSt11unique_lockISt5mutexE;pthread_cond_wait"),
    (True, f"void {JAVA}.locks.AbstractQueuedSynchronizer$ConditionObject.await();"
           f"void {JAVA}.locks.LockSupport.park();{PARK}"),
    (True, "parking_lot::condvar::Condvar::wait_until_internal;syscall"),
    (True, "runtime.stoplockedm;runtime.futex"),
    (True, "wait_for_job_locked;pthread_cond_wait"),
    (True, "lockless_queue::pop;pthread_cond_clockwait"),
    (True, "py::Pool.get:/app/lock.py;sem_wait"),
    (False, "_ZNSt5mutex4lockEv;syscall"),
    (False, f"void {JAVA}.locks.ReentrantLock.lock();{PARK}"),
    (False, "ObjectMonitor::enter;pthread_cond_wait"),
    (False, "std::sys::sync::rwlock::futex::RwLock::write_contended;syscall"),
    (False, "LWLockAcquire;sem_wait"),
    (False, "pthread_rwlock_wrlock.part.0"),
])
def test_idleness_follows_what_a_function_does_however_it_is_shown(idle, stack, names):
    (place,) = pool_in(stack).json("report", "--off-cpu", *names)["waits"]
    assert place["idle"] == idle


def generated_pool(site_of_turn):
    """Four threads that wait ten times, for 95 ms, under one of two generated functions."""
    return bpfthr.Profile(write("a.data", [
        sample([frame(f"version{site_of_turn(turn)}", kind="jit", module="[jit]"), "park"],
               wait=wait(95 * MS, "lock", sample("submit")), time=turn * 100 * MS, tid=tid)
        for tid in range(200, 204) for turn in range(10)], duration=1000 * MS))


@pytest.mark.parametrize("idle, site_of_turn", [(True, lambda turn: turn // 5),
                                                (False, lambda turn: turn % 2)],
                         ids=["recompiled", "alternating"])
def test_a_wait_that_is_recompiled_is_judged_as_one(idle, site_of_turn):
    places = generated_pool(site_of_turn).json("report", "--off-cpu")["waits"]
    assert [place["idle"] for place in places] == [idle, idle]


@pytest.mark.parametrize("idle, receivers, caller, turns", [
    (True, 1, "worker", 1), (False, 3, "worker", 1), (False, 1, "other", 1),
    (False, 1, "worker", 50)], ids=["shared", "deadlock", "unrelated", "contended"])
def test_only_a_lock_that_is_held_to_receive_work_is_idle(idle, receivers, caller, turns):
    profile = bpfthr.Profile(write("a.data", [
        *(sample([frame(caller, address=0x10), "recv"], wait=wait(1000 * MS, "lock", "none"),
                 time=0, tid=300 + n) for n in range(receivers)),
        *(sample([frame("worker", address=0x20), "Mutex::lock"], time=turn * 1000 * MS // turns,
                 wait=wait(990 * MS // turns, "lock", "none"), tid=200 + n)
          for n in range(6) for turn in range(turns))], duration=1000 * MS))
    (place,) = [place for place in profile.json("report", "--off-cpu")["waits"]
                if place["lock_function"]]
    assert place["idle"] == idle


def in_epoll(stack):
    return bpfthr.Profile(write("a.data", [
        sample([*stack.split(";"), "WaitLatch", "epoll_wait", frame("ep_poll", kind="kernel")],
               wait=wait(100 * MS, "io", sample("commit", pid=200)))], duration=1000 * MS))


def test_a_lock_that_is_built_on_epoll_is_a_lock_in_every_view():
    profile = in_epoll("heap_update;XactLockTableWait;LockAcquireExtended;ProcSleep")
    assert "lock under LockAcquireExtended" in profile.text("report", "--off-cpu")
    assert profile.samples[0].off_cpu["state"] == "lock"
    assert profile.info["activity_ns"]["lock"] == 100 * MS
    assert profile.json("threads", "--pid", 100)["processes"][0]["threads"][0]["activity_ns"][
        "lock"] == 100 * MS
    assert "[waiting: lock]" in profile.text("export", "-f", "folded", "--off-cpu", "--focus",
                                             "waiting: lock")


@pytest.mark.parametrize("stack", ["ExecLockRows;ExecScan;pg_sleep", "ReadCommand;secure_read",
                                   "wait_for_reply_with_lock"])
def test_other_io_near_a_lock_stays_io(stack):
    assert in_epoll(stack).samples[0].off_cpu["state"] == "io"


@pytest.fixture
def woken():
    """A thread that waits for a lock and then, at the same stack, for a CPU."""
    stack = ["main", frame("update", file="u.c", line=7), "pthread_mutex_lock"]
    return bpfthr.Profile(write("a.data", [
        sample(stack, wait=wait(283 * MS, "lock", "none"), time=0),
        sample(stack, wait=wait(991 * MS, "runnable", "none"), time=283 * MS)]))


@pytest.mark.parametrize("view", ["--lines update", "--callers update", "--callees update",
                                  "--tree"])
def test_time_in_the_run_queue_is_shown_apart(woken, view):
    text = woken.text("report", "--off-cpu", *view.split())
    assert re.search("wait ms +blocked +runnable", text) and re.search("1,274 +283 +991", text)
    result = woken.json("report", "--off-cpu", *view.split())
    first = result.get("lines", result.get("nodes"))[0]
    assert (first["total_ns"], first["total_runnable_ns"]) == (1274 * MS, 991 * MS)
    alone = woken.text("report", "--off-cpu", *view.split(), "--ignore", "waiting: runnable")
    assert " 283 " in alone and "runnable" not in alone


@pytest.mark.parametrize("measure", ["--off-cpu", "--wall"])
def test_a_table_of_functions_shows_it_apart_too(woken, measure):
    assert re.search(r"runnable +function.*\n.* 1,274 +991 +pthread_mutex_lock",
                     woken.text("report", measure, "--by", "function"))
