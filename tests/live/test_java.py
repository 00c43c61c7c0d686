"""Java's frames, with no flag."""

import re
import signal
import subprocess
from pathlib import Path

import pytest

from support import bpfthr, languages, witness
from support.daemon import Daemon
from support.environment import IN_GUEST, ROOT, TIMEOUT

pytestmark = pytest.mark.language

SOURCES = ROOT / "tests/programs/java"
DEBIAN = "/usr/bin/java"
VERSIONS = languages.versions("java", DEBIAN)
MODES = {"mixed": [], "interpreted": ["-Xint"],
         "C1": ["-XX:TieredStopAtLevel=1", "-XX:-Inline", "-XX:-UsePerfData"],
         "C2": ["-XX:-TieredCompilation", "-XX:-Inline", "-XX:+UseSerialGC"]}
RATE, SLOWER = (["-F", 199], 15) if IN_GUEST else (["-F", 4999], 1)
CALLEES = [["System.nanoTime"],
           *(["Witness.first", f"Witness${kind}.second", "Witness.third"]
             for kind in ("Adding", "Negating", "Locking"))]


@pytest.fixture
def classes():
    return languages.compiled("java/Kinds.class").parent


@pytest.fixture
def kinds(classes):
    def command(java, *arguments, flags=()):
        return [languages.installed(java), "-Dfile.encoding=UTF-8", "-Dstdout.encoding=UTF-8",
                *flags, "-cp", classes, "Kinds", *map(str, arguments)]
    return command


def without_callees(sample):
    """Takes off what `spin` was calling, if that is a chain of calls that it makes."""
    frames = [frame for frame in sample.frames if frame["language"]]
    names = [(frame["name"] or "").removeprefix("java.lang.") for frame in frames]
    count = names.index("Witness.spin") if "Witness.spin" in names else 0
    if any(chain[:count] == names[:count][::-1] for chain in CALLEES):
        sample.callees = names[:count]
        sample.frames = [frame for frame in sample.frames
                         if not any(frame is callee for callee in frames[:count])]
    for frame in frames:
        frame["file"] = frame["file"] or None
    return sample


def check(samples, **expectations):
    samples = [without_callees(sample) for sample in samples]
    return languages.assert_exact(samples, Path("spans").read_text(), "java",
                                  **{"share": 0.99} | expectations)


def record(command, *options):
    with open("spans", "w") as spans:
        return bpfthr.record(command, "--buffer", "64M", *options, stdout=spans)


@pytest.mark.parametrize("mode", MODES)
@pytest.mark.parametrize("java", VERSIONS)
def test_every_kind_of_call(kinds, java, mode):
    profile = record(kinds(java, 40 * SLOWER, "calls", flags=MODES[mode]), *RATE)
    right = check(profile.samples, least=300)
    assert {name for sample in right for name in sample.names} >= {
        "Kinds.größe_𝒳", "Kinds$$Lambda.accept", "Kinds.descend", "Kinds.surprise",
        "Kinds$Loud.act", "Kinds.reflected", "Kinds$Initialized.<clinit>", "java.lang.Thread.run"}
    assert mode == "mixed" or any("Witness.third" in sample.callees for sample in right)
    assert "-XX:" not in profile.messages.split("\n", 1)[1]
    for sample in right:
        order = [frame["name"] if frame["language"] else Path(frame["module"]).name
                 for frame in sample.frames]
        if "Kinds$Initialized.<clinit>" in order:
            assert witness.is_subsequence(["Kinds$Initialized.<clinit>", "libjvm.so", "libjava.so",
                                           "java.lang.Class.forName0", "Kinds.main", "libjli.so"],
                                          order)


@pytest.mark.parametrize("java", VERSIONS)
def test_classes_and_code_that_take_each_others_place(kinds, java):
    flags = ["-XX:+UseSerialGC", "-XX:ReservedCodeCacheSize=4m", "-Xbatch",
             "-XX:CompileCommand=quiet", "-XX:CompileCommand=dontinline,Witness::spin"]
    right = check(record(kinds(java, 60, "unloading", flags=flags)).samples, share=0.8)
    assert len({name for sample in right for name in sample.names if "Made" in (name or "")}) >= 30


@pytest.mark.parametrize("java", VERSIONS)
def test_inlined_methods_and_intrinsics(classes, java):
    profile = record([languages.installed(java), "-XX:+UseG1GC", "-cp", classes, "Optimized"])
    stacks = [[frame["name"] for frame in sample.frames if frame["language"]]
              for sample in profile.samples]
    idle = [stack for stack in stacks if "Optimized.idle" in stack]
    assert idle.count(["Optimized.mix", "Optimized.idle", "Optimized.main"]) > 0.9 * len(idle) > 50
    assert sum(not sample.complete for sample in profile.samples) <= len(idle) / 20


