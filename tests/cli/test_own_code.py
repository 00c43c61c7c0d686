"""What leads a reader to their own code, and to the process and the moment that they mean."""

import os
import re
from pathlib import Path

import pytest

from support import bpfthr
from support.synthetic import frame, sample, source_frame, wait, write

MS = 1_000_000
SECOND = 1000 * MS


def libc(name):
    return frame(name, module="/usr/lib/libc.so.6")


def kernel(name):
    return frame(name, kind="kernel")


def profile_of(*samples, **recording):
    return bpfthr.Profile(write("a.data", list(samples), **recording))


def text_at(columns, profile, *options):
    return bpfthr.run("report", "-i", profile.path, *options,
                      env=os.environ | {"COLUMNS": str(columns)}).stdout


def rows_of(profile, by, *keys, options=()):
    return [tuple(row[key] for key in (*keys, "self_samples"))
            for row in profile.json("report", "--by", by, *options)["rows"]]


def test_the_overview_puts_user_code_before_the_kernels():
    profile = profile_of(
        *(sample(["main", "save", kernel(f"step_{n}")], count=40 - n) for n in range(20)),
        sample("main;save", count=90), sample("main;parse", count=200),
        sample([kernel("kworker")], count=100, tid=7))
    table = re.search(r"^ *self +\+kernel +total.*\n(.+\n)+", profile.text("report"), re.M)[0]
    assert [line.split() for line in table.splitlines()[1:4]] == [
        ["9.0%", "61.0%", "70.0%", "700", "save", "app"],
        ["20.0%", "20.0%", "200", "parse", "app"],
        ["10.0%", "10.0%", "100", "kworker", "[kernel]"]]
    assert table.splitlines()[-1].startswith("In the kernel: step_0 4.0%, step_1 3.9%")


@pytest.mark.parametrize("columns, chain", [
    (200, "main > transfer_funds > lock_account > pthread_mutex_lock > lll_mutex_lock_optimized > "
          "__lll_lock_wait_private > wait_until_cancelled > futex"),
    (90, "main > transfer_funds > lock_account > pthread_mutex_lock > … > futex"),
    (60, "… > transfer_funds > lock_account > … > futex"),
    (36, "… > lock_account > …")])
def test_a_short_chain_keeps_the_programs_frames(columns, chain):
    inside = ["pthread_mutex_lock", "lll_mutex_lock_optimized", "__lll_lock_wait_private",
              "wait_until_cancelled"]
    stack = ["main", "transfer_funds", "lock_account", *map(libc, inside), kernel("__do_sys_futex")]
    profile = profile_of(
        *(sample(f"main;lock_{n}", wait=wait(200 * MS, "lock")) for n in range(4)),
        sample(stack, wait=wait(100 * MS, "lock")))
    assert f" in  {chain}\n" in text_at(columns, profile, "--off-cpu")


@pytest.fixture
def mixed():
    def at(name, line):
        return frame(name, file="/src/a.c", line=line)

    script = source_frame("job", "/srv/job.rb", 3, "ruby")
    return profile_of(
        sample([at("main", 5), at("parse", 20)], count=50),
        sample([at("main", 5), at("parse", 21)], count=20),
        sample([at("main", 6), script, frame("vm", module="/lib/libruby.so", language="ruby")],
               count=15),
        sample([at("main", 7), libc("write"), kernel("vfs_write")], count=10),
        sample([at("main", 7), libc("write")], count=5),
        sample([at("main", 7), libc("write"), kernel("schedule")], wait=wait(9 * MS, "disk")),
        sample([at("main", 8)], wait=wait(2 * MS, "sleep"), count=2))


def test_tables_by_line_file_and_language(mixed):
    assert rows_of(mixed, "line", "function", "file", "line")[:4] == [
        ("parse", "/src/a.c", 20, 50), ("parse", "/src/a.c", 21, 20), ("job", "/srv/job.rb", 3, 15),
        ("vfs_write", None, None, 10)]
    assert re.search(r" 0% +70.0% +0 +a.c:5 +main\n", mixed.text("report", "--by", "line"))
    assert rows_of(mixed, "file", "file", "total_samples") == [
        ("/src/a.c", 100, 70), ("/srv/job.rb", 15, 15), (None, 10, 10), (None, 15, 5)]
    assert rows_of(mixed, "exe,language", "language", "kernel") == [
        (None, False, 75), ("ruby", False, 15), (None, True, 10)]


