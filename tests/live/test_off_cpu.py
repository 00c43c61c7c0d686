"""`record --off-cpu` on programs that measure their own waits."""

import os
import signal
import subprocess
import uuid
from collections import Counter, namedtuple
from pathlib import Path

import pytest

from support import bpfthr
from support.cgroups import Cgroup, mounts
from support.environment import IN_GUEST, STEAL, program, require, wait_until

pytestmark = [pytest.mark.guest, pytest.mark.matrix]
MS = 1_000_000
Truth = namedtuple("Truth", "tid off_cpu_ns waker start end")


def record(*arguments, under=()):
    """The profile, and a Truth for each waiting thread."""
    result = bpfthr.run("record", "--off-cpu", "--", *under, program("waits"), *arguments)
    truths = [Truth(*map(int, line.split())) for line in result.stdout.splitlines()]
    assert truths
    return bpfthr.Profile("bpfthr.data"), truths


def waits_in(profile, tid, function):
    return [wait for wait in profile.samples
            if wait.off_cpu and wait.tid == tid and function in wait.names]


def total(waits):
    return sum(wait.off_cpu["ns"] for wait in waits)


def blocked(waits):
    return [wait for wait in waits if wait.off_cpu["state"] != "runnable"]


def mostly(waits, holds):
    return waits and total(filter(holds, waits)) >= 0.9 * total(waits)


def check_totals(profile, truths):
    for truth in truths:
        waits = [wait for wait in waits_in(profile, truth.tid, "measure")
                 if truth.start <= wait.time < truth.end]
        # Each of the two parts of waits is sampled to within one millisecond.
        assert total(waits) == pytest.approx(truth.off_cpu_ns, rel=0.05, abs=3 * MS)
        assert all(wait.complete for wait in waits)
    assert profile.info["lost_samples"] == 0


@pytest.mark.parametrize("kind, state, ender", [
    pytest.param("lock", "lock", "hold_lock", marks=pytest.mark.arm64_guest),
    ("pipe", "io", "feed_channel"), ("socket", "io", "feed_channel")])
def test_a_wait_for_another_thread(kind, state, ender):
    profile, truths = record(kind)
    check_totals(profile, truths)
    (tid, _, waker, _, _), = truths
    assert mostly(blocked(waits_in(profile, tid, f"wait_{kind}")), lambda wait: (
        wait.off_cpu["state"] == state and wait.off_cpu["waker_tid"] == waker
        and ender in [frame["name"] for frame in wait.off_cpu["waker_frames"]]))


@pytest.mark.parametrize("kind, count", [("sleep", 100), ("briefly", 100_000)])
def test_sleeps_are_ended_by_a_timer(kind, count):
    profile, truths = record(kind, count)
    check_totals(profile, truths)
    waits = waits_in(profile, truths[0].tid, f"wait_{kind}")
    sleeps = blocked(waits)
    if kind == "sleep":
        assert len(sleeps) == count, "every long wait is kept"
        assert mostly(sleeps, lambda wait: wait.off_cpu["state"] == "sleep")
        # Some kernels leave a few wake-ups in a thousand unreported.
        sleeps = [wait for wait in sleeps if wait.off_cpu["waker"] != "none"]
        assert len(sleeps) >= 0.96 * count
    else:
        assert len(waits) <= truths[0].off_cpu_ns / MS + 2, "short waits are sampled"
    assert mostly(sleeps, lambda wait: (
        wait.off_cpu["state"] == "sleep" and wait.off_cpu["waker"] == "timer"))


@pytest.fixture
def on_a_disk(monkeypatch):
    """A guest's folders are in memory, so there it gets a filesystem on a loop device."""
    if not IN_GUEST:
        yield
        return
    Path("disk").mkdir()
    subprocess.run(f"modprobe -a loop ext4 crc32c_generic; {require('mkfs.ext4')} -q image 64M &&"
                   "mount -o loop image disk", shell=True, check=True)
    monkeypatch.chdir("disk")
    yield
    subprocess.run(["umount", "--lazy", "."], check=True)


