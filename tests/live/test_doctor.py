"""`doctor`, and what each capability is needed for."""

import re
import shutil
import tempfile
from pathlib import Path

import pytest

from support import bpfthr
from support.cgroups import Cgroup
from support.environment import program
from support.guest import PARANOIA, setting

LEAST = {"bpf", "perfmon", "sys_ptrace", "dac_read_search", "checkpoint_restore", "ipc_lock"}


def holding(capabilities):
    return ["setpriv", "--bounding-set=-all" + "".join(f",+{name}" for name in capabilities)]


def complaints(*options, status=0, under=()):
    """The checks that did not pass, each with its verdict and text."""
    printed = bpfthr.run("doctor", *options, status=status, under=under).stdout
    rows = re.findall(r"^(ok|limited|FAILED|-) +(\w+(?: \w+)?)  +(.*)", printed, re.M)
    assert rows[-1][1] == "recording", printed
    return {name: f"{verdict} {text}" for verdict, name, text in rows
            if verdict in ("limited", "FAILED")}


@pytest.mark.guest
@pytest.mark.arm64_guest
def test_as_root_it_records_whole_stacks():
    printed = bpfthr.run("doctor").stdout
    assert re.search(r"^ok +recording +\d+ samples.* 100% whole$", printed, re.M), printed


def test_without_privileges_it_fails_with_the_remedy():
    found = complaints(status=1, under=holding([]))
    assert re.match("FAILED .*sudo", found["BPF"])
    assert "kernel" not in found and "BTF" not in found


def test_it_notices_missing_btf():
    hide = ["unshare", "--mount", "sh", "-c", 'mount -t tmpfs none /sys/kernel/btf; exec "$@"', "-"]
    assert "CONFIG_DEBUG_INFO_BTF" in complaints(status=1, under=hide)["BTF"]


def test_it_and_record_say_when_openat2_is_refused():
    under = [program("without_openat2")]
    assert re.match("limited .*openat2.*DynamicUser", complaints(under=under)["paths"])
    assert bpfthr.record(["true"], under=under).messages.count("openat2") == 1
    assert "openat2" not in bpfthr.record(["true"]).messages


def test_it_notices_containers_whose_state_is_elsewhere():
    with Cgroup() as cgroup:
        cgroup.child(f"docker-{'4f2a' * 16}.scope")
        assert re.match("limited .*docker.*only ids", complaints()["containers"])


@pytest.fixture
def usual_paranoia():
    """As most distributions have it. Debian's 3 demands CAP_SYS_ADMIN."""
    with setting(PARANOIA, 2):
        yield


@pytest.fixture
def stranger(spawn):
    """Another user's process, whose program is deleted."""
    home = Path(tempfile.mkdtemp())
    shutil.copy(program("tenant-apple"), home / "app")
    for path in (home, home / "app"):
        shutil.chown(path, 4321)
        path.chmod(0o700)
    process = spawn([home / "app", 1e9], user=4321, group=4321)
    shutil.rmtree(home)
    return process.pid


@pytest.mark.guest_only
@pytest.mark.usefixtures("usual_paranoia")
class TestCapabilities:
    def record(self, pid, capabilities):
        bpfthr.run("record", "-p", pid, "-d", "0.5", under=holding(capabilities))
        return bpfthr.Profile("bpfthr.data").samples

    def test_the_least_set_is_enough(self, stranger):
        assert not complaints(under=holding(LEAST))
        assert any(sample.complete and "apple_work" in sample.names
                   for sample in self.record(stranger, LEAST))

    def test_it_is_enough_for_waits_too(self):
        profile = bpfthr.record(["sleep", "0.2"], "--off-cpu", under=holding(LEAST))
        assert any(sample.off_cpu and sample.complete for sample in profile.samples)

    @pytest.mark.parametrize("dropped", ["bpf", "perfmon"])
    def test_recording_needs(self, dropped):
        under = holding(LEAST - {dropped})
        assert f"CAP_{dropped.upper()}" in bpfthr.refusal("record", "--", "true", under=under)

    @pytest.mark.parametrize("dropped, check", [("sys_ptrace", "other users"),
                                                ("dac_read_search", "other users"),
                                                ("checkpoint_restore", "deleted files")])
    def test_naming_a_strangers_deleted_program_needs(self, stranger, dropped, check):
        assert f"CAP_{dropped.upper()}" in complaints(under=holding(LEAST - {dropped}))[check]
        samples = self.record(stranger, LEAST - {dropped})
        assert samples and not any("apple_work" in sample.names for sample in samples)

    def test_ipc_lock_stands_in_for_the_limit_on_locked_memory(self):
        limit = ["prlimit", "--memlock=0"]
        with setting("/proc/sys/kernel/perf_event_mlock_kb", 0):
            bpfthr.record(["true"], under=limit + holding(LEAST))
            assert "locked memory" in bpfthr.refusal("record", "--", "true",
                                                     under=limit + holding(LEAST - {"ipc_lock"}))

    def test_debians_paranoia_needs_sys_admin(self):
        with setting(PARANOIA, 3):
            assert "CAP_SYS_ADMIN" in complaints(status=1, under=holding(LEAST))["perf events"]
            bpfthr.record(["true"], under=holding(["sys_admin"]))
