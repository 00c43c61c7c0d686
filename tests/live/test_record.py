"""What `record` does with its command, its file and its terminal."""

import os
import pty
import re
import shutil
import signal
import stat
import subprocess
import termios
from pathlib import Path

import pytest

from support import bpfthr, witness
from support.environment import BINARY, TIMEOUT, program, require, wait_until
from support.histories import NOBODY, busy_without_end

UNDER_SUDO = {"SUDO_UID": str(NOBODY), "SUDO_GID": str(NOBODY), "SUDO_USER": "nobody"}


def record_shell(script, *options, **run_options):
    return bpfthr.run("record", *options, "--", "sh", "-c", script, **run_options)


@pytest.mark.quick
@pytest.mark.guest
def test_the_summary_says_what_was_recorded_and_what_to_type_next():
    profile = bpfthr.record([program("spin"), 200], output="spin.data")
    witness.score(profile.samples).assert_exact()
    for fact in ("recording", f"{len(profile.samples):,} samples", "core", "whole", "named", "lost",
                 "bpfthr report -i spin.data"):
        assert fact in profile.messages
    assert "\r" not in profile.messages


@pytest.mark.guest
def test_the_verifier_has_little_to_do():
    """Its work is the recorder's start-up time, and older kernels can do a hundred times more."""
    listing = record_shell("grep -h verified_insns /proc/$PPID/fdinfo/*", "--off-cpu").stdout
    counts = [int(count) for count in re.findall(r"\d+", listing)]
    assert len(counts) > 10 and max(counts) < 30_000, counts


@pytest.mark.parametrize("rate", [99, 4999])
def test_the_rate_is_as_asked(rate):
    score = witness.score(bpfthr.record([program("spin"), 400], "-F", rate).samples, rate=rate)
    score.assert_exact()
    assert score.judged < 1.5 * score.due


def test_the_command_has_stdin_stdout_and_stderr():
    result = record_shell("tr a-z A-Z; echo complaint >&2", input="text\n")
    assert result.stdout == "TEXT\n" and "complaint\n" in result.stderr


@pytest.mark.parametrize("probe", [
    "ls /proc/self/fd", "grep -E ^(Sig[BI]|Umask|Cpus_allowed:) /proc/self/status",
    "cat /proc/self/limits", "env", "nice"])
def test_the_command_inherits_nothing_of_the_recorder(probe):
    unusual = "prlimit --nofile=1000: env --ignore-signal=HUP,CHLD --block-signal=USR1".split()
    alone = subprocess.run(unusual + probe.split(), stdin=subprocess.DEVNULL, capture_output=True,
                           text=True, check=True)
    assert bpfthr.run("record", "--", *probe.split(), under=unusual).stdout == alone.stdout


def test_a_closed_stdout_reaches_the_reader_while_the_command_runs_on():
    with bpfthr.Running("record", "--", "sh", "-c", "exec >&-; read line", stdin=subprocess.PIPE,
                        stdout=subprocess.PIPE) as recorder:
        assert recorder.process.stdout.read() == b""
        recorder.process.stdin.write(b"\n")
        recorder.process.stdin.close()
        recorder.wait()


def test_the_exit_status_is_the_command_s():
    record_shell("exit 7", status=7)
    assert bpfthr.Profile("bpfthr.data").info["finished"]


def test_a_command_that_is_killed_gives_the_status_that_a_shell_would():
    result = record_shell("kill -USR1 $$", status=None)
    assert result.returncode in (-signal.SIGUSR1, 128 + signal.SIGUSR1)


def test_descendants_that_remain_are_mentioned():
    with bpfthr.Running("record", "--", "sh", "-c", "sleep 1000 &") as recorder:
        assert re.search("descendant|still run", recorder.wait().messages)


