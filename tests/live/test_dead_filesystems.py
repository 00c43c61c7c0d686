"""A filesystem that stops answering costs what needs its files, and nothing else."""

import json
import os
import shutil
import signal
import subprocess
import time
from pathlib import Path

import pytest

from support import bpfthr, witness
from support.cgroups import Cgroup
from support.daemon import Daemon
from support.environment import BINARY, TIMEOUT, program, wait_until
from support.failing_filesystem import FailingFilesystem
from support.names import SOURCES, tool

NOTE = "did not answer in time"


@pytest.fixture
def remote(spawn):
    filesystem = FailingFilesystem(spawn)
    wait_until(filesystem.is_mounted, "the filesystem is mounted")
    shutil.copy(program("spin"), filesystem.backing)
    yield filesystem
    filesystem.server.kill()  # Or whatever waits for it could not be ended.


@pytest.fixture
def cgroup(remote):
    with Cgroup() as group:
        yield group
        remote.server.kill()


def start_spinning(spawn, command):
    """Gives its pid, once it has all that it needs of its file."""
    process = spawn([*command, 1e6, "--attach"], stdin=subprocess.PIPE, stdout=subprocess.PIPE)
    with process.stdin, process.stdout:
        assert process.stdout.readline()
        process.stdin.write(b"\n")
    return process.pid


def samples_so_far():
    opens = bpfthr.run("script", status=None).returncode == 0
    return bpfthr.Profile("bpfthr.data").samples if opens else []


def check_that_others_are_recorded(recorder, cgroup):
    """The rounds go on, and the recording ends, while the filesystem is still dead."""
    subprocess.run(cgroup.command(program("spin"), 300), check=True)
    profile = recorder.stop(signal.SIGTERM)
    assert profile.info["finished"] and profile.info["lost_samples"] == 0
    witness.score(profile.samples).assert_exact()
    assert NOTE in profile.messages and NOTE in profile.text("info")
    return profile


def check_that_stacks_say_so(profile, pid):
    assert {sample.stack_end for sample in profile.script("-p", pid)} == {"file_not_answering"}


def test_a_filesystem_that_answers_gives_whole_stacks_and_names(remote):
    profile = bpfthr.record([*remote.inside, remote.mount / "spin", 300])
    witness.score(profile.samples).assert_exact()
    assert any(frame["line"] for sample in profile.samples for frame in sample.frames
               if frame["name"] == "inner")
    assert NOTE not in profile.messages


@pytest.mark.parametrize("through_overlay", [False, True])
def test_a_program_whose_file_does_not_answer(spawn, remote, cgroup, through_overlay):
    path = remote.mount / "spin"
    if through_overlay:
        for folder in ("top", "merged"):
            os.mkdir(folder)
        subprocess.run([*remote.inside, "mount", "-t", "overlay", "-o", "lowerdir=top:mount",
                        "overlay", "merged"], check=True)
        path = "merged/spin"
    pid = start_spinning(spawn, [*remote.inside, path])
    with bpfthr.attach("--cgroup", cgroup.folder) as recorder:
        remote.stop_answering()
        cgroup.add(pid)
        profile = check_that_others_are_recorded(recorder, cgroup)
    check_that_stacks_say_so(profile, pid)


def test_a_file_that_stops_answering_once_it_is_open(spawn, remote, cgroup):
    process = spawn([*remote.inside, remote.mount / "spin", 1e6, "--attach"],
                    stdin=subprocess.PIPE, stdout=subprocess.PIPE)
    process.stdout.readline()
    cgroup.add(process.pid)
    with bpfthr.attach("--cgroup", cgroup.folder) as recorder:
        remote.stop_answering()
        process.stdin.write(b"\n")
        process.stdin.close()
        profile = check_that_others_are_recorded(recorder, cgroup)
    check_that_stacks_say_so(profile, process.pid)


def test_stacks_are_whole_again_once_it_answers(spawn, remote):
    pid = start_spinning(spawn, [*remote.inside, remote.mount / "spin"])
    remote.stop_answering()
    with bpfthr.attach("-p", pid) as recorder:
        wait_until(samples_so_far, "there are samples")
        since = time.monotonic_ns()
        remote.answer_again()
        wait_until(lambda: any(sample.complete for sample in samples_so_far()), "one is whole")
        whole = [sample for sample in recorder.stop().samples if sample.complete]
    assert all(sample.time > since and "inner" in sample.names for sample in whole)


