"""A program gets its own names, or none, whatever becomes of its file."""

import os
import shutil
import sys
from subprocess import PIPE

import pytest

from support import bpfthr, witness
from support.environment import program
from support.histories import Waiting

with_and_without_build_id = pytest.mark.parametrize("suffix", ["", "-no-build-id"])


def record_turns(suffix, turn, milliseconds):
    """The twins take turns at the path ./app; `turn` puts $twin there and runs it."""
    east, west = program("east" + suffix), program("west" + suffix)
    script = f"for twin in {east} {west} {east} {west}; do {turn} || exit; done; rm -f app"
    return bpfthr.record(["sh", "-c", script.replace("RUN", f"./app busy {milliseconds}")])


@pytest.mark.guest
@with_and_without_build_id
def test_replaced_at_its_path(suffix):
    profile = record_turns(suffix, "cp $twin new && mv new app && RUN", 150)
    witness.score(profile.samples).assert_exact()


@with_and_without_build_id
@pytest.mark.parametrize("milliseconds", [3, 150])
@pytest.mark.parametrize("turn", ["cp $twin app && RUN", "cp -p $twin app && RUN && rm app"],
                         ids=["overwritten", "inode reused"])
def test_never_named_after_another_file(suffix, milliseconds, turn):
    score = witness.score(record_turns(suffix, turn, milliseconds).samples)
    assert score.judged
    score.assert_never_wrong()


@with_and_without_build_id
def test_replaced_before_attaching(spawn, suffix):
    shutil.copy(program("east" + suffix), "app")
    target = Waiting(spawn, "busy_once_attached", path="./app")
    os.unlink("app")
    shutil.copy(program("west" + suffix), "app")
    witness.score(target.record_the_rest().samples).assert_exact()


@with_and_without_build_id
def test_run_from_a_memfd(suffix):
    with open(os.memfd_create("app"), "wb") as memory:
        memory.write(program("east" + suffix).read_bytes())
        memory.flush()
        path = f"/proc/{os.getpid()}/fd/{memory.fileno()}"
        profile = bpfthr.record([path, "busy", 200])
    witness.score(profile.samples).assert_exact()


def test_a_profile_needs_none_of_its_binaries():
    shutil.copy(program("east"), "app")
    profile = bpfthr.record(["./app", "busy", 100])
    os.unlink("app")
    witness.score(profile.samples).assert_exact()


def test_files_that_were_unmapped_are_let_go(spawn):
    """Each file is mapped where no later one will be, so that no mapping replaces it."""
    script = """if True:
        import mmap, os, sys, time
        sys.stdin.readline()
        holes = []
        for number in range(2000):
            fd = os.open(f"plugin{number}", os.O_RDWR | os.O_CREAT)
            os.write(fd, bytes(4096))
            with mmap.mmap(fd, 4096, prot=mmap.PROT_READ | mmap.PROT_EXEC):
                time.sleep(0.001)
            holes.append(mmap.mmap(-1, 4096))
            os.close(fd)
        print(flush=True)
        sys.stdin.readline()
    """
    mapper = spawn([sys.executable, "-c", script], stdin=PIPE, stdout=PIPE, bufsize=0)
    with bpfthr.attach("-p", mapper.pid) as recorder:
        mapper.stdin.write(b"\n")
        mapper.stdout.readline()
        held = len(os.listdir(f"/proc/{recorder.process.pid}/fd"))
        recorder.stop()
    assert held < 1500
