"""What -i takes: several profiles, pipes, and files that are something else."""

import gzip
import json
import lzma
import shutil
import subprocess
import sys
import tarfile
from pathlib import Path

import pytest

from support import bpfthr
from support.environment import require
from support.synthetic import sample, write, write_random

START = 1_700_000_000


@pytest.fixture(autouse=True)
def two_profiles():
    Path("day").mkdir()
    for path, number, count in ("a.data", 1, 10), ("b.data", 2, 200), ("day/c.data", 3, 3000):
        write(path, [sample(f"main;work{number}", count=count)], id=number, target=path,
              start_unix_ns=(START + 10 * number) * 10**9)


def info(*words, **options):
    return json.loads(bpfthr.run("info", "--json", *words, **options).stdout)


@pytest.mark.parametrize("words, count", [
    ("-i a.data -i b.data", 210), ("-i b.data -i day -i a.data", 3210),
    ("-i a.data -i ./a.data", 10), ("-i day -i day/c.data", 3000),
    (f"-i a.data -i b.data --since @{START + 15}", 200)])
def test_every_input_is_read_once(words, count):
    assert info(*words.split())["samples"] == count
    folded = bpfthr.run("export", "-f", "folded", *words.split()).stdout
    assert sum(int(line.split()[-1]) for line in folded.splitlines()) == count


@pytest.mark.parametrize("reader", ["report", "info"])
def test_the_time_between_inputs_does_not_thin_their_rate(reader):
    assert "1.00 cores" in bpfthr.run(reader, "-i", "b.data", "-i", "day").stdout


def test_a_mixture_of_targets_is_pointed_out():
    assert "different targets" in " ".join(info("-i", "a.data", "-i", "b.data")["warnings"])


def test_no_input_is_dropped_in_silence():
    Path("none").mkdir()
    Path("text").write_text("hello")
    assert "missing: there is no such" in bpfthr.refusal("info", "-i", "missing", "-i", "a.data")
    assert "text: it is not a bpfthr" in bpfthr.refusal("info", "-i", "a.data", "-i", "text")
    assert "read from none" in bpfthr.run("info", "-i", "a.data", "-i", "none").stderr
    before = Path("a.data").read_bytes()
    bpfthr.refusal("export", "-i", "a.data", "-i", "b.data", "-f", "folded", "-o", "a.data")
    assert Path("a.data").read_bytes() == before


def shell(script, status=0):
    """`script` runs bpfthr as "$@"."""
    return bpfthr.run(under=[require("bash"), "-c", script, "bash"], status=status)


@pytest.mark.parametrize("script, count", [
    ('cat a.data | "$@" info --json -i -', 10), ('"$@" info --json -i - <a.data', 10),
    ('cat large.data | "$@" info --json -i /dev/stdin', 100_000),
    ('"$@" info --json -i <(cat a.data) -i <(cat b.data)', 210)])
def test_a_profile_may_come_through_a_pipe(script, count):
    write_random("large.data", samples=100_000)
    assert json.loads(shell(script).stdout)["samples"] == count


@pytest.mark.parametrize("script, words", [
    ('yes | "$@" info -i -', "not a bpfthr profile"), ('"$@" info -i -', "it is empty"),
    ('gzip <a.data | "$@" info -i -', "compressed with gzip"),
    ('cat a.data | "$@" info -i - --since 1m', "nothing from that period")])
def test_a_pipe_that_cannot_be_read_gets_the_reason(script, words):
    assert words in shell(script, status=1).stderr


@pytest.mark.parametrize("tool", ["gzip", "xz", "zstd"])
def test_the_advice_for_a_compressed_profile_works(tool):
    Path("packed").write_bytes(subprocess.check_output([require(tool), "-c", "a.data"]))
    message = bpfthr.refusal("report", "-i", "packed")
    assert f"compressed with {tool}" in message
    subprocess.run(message.split("`")[1].replace("FILE", "packed"), shell=True, check=True)
    assert info("-i", "new.data")["samples"] == 10


@pytest.mark.parametrize("suffix, module", [("gz", gzip), ("xz", lzma)])
def test_a_compressed_profile_is_not_left_out_of_a_folder_in_silence(suffix, module):
    Path(f"day/a.data.{suffix}").write_bytes(module.compress(Path("a.data").read_bytes()))
    Path(f"day/log.{suffix}").write_bytes(module.compress(b"text"))
    messages = bpfthr.run("info", "-i", "day").stderr
    assert f"left out day/a.data.{suffix}" in messages and "log" not in messages


@pytest.mark.parametrize("samples", [3, 5000])
@pytest.mark.parametrize("name, words", [
    ("pprof", "pprof"), ("otlp", "OTLP"), ("folded", "folded stacks"), ("html", "an HTML page"),
    ("svg", "an SVG picture"), ("speedscope", "a speedscope file"), ("firefox", "Firefox Profiler"),
    ("perf-script", "`perf script`")])
def test_our_own_exports_are_known(name, words, samples):
    bpfthr.run("export", "-i", write_random("r.data", samples=samples), "-f", name, "-o", "out")
    message = bpfthr.refusal("report", "-i", "out")
    assert words in message and "the profile that it was made from" in message


def test_other_files_are_told_what_they_are():
    Path("perf.data").write_bytes(b"PERFILE2" + (104).to_bytes(8, "little") + bytes(200))
    Path("noise").write_bytes(bytes(range(256)))
    shutil.copy(sys.executable, "program")
    with tarfile.open("day.tar.gz", "w:gz") as archive:
        archive.add("day")
    for path, words in [("perf.data", "`perf report`"), ("day.tar.gz", "tar archive"),
                        ("program", "bpfthr record -- "), ("noise", "not a bpfthr profile. ")]:
        assert words in bpfthr.refusal("report", "-i", path)
