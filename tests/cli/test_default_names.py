"""Names with no option given: the system's debuginfod servers, its debug folder, its packages."""

import functools
import http.server
import os
import shutil
import threading
from pathlib import Path

import pytest

from support import bpfthr
from support.environment import require
from support.names import (build_id_of, build_id_path, build_layers, functions,
                           split_off_debug_file, symbolize, tool)
from support.synthetic import frame, sample, write

needs_mounts = pytest.mark.skipif(os.geteuid() != 0, reason="mounting needs root")


def with_mounts(**places):
    """A command that runs another with these of the test's files in place of the system's."""
    targets = {"servers": "/etc/debuginfod", "release": "/etc/os-release", "opt": "/opt",
               "debug": "/usr/lib/debug", "dpkg": "/var/lib/dpkg/info"}
    script = "".join(f"mount --bind {source} {targets[place]}; "
                     for place, source in places.items())
    return [require("unshare"), "-m", "sh", "-ec", f'{script} exec "$@"', "sh"]


def unnamed_profile(binary, address=0x1000, path=None):
    write("bpfthr.data", [sample([frame(None, module=path or str(binary), address=address,
                                        build_id=build_id_of(binary))], count=200)])


@pytest.fixture
def stripped():
    binary = build_layers()
    unnamed_profile(binary, dict(functions(binary))["outer"].start)
    split_off_debug_file(binary, "layers.debug")
    return binary


@pytest.fixture
def configured(stripped, monkeypatch):
    """A server on loopback that only the test's own /etc/debuginfod names."""
    over = threading.Event()

    class Handler(http.server.SimpleHTTPRequestHandler):
        def do_GET(self):
            server.requests += 1
            if server.is_silent:
                over.wait()
            else:
                super().do_GET()

    served = Path("served/buildid", build_id_of(stripped))
    served.mkdir(parents=True)
    shutil.copy("layers.debug", served / "debuginfo")
    handler = functools.partial(Handler, directory=Path("served").absolute())
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        server.requests, server.is_silent = 0, False
        Path("etc").mkdir()
        Path("etc/own.urls").write_text(f"# Ours\nhttp://127.0.0.1:{server.server_port}\n")
        server.under = [*with_mounts(servers="etc"), "env", "-u", "DEBUGINFOD_URLS"]
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        threading.Thread(target=server.serve_forever, args=[0.02]).start()
        yield server
        over.set()
        server.shutdown()


@needs_mounts
def test_the_system_s_servers_are_asked_unless_the_variable_is_empty(configured):
    assert "outer" not in bpfthr.run("script", under=with_mounts(servers="etc")).stdout
    assert configured.requests == 0
    assert "outer" in bpfthr.run("script", under=configured.under).stdout


@needs_mounts
def test_a_recording_asks_them_and_its_command_does_not_inherit_them(configured, stripped):
    script = f"{stripped} 50; echo ${{DEBUGINFOD_URLS-unset}}"
    assert bpfthr.run("record", "sh", "-c", script, under=configured.under).stdout == "unset\n"
    assert "innermost" in bpfthr.run("script").stdout


@needs_mounts
def test_silent_servers_hold_up_only_the_first_command(configured, monkeypatch):
    configured.is_silent = True
    monkeypatch.setenv("DEBUGINFOD_TIMEOUT", "1")
    assert "timed out" in bpfthr.run("script", under=configured.under).stderr
    asked = configured.requests
    assert bpfthr.run("script", under=configured.under).stderr == ""
    assert configured.requests == asked > 0


@needs_mounts
def test_symbols_that_were_installed_after_the_recording_are_used(stripped):
    installed = Path("debug", build_id_path(stripped))
    installed.parent.mkdir(parents=True)
    shutil.copy("layers.debug", installed)
    assert "outer" not in bpfthr.run("script").stdout
    assert "outer" in bpfthr.run("script", under=with_mounts(debug="debug")).stdout


def warning(**options):
    return " ".join(bpfthr.run("report", **options).stdout.split())


@needs_mounts
@pytest.mark.parametrize("release, advice", [
    ("ID=debian\nVERSION_CODENAME=trixie", "`sudo apt install lib.db-1-dbgsym`, which needs the "
     "apt source `deb http://deb.debian.org/debian-debug trixie-debug main`. Or read with DEBUG"),
    ('ID=linuxmint\nID_LIKE="ubuntu debian"\nUBUNTU_CODENAME=noble',
     "`sudo apt install lib.db-1-dbgsym`, which needs ubuntu-dbgsym-keyring and the apt source "
     "`deb http://ddebs.ubuntu.com noble main"),
    ("ID=fedora", "`sudo dnf debuginfo-install db-server`"),
    ("ID=arch", "Install debug symbols, or")])
def test_the_package_and_its_command_are_named(release, advice, monkeypatch):
    unnamed_profile(build_layers("opt/db"), path="/opt/db")
    Path("release").write_text(release)
    Path("info").mkdir()
    Path("info/other.list").write_text("/.\n/opt/db.conf\n/srv/opt/db\n")
    Path("info/lib.db-1:amd64.list").write_text("/.\n/opt\n/opt/db\n")
    Path("rpm").write_text('#!/bin/sh\n[ "$1 $4" = "-qf /opt/db" ] && echo db-server\n')
    Path("rpm").chmod(0o755)
    monkeypatch.setenv("PATH", f"{os.getcwd()}:{os.environ['PATH']}")
    assert advice in warning(under=with_mounts(release="release", opt="opt", dpkg="info"))


def test_a_real_package_is_named_only_for_its_own_build():
    binary = Path(require("gzip")).resolve()
    unnamed_profile(binary)
    assert "sudo apt install gzip-dbgsym" in warning()
    unnamed_profile(build_layers(), path=str(binary))
    assert "Install debug symbols, or" in warning()


@pytest.mark.parametrize("style", ["gnu", "sysv"])
def test_a_binary_without_section_headers_has_its_dynamic_symbols(style):
    Path("many.c").write_text("".join(f"int f{n}(int x) {{ return x * {n}; }}\n"
                                      for n in range(40)))
    tool("gcc", "-shared", "-fPIC", f"-Wl,--hash-style={style}", "many.c", "-o", "many.so")
    exported = {name: span for name, span in functions("many.so") if name[1:].isdigit()}
    image = bytearray(Path("many.so").read_bytes())
    image[0x28:0x30], image[0x3c:0x40] = bytes(8), bytes(4)  # e_shoff; e_shnum and e_shstrndx
    Path("many.so").write_bytes(image)
    names = symbolize(Path("many.so").absolute(), [span[-1] for span in exported.values()])
    assert [name["frames"][0][0] for name in names] == list(exported) and len(names) == 40
