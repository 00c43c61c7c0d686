"""Runs the commands of docs/recipes.md, each recipe in the situation that it describes."""

import os
import random
import re
import shlex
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

RECIPES = dict(re.findall(r"^## (.+)\n((?:(?!## ).*\n)*)", (ROOT / "docs/recipes.md").read_text(),
                          re.M))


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


def test_every_recipe_has_a_test():
    assert {"test_" + title.lower().replace(" ", "_") for title in RECIPES} <= set(globals())


def test_a_slow_build():
    require("cc")
    Path("Makefile").write_text("CFLAGS = -O2\nall: small.o large.o\n")
    Path("small.c").write_text("int small;\n")
    Path("large.c").write_text("".join(
        f"int f{n}(int *p) {{ int s = 0; while (*p) s += *p++ * {n}; return s; }}\n"
        for n in range(200)))
    _, threads, programs = map(run, commands_of("A slow build"))
    rows = [line for line in threads.splitlines() if "cc1" in line]
    assert "large.c" in max(rows, key=lambda row: float(row.split()[2].replace(",", "")))
    assert "cc1" in programs.splitlines()[3]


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


def test_a_wait(public_folder, spawn):
    record, report, threads = commands_of("A wait")
    Path("row.sql").write_text(re.search(r"```sql\n(.*?)```", RECIPES["A wait"], re.S)[1])
    with postgres.running(public_folder / "data") as client:
        run("pgbench -i", **client)
        spawn(re.search(r"`(pgbench .*?)`", RECIPES["A wait"])[1].split(), env=client)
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
    dice = random.Random(1)
    Path("words").write_text("".join(f"{dice.getrandbits(40):x}\n" for _ in range(300_000)))
    *_, table, check = map(run, commands_of("Before and after"))
    assert "strcoll" in table + check and "strcoll" in Path("diff.svg").read_text()


def test_always_on(spawn):
    daemon, report, diff = commands_of("Always on")
    Path("profiles").mkdir()
    write("profiles/earlier.data", [sample("main;earlier", count=600, value=10**9)], rate_hz=1,
          start_unix_ns=time.time_ns() - 600 * 10**9)
    with Cgroup() as cgroup:
        spawn(cgroup.command(program("stall"), 10**9))
        words = daemon.replace("$CGROUP", cgroup.path).split()[1:-1]
        with bpfthr.Running(*words, output="profiles") as running:
            wait_until(lambda: " stall" in run(report), "the daemon has written samples")
            assert re.search(r"before .* 2m..1m.*earlier", run(diff), re.S)
            running.stop()
