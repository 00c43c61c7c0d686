"""Ruby's frames, with no flag."""

import os
import shutil
import subprocess
from pathlib import Path

import pytest

from support import bpfthr, languages, witness
from support.environment import IN_GUEST, ROOT, TIMEOUT, require

pytestmark = pytest.mark.language

PROGRAMS = ROOT / "tests/programs/ruby"
DEBIAN = "/usr/bin/ruby"
VERSIONS = languages.versions("ruby", DEBIAN)
ROOMY = ["--buffer", "64M", *["-F", 199] * IN_GUEST]


def ask(ruby, expression, *options):
    return subprocess.run([languages.installed(ruby), *options, "-e", f"print({expression})"],
                          capture_output=True, text=True, timeout=TIMEOUT).stdout


def with_jit(ruby, jit):
    options = ["--disable-gems",
               *["--yjit", "--yjit-call-threshold=1", "--yjit-exec-mem-size=8"] * jit]
    if jit and ask(ruby, "RubyVM::YJIT.enabled?", *options) != "true":
        pytest.skip("this build has no YJIT")
    return [languages.installed(ruby), *options]


def script(text):
    return ["--disable-gems", "-r", PROGRAMS / "witness.rb", "-e", text]


def check(samples, least=5):
    """A span begins and ends within a call of the clock."""
    within = [sample for sample in samples if "Witness.now" not in sample.names]
    return languages.assert_exact(within, Path("spans").read_text(), "ruby", least=least)


def record(command, *options, **arguments):
    with open("spans", "a") as spans:
        return bpfthr.record(command, *ROOMY, *options, stdout=spans, **arguments)


def assert_every_kind(profile):
    right = check(profile.samples, 40 if IN_GUEST else 200)
    names = {name for sample in right for name in sample.names if name}
    assert names >= {
        "<class:Order>", "Billing::Order.build", "Billing::Order#initialize", "Array#sort",
        "block (2 levels) in Billing::Order#total", "Billing::Taxed#with_tax", "String#gsub",
        "Billing::Audited#audit", "Billing::Order#größe_函数", "Billing::Order#recovers",
        "block in Billing::Order#matches", "Enumerator#each", "Late#named_late", "anonymous",
        "its_own", "Object#long_method", "Kernel#fork"}
    assert len({name for name in names if name.startswith("Object#made_")}) >= 10
    folded = profile.text("export", "-f", "folded")
    assert ";Billing::Order#recovers;Witness.spin " in folded


@pytest.mark.parametrize("jit", [False, True], ids=["interpreted", "yjit"])
@pytest.mark.parametrize("ruby", VERSIONS)
def test_every_kind_of_call(ruby, jit):
    assert_every_kind(record([*with_jit(ruby, jit), PROGRAMS / "kinds.rb"]))


@pytest.mark.unsanitized
@pytest.mark.parametrize("ruby", VERSIONS[1:])
def test_a_stripped_library_that_exports_little(ruby):
    library = languages.installed(ruby).parent.parent / "lib/libruby.so"
    subprocess.run([require("strip"), "-o", "libruby.so", library], check=True, timeout=TIMEOUT)
    preloaded = ["env", "LD_PRELOAD=./libruby.so", *with_jit(ruby, False)]
    assert_every_kind(record([*preloaded, PROGRAMS / "kinds.rb"]))
    # The library is known from the command, so it does not matter how late the recorder runs.
    Path("spans").unlink()
    check(record(["sh", "-c", 'kill -STOP $PPID; "$@"; kill -CONT $PPID', "sh", *preloaded,
                  *script("Witness.spin(50)")]).samples)


@pytest.mark.parametrize("jit", [False, True], ids=["interpreted", "yjit"])
def test_frames_lie_between_those_of_c(jit):
    program = script("""
require "fiddle"
include Fiddle
def compare = Witness.spin(60)
def order
  callback = Closure::BlockCaller.new(TYPE_INT, [TYPE_VOIDP] * 2) { compare; 0 }
  Function.new(Handle::DEFAULT["qsort"], [TYPE_VOIDP, TYPE_SIZE_T, TYPE_SIZE_T, TYPE_VOIDP],
               TYPE_VOID).call(+"ab", 2, 1, callback)
end
order""")
    samples = [sample for sample in record([*with_jit(DEBIAN, jit), *program]).samples
               if "Object#compare" in sample.names]
    assert len(samples) > 5
    for sample in samples:
        order = [frame["name"] if frame["language"] else Path(frame["module"] or "").name[:5]
                 for frame in sample.frames]
        assert witness.is_subsequence(["Object#compare", "libc.", "libff", "Object#order"], order)


def test_an_unknown_version_is_said_and_not_read():
    library = Path(ask(DEBIAN, "File.read('/proc/self/maps')[/\\S*libruby.*/]"))
    symbols = subprocess.check_output(["nm", "-D", library], text=True, timeout=TIMEOUT).split()
    with open(shutil.copy(library, "future.so"), "r+b") as copy:
        os.pwrite(copy.fileno(), b"9", int(symbols[symbols.index("ruby_version") - 2], 16))
    profile = record(["env", "LD_PRELOAD=./future.so", DEBIAN, *script("Witness.spin(50)")])
    assert "Ruby 9.1" in profile.messages
    assert not any(frame["language"] for sample in profile.samples for frame in sample.frames)


@pytest.mark.parametrize("jit", [False, True], ids=["interpreted", "yjit"])
@pytest.mark.parametrize("ruby", VERSIONS)
def test_calls_that_begin_and_end_all_the_time(ruby, jit):
    Path("calls.rb").write_text("""def leaf(x) = x.to_s
def inner(hash) = hash.each_key { |key| leaf(key) }
def outer(hash) = catch(:out) { inner(hash); throw :out }
def run(stop) = (outer({ 1 => 2, 3 => 4 }) while Process.clock_gettime(2) < stop)
run(Process.clock_gettime(2) + 0.3)""")
    chain = [("<main>", 5), ("Object#run", 4), ("Object#outer", 3), ("Kernel#catch", None),
             ("block in Object#outer", 3), ("Object#inner", 2), ("Hash#each_key", None),
             ("block in Object#inner", 2), ("Object#leaf", 1), ("Integer#to_s", None)]
    samples = [sample for sample in record([*with_jit(ruby, jit), "calls.rb"]).samples
               if "Object#run" in sample.names
               or sample.stack_end not in ("whole", "no_user_stack")]
    whole = [sample for sample in samples if sample.complete]
    assert len(whole) >= max(100, 0.99 * len(samples))
    for sample in whole:
        frames = [(name, line) for name, _, line in languages.frames_of(sample, "ruby")[::-1]
                  if name not in ("Kernel#throw", "Process.clock_gettime", "Float#<")]
        *callers, (name, line) = frames
        assert callers == chain[:len(callers)], frames
        assert (name, line or chain[len(callers)][1]) == chain[len(callers)], frames


@pytest.mark.unsanitized
def test_a_walk_that_would_hold_the_cpu_gives_up():
    """Each block's frame leads through all of the blocks around it."""
    program = script("""
def once = yield
eval "def nest(n) = #{'once { ' * 200} n > 0 ? nest(n - 1) : Witness.spin(100) #{'}' * 200}"
nest(0)
nest(2)""")
    samples = record([languages.installed(DEBIAN), *program]).samples
    assert any(sample.complete and "Witness.spin" in sample.names for sample in samples)
    assert any(sample.stack_end == "language_frames_unread" for sample in samples)
    assert all(sample.names.count("Object#nest") < 3 for sample in samples
               if "Witness.spin" in sample.names)
