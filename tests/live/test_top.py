"""`top`, on a real pseudo-terminal and without one."""

import fcntl
import json
import os
import re
import signal
import subprocess
import sys
from pathlib import Path

import pytest

from support import bpfthr
from support.environment import program, wait_until
from support.terminal import Terminal

DOWN, ENTER, LEFT = "\x1b[B", "\n", "\x1b[D"


@pytest.fixture
def crew(spawn):
    process = spawn([program("crew")], stdin=subprocess.PIPE, bufsize=0)
    process.start = lambda order: process.stdin.write(order + b"\n")
    process.start(b"busy veteran")
    return process


def samples_on(screen):
    found = re.search(r"([\d,]+) samples", screen)
    return int(found[1].replace(",", "")) if found else 0


def test_keys_filter_sort_open_callers_pause_and_save(crew):
    with Terminal("top", "-p", crew.pid) as terminal:
        terminal.wait_for("witness_spin")
        terminal.press("/grinx\x7fd" + ENTER)
        terminal.wait_for(lambda text: "filter: grind\n" in text and "witness_spin" not in text)
        terminal.press(ENTER)
        assert "run_shift" in terminal.wait_for("Callers of grind")
        terminal.press(ENTER)
        assert "obey" in terminal.wait_for("Callers of run_shift")
        terminal.press(LEFT * 3 + "ooo/crew" + ENTER)
        terminal.wait_for(lambda text: "sorted by name, filter: crew\n" in text
                          and text.find("grind") < text.find("obey") < text.find("run_shift"))

        terminal.press(" ")
        frozen = samples_on(terminal.wait_for("PAUSED"))
        terminal.press("s")
        screen = terminal.wait_for("report -i bpfthr-top-1.data")
        assert samples_on(screen) == frozen
        terminal.press(" s")
        assert samples_on(terminal.wait_for("report -i bpfthr-top-2.data")) > frozen
        terminal.press("q")
        terminal.wait()
        assert terminal.modes == terminal.first_modes and "In all" in terminal.text

    first, second = bpfthr.Profile("bpfthr-top-1.data"), bpfthr.Profile("bpfthr-top-2.data")
    assert first.info["finished"] and frozen <= first.info["samples"] < second.info["samples"]
    assert "grind" in second.text("report", "--tree")


def test_threads_and_children_come_from_events_and_keep_their_samples(crew):
    with Terminal("top", "-p", crew.pid) as terminal:
        terminal.wait_for("Functions")
        terminal.press("t")
        terminal.wait_for("veteran")
        for order in b"idle \x1b[2Jnap\xff", b"brief visitor", b"child offspring":
            crew.start(order)
        terminal.wait_for(lambda text: r"\x1b[2Jnap\xff" in text and "offspring" in text
                          and re.search(r" ([5-9]\d|1\d\d) +\d+ +visitor \(exited\)", text))
        terminal.press("p")
        terminal.wait_for(lambda text: "Processes" in text and text.count(" crew ") == 2)
        terminal.press("c")
        terminal.wait_for(lambda text: "Containers" in text and "100%" in text)
        crew.stdin.close()
        os.killpg(crew.pid, signal.SIGKILL)
        terminal.wait()


def test_it_survives_resizes_and_restores_the_terminal_on_a_signal(crew):
    with Terminal("top", "-p", crew.pid) as terminal:
        terminal.wait_for("witness_spin")
        for size in (1, 1), (200, 3), (5, 60):
            terminal.resize(*size)
            terminal.press(DOWN)
        terminal.resize(50, 8)
        terminal.wait_for(lambda text: text.split("\n")[-1].startswith("q quit")
                          and "samples" in text.split("\n")[0])
        assert terminal.modes != terminal.first_modes
        terminal.process.send_signal(signal.SIGTERM)
        terminal.wait()
        assert terminal.modes == terminal.first_modes and not terminal.screen.cursor.hidden


def test_a_command_does_not_take_the_keys_and_ends_with_top():
    with Terminal("top", "--", "sh", "-c", "cat; echo $$ >pid; exec sleep 1000") as terminal:
        terminal.wait_for("Functions")
        wait_until(lambda: Path("pid").exists() and Path("pid").read_text(), "cat has ended")
        terminal.press("q")
        terminal.wait()
    assert not Path("/proc", Path("pid").read_text().strip()).exists()


def test_without_a_terminal_it_prints_snapshots(crew):
    text = bpfthr.run("top", "-p", crew.pid, "-d", "2.5").stdout
    assert "\x1b" not in text and re.search(r"^At .*^In all", text, re.M | re.S)
    assert re.search(r"veteran.*witness_spin", text.split("In all")[1], re.S)


def test_with_off_cpu_waits_are_a_measure_of_their_own(crew):
    lines = bpfthr.run("top", "--off-cpu", "--json", "-p", crew.pid, "-d", 1).stdout.splitlines()
    last = json.loads(lines[-1])
    assert last["final"] and "nanosleep" in str(last["waiting_functions"])
    assert sum(row["self_ns"] for row in last["threads"]) == pytest.approx(
        last["samples"] * 1e9 / bpfthr.RATE, rel=0.01)


@pytest.mark.parametrize("options", [[], ["--show-idle"]], ids=["folded", "shown"])
def test_idle_threads_are_folded_as_in_a_report(options):
    script = """import select, threading, time
for _ in range(4):
    threading.Thread(target=select.select, args=([], [], []), daemon=True).start()
time.sleep(0.4)
"""
    lines = bpfthr.run("top", "--off-cpu", "--json", *options, "--", sys.executable, "-c",
                       script).stdout.splitlines()
    last = json.loads(lines[-1])
    listed_ns = sum(row["self_ns"] for row in last["waiting_functions"]
                    if "select" in row["function"])
    assert (listed_ns > 1.5e9, last["idle_ns"] > 1.5e9) == (bool(options), not options)


def test_a_blocked_pipe_loses_no_sample():
    read_end, write_end = os.pipe()
    os.write(write_end, b"\n" * fcntl.fcntl(write_end, fcntl.F_SETPIPE_SZ, 4096))
    command = ["sh", "-c", f"{program('spin')} 1000; touch done"]
    top = subprocess.Popen(bpfthr.command_line("top", "--json", "--", *command), stdout=write_end)
    os.close(write_end)
    with open(read_end) as output:
        wait_until(Path("done").exists, "the command has finished")
        last = json.loads(output.read().splitlines()[-1])
    assert top.wait() == 0 and last["lost_samples"] == 0 and last["samples"] > 700


def test_a_closed_pipe_ends_it_quietly(crew):
    read_end, write_end = os.pipe()
    os.close(read_end)
    assert bpfthr.run("top", "-p", crew.pid, stdout=write_end).stderr == ""
    os.close(write_end)


def test_an_unusable_temporary_folder_is_named(crew):
    assert "TMPDIR" in bpfthr.refusal("top", "-p", crew.pid,
                                      env={"TMPDIR": "/nonexistent", "DEBUGINFOD_URLS": ""})
