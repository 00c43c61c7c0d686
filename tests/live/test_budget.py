"""No flag starves a CPU, and a full task table is admitted."""

import re
from pathlib import Path

import pytest

from support import bpfthr, witness
from support.environment import program
from support.guest import setting

HIGHEST_RATE = "/proc/sys/kernel/perf_event_max_sample_rate"


@pytest.mark.guest_only
def test_the_highest_rate_is_lowered_and_the_weights_stay_right():
    with setting(HIGHEST_RATE, 100000):
        profile = bpfthr.record([program("spin"), 1500], "-F", 100000)
    rate = int(re.search(r"sampling at (\d+) Hz, not 100000", profile.messages)[1])
    assert rate <= 50000 and f"at {rate} Hz" in profile.messages.split("recording")[1]
    window_samples = witness.pair(profile.samples, witness.windows())
    assert {sample.value % (10**9 // rate) for sample, _ in window_samples} == {0}
    witness.score(profile.samples, rate=rate).assert_never_wrong()


@pytest.mark.guest_only
def test_costly_samples_are_thinned_and_weigh_more():
    profile = bpfthr.record([program("deep_spin"), 3000], "-F", 1000, "--buffer", "256M")
    assert "quarter of a CPU" in profile.messages
    values = [sample.value for sample, _ in witness.pair(profile.samples, witness.windows())]
    assert max(values) > 10**6 and all(value % 10**6 == 0 for value in values)
    # Under emulation the timer skips periods, and few samples make for a rough sum.
    assert 0.4 < sum(values) / sum(window.cpu_ns for window in witness.windows()) < 1.6


@pytest.mark.guest
def test_tasks_that_the_table_has_no_room_for_are_counted_and_still_sampled():
    present = int(Path("/proc/loadavg").read_text().split()[3].split("/")[1])
    profile = bpfthr.record([program("throng"), 2 * present + 400], "--buffer", "512K", "-F", 199)
    assert "left out because the task table was full" in profile.messages
    assert profile.info["lost"]["unmarked_tasks"] > 0
    score = witness.score(profile.samples, rate=199)
    score.assert_never_wrong()
    assert score.judged
