"""Perl's frames, with no flag."""

import subprocess
from pathlib import Path

import pytest

from support import bpfthr, languages, witness
from support.environment import ROOT, TIMEOUT

pytestmark = pytest.mark.language

PROGRAMS = ROOT / "tests/programs/perl"
DEBIAN = "/usr/bin/perl"
VERSIONS = languages.versions("perl", DEBIAN)
ROOMY = ["--buffer", "64M"]


def check(samples, least=5):
    return languages.assert_exact(samples, Path("spans").read_text(), "perl", least=least)


def record(perl, arguments, *options):
    with open("spans", "a") as spans:
        return bpfthr.record([languages.installed(perl), f"-I{PROGRAMS}", "-MWitness", *arguments],
                             *ROOMY, *options, stdout=spans)


@pytest.mark.parametrize("perl", VERSIONS)
def test_every_kind_of_call(perl):
    profile = record(perl, [PROGRAMS / "kinds.pl"])
    names = {name for sample in check(profile.samples, 200) for name in sample.names if name}
    assert names >= {
        "main::BEGIN", "main::END", "Billing::Order::__ANON__", "Billing::Order::größe",
        "Billing::Order::函数", "Billing::Order::DESTROY", "Tied::FETCH", "lexical", "(require)",
        "main::by_size", "main::in_thread", "main::forked"}
    assert len({name for name in names if name.startswith("main::made_")}) >= 10
    assert ";Billing::Order::total;Witness::spin " in profile.text("export", "-f", "folded")


@pytest.mark.parametrize("perl", VERSIONS)
def test_frames_lie_between_those_of_c(perl):
    """An `eval` in a sub that C has called, and a sort block, each add a call of the loop."""
    profile = record(perl, ["-MList::Util=first", "-e", """
sub inner { eval { die }; my @sorted = sort { Witness::spin(60); 0 } 1, 2 }
sub outer { eval { first { inner() } 1 } }
BEGIN { outer() }
outer()"""])
    for sample in check(profile.samples):
        order = [frame["name"] if frame["language"] or "Util" not in frame["module"] else "XS"
                 for frame in sample.frames]
        start = ["main::BEGIN", "Perl_call_sv", "(main)", "perl_parse"] \
            if "main::BEGIN" in order else ["(main)", "perl_run"]
        assert witness.is_subsequence(["Witness::spin", "Perl_runops_standard", "main::inner",
                                       "main::__ANON__", "XS", "main::outer", *start], order)


def test_a_sub_that_is_beginning_or_ending_never_has_its_callers_line():
    Path("calls.pl").write_text("""sub leaf { 1 }
sub twice { $_[0] ? twice($_[0] - 1) + twice($_[0] - 1) : leaf() }
twice(19)""")
    samples = [sample for sample in record(DEBIAN, ["calls.pl"]).samples
               if "main::twice" in sample.names]
    lines = {"main::leaf": 1, "main::twice": 2, "(main)": 3}
    assert len(samples) > 50 and all(sample.complete for sample in samples)
    for sample in samples:
        frames = languages.frames_of(sample, "perl")
        assert all(line in (lines[name], None) for name, _, line in frames), frames
        assert "main::leaf" not in sample.names or len(frames) == 22


@pytest.mark.unsanitized
@pytest.mark.parametrize("perl", VERSIONS)
def test_the_table_of_offsets_is_what_the_headers_give(perl):
    folder = subprocess.check_output([languages.installed(perl), "-MConfig", "-e",
                                      "print $Config{archlibexp}"], text=True, timeout=TIMEOUT)
    tool = [ROOT / "tools/runtime-offsets", "perl", "--check"]
    headers = ["--", f"-I{folder}/CORE"]
    subprocess.run([*tool, *headers], check=True, timeout=TIMEOUT)
    assert subprocess.run([*tool, "--set", "stack_top=1", *headers], timeout=TIMEOUT).returncode