def test_a_slow_filesystem_is_read_in_the_end_and_costs_no_sample(spawn, remote):
    pid = start_spinning(spawn, [*remote.inside, remote.mount / "spin"])
    remote.answer_slowly()
    with bpfthr.attach("-p", pid) as recorder:
        wait_until(lambda: any(sample.complete and "inner" in sample.names
                               for sample in samples_so_far()), "a stack is whole and named")
        profile = recorder.stop()
    assert profile.info["lost_samples"] == 0
    assert {sample.stack_end for sample in profile.samples} <= {"whole", "file_not_answering"}


@pytest.mark.parametrize("answers", [True, False])
def test_a_perf_map_on_it(spawn, remote, cgroup, answers):
    Path("root/tmp").mkdir(parents=True)
    # With a clock that stands still, it runs for good.
    tool("gcc", "-O2", "-static", "-Wl,--defsym=clock=getpid", "-o", "root/generated",
         SOURCES / "generated.c")
    subprocess.run([*remote.inside, "mount", "--bind", "mount", "root/tmp"], check=True)
    process = spawn([*remote.inside, "chroot", "root", "/generated", "made"])
    wait_until(lambda: int(Path(f"/proc/{process.pid}/stat").read_text().split()[13]) > 5,
               "it has run its code for some ticks")
    with bpfthr.attach("--cgroup", cgroup.folder) as recorder:
        if answers:
            cgroup.add(process.pid)
            wait_until(lambda: any("made" in sample.names for sample in samples_so_far()),
                       "its code is named")
            return
        remote.stop_answering()
        cgroup.add(process.pid)
        check_that_others_are_recorded(recorder, cgroup)


@pytest.mark.parametrize("option", ["--debug-dir", "--runc-root"])
def test_debug_files_or_container_state_on_it(remote, cgroup, option):
    with bpfthr.attach("--cgroup", cgroup.folder, option, remote.mount,
                       under=remote.inside) as recorder:
        remote.stop_answering()
        check_that_others_are_recorded(recorder, cgroup)


def test_a_profile_is_written_to_it_as_to_any_other(remote):
    for status in (0, 7):
        bpfthr.run("record", "-o", "mount/a.data", "--", "sh", "-c",
                   f"{program('spin')} 100; exit {status}", under=remote.inside, status=status)
    assert bpfthr.Profile("backing/a.data").samples and bpfthr.Profile("backing/a.data.old").samples
    script = "trap 'exit 5' TERM; touch ready; while :; do sleep 0.01; done"
    with bpfthr.Running("record", "-o", "mount/b.data", "--", "sh", "-c", script,
                        output="backing/b.data", under=remote.inside) as recorder:
        wait_until(Path("ready").exists, "the command has set its trap")
        assert recorder.stop(signal.SIGTERM, status=5).info["finished"]


def test_recorders_go_on_and_end_while_their_output_does_not_answer(busy, remote):
    with Daemon("-p", busy, "--rotate", "200ms", folder="mount/profiles", under=remote.inside,
                stdout=subprocess.PIPE) as daemon, \
         bpfthr.attach("-p", busy, output="mount/a.data", under=remote.inside) as recorder:
        daemon.wait_for_rise("bpfthr_closed_files_total")
        remote.stop_answering()
        daemon.wait_for_rise("bpfthr_samples_total", 500)
        daemon.process.terminate()
        assert "has not answered" in recorder.stop(signal.SIGTERM, status=1).messages
        assert daemon.process.communicate(timeout=TIMEOUT)[0] == b"", "no process holds its pipe"
        assert "has not answered" in daemon.wait(status=1).messages
    assert bpfthr.Profile("backing/profiles").samples


def test_a_command_that_hangs_in_its_exec_does_not_outlast_the_duration(remote):
    remote.stop_answering()
    with bpfthr.Running("record", "-d", "200ms", "--", "mount/spin", under=remote.inside) as run:
        assert run.wait().info["finished"]


def test_a_container_is_named_once_its_state_answers(spawn, remote, cgroup):
    (remote.backing / "web").mkdir()
    (remote.backing / "web/status").write_text(json.dumps({"cgroup-path": cgroup.path}))
    with bpfthr.attach("--cgroup", cgroup.folder, "--runc-root", remote.mount,
                       under=remote.inside):
        remote.stop_answering()
        spawn(cgroup.command(program("tenant-apple"), 1e9))
        wait_until(samples_so_far, "it has been sampled")
        assert not any(sample.container for sample in samples_so_far())
        remote.answer_again()
        wait_until(lambda: any(sample.container and sample.container["name"] == "web"
                               for sample in samples_so_far()), "it is named")


def test_doctor_works_when_installed_on_it(remote):
    shutil.copy(BINARY, remote.backing / "bpfthr")
    assert "100% whole" in tool(*remote.inside, remote.mount / "bpfthr", "doctor")
