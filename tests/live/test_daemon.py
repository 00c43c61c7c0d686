"""The daemon's files: rotation, limits, crashes, full disks and budgets."""

import os
import re
import shutil
import signal
import socket
import subprocess
import time
from pathlib import Path

import pytest

from support import bpfthr
from support.cgroups import Cgroup
from support.daemon import Daemon
from support.environment import IN_GUEST, STEAL, program, require, wait_until

SAMPLES, FILES = "bpfthr_samples_total", "bpfthr_closed_files_total"
UNWRITTEN = 'bpfthr_lost_samples_total{cause="unwritten"}'


@pytest.mark.guest
def test_rotation_keeps_every_sample_once_and_each_file_opens_alone():
    with Cgroup() as cgroup, Daemon("--cgroup", cgroup.folder, "--rotate", "200ms") as daemon:
        subprocess.run(cgroup.command(program("spin"), 1200), check=True)
        folder = daemon.stop(signal.SIGTERM)
    stolen = STEAL.share_of(1.2)
    alone = [bpfthr.Profile(path).samples for path in daemon.files]
    times = [sample.time for samples in alone for sample in samples]
    assert len(alone) >= 4 and len(times) == len(set(times))
    assert sorted(times) == [sample.time for sample in folder.samples]
    assert len(times) + folder.info["lost_samples"] == folder.info["seen_samples"]
    assert IN_GUEST or len(times) / bpfthr.RATE == pytest.approx(1.2, rel=0.05 + stolen)
    assert sum(any("inner" in sample.names for sample in samples) for samples in alone) >= 3
    assert len({sample.pid for sample in folder.samples}) == 1
    assert bpfthr.run("info", "-i", folder.path).stderr == ""


def test_a_live_folder_gives_periods_and_refuses_a_second_daemon(busy):
    with Daemon("-p", busy, "--rotate", "300ms") as daemon:
        assert "another bpfthr daemon" in bpfthr.refusal("daemon", "--dir", "profiles", "-p", busy)
        offset = time.time() - time.monotonic()
        since = time.monotonic()
        daemon.wait_for_rise(FILES, 2)
        until = time.monotonic()
        daemon.wait_for_rise(FILES, 3)
        assert bpfthr.run("info", "-i", "profiles").stderr == ""
        folder = bpfthr.Profile("profiles")
        period = folder.script("--since", f"@{since + offset}", "--until", f"@{until + offset}")
        wanted = [sample for sample in folder.samples if since <= sample.time / 1e9 < until]
        assert wanted and abs(len(period) - len(wanted)) <= 4
        assert len(folder.script("--since", "10m")) >= len(folder.samples) > len(period)
        daemon.stop()


def test_a_deleted_open_file_is_reported_and_replaced(busy):
    with Daemon("-p", busy, "--rotate", "1h") as daemon:
        daemon.files[0].unlink()
        daemon.wait_for_message("was deleted")
        wait_until(lambda: daemon.files, "a new file is begun")
        daemon.wait_for_rise(SAMPLES)
        assert daemon.get("/healthz").status == 200
        folder = daemon.stop()
    assert folder.samples and folder.messages.count("was deleted") == 1


def test_a_daemon_that_loses_its_folder_to_another_says_so_and_counts_the_loss(busy):
    with Daemon("-p", busy, "--rotate", "100ms") as first:
        # Or it would make the folder again itself.
        first.process.send_signal(signal.SIGSTOP)
        os.waitpid(first.process.pid, os.WUNTRACED)
        shutil.rmtree("profiles")
        with Daemon("-p", busy):
            first.process.send_signal(signal.SIGCONT)
            first.wait_for_message("another bpfthr daemon")
            first.wait_for_rise(UNWRITTEN)
            health = first.get("/healthz")
            assert health.status == 503 and b"another bpfthr daemon" in health.body
        wait_until(lambda: first.get("/healthz").status == 200, "it has the folder again")


def bpf_programs_of(pid):
    texts = [path.read_text() for path in Path(f"/proc/{pid}/fdinfo").iterdir() if path.exists()]
    return set(re.findall(r"prog_id:\s*(\d+)", "".join(texts)))


def is_loaded(program_id):
    return subprocess.run([require("bpftool"), "prog", "show", "id", program_id],
                          capture_output=True).returncode == 0


