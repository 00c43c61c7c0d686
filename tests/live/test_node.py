"""JavaScript's frames in Node.js, with no flag."""

import os
import shutil
import subprocess
from pathlib import Path

import pytest

from support import bpfthr, languages, witness
from support.environment import IN_GUEST, ROOT, TIMEOUT, require

pytestmark = pytest.mark.language

PROGRAMS = ROOT / "tests/programs/node"
SYSTEM = "/usr/bin/node"
VERSIONS = languages.versions("node", SYSTEM)
SPIN_LINE = (PROGRAMS / "witness.js").read_text().split("function spin")[0].count("\n") + 1
OPTIONS = ["--buffer", "64M", *["-F", 199] * IN_GUEST]


def script(text, name="script.js"):
    Path(name).write_text(f"const {{ spin, testify }} = require('{PROGRAMS}/witness.js');\n{text}")
    return Path(name).absolute()


def record(command, *options, **expectations):
    """Returns the profile, and the samples that were found to be right."""
    with open("spans", "a") as spans:
        profile = bpfthr.record(command, *OPTIONS, *options, stdout=spans)
    return profile, check(profile.samples, **expectations)


def check(samples, **expectations):
    # Node 24's middle tier knows no line between calls, and how long spin stays in it varies.
    for frame in (frame for sample in samples if "nodejs-24" in (sample.exe or "")
                  for frame in sample.frames if frame["name"] == "spin"):
        frame["line"] = frame["line"] or SPIN_LINE
    # A line is unknown while V8 is changing a frame's code, which these programs often make it do.
    return languages.assert_exact(samples, Path("spans").read_text(), "javascript",
                                  **{"least": 5, "share": 0.95} | expectations)


def folded(profile, *options):
    return [line.rpartition(" ")[0].split(";")
            for line in profile.text("export", "-f", "folded", *options).splitlines()]


@pytest.mark.parametrize("node", VERSIONS)
def test_every_kind_of_call_in_every_tier(node):
    profile, right = record([languages.installed(node), PROGRAMS / "kinds.js"],
                            least=40 if IN_GUEST else 200)
    names = {name for sample in right for name in sample.names if name}
    assert names >= {"Shape", "get area", "names.assignedToAPropertyOfAnObject", "größe_函数",
                     "numbers", "descend", "comparer", "toJSON", "baseline", "maglev", "turbofan",
                     "givenUp", "maglevGivenUp", "giveUp", "hotLoop", "resumed", "inModule",
                     "inWorker"}
    assert len({name for name in names if name.startswith("made_")}) >= 10
    assert "--perf-" not in profile.messages


@pytest.mark.parametrize("node", VERSIONS)
def test_frames_lie_between_those_of_an_addon_and_above_a_regular_expression(node):
    subprocess.run([require("gcc"), "-O2", "-shared", "-fPIC", "-o", "addon.node",
                    PROGRAMS / "addon.c"], check=True, timeout=TIMEOUT)
    program = script("""
function caller() {
    require('./addon.node')(function callback() { spin(50); });
}
function matcher() {
    for (const length of [1, 1, 24]) /(a+)+b/.test('a'.repeat(length));
}
spin(150), caller(), matcher();""")
    profile, _ = record([languages.installed(node), program])
    ends = [stack[stack.index(name):] for stack in folded(profile)
            for name in ("caller", "matcher") if name in stack]
    assert ["caller", "addon_calls_back"] in ends
    assert ["caller", "addon_calls_back", "callback", "spin"] in ends
    assert ["matcher", "(regular expression)"] in ends
    assert not any(name.startswith(("v8::", "Builtins_")) for end in ends for name in end)
    assert any("napi_call_function" in stack for stack in folded(profile, "--all-frames"))
    hottest = max(profile.json("annotate", "matcher")["lines"], key=lambda line: line["total"])
    assert hottest["line"] == 7


def test_waits_and_events():
    program = script("""
function sleeper() {
    testify(Atomics.wait.bind(null, new Int32Array(new SharedArrayBuffer(4)), 0, 0, 700));
}
function toucher() {
    testify(Uint8Array.prototype.fill.bind(new Uint8Array(1 << 26), 1));
}
spin(100), sleeper(), toucher();""")
    profile, _ = record([SYSTEM, program], "--off-cpu", "-e", "cpu-clock,page-faults", "-c", 16)
    assert check([sample for sample in profile.samples if sample.event == "page-faults"], least=1)
    waits = [sample for sample in profile.script("--off-cpu") if sample.weight_ns > 5e8]
    assert any(witness.is_subsequence(["testify", "sleeper"], sample.names) and sample.complete
               for sample in waits)


def test_attaching_in_another_root_to_a_large_source_that_is_in_no_file(spawn):
    os.mkdir("bin")
    shutil.copy(SYSTEM, "bin/renamed")
    program = script("""
const source = '// é函\\n'.repeat(50000) + '(function far(spin) { for (;;) spin(); })';
require('vm').runInThisContext(source, '/nowhere.js')(spin);""")
    with open("spans", "a") as spans:
        server = spawn(["unshare", "--mount", "sh", "-c",
                        'mount --bind bin /mnt && exec /mnt/renamed "$@"', "sh", program],
                       stdout=spans)
    languages.wait_for_spans("spans", 1)
    with bpfthr.attach("-p", server.pid) as recorder:
        os.truncate("spans", 0)
        languages.wait_for_spans("spans", 10)
        profile = recorder.stop()
    assert all("far" in sample.names for sample in check(profile.samples, least=50))


@pytest.mark.parametrize("change",
                         ["", "fs.writeFileSync(__filename, text.replaceAll('#', '\\n'));"],
                         ids=["kept", "changed"])
def test_lines_come_from_a_file_only_if_it_is_the_same(change):
    program = script(f"""/*{'#' * 10000}*/
const fs = require('fs'), text = fs.readFileSync(__filename, 'utf8');
{change}
function late() {{ spin(50); }}
late();""")
    lines = {frame["line"] for sample in bpfthr.record([SYSTEM, program]).samples
             for frame in sample.frames if frame["name"] == "late"}
    # The process's memory may have been read before it ended.
    assert lines and lines <= {5, None} and (change or 5 in lines)


def test_an_unknown_version_is_said_and_not_read():
    Path("future.c").write_text("""
int _ZN2v88internal7Version6major_E = 99, _ZN2v88internal7Version6minor_E = 1;
void node_module_register(void) { for (volatile int i = 0; i < 50000000; i++); }
int main(void) { node_module_register(); }""")
    subprocess.run([require("gcc"), "-rdynamic", "-o", "future", "future.c"], check=True,
                   timeout=TIMEOUT)
    profile = bpfthr.record(["./future"])
    assert "Node.js with V8 99.1 ran, but its functions are not shown" in profile.messages
    assert not any(frame["language"] for sample in profile.samples for frame in sample.frames)