def test_a_table_by_kind_of_wait(mixed):
    assert rows_of(mixed, "wait", "wait") == [("disk", 1), ("sleep", 2)]
    assert rows_of(mixed, "wait,function", "wait", "function", options=["--wall"])[:4] == [
        ("running", "parse", 70), ("running", "job", 15), ("running", "vfs_write", 10),
        ("disk", "write", 1)]
    assert "record with --off-cpu" in bpfthr.refusal(
        "report", "-i", profile_of(sample("main")).path, "--by", "wait")


@pytest.mark.parametrize("options, samples", [
    ("libc.so.6", 5), ("libc* --fold kernel", 15), ("libc* --off-cpu", 1), ("kernel", 10),
    ("/usr/bin/app", 70), ("srv/job.rb", 15), ("libruby.so", 15)])
def test_module_takes_that_codes_self_time(mixed, options, samples):
    assert mixed.json("report", "--module", *options.split())["samples"] == samples


def test_an_absent_module_lists_those_there(mixed):
    assert "/usr/lib/libc.so.6" in bpfthr.refusal("report", "-i", mixed.path, "--module", "libz")


@pytest.mark.parametrize("pattern, samples", [
    ("Map::operator[]", 1), ("app+0x40", 2), ("main.(*T).Run", 4), ("[waiting: lock]", 8),
    ("operator|Run", 5), ("Map", 1), ("[MR]", 5)])
def test_a_name_typed_as_shown_is_not_an_expression(pattern, samples):
    profile = profile_of(
        sample("Map::operator[]"), sample([frame(None, function_start=0x40)], count=2),
        sample("main.(*T).Run", count=4), sample("take", wait=wait(MS, "lock"), count=8))
    assert profile.json("report", "--wall", "--focus", pattern)["samples"] == samples
    assert profile.json("report", "--wall", "--ignore", "[waiting: disk]")["samples"] == 15


@pytest.mark.parametrize("arguments, label", [
    ("cc1 -quiet -I /usr/lib/gcc/12.2 -MD b/x.d -include all.h src/big.c -o /tmp/t.s", "cc1 big.c"),
    ("ld -plugin lto.so -o build/server crt1.o -lc", "ld server"),
    ("python3 -u -m pytest -q", "python3 pytest"), ("git commit -a", "git commit"),
    ("sh -c true", "sh"), ("postgres:_15/main:_checkpointer__", "postgres: 15/main: checkpointer")])
def test_a_process_is_shown_with_what_it_works_on(arguments, label):
    words = [word.replace("_", " ") for word in arguments.split()]
    name = arguments.split()[0]
    profile = profile_of(sample("main", exe=f"/bin/{name}", comm=name, count=100),
                         programs={(100, f"/bin/{name}"): {"arguments": words}})
    assert f"  100 {label}\n" in profile.text("report", "--by", "process")
    assert f"\n100 {label} " in text_at(200, profile, "--timeline")
    assert rows_of(profile, "process", "command") == [(" ".join(words).strip(), 100)]


def test_a_folder_shows_times_of_day(monkeypatch):
    monkeypatch.setenv("TZ", "UTC")
    Path("day").mkdir()
    write("day/1.data", [sample("main;serve", count=50_000), sample("main;stall", count=2000),
                         sample("main;serve", count=8000)], start_unix_ns=1_700_000_000 * SECOND)
    folder, file = bpfthr.Profile("day"), bpfthr.Profile("day/1.data")
    assert re.search(r"^ +22:13:20 +22:13:", folder.text("report"), re.M)
    assert "at 22:14:10.000: main > stall" in folder.text("report", "--timeline")
    assert "22:13:20.000 " in folder.text("threads")
    assert folder.text("script", "--time", "1s..1.001s").startswith("22:13:21.000000 app")
    assert re.search(r"^ +0s +\d+s ", file.text("report"), re.M)
