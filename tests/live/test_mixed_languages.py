"""Several languages in one recording."""

import os
import subprocess
from collections import Counter, defaultdict
from pathlib import Path

import pytest

from support import bpfthr, languages
from support.environment import IN_GUEST, ROOT, TIMEOUT, require
from support.runtimes import Runc

PROGRAMS = ROOT / "tests/programs/mixed"
PREFIXES = {"python": "", "ruby": "Work#", "perl": "Work::", "php": "Work::", "javascript": "",
            "java": "Work.", "dotnet": "Work."}


@pytest.mark.guest
@pytest.mark.arm64_guest
def test_the_kernel_accepts_every_walker():
    """Most runtimes are too slow for a guest, but their names in a command load their walkers."""
    profile = bpfthr.record(["echo", "python", "ruby", "perl", "php", "node"], "--off-cpu")
    assert "kernel refused" not in profile.messages


@pytest.fixture
def all_at_once():
    dotnet = languages.installed(languages.versions("../lib/dotnet/dotnet")[-1].values[0])
    subprocess.run([require("javac"), "-d", ".", PROGRAMS / "Work.java"], check=True,
                   timeout=TIMEOUT)
    return [PROGRAMS / "all.sh", dotnet, languages.compiled("mixed/Work.exe")]


def assert_each_has_its_own_frames(profile):
    spoken, working, right = defaultdict(set), Counter(), Counter()
    for sample in profile.samples:
        for language in {frame["language"] for frame in sample.frames} - {None}:
            spoken[sample.pid].add(language)
            names = [name for name, _, _ in languages.frames_of(sample, language)]
            calls = [PREFIXES[language] + name for name in ("inner", "outer")]
            working[language] += calls[0] in names
            right[language] += sample.complete and names[:2] == calls
    assert sorted(map(list, spoken.values())) == sorted([language] for language in PREFIXES)
    for language in PREFIXES:
        assert right[language] >= max(20, 0.99 * working[language] - 1), (right, working)
    folded = profile.text("export", "-f", "folded")
    assert all(f";{prefix}outer;{prefix}inner " in folded for prefix in PREFIXES.values())


def test_a_script_that_starts_every_language_at_once(all_at_once):
    assert_each_has_its_own_frames(bpfthr.record(all_at_once, "--buffer", "64M",
                                                 env=os.environ | {"PATH": "/usr/bin:/bin"}))


@pytest.mark.unsanitized
def test_every_language_in_a_container(all_at_once, tmp_path):
    def share_folders(config):
        config["root"]["readonly"] = False
        config["process"]["cwd"] = str(tmp_path)
        config["mounts"] += [{"source": str(folder), "destination": str(folder),
                              "options": ["rbind", "ro"]} for folder in (ROOT, tmp_path)]

    with Runc.running(tmp_path) as runc:
        bundle = runc.bundle("mixed", "/", all_at_once, share_folders)
        with bpfthr.attach("--cgroup", runc.cgroup.path, "--buffer", "64M") as recorder:
            runc.call("run", "--bundle", bundle, "mixed")
            assert_each_has_its_own_frames(recorder.stop())


@pytest.mark.guest
def test_waits_in_ruby_and_perl():
    script = """
/usr/bin/perl -I"$0/perl" -MWitness -e 'Witness::spin(300); Witness::rest(1.2)' >perl &
/usr/bin/ruby --disable-gems -I"$0/ruby" -rwitness -e 'Witness.spin(300)
thread = Thread.new { Witness.wait(1.2) }; Witness.wait(1.3); thread.join' >ruby
wait"""
    profile = bpfthr.record(["sh", "-c", script, PROGRAMS.parent], "--off-cpu", "--buffer", "64M",
                            *["-F", 199] * IN_GUEST)
    # The span of a wait also has the moments in which Ruby is on its way to sleep and back.
    busy = [sample for sample in profile.samples
            if not {"Witness.now", "Witness.wait"} & set(sample.names)]
    waits = [sample for sample in profile.script("--off-cpu") if sample.weight_ns > 5e8]
    for language, threads in ("perl", 1), ("ruby", 2):
        spans = Path(language).read_text()
        assert languages.assert_exact(busy, spans, language, least=5)
        right = languages.assert_exact(waits, spans, language, least=threads)
        assert len({sample.tid for sample in right}) == threads