def test_after_kill_9_the_file_opens_nothing_is_attached_and_a_restart_carries_on(busy):
    def named():
        return any("inner" in sample.names for sample in bpfthr.Profile("profiles").samples)

    with Daemon("-p", busy) as daemon:
        daemon.wait_for_rise(SAMPLES)
        wait_until(named, "named samples are on the disk")
        programs = bpf_programs_of(daemon.process.pid)
        assert programs and all(map(is_loaded, programs))
        before = daemon.stop(signal.SIGKILL, status=-signal.SIGKILL).samples
    assert named() and "incomplete" in bpfthr.run("info", "-i", "profiles").stderr
    wait_until(lambda: not any(map(is_loaded, programs)), "the programs are unloaded")
    with Daemon("-p", busy) as daemon:
        daemon.wait_for_rise(SAMPLES)
        after = daemon.stop().samples
    assert len(daemon.files) == 2 and len(after) > len(before)
    assert [sample.time for sample in after[:len(before)]] == [sample.time for sample in before]


@pytest.mark.parametrize("limit", [("--max-size", "16K"), ("--max-age", "500ms")])
def test_limits_delete_only_the_daemons_files(busy, limit):
    os.mkdir("profiles")
    Path("profiles/notes.txt").write_text("x" * 100_000)
    os.utime("profiles/notes.txt", (0, 0))
    with Daemon("-p", busy, "--rotate", "100ms", *limit) as daemon:
        first = daemon.files[0]
        daemon.wait_for_rise("bpfthr_deleted_files_total", 2)
        assert daemon.stop().samples
    assert not first.exists() and Path("profiles/notes.txt").exists()
    assert limit[0] != "--max-size" or sum(path.stat().st_size for path in daemon.files) <= 16 << 10


def test_only_a_start_that_works_deletes_and_a_bare_age_is_warned_of():
    assert "means" not in bpfthr.run("daemon", "--dir", "profiles", "--max-age", "30d", "--",
                                     "true").stderr
    [old] = Path("profiles").iterdir()
    os.utime(old, (0, 0))
    start = ["daemon", "--dir", "profiles", "--max-age", 30]
    with socket.create_server(("127.0.0.1", 0)) as taken:
        failed = bpfthr.run(*start, "--listen", taken.getsockname()[1], "--", "true", status=1)
    assert "cannot listen" in failed.stderr and old.exists()
    bpfthr.run(*start, "--", "./missing", status=127)
    assert old.exists()
    assert re.search("warning: .*30 seconds.*30d", bpfthr.run(*start, "--", "true").stderr)
    assert not old.exists()


def fill(disk):
    with pytest.raises(OSError, match="No space"):
        (disk / "filler").write_bytes(bytes(2 << 20))


@pytest.mark.parametrize("full_from_the_start", [False, True])
def test_a_full_disk_is_reported_and_counted_and_writing_resumes(busy, small_disk,
                                                                 full_from_the_start):
    if full_from_the_start:
        fill(small_disk)
    with Daemon("-p", busy, "--rotate", "300ms", folder=small_disk / "profiles") as daemon:
        if not full_from_the_start:
            daemon.wait_for_rise(FILES)
            fill(small_disk)
        daemon.wait_for_message("No space left on device")
        daemon.wait_for_rise(UNWRITTEN, 100)
        health = daemon.get("/healthz")
        assert health.status == 503 and b"No space" in health.body
        (small_disk / "filler").unlink()
        daemon.wait_for_message("has resumed")
        resumed = time.monotonic_ns()
        daemon.wait_for_rise(FILES, 3)
        assert daemon.get("/healthz").status == 200
        metrics = daemon.metrics()
        folder = daemon.stop()
    assert metrics["bpfthr_write_failures_total"] > 0
    assert folder.samples[-1].time > resumed
    assert folder.info["lost_samples"] >= metrics[UNWRITTEN] >= 100