@pytest.mark.parametrize("how", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_ends_the_recording_cleanly(spawn, how):
    with bpfthr.attach("-p", busy_without_end(spawn).pid) as recorder:
        assert recorder.stop(how).info["finished"]


@pytest.mark.parametrize("send, how", [(os.killpg, signal.SIGINT), (os.kill, signal.SIGTERM)],
                         ids=["to the group", "to the recorder"])
def test_the_command_gets_the_signal(send, how):
    script = "trap 'touch caught; exit 5' INT TERM; touch ready; while :; do sleep 0.01; done"
    with bpfthr.Running("record", "--", "sh", "-c", script) as recorder:
        wait_until(Path("ready").exists, "the command has set its trap")
        send(recorder.process.pid, how)
        assert recorder.wait(status=5).info["finished"] and Path("caught").exists()


def test_at_the_duration_the_command_is_terminated_and_the_status_is_zero():
    script = "trap 'touch terminated; exit 9' TERM; while :; do :; done"
    profile = bpfthr.record(["sh", "-c", script], "-d", "0.7s")
    assert profile.info["duration_ns"] >= 0.69e9 and profile.samples
    wait_until(Path("terminated").exists, "the command has had SIGTERM")


def test_a_killed_recorder_leaves_a_readable_file(spawn):
    with bpfthr.attach("-p", busy_without_end(spawn).pid) as recorder:
        wait_until(lambda: bpfthr.run("script", status=None).stdout, "samples are on disk")
        profile = recorder.stop(signal.SIGKILL, status=-signal.SIGKILL)
    assert profile.samples and "warning" in bpfthr.run("report").stderr


def test_an_earlier_file_is_kept_as_old():
    for _ in range(2):
        earlier = bpfthr.record(["true"]).path.read_bytes()
        bpfthr.record(["true"])
        assert Path("bpfthr.data.old").read_bytes() == earlier
    assert sorted(os.listdir()) == ["bpfthr.data", "bpfthr.data.old"]


def test_under_sudo_the_file_and_the_command_are_the_user_s(public_folder):
    script = "id -u; id -G; grep CapEff /proc/self/status"
    result = record_shell(script, env=os.environ | UNDER_SUDO)
    assert result.stdout.split() == [str(NOBODY), str(NOBODY), "CapEff:", "0" * 16]
    assert "nobody" in result.stderr and "--as-root" in result.stderr
    status = os.stat("bpfthr.data")
    assert (status.st_uid, status.st_gid, stat.S_IMODE(status.st_mode)) == (NOBODY, NOBODY, 0o600)


def test_as_root_keeps_the_command_root(public_folder):
    assert record_shell("id -u", "--as-root", env=os.environ | UNDER_SUDO).stdout == "0\n"
    assert os.stat("bpfthr.data").st_uid == NOBODY


def test_the_user_reads_the_profile_without_privileges(public_folder):
    bpfthr.record([shutil.copy(program("spin"), "."), 100], env=os.environ | UNDER_SUDO)
    assert "inner" in bpfthr.run("report", executable=shutil.copy(BINARY, "."), user=NOBODY).stdout


def test_a_terminal_gets_a_status_line(spawn):
    controller, terminal = pty.openpty()
    termios.tcsetwinsize(terminal, (24, 100))
    recorder = spawn(bpfthr.command_line("record", "-p", busy_without_end(spawn).pid),
                     stderr=terminal)
    shown = b""
    while len(re.findall(rb"samples[^\n]*?\r(?!\n)", shown)) < 2:
        shown += os.read(controller, 4096)
    recorder.terminate()
    assert recorder.wait(TIMEOUT) == 0
    os.close(controller)
    os.close(terminal)


def test_a_forked_worker_is_shown_by_the_title_that_it_takes():
    worker = 'fork ? wait : do { $0 = "shop: " . "worker"; 1 until (times)[0] > 0.3 }'
    profile = bpfthr.record([require("perl"), "-e", worker])
    assert "shop: worker" in profile.text("threads")


def test_no_args_leaves_arguments_out():
    assert "hunter2" in bpfthr.record([program("east"), "busy", 20, "hunter2"]).text("threads")
    profile = bpfthr.record([program("east"), "busy", 20, "hunter2"], "--no-args")
    assert "hunter2" not in profile.text("threads") + profile.text("info")


def expanded(profile):
    """The contents of its definitions and samples, as docs/format.md lays them out."""
    payloads, rest = {}, profile.path.read_bytes()[44:]
    while rest:
        end = 16 + int.from_bytes(rest[1:4], "little")
        payloads[rest[0]] = payloads.get(rest[0], b"") + rest[16:end]
        rest = rest[end:]
    return b"".join(subprocess.run([require("zstd"), "-dc"], input=payloads[kind],
                                   capture_output=True).stdout for kind in (1, 2))


@pytest.mark.unsanitized  # LeakSanitizer cannot run under a tracer.
def test_no_stack_byte_is_written_anywhere():
    # Stopped at every system call, a target runs in bursts too brief for a timer to count fairly.
    tracer = [require("strace"), "-f", "--seccomp-bpf", "-o", "writes", "-s", "1000000",
              "-e", "trace=/write|send"]
    profile = bpfthr.record([program("secret")], under=tracer)
    witness.score(profile.samples).assert_exact()
    assert b"witness_spin" in expanded(profile) and b"bpfthr: wrote" in Path("writes").read_bytes()
    assert b"telltale-" not in expanded(profile) + Path("writes").read_bytes()


def test_perf_s_options_record_quietly_at_the_highest_rate():
    profile = bpfthr.record([program("spin"), 50], "-gq", "--call-graph", "dwarf,16384",
                            "-F", "MAX")
    assert all("warning: sampling at" in line for line in profile.messages.splitlines())
    assert profile.info["rate_hz"] >= 1000