def test_fsync_waits_for_the_disk(on_a_disk):
    profile, truths = record("fsync", 30)
    check_totals(profile, truths)
    assert mostly(blocked(waits_in(profile, truths[0].tid, "wait_fsync")),
                  lambda wait: wait.off_cpu["state"] == "disk")


def check_only_runnable(profile, truths):
    check_totals(profile, truths)
    for tid, truth, *_ in truths:
        assert truth > 100 * MS
        assert mostly(waits_in(profile, tid, "wait_turn"),
                      lambda wait: wait.off_cpu["state"] == "runnable")


def test_more_threads_than_cpus():
    check_only_runnable(*record("crowd", 5))


@pytest.fixture
def under_quota():
    """A command prefix that enters a cgroup with a quota of a fifth of a CPU."""
    root = next(folder for folder, _ in mounts() if (folder / "cpu.cfs_quota_us").exists()
                or (folder / "cgroup.controllers").exists()
                and "cpu" in (folder / "cgroup.controllers").read_text().split())
    folder = root / f"bpfthr-test-{uuid.uuid4().hex[:8]}"
    folder.mkdir()
    if (folder / "cpu.cfs_quota_us").exists():
        (folder / "cpu.cfs_quota_us").write_text("20000")
    else:
        (root / "cgroup.subtree_control").write_text("+cpu")
        (folder / "cpu.max").write_text("20000 100000")
    yield ["sh", "-c", f'echo $$ >{folder}/cgroup.procs && exec "$@"', "sh"]
    folder.rmdir()


def test_a_throttled_thread_is_runnable(under_quota):
    check_only_runnable(*record("turn", 5, under=under_quota))


SPIN = ["sh", "-c", "while :; do :; done"]


def check_called_starved(command):
    profile = bpfthr.record(command, "-d", 2)
    for text in profile.messages, " ".join(profile.info["warnings"]):
        assert "starved of CPU" in text and "idle" not in text, text


def test_a_throttled_loop_is_called_starved_without_off_cpu(under_quota):
    check_called_starved([*under_quota, *SPIN])


def test_a_crowded_out_loop_is_called_starved_without_off_cpu(spawn):
    one_cpu = ["taskset", "-c", str(min(os.sched_getaffinity(0)))]
    for _ in range(7):
        spawn([*one_cpu, *SPIN])
    check_called_starved([*one_cpu, *SPIN])


def test_a_sleeper_is_not_called_starved():
    assert "starved" not in bpfthr.record(["sleep", "1"]).messages


def is_asleep(pid):
    return all(") S " in stat.read_text() for stat in Path(f"/proc/{pid}/task").glob("*/stat"))


def waits_so_far():
    return bpfthr.run("report", "--off-cpu", status=None).stdout


def test_a_deadlock_from_before_the_recording_counts_for_its_length(spawn):
    stuck = spawn([program("waits"), "deadlock"], stdout=subprocess.PIPE)
    stuck.stdout.readline()
    wait_until(lambda: is_asleep(stuck.pid), "both threads are stuck")
    with bpfthr.attach("--off-cpu", "-d", 4 if IN_GUEST else 1, "-p", stuck.pid) as recorder:
        profile = recorder.wait()
    waited = Counter()
    for wait in profile.samples:
        assert wait.off_cpu["state"] == "lock" and "wait_for_ever" in wait.names and wait.complete
        waited[wait.tid] += wait.off_cpu["ns"]
    assert list(waited.values()) == [pytest.approx(profile.info["duration_ns"], rel=0.05)] * 2


def test_the_signal_that_ends_a_command_is_not_what_ended_its_deadlock():
    profile = bpfthr.record([program("waits"), "deadlock"], "--off-cpu", "-d", 0.3)
    stuck = [wait for wait in blocked(profile.script("--off-cpu")) if "wait_for_ever" in wait.names]
    assert len({wait.tid for wait in stuck if not wait.off_cpu["waker_tid"]}) == 2


