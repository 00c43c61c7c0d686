"""-p and -t."""

import time

import pytest

from support import bpfthr, witness
from support.histories import Waiting, busy_without_end

NO_SUCH_PID = 2**22 - 1


@pytest.mark.guest
@pytest.mark.arm64_guest
def test_a_pid_includes_descendants_existing_and_future(spawn):
    profile = Waiting(spawn, "server").record_the_rest()
    witness.score(profile.samples).assert_exact()
    workers = {window.pid for window in witness.windows()}
    assert len(workers) == 3 and workers <= {sample.pid for sample in profile.samples}


def test_a_tid_gives_that_thread_alone_with_its_true_pid(spawn):
    target = Waiting(spawn, "one_thread_of_three")
    samples = target.record_the_rest("-t").samples
    assert {(sample.pid, sample.tid) for sample in samples} == {(target.process.pid, target.id)}
    its_windows = [window for window in witness.windows() if window.tid == target.id]
    witness.score(samples, its_windows).assert_exact()


def test_a_tid_given_as_a_pid_means_its_process(spawn):
    target = Waiting(spawn, "one_thread_of_three")
    profile = target.record_the_rest("-p")
    assert any("thread" in line and str(target.id) in line and str(target.process.pid) in line
               for line in profile.messages.splitlines())
    assert len({sample.tid for sample in profile.samples}) == 3
    witness.score(profile.samples).assert_never_wrong()


def test_dead_pids_are_named_and_the_rest_recorded(spawn):
    target = Waiting(spawn, "busy_once_attached")
    with bpfthr.attach("-p", f"{NO_SUCH_PID},{target.id}") as recorder:
        target.finish()
        profile = recorder.wait()
    assert f"{NO_SUCH_PID}" in profile.messages.partition("recording")[0]
    witness.score(profile.samples).assert_exact()


def test_the_recording_lasts_until_the_last_target_has_gone(spawn):
    first, last = (Waiting(spawn, "busy_once_attached") for _ in range(2))
    with bpfthr.attach("-p", f"{first.id},{last.id}") as recorder:
        first.finish()
        last.finish()
        samples = recorder.wait().samples
    assert {sample.pid for sample in samples} == {first.id, last.id}


def test_the_target_runs_on_afterwards(spawn):
    target = busy_without_end(spawn)
    bpfthr.run("record", "-d", "200ms", "-p", target.pid)
    assert bpfthr.Profile("bpfthr.data").samples and target.poll() is None


def test_attaching_in_the_midst_of_forks_execs_and_mappings(spawn):
    storm = Waiting(spawn, "storm")
    storm.go_on()
    samples, spans = [], []
    for _ in range(5):
        with bpfthr.attach("-p", storm.id) as recorder:
            start = time.monotonic_ns()
            witness.wait_for_windows(60, after=start)
            spans.append((start, time.monotonic_ns()))
            samples += recorder.stop().samples
    witness.score(samples).assert_never_wrong()
    within = [window for window in witness.windows()
              if any(start < window.start and window.end < end for start, end in spans)]
    witness.score(samples, within).assert_exact()
