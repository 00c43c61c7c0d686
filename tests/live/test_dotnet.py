""".NET's frames, with no flag."""

import shutil
from pathlib import Path

import pytest

from support import bpfthr, languages, witness

pytestmark = pytest.mark.language

VERSIONS = languages.versions("../lib/dotnet/dotnet")


@pytest.fixture
def program():
    return languages.compiled("dotnet/Kinds.exe")


def record(dotnet, *arguments):
    with open("spans", "w") as spans:
        return bpfthr.record([languages.installed(dotnet), *arguments], "--buffer", "64M",
                             stdout=spans)


def check(profile, **expectations):
    """A span begins and ends within a call of the clock. No frame has a line."""
    samples = [sample for sample in profile.samples
               if not any("GetTimestamp" in (name or "") for name in sample.names)]
    spans = Path("spans").read_text()
    for sample, span in languages.pair(samples, spans):
        frames = languages.frames_of(sample, "dotnet")
        assert not sample.complete or languages.matches(frames, span["stack"]), (frames, span)
    return languages.assert_exact(samples, spans, "dotnet", **expectations)


@pytest.mark.parametrize("dotnet", VERSIONS)
def test_every_kind_of_call(dotnet, program):
    profile = record(dotnet, program)
    right = check(profile, least=100)
    assert {name for sample in right for name in sample.names} >= {
        "Shop.Order`1..ctor", "Shop.Order`1.Line.Größe", "Shop.Price.CompareTo",
        "System.Array.Sort",
        "System.Collections.Generic.List`1.Sort", "System.Threading.ThreadPoolWorkQueue.Dispatch",
        "Shop.Kinds.Finally", "Shop.Kinds.OnStack", "Shop.Kinds.FromBytes", "Shop.Kinds.Compare"}
    for sample in right:
        if "Shop.Kinds.Compare" in sample.names:
            order = [frame["name"] if frame["language"] else Path(frame["module"]).name[:5]
                     for frame in sample.frames]
            assert witness.is_subsequence(["Shop.Kinds.Compare", "libc.", "Shop.Kinds.Main"], order)
    assert "PerfMap" not in profile.messages
    own = profile.text("export", "-f", "folded", "--fold", "libraries")
    assert "Shop.Kinds.Main;Shop.Price.CompareTo" in own
    assert "keeps no lines" in profile.text("report", "--lines", "Witness.Spin")
    assert "keeps no lines" in profile.text("annotate", "Witness.Spin")


@pytest.mark.parametrize("dotnet", VERSIONS)
def test_prologues_epilogues_and_stubs(dotnet, program, monkeypatch):
    monkeypatch.setenv("DOTNET_TieredCompilation", "0")
    profile = record(dotnet, program, "chain")
    chains = [(sample.complete, [name.split(".")[-1] for name, _, _ in
                                 reversed(languages.frames_of(sample, "dotnet"))])
              for sample in profile.samples if "Shop.Chain.Middle" in sample.names]
    assert len(chains) > 20
    for is_complete, chain in chains:
        assert is_complete and chain == ["Main", "Run", "Middle", "Pass", "Leaf"][:len(chain)]


@pytest.mark.parametrize("dotnet", VERSIONS)
def test_methods_that_take_each_others_place(dotnet, program):
    """Those that are too short to be seen twice have no name, and never another's."""
    right = check(record(dotnet, program, "made"), share=-1)
    assert any(name.startswith("made_") for sample in right for name in sample.names if name)


@pytest.mark.unsanitized
@pytest.mark.parametrize("dotnet", VERSIONS[:1])
def test_an_unknown_version_is_said_and_not_read(dotnet, program):
    shutil.copytree(languages.installed(dotnet).parent, "future")
    runtime, = Path("future").glob("shared/Microsoft.NETCore.App/*/libcoreclr.so")
    runtime.write_bytes(runtime.read_bytes().replace(b"@(#)Version 8", b"@(#)Version 7"))
    profile = record("future/dotnet", program)
    assert ".NET 7.0" in profile.messages
    assert not any(frame["language"] for sample in profile.samples for frame in sample.frames)
