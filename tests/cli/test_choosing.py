"""Choosing what to read: no value is dropped or misread in silence."""

from pathlib import Path

import pytest

from support import bpfthr
from support.synthetic import sample, write

MS = 1_000_000
START = 1_700_000_000


def write_stall(path, **recording):
    """Six seconds, with 200 ms of `stall` from the fourth."""
    return write(path, [sample("main;serve", count=4000), sample("main;stall", count=200),
                        sample("main;serve", count=1800)],
                 **{"start_unix_ns": START * 10**9} | recording)


@pytest.fixture
def stalled():
    return bpfthr.Profile(write_stall("a.data"))


def stalls_in(profile, *options):
    """The samples in `stall`, and whether they are nearly all."""
    names = [each.names[0] for each in profile.script(*options)]
    return names.count("stall"), len(names) < 210


@pytest.mark.parametrize("period", [[], ["--since", f"@{START + 2}"], ["--time", "2s.."],
                                    ["--until", f"@{START + 5}"], ["--time", f"@{START + 2}.."]])
def test_a_suggested_time_holds_alone_and_with_the_period_that_gave_it(stalled, period):
    (spike,) = stalled.json("report", "--timeline", *period)["spikes"]
    assert f"--time {spike['time']} " in stalled.text("report", "--timeline", *period)
    assert stalls_in(stalled, "--time", spike["time"]) == (200, True)
    if "--time" not in period:
        assert stalls_in(stalled, *period, "--time", spike["time"]) == (200, True)


def test_a_suggested_time_outlasts_the_oldest_file_of_a_folder():
    Path("day").mkdir()
    oldest = write("day/0.data", [sample("main;serve", count=2000)], id=2,
                   start_unix_ns=(START - 2) * 10**9)
    write_stall("day/1.data")
    (spike,) = bpfthr.Profile("day").json("report", "--timeline")["spikes"]
    oldest.unlink()
    assert stalls_in(bpfthr.Profile("day"), "--time", spike["time"]) == (200, True)


@pytest.mark.parametrize("time, words", [
    ("0...4s", "three dots"), ("1s...4s", "three dots"), ("1..2m", "unit on one side"),
    ("100ms..200", "unit on one side")])
def test_an_unclear_range_is_refused(stalled, time, words):
    assert words in bpfthr.refusal("report", "-i", stalled.path, "--time", time)


@pytest.mark.parametrize("time, count", [("1..2", 1000), ("1..2.5s", 1500), ("0..500ms", 500),
                                         (".5s..1", 500), ("..0.4s", 400), ("5..", 1000)])
def test_a_clear_range_needs_no_units(stalled, time, count):
    assert stalled.json("report", "--time", time)["samples"] == count


@pytest.mark.parametrize("words", [
    "report -i a.data --time 0..1s --time 2s..3s", "script -i a.data --since 1h --since 2h",
    "report -i a.data --callers serve --callers stall",
    "diff a.data --before 9m..8m --before 7m..6m --after 2m..1m",
    "record --cgroup /no-such-a --cgroup /no-such-b"])
def test_a_second_choice_of_data_is_refused(stalled, words):
    assert "more than once" in bpfthr.refusal(*words.split())


def test_an_overridden_setting_is_warned_of_once(stalled):
    result = bpfthr.run("report", "-i", stalled.path, "--by", "function", "-n", 9, "-n", 1)
    assert result.stderr.count("--rows takes one value") == 1 and "2 more" in result.stdout
    assert not bpfthr.run("report", "-i", stalled.path, "-n", 1, "-n", 1, "--pid", 100,
                          "--pid", 101).stderr
