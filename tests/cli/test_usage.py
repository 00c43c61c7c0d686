"""--help, the man page and the completions agree, and mistakes are named."""

import os
import pty
import re
import subprocess
from functools import cache
from pathlib import Path

import pytest

from support import bpfthr
from support.environment import BUILD, ROOT, require

pytestmark = pytest.mark.quick

MANUAL = BUILD / "manual"


@cache
def options_by_command():
    def options(command):
        shown = bpfthr.run(command, "--help").stdout
        return set(re.findall(r"^  (?:-\w, |    )(--[\w-]+)", shown, re.M))

    names = re.findall(r"^  ([a-z]+) ", bpfthr.run("--help").stdout, re.M)
    assert "record" in names
    return {name: options(name) for name in names}


def test_version():
    assert re.fullmatch(r"bpfthr \d+\.\d+\.\d+\n", bpfthr.run("--version").stdout)


@pytest.mark.parametrize("words, culprit", [
    ("recrod", "recrod"), ("info --bogus", "--bogus"), ("info -i", "-i"), ("info extra", "extra"),
    ("report a.data", "put -i before it"), ("report --call x", "--callers, --callees"),
    ("report -p 12 13", "$(pgrep NAME)"), ("threads -t 12 13 --json", "commas"),
    ("record -p 12 13 -d 1", "$(pgrep NAME)"), ("diff a b --pid=12 13", "$(pgrep NAME)"),
    ("daemon -p 12 13 --dir d", "$(pgrep NAME)"), ("top -p", "nothing matched"),
    ("record -p -d 1", "nothing matched"), ("report --comm Web Content", '"Web Content"'),
    ("report --since 1M", "ambiguous"), ("report --time 1M..2M", "ambiguous"),
    ("record -d 1h5M true", "ambiguous"), ("diff a --before 2M..1M --after 1m..", "ambiguous"),
    ("record -o - true", "/dev/stdout")])
def test_a_mistake_is_named(words, culprit):
    assert culprit in bpfthr.refusal(*words.split())


def test_the_commands_that_sample_share_their_options():
    shared = options_by_command()["record"] - {"--output", "--quiet"}
    assert shared <= options_by_command()["top"] & options_by_command()["daemon"]


def test_output_that_cannot_be_written_is_an_error():
    with open("/dev/full", "w") as full:
        assert "No space left" in bpfthr.refusal("--help", stdout=full)


def test_the_man_page_has_every_option():
    page = subprocess.run([require("man"), "--warnings", "-l", MANUAL / "bpfthr.1"], text=True,
                          capture_output=True, env=os.environ | {"LC_ALL": "C.UTF-8"})
    assert page.stderr == ""
    for command, options in options_by_command().items():
        assert f"\nbpfthr {command}\n" in page.stdout
        assert options <= set(re.findall(r"--[\w-]+", page.stdout))


def test_the_documents_use_only_options_that_exist():
    uses = [use for page in [ROOT / "README.md", *ROOT.glob("docs/*.md")]
            for use in re.findall(r"bpfthr ([a-z]+)( [^`|#;&\n]*)", page.read_text())]
    assert uses
    for command, rest in uses:
        if command in options_by_command():
            used = set(re.findall(r" (--[\w-]+)", rest.partition(" -- ")[0]))
            assert used <= options_by_command()[command] | {"--help"}, command + rest


def offered_by_bash(line):
    script = f"""
        . /usr/share/bash-completion/bash_completion; . {MANUAL}/bpfthr.bash
        compopt() {{ :; }}
        COMP_LINE="$0" COMP_POINT=${{#0}} COMP_WORDS=("$@") COMP_CWORD=$(($# - 1))
        _bpfthr; echo "${{COMPREPLY[@]}}" """
    return set(subprocess.check_output(["bash", "-c", script, line, *line.split(" ")],
                                       text=True).split())


def test_bash_offers_every_command_and_option():
    assert offered_by_bash("bpfthr ") == {*options_by_command(), "--help", "--version"}
    for command, options in options_by_command().items():
        assert offered_by_bash(f"bpfthr {command} --") == options | {"--help"}


COMPLETIONS = {
    "bpfthr reco": "record",
    "bpfthr record --off": "--off-cpu",
    "bpfthr record -- prlimi": "prlimit",
    "bpfthr report -i earl": "earlier.data",
    "bpfthr export -f spee": "speedscope",
    "bpfthr diff earl": "earlier.data",
}


def test_bash_completes_values():
    Path("earlier.data").touch()
    for line, word in COMPLETIONS.items():
        assert offered_by_bash(line) == {word}


def test_zsh_completes_commands_options_and_values(spawn):
    Path("earlier.data").touch()
    Path("_bpfthr").symlink_to(MANUAL / "bpfthr.zsh")
    Path(".zshrc").write_text("fpath=($PWD $fpath); autoload compinit; compinit -u -D\n"
                              'bpfthr() { echo "<bpfthr $*>" }\n')
    keyboard, terminal = pty.openpty()
    spawn([require("zsh"), "-i"], stdin=terminal, stdout=terminal, stderr=terminal,
          env=os.environ | {"ZDOTDIR": os.getcwd(), "TERM": "xterm"})
    for line, word in COMPLETIONS.items():
        os.write(keyboard, f"{line}\t\n".encode())
        shown = ""
        while not (echoed := re.search("<(.*)>", shown)):
            shown += os.read(keyboard, 4096).decode()
        assert echoed[1] == f"{line.rpartition(' ')[0]} {word}"
    os.close(keyboard)
    os.close(terminal)