def test_on_a_full_disk_a_client_is_told_why_and_the_end_gives_the_loss(busy, small_disk):
    # The child that makes a profile may not reach the disk through /proc.
    beside_it = ["nsenter", "--target", small_disk.parts[2], "--mount", "--wd"]
    with Daemon("-p", busy, "--rotate", "100ms", "--dir", "disk/profiles",
                folder=small_disk / "profiles", under=beside_it) as daemon:
        daemon.wait_for_rise(FILES)
        fill(small_disk)
        daemon.wait_for_rise(UNWRITTEN)
        response = daemon.get("/debug/pprof/profile?seconds=1")
        assert response.status == 503 and b"cannot write: No space" in response.body, response.body
        counted = daemon.metrics()[UNWRITTEN]
        said = re.search(r"([\d,]+) samples were lost", daemon.stop(signal.SIGTERM).messages)
    assert int(said[1].replace(",", "")) >= counted


def test_a_disk_that_keeps_failing_does_not_fill_the_log(busy, small_disk):
    with Daemon("-p", busy, "--rotate", "100ms", folder=small_disk / "profiles") as daemon:
        for _ in range(3):
            fill(small_disk)
            wait_until(lambda: daemon.get("/healthz").status == 503, "writing fails")
            (small_disk / "filler").unlink()
            wait_until(lambda: daemon.get("/healthz").status == 200, "writing works")
        said = re.findall("cannot write|has resumed", daemon.messages)
        daemon.stop()
    assert said == ["cannot write", "has resumed", "cannot write"]


def test_over_the_cpu_budget_the_rate_falls_and_times_stay_right():
    with Cgroup() as cgroup, Daemon("--cgroup", cgroup.folder, "--max-cpu", 0.001) as daemon:
        spin = subprocess.Popen(cgroup.command(program("spin"), 1e6))
        daemon.wait_for_message("lowering the rate to 498 Hz")
        daemon.wait_for_rise(SAMPLES, 300)
        spin.kill()
        usage = os.wait4(spin.pid, 0)[2]
        assert daemon.metrics()["bpfthr_sample_rate_hertz"] <= 498
        folder = daemon.stop()
    used_s = usage.ru_utime + usage.ru_stime
    assert len(folder.samples) < 0.95 * used_s * bpfthr.RATE
    assert folder.info["cpu_ns"] / 1e9 == pytest.approx(used_s, rel=0.1 + STEAL.share_of(used_s))
    assert "--max-cpu" in folder.text("info")


def test_over_the_memory_budget_caches_go_and_names_stay(busy):
    with Daemon("-p", busy, "--max-memory", "1M") as daemon:
        daemon.wait_for_message("dropping caches")
        daemon.wait_for_rise(SAMPLES, 100)
        assert daemon.metrics()["bpfthr_cache_drops_total"] >= 1
        daemon.stop()
    assert len(daemon.files) >= 2
    assert any("inner" in sample.names for sample in bpfthr.Profile(daemon.files[-1]).samples)


def test_a_command_ends_the_daemon_and_does_not_run_without_a_folder():
    Path("file").touch()
    assert "--dir" in bpfthr.refusal("daemon", "--dir", "file", "--", "touch", "ran")
    assert not Path("ran").exists()
    bpfthr.refusal("daemon", "--dir", "profiles", "--", "./missing")
    bpfthr.run("daemon", "--dir", "profiles", "--", "sh", "-c", "exit 3", status=3)
    assert bpfthr.Profile("profiles").info["rate_hz"] == 19


def test_the_daemon_says_that_its_target_has_gone(busy):
    with Daemon("-p", busy, "--max-age", "2w") as daemon:
        os.kill(busy, signal.SIGKILL)
        assert f"pid {busy} is gone" in daemon.wait().messages


@pytest.mark.guest_only
def test_the_whole_host_by_default_and_across_a_clock_step(busy):
    with Daemon("-F", 99) as daemon:
        daemon.wait_for_rise(SAMPLES, 20)
        time.clock_settime(time.CLOCK_REALTIME, time.time() + 3600)
        try:
            wait_until(lambda: len(daemon.files) == 2, "the step begins a file")
            daemon.wait_for_rise(SAMPLES, 50)
            folder = daemon.stop()
            recent, earlier = folder.script("--since", "30m"), folder.script("--until", "30m")
        finally:
            time.clock_settime(time.CLOCK_REALTIME, time.time() - 3600)
    assert len(recent) + len(earlier) == len(folder.samples)
    assert all(busy in {sample.pid for sample in part} for part in (recent, earlier))
    assert folder.samples[-1].time - folder.samples[0].time > 3600 * 10**9