def test_a_killed_recorder_leaves_a_deadlock(spawn):
    stuck = spawn([program("waits"), "deadlock"], stdout=subprocess.PIPE)
    stuck.stdout.readline()
    wait_until(lambda: is_asleep(stuck.pid), "both threads are stuck")
    with bpfthr.attach("--off-cpu", "-p", stuck.pid) as recorder:
        wait_until(lambda: "wait_for_ever" in waits_so_far(), "it is in the file")
        profile = recorder.stop(signal.SIGKILL, status=-signal.SIGKILL)
    assert len({wait.tid for wait in blocked(profile.script("--off-cpu"))}) == 2


def test_a_wait_that_is_stored_in_parts_is_read_as_one(spawn):
    reader = spawn([program("waits"), "stdin"], stdin=subprocess.PIPE, stdout=subprocess.DEVNULL)
    wait_until(lambda: is_asleep(reader.pid), "it reads")
    with bpfthr.attach("--off-cpu", "-p", reader.pid) as recorder:
        wait_until(lambda: "wait_stdin" in waits_so_far(), "a part is in the file")
        reader.stdin.close()
        profile = recorder.wait()
    (wait,) = blocked(waits_in(profile, reader.pid, "wait_stdin"))
    assert wait.off_cpu["ns"] > 500 * MS and wait.off_cpu["waker_tid"] == os.getpid()
    assert f" {profile.info['waits']} wait" in profile.messages


def test_many_blocked_threads_with_deep_stacks_do_not_fill_the_ring(spawn):
    stuck = spawn([program("waits"), "deep_sleepers", 24], stdout=subprocess.PIPE)
    stuck.stdout.readline()
    wait_until(lambda: is_asleep(stuck.pid), "all sleep")
    with bpfthr.attach("--off-cpu", "--buffer", "2M", "-d", 0.2, "-p", stuck.pid) as recorder:
        waits = recorder.wait().script("--off-cpu")
    assert len(waits) == 25 and all(wait.complete for wait in waits)


def test_a_sleeper_that_is_moved_into_the_target_shows_its_wait(spawn):
    sleeper = spawn(["sleep", "1000"])
    wait_until(lambda: is_asleep(sleeper.pid), "it sleeps")
    with Cgroup() as cgroup:
        with bpfthr.attach("--off-cpu", "--cgroup", cgroup.path) as recorder:
            cgroup.add(sleeper.pid)
            wait_until(lambda: bpfthr.run("threads", "-i", recorder.output, status=None)
                       .stdout.count("sleep 1000"), "it is in the file")
            profile = recorder.stop()
    assert {(wait.pid, wait.off_cpu["state"]) for wait in profile.samples} == {
        (sleeper.pid, "sleep")}


def test_a_waker_outside_the_target_is_named_without_its_stack(spawn):
    reader = spawn([program("waits"), "stdin"], stdin=subprocess.PIPE, stdout=subprocess.DEVNULL)
    wait_until(lambda: is_asleep(reader.pid), "it reads")
    with bpfthr.attach("--off-cpu", "-p", reader.pid) as recorder:
        subprocess.run(["sleep", "0.05"], check=True)
        reader.stdin.close()
        profile = recorder.wait()
    wait = max(blocked(waits_in(profile, reader.pid, "wait_stdin")), key=lambda w: w.off_cpu["ns"])
    assert (wait.off_cpu["waker_tid"], wait.off_cpu["waker_frames"]) == (os.getpid(), [])


@pytest.mark.parametrize("options, hooked", [([], False), (["--off-cpu"], True)])
def test_the_scheduler_is_hooked_only_on_request(spawn, options, hooked):
    idle = spawn(["sleep", "1000"])
    with bpfthr.attach(*options, "-p", idle.pid) as recorder:
        links = "".join(info.read_text()
                        for info in Path(f"/proc/{recorder.process.pid}/fdinfo").iterdir())
        recorder.stop()
    assert "sched_process_exec" in links
    assert ("sched_switch" in links) == ("sched_waking" in links) == hooked


def test_running_and_waiting_add_up_to_a_threads_life():
    profile, _ = record("lock")
    process, = profile.json("threads")["processes"]
    assert len(process["threads"]) == 2
    for thread in process["threads"]:
        life = thread["life_ns"]
        accounted = sum(thread["activity_ns"].values()) / life
        assert 0.95 - STEAL.share_of(life / 1e9) <= accounted <= 1.05
