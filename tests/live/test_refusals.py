"""What `record` cannot do gets one message, with the cause and the fix, and harms no file."""

import contextlib
import ctypes
import os
import platform
import re
import shutil
import struct
from pathlib import Path

import pytest

from support import bpfthr, witness
from support.environment import BINARY, IN_GUEST, program, require
from support.guest import setting
from support.histories import NOBODY

NO_SUCH_PID = 2**22 - 1
MAX_RATE = Path("/proc/sys/kernel/perf_event_max_sample_rate")
TOUCH = ["--", "touch", "ran"]


@pytest.fixture
def refusal(public_folder):
    """bpfthr.refusal, which also checks that the folder is left as it was."""
    def contents():
        return {path: path.read_bytes() for path in Path().iterdir() if path.is_file()}

    def check(*arguments, **options):
        Path("bpfthr.data").write_text("the earlier profile")
        Path("bpfthr.data.old").write_text("the one before")
        before = contents()
        error = bpfthr.refusal("record", *arguments, **options)
        assert contents() == before
        return error

    return check


def with_mount(mount):
    """Runs a command in a mount namespace of its own, after `mount`."""
    return ["unshare", "--mount", "sh", "-c", f'mount {mount} && exec "$@"', "sh"]


def test_no_privileges(refusal):
    assert "sudo" in refusal(*TOUCH, executable=shutil.copy(BINARY, "."), user=NOBODY)


def test_no_btf(refusal):
    error = refusal(*TOUCH, under=with_mount("-t tmpfs none /sys/kernel/btf"))
    assert "CONFIG_DEBUG_INFO_BTF" in error


def test_an_old_kernel(refusal):
    error = refusal(*TOUCH, under=["setarch", "--uname-2.6"])
    assert "2.6" in error and "6.1" in error


@pytest.mark.parametrize("flag", ["-p", "-t"])
def test_an_id_that_does_not_exist(refusal, flag):
    assert str(NO_SUCH_PID) in refusal(flag, NO_SUCH_PID)


@pytest.mark.parametrize("command, cause", [
    ("no-such-command", "not found|No such file"),
    ("./bpfthr.data", "Permission denied|not executable"),
    ("/", "Permission denied|directory"),
])
def test_a_command_that_cannot_start(refusal, command, cause):
    error = refusal("--", command)
    assert command in error and re.search(cause, error)


def test_a_script_whose_interpreter_is_missing(refusal):
    Path("script").write_text("#!/no/such/interpreter\n")
    Path("script").chmod(0o755)
    assert "./script" in refusal("--", "./script")


def test_a_rate_above_the_kernel_s_limit(refusal):
    limit = int(MAX_RATE.read_text())
    error = refusal("-F", limit + 1, *TOUCH)
    assert str(limit) in error.replace(",", "") and "perf_event_max_sample_rate" in error


@pytest.mark.parametrize("output", ["missing/profile", "/proc/profile", "."])
def test_an_unwritable_output(refusal, output):
    assert output in refusal("-o", output, *TOUCH)


@pytest.mark.parametrize("options, culprit", [
    ("-F 0", "0"), ("-F fast", "fast"), ("-d soon", "soon"), ("--buffer plenty", "plenty"),
    ("-e bogus", "bogus"), ("--bogus", "--bogus"), ("-t 1", "target"),
])
def test_a_bad_option(refusal, options, culprit):
    assert culprit in refusal(*options.split(), *TOUCH)


@pytest.mark.unsanitized  # LeakSanitizer cannot run under a tracer.
def test_a_refusal_by_the_kernel_is_no_usage_error():
    refusing = [require("strace"), "-o", os.devnull, "-e", "inject=bpf:error=EINVAL"]
    assert "Invalid argument" in bpfthr.run("record", *TOUCH, under=refusing, status=1).stderr
    bpfthr.run("record", "-e", "bogus", *TOUCH, status=2)


def test_no_target(refusal):
    assert "-p" in refusal()


def test_a_pipe_that_nobody_reads():
    os.mkfifo("pipe")
    assert "nothing reads it" in bpfthr.refusal("record", "-o", "pipe", "--", "true")


def test_another_user_s_pipe():
    os.mkfifo("pipe")
    os.chown("pipe", 12345, 12345)
    with open("pipe", "r+b", buffering=0):
        assert "another user's" in bpfthr.refusal("record", "-o", "pipe", "--", "true")


def test_a_full_disk_is_an_error():
    os.mkdir("small")
    mounted = with_mount("-t tmpfs -o size=4k none small && head -c 4096 /dev/zero >small/filler")
    result = bpfthr.run("record", "-o", "small/profile", "--", program("spin"), under=mounted,
                        status=1)
    assert "No space left" in result.stderr


def test_a_device_as_output_stays_a_device():
    os.mknod("null", 0o20666, os.stat(os.devnull).st_rdev)
    bpfthr.run("record", "-o", "null", "--", "true", status=None)
    assert Path("null").is_char_device() and not Path("null.old").exists()


def can_sample_cycles():
    number = {"x86_64": 298, "aarch64": 241}[platform.machine()]  # perf_event_open
    attributes = struct.pack("IIQQ", 0, 64, 0, 10**6).ljust(64, b"\0")
    fd = ctypes.CDLL(None).syscall(number, attributes, 0, -1, -1, 0)
    return fd >= 0 and os.close(fd) is None


@pytest.mark.guest
@pytest.mark.arm64_guest
def test_cycles_are_sampled_where_there_is_a_pmu_and_refused_elsewhere(refusal):
    if not can_sample_cycles():
        error = refusal("-e", "cycles", *TOUCH)
        assert "cycles" in error and "cpu-clock" in error
        return
    # The kernel lowers its limit when interrupts are slow, as emulated ones are.
    with setting(MAX_RATE, MAX_RATE.read_text()) if IN_GUEST else contextlib.nullcontext():
        profile = bpfthr.record([program("spin"), 300], "-e", "cycles")
    assert profile.info["event"] == "cycles" and profile.samples
    assert all(sample.value_unit == "count" and sample.value > 0 for sample in profile.samples)
    witness.score(profile.samples).assert_never_wrong()
