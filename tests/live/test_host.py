"""-a, and changes to the whole machine."""

import subprocess
import time

import pytest

from support import bpfthr, witness
from support.environment import program
from support.guest import setting

pytestmark = pytest.mark.guest_only

SECOND_CPU = "/sys/devices/system/cpu/cpu1/online"


def whole_host():
    return bpfthr.attach("-a", "-F", bpfthr.RATE)


def kernel_frames(samples):
    return [frame for sample in samples for frame in sample.frames if frame["kernel"]]


def test_every_process_is_sampled_and_idle_time_is_not(spawn):
    older = spawn([program("spin"), 200, "--attach"], stdin=subprocess.PIPE, stdout=subprocess.PIPE)
    older.stdout.readline()
    with whole_host() as recorder:
        older.communicate(b"\n")
        subprocess.run([program("spin"), "200"], check=True)
        time.sleep(0.5)  # Time to be idle in.
        samples = recorder.stop().samples
    for window in witness.windows():
        witness.score(samples, [window]).assert_exact()
    assert not [sample for sample in samples if sample.tid == 0 or "swapper" in sample.comm]


def test_kernel_threads_and_code_in_a_module_loaded_meanwhile_are_named(tmp_path):
    """A loop device's work is done by a kernel thread, in the loop module."""
    disk = tmp_path / "disk"
    disk.write_bytes(bytes(32 << 20))
    with whole_host() as recorder:
        subprocess.run(["modprobe", "loop"], check=True)
        subprocess.run(["sh", "-ec", f"""losetup /dev/loop0 {disk}
            dd if={disk} of=/dev/loop0 bs=64k oflag=direct status=none
            losetup -d /dev/loop0"""], check=True)
        samples = recorder.stop().samples
    workers = [sample for sample in samples if sample.comm.startswith("kworker")]
    assert all(sample.pid > 0 and not sample.names for sample in workers)
    assert ("loop_process_work", "[loop]") in {
        (frame["name"], frame["module"]) for frame in kernel_frames(workers)}


def test_cpus_may_be_offline_at_the_start_and_come_and_go(spawn):
    pids = []
    with setting(SECOND_CPU, 0), whole_host() as recorder:
        for _ in range(2):
            with setting(SECOND_CPU, 1):
                # Long enough for bpfthr to notice the CPU.
                process = spawn(["taskset", "-c", 1, program("tenant-apple"), 2000])
                assert process.wait() == 0
                pids.append(process.pid)
        samples = recorder.stop().samples
    for pid in pids:
        own = [sample for sample in samples if sample.pid == pid and "apple_work" in sample.names]
        assert own and all(sample.cpu == 1 and sample.complete for sample in own)


def test_hidden_kernel_symbols_cost_nothing():
    with setting("/proc/sys/kernel/kptr_restrict", 2):
        profile = bpfthr.record(["sh", "-c", f"{program('spin')} 300; head -c 9M /dev/urandom"],
                                stdout=subprocess.DEVNULL)
    witness.score(profile.samples).assert_exact()
    assert any(frame["name"] for frame in kernel_frames(profile.samples))


def test_a_rate_above_the_kernels_limit_names_the_sysctl():
    with setting("/proc/sys/kernel/perf_event_max_sample_rate", 500):
        assert "perf_event_max_sample_rate" in bpfthr.refusal("record", "-F", 997, "--", "true")
