"""A recorder that is stopped during a storm counts what it lost, and then is exact again."""

import os
import signal
import time

from support import bpfthr, witness
from support.histories import Waiting

SECOND = 10**9
STORM_WINDOWS = 3000  # Some seconds' worth, with more events than the smallest rings hold.


def cpu_seconds_at_exit(storm):
    storm.go_on()
    _, status, usage = os.wait4(storm.process.pid, 0)
    assert status == 0
    return usage.ru_utime + usage.ru_stime


def test_loss_is_counted_and_repaired(spawn):
    # One storm ends unseen, in a program that then gives no more events. The other goes on.
    calming, lasting = Waiting(spawn, "storm"), Waiting(spawn, "storm")
    with bpfthr.attach("--buffer", "1M", "-p", f"{calming.id},{lasting.id}") as recorder:
        calming.go_on()
        lasting.go_on()
        witness.wait_for_windows(50, after=0)
        recorder.process.send_signal(signal.SIGSTOP)
        witness.wait_for_windows(STORM_WINDOWS, after=time.monotonic_ns())
        calming.go_on()
        witness.wait_for_windows(200, after=time.monotonic_ns())
        recorder.process.send_signal(signal.SIGCONT)
        repaired = time.monotonic_ns() + SECOND
        witness.wait_for_windows(300, after=repaired)
        lasting.go_on()
        cpu_seconds = cpu_seconds_at_exit(calming) + cpu_seconds_at_exit(lasting)
        profile = recorder.wait()

    info = profile.info
    assert info["lost_samples"] > 0 and len(profile.samples) == info["samples"]
    assert info["samples"] + info["lost_samples"] == info["seen_samples"]
    assert 0.9 < info["seen_samples"] / (cpu_seconds * bpfthr.RATE) < 1.1
    assert info["lost"]["lifecycle_ring_full"] > 0 and info["lost"]["mappings"] > 0
    assert "--buffer" in profile.messages

    witness.score(profile.samples).assert_never_wrong()
    later = [window for window in witness.windows() if window.start > repaired]
    for calm in (True, False):
        among = [window for window in later if (window.pid == calming.id) == calm]
        witness.score(profile.samples, among).assert_exact()
