"""Whatever happens to `record`'s file, no profile is lost in silence."""

import os
import re
import shutil
import signal
import subprocess
from pathlib import Path

import pytest

from support import bpfthr
from support.environment import program, wait_until


def leave_room(disk, size):
    filler = disk / "filler"
    with pytest.raises(OSError, match="No space"):
        filler.write_bytes(bytes(2 << 20))
    os.truncate(filler, filler.stat().st_size - size)


def test_a_full_disk_leaves_the_earlier_profiles_alone(small_disk):
    path = small_disk / "a.data"
    for _ in range(2):
        bpfthr.record(["true"], output=path)
    leave_room(small_disk, 0)
    before = {file: file.read_bytes() for file in small_disk.iterdir()}
    for _ in range(2):
        assert "No space left" in bpfthr.refusal("record", "-o", path, "--", "touch", "ran")
    assert {file: file.read_bytes() for file in small_disk.iterdir()} == before
    assert not Path("ran").exists()


def test_a_retry_after_the_disk_filled_keeps_the_last_good_profile(small_disk):
    path = small_disk / "a.data"
    good = bpfthr.record(["true"], output=path).path.read_bytes()
    script = f"head -c 2M /dev/zero >{small_disk}/filler; {program('spin')} 1500"
    failed = bpfthr.record(["sh", "-c", script], "-F", 4999, output=path, status=1)
    assert "No space left" in failed.messages and "wrote" not in failed.messages
    partial = path.read_bytes()
    (small_disk / "filler").unlink()
    assert "a.data.unfinished" in bpfthr.record(["true"], output=path).messages
    assert (small_disk / "a.data.old").read_bytes() == good
    assert (small_disk / "a.data.unfinished").read_bytes() == partial


def test_an_empty_file_does_not_become_the_old_one():
    Path("bpfthr.data.old").write_text("precious")
    Path("bpfthr.data").touch()
    bpfthr.record(["true"])
    assert Path("bpfthr.data.old").read_text() == "precious"


def test_a_second_recorder_is_refused(busy):
    earlier = bpfthr.record(["true"]).path.read_bytes()
    with bpfthr.attach("-p", busy) as first:
        assert "another recorder" in bpfthr.refusal("record", "--", "touch", "ran")
        assert first.stop().info["finished"]
    assert Path("bpfthr.data.old").read_bytes() == earlier and not Path("ran").exists()


def test_recorders_that_start_together_each_name_their_own_file(spawn):
    recorders = [spawn(bpfthr.command_line("record", "--", "sh", "-c", f"read line # {number}"),
                       stdin=subprocess.PIPE, stderr=open(f"said-{number}", "w"))
                 for number in range(3)]
    said = [Path(f"said-{number}") for number in range(3)]
    wait_until(lambda: all(re.search("recording|error", log.read_text()) for log in said),
               "all have started")
    for recorder in recorders:
        recorder.communicate(b"\n")
    assert [recorder.returncode for recorder in recorders].count(0) == 1
    for number, log in enumerate(said):
        wrote = re.search(r"wrote (\S+)", log.read_text())
        assert (f"# {number}" in bpfthr.Profile(wrote[1]).text("info") if wrote
                else "another recorder" in log.read_text())


@pytest.mark.parametrize("mishap, status, place", [
    ("rm out/a.data", 0, r"out/a\.data"),
    ("mv out/a.data moved", 1, ".*/moved"),
    ("echo other >other; mv other out/a.data", 1, r"out/a\.data\.\w+"),
    ("rm -r out", 1, r"/var/tmp/bpfthr\.data\.\w+")])
def test_a_file_that_loses_its_name_is_found_or_stored_again(busy, mishap, status, place):
    os.mkdir("out")
    with bpfthr.attach("-p", busy, output="out/a.data") as recorder:
        subprocess.run(mishap, shell=True, check=True)
        said = recorder.stop(status=status).messages
    shutil.move(re.search(f"wrote ({place}) ", said)[1], "found")
    assert "during the recording" in said and bpfthr.Profile("found").info["finished"]
    assert "other" not in mishap or Path("out/a.data").read_text() == "other\n"


def test_a_file_that_is_written_over_is_not_called_written(busy):
    with bpfthr.attach("-p", busy) as recorder:
        wait_until(lambda: os.path.getsize("bpfthr.data"), "the header is written")
        Path("bpfthr.data").write_text("something else")
        said = recorder.stop(signal.SIGTERM, status=1).messages
    assert "damaged" in said and "next:" not in said


@pytest.mark.parametrize("name, redirection", [
    ("/dev/stdout", ">a.data"), ("/dev/stdout", "| cat >a.data"), ("/proc/self/fd/1", ">a.data"),
    ("/dev/fd/3", "3>a.data >&3"), ("a.data", ">a.data")])
def test_the_command_s_output_stays_out_of_the_profile(name, redirection):
    result = bpfthr.run("record", "-o", name, "--", "echo", "-e", r"\x6eoise",
                        under=["sh", "-c", f'"$@" {redirection}', "sh"])
    assert "noise\n" in result.stderr and bpfthr.Profile("a.data").info["finished"]


@pytest.mark.parametrize("redirection, cause", [
    (">>a.data", "not empty"), (">>a.data 2>&1", "standard error goes there too")])
def test_a_stream_that_holds_more_than_the_profile_is_refused(redirection, cause):
    Path("a.data").write_text("earlier\n")
    result = bpfthr.run("record", "-o", "/dev/stdout", "--", "true", status=1,
                        under=["sh", "-c", f'"$@" {redirection}', "sh"])
    left = Path("a.data").read_text()
    assert left.startswith("earlier\n") and cause in result.stderr + left
