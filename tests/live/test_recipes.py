"""Runs the guides' recipes, each in the situation that it describes.

A recipe is a section of a guide that has a `console` block.
"""

import os
import re
import shlex
import shutil
import subprocess
import time
from pathlib import Path

import pytest

from support import bpfthr, postgres
from support.cgroups import Cgroup
from support.environment import BINARY, ROOT, TIMEOUT, program, require, wait_until
from support.runtimes import APP, Runc
from support.synthetic import sample, write

pytestmark = pytest.mark.unsanitized

GUIDES = ["cpu", "waits", "memory", "builds", "containers", "production"]
RECIPES = {title: text for guide in GUIDES
           for title, text in re.findall(r"^## (.+)\n((?:(?!## ).*\n)*)",
                                         (ROOT / f"docs/{guide}.md").read_text(), re.M)
           if "```console" in text}


def commands_of(title):
    """As root, and with less patience."""
    return [re.sub(r"-d \d+", "-d 1", command.removeprefix("sudo "))
            for command in re.findall(r"^\$ (.*)", RECIPES[title], re.M)]


def run(command, **variables):
    environment = os.environ | {name: str(value) for name, value in variables.items()}
    result = subprocess.run(["sh", "-c", f'bpfthr() {{ "$0" "$@"; }}; {command}', BINARY],
                            env=environment, capture_output=True, text=True, timeout=TIMEOUT)
    bpfthr.check_ending(result.returncode, result.stderr, 0)
    return result.stdout


def copy_example(name):
    require("cc")
    shutil.copy(ROOT / "docs/examples" / name, ".")


def test_every_recipe_has_a_test():
    assert {"test_" + title.lower().replace(" ", "_") for title in RECIPES} <= set(globals())


def test_from_a_program_to_its_hot_line():
    copy_example("words.c")
    *_, report, listing, lines, _ = map(run, commands_of("From a program to its hot line"))
    # The path goes on in a new line where its share falls by a tenth, as add_word's nearly does.
    assert re.search(r"Hottest path\n.*  main( > |\n.*%  )add_word", report), report
    assert re.search(r"hottest lines\n.* words.c:33 +if \(strcmp", listing), listing
    assert re.search(r"function\n.* words.c:33 +add_word", lines), lines
    assert Path("profile.html").exists()


def test_a_slow_build():
    require("cc")
    Path("Makefile").write_text("CFLAGS = -O2\nall: small.o large.o\n")
    Path("small.c").write_text("int small;\n")
    Path("large.c").write_text("".join(
        f"int f{n}(int *p) {{ int s = 0; while (*p) s += *p++ * {n}; return s; }}\n"
        for n in range(200)))
    _, threads, programs, tree, timeline = map(run, commands_of("A slow build"))
    rows = [line for line in threads.splitlines() if "cc1" in line]
    assert "large.c" in max(rows, key=lambda row: float(row.split()[2].replace(",", "")))
    assert "cc1" in programs.splitlines()[3]
    assert "family" in tree and "cc1 large.c" in timeline


def test_a_live_server(spawn):
    record, timeline, closer = commands_of("A live server")
    server = spawn([program("stall"), 10**9])
    run(record, SERVER=server.pid)
    assert "worker-1" in run(timeline)
    server.kill()

    bpfthr.record([program("stall"), 800])
    spike = re.search(r"(--time \S+) .* in rebuild_index, thread \d+ worker-1", run(timeline))
    assert "serve" in run(re.sub(r"--time \S+", spike[1], closer))


def test_a_container(tmp_path):
    record, report = commands_of("A container")
    with Runc.running(tmp_path) as runc:
        runc.start("web", "apple")
        runc.sandbox.start(*runc.client, "exec", "web", APP, 10**6)
        wait_until(lambda: run(f"{record} {shlex.join(map(str, runc.options))}") == ""
                   and "apple_work" in run("bpfthr script"), "the container is at work")
    assert re.search(r"% +\S+ +web +\w+", run(report))


def test_a_mutex():
    copy_example("prices.c")
    *_, report, listing = map(run, commands_of("A mutex"))
    assert re.search(r"lock: .*\n +in  serve > look_up_price", report), report
    assert re.search(r"from  main > refresh_price", report), report
    assert re.search(r"hottest lines\n.* prices.c:34", listing), listing


def test_a_leak():
    copy_example("leak.c")
    *_, report, lines = map(run, commands_of("A leak"))
    assert re.search(r"Still held at the end: \d\.\d MiB\n.* main > serve", report), report
    assert re.search(r"\d\.\d MiB +leak.c:20 +serve", lines), lines


def test_a_database_lock(public_folder, spawn):
    recipe = RECIPES["A database lock"]
    record, report, threads = commands_of("A database lock")
    Path("row.sql").write_text(re.search(r"```sql\n(.*?)```", recipe, re.S)[1])
    with postgres.running(public_folder / "data") as client:
        run("pgbench -i", **client)
        spawn(re.search(r"`(pgbench .*?)`", recipe)[1].split(), env=client)
        wait_until(lambda: run("psql -tc 'SELECT pid FROM pg_locks WHERE NOT granted'",
                               **client).strip(), "a client waits for the row")
        backends = run("psql -tc \"SELECT pid FROM pg_stat_activity "
                       "WHERE application_name = 'pgbench'\"", **client).split()
        run(record, **client)
    screen = run(report)
    lock = re.search(r"lock under Lock\w+: (\d+) postgres.*?XactLockTableWait.*?"
                     r"ended by  (\d+) postgres.*?ProcLockWakeup", screen, re.S)
    assert lock and set(lock.groups()) <= set(backends), screen
    assert len(screen.splitlines()) <= 40 and "idle:" in screen
    assert "postgres: tester" in run(threads)


def test_before_and_after():
    copy_example("words.c")
    run(commands_of("From a program to its hot line")[1])  # It writes the text.
    *_, table, check = map(run, commands_of("Before and after"))
    assert re.search(r"change +-\d+ .* beyond the sampling noise", table), table
    assert "add_word" in check and "add_word" in Path("diff.svg").read_text()


def test_always_on(spawn):
    daemon, report, diff = commands_of("Always on")
    Path("profiles").mkdir()
    write("profiles/earlier.data", [sample("main;earlier", count=600, value=10**9)], rate_hz=1,
          start_unix_ns=time.time_ns() - 600 * 10**9)
    with Cgroup() as cgroup:
        spawn(cgroup.command(program("stall"), 10**9))
        words = daemon.replace("$CGROUP", cgroup.path).split()[1:]
        with bpfthr.Running(*words, output="profiles") as running:
            wait_until(lambda: " stall" in run(report), "the daemon has written samples")
            assert re.search(r"before .* 2m..1m.*earlier", run(diff), re.S)
            running.stop()