PERF_MAP = ["-XX:+PreserveFramePointer", "-XX:+UnlockDiagnosticVMOptions", "-XX:+DumpPerfMapAtExit"]


def remove_maps(profile):
    for pid in {sample.pid for sample in profile.samples}:
        Path(f"/tmp/perf-{pid}.map").unlink(missing_ok=True)


@pytest.mark.unsanitized
def test_a_perf_map_doubles_nothing_and_the_jvm_is_folded(kinds):
    profile = record(kinds(DEBIAN, 30, "calls", flags=PERF_MAP))
    remove_maps(profile)
    check(profile.samples)
    assert not any("(long" in (name or "") for sample in profile.samples for name in sample.names)
    folded = profile.text("export", "-f", "folded").splitlines()
    assert not any("call_stub" in line for line in folded if "Witness.spin" in line)
    assert any("CompileBroker::invoke_compiler_on_method" in line for line in folded)
    lines = profile.json("annotate", "Witness.spin", "--source-dir", SOURCES)["lines"]
    hottest = max(lines, key=lambda line: line["total"])["line"]
    assert "i < 2000" in "".join((SOURCES / "Witness.java").read_text().splitlines()[:hottest][-2:])


@pytest.mark.unsanitized
def test_an_unknown_version_is_told_and_has_the_names_that_it_writes_as_it_is_ended(kinds):
    library = Path(DEBIAN).resolve().parents[1] / "lib/server/libjvm.so"
    Path("libjvm.so").write_bytes(re.sub(rb"(?<= JRE \()\d\d", b"99", library.read_bytes()))
    command = ["unshare", "-m", "sh", "-c", f'mount --bind libjvm.so {library} && exec "$@"', "-",
               *kinds(DEBIAN, 30, "calls", "wait", flags=PERF_MAP)]
    with open("spans", "w") as spans, bpfthr.attach("--", *command, stdin=subprocess.PIPE,
                                                    stdout=spans) as recorder:
        languages.wait_for_spans("spans", 8)
        profile = recorder.stop(signal.SIGTERM, 128 + signal.SIGTERM)
    remove_maps(profile)
    assert re.search(r"Java 99[.\d]* ran, but", profile.messages)
    generated = [sample for sample in profile.samples
                 if any(frame["module"] == "[jit]" for frame in sample.frames)]
    assert sum("Witness.spin" in str(sample.names) for sample in generated) > 50
    assert not any(sample.complete for sample in generated)


@pytest.mark.unsanitized
def test_attaching_to_a_container_and_its_waits(kinds):
    command = ["unshare", "-pfm", "--mount-proc", "--kill-child",
               *kinds(DEBIAN, 200, "spin", "wait", "spin", "wait")]
    with open("spans", "w") as spans, subprocess.Popen(command, stdin=subprocess.PIPE,
                                                       stdout=spans) as outer:
        languages.wait_for_spans("spans", 1)
        pid = Path(f"/proc/{outer.pid}/task/{outer.pid}/children").read_text().strip()
        with bpfthr.attach("-p", pid, "--off-cpu") as recorder:
            outer.stdin.write(b"\n")
            outer.stdin.flush()
            languages.wait_for_spans("spans", 2)
            profile = recorder.stop()
    spinning = [sample for sample in profile.samples if "Witness.spin" in sample.names]
    assert len(spinning) > 50 and sum(not sample.complete for sample in spinning) <= 2
    waits = {tuple(frame["name"] for frame in sample.frames if frame["language"])
             for sample in profile.script("--off-cpu") if sample.complete}
    assert any(stack[:1] + stack[-1:] == ("java.io.FileInputStream.readBytes", "Kinds.main")
               for stack in waits)


@pytest.mark.parametrize("java", [each for each in VERSIONS if re.search("=2", each.id)])
def test_a_virtual_thread(kinds, java):
    profile = record(kinds(java, 200, "virtual", flags=MODES["C1"]))
    spinning = [sample for sample in profile.samples if "Witness.spin" in sample.names]
    assert len(spinning) > 50 and sum(not sample.complete for sample in spinning) <= 10
    assert all(witness.is_subsequence(
        ["Kinds.reflected", "jdk.internal.vm.Continuation.run",
         "java.util.concurrent.ForkJoinWorkerThread.run"], sample.names)
        for sample in spinning if sample.complete)


@pytest.mark.unsanitized
def test_the_daemon_reads_jvms_that_are_gone_within_a_round(kinds):
    script = 'read -r _; "$@"; sleep 2; "$@"'
    with open("spans", "w") as spans, subprocess.Popen(
            ["sh", "-c", script, "-", *kinds(DEBIAN, 400, "spin")], stdin=subprocess.PIPE,
            stdout=spans) as shell, Daemon("-p", shell.pid) as daemon:
        shell.communicate(b"\n", timeout=TIMEOUT)
        profile = daemon.stop()
    assert len({sample.pid for sample in check(profile.samples, share=0.9)}) == 2
