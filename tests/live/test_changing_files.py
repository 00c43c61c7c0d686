"""A program gets its own names, or none, whatever becomes of its file."""

import os
import shutil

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
