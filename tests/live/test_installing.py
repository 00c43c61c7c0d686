"""`make install` and `make deb`. They reuse the objects of the build under test."""

import os
import shutil
import subprocess
from pathlib import Path

import pytest

from support import bpfthr, witness
from support.environment import BUILD, ROOT, program, require

pytestmark = pytest.mark.unsanitized

FILES = ["bin/bpfthr", "share/man/man1/bpfthr.1", "share/bash-completion/completions/bpfthr",
         "share/zsh/site-functions/_bpfthr", "lib/sysusers.d/bpfthr.conf",
         "lib/systemd/system/bpfthr.service"]
OBJECTS = os.path.relpath(BUILD, ROOT)


def run(*command, status=0):
    result = subprocess.run(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True)
    assert result.returncode == status, result.stdout
    return result.stdout


def make(*arguments, status=0):
    return run("make", "-C", ROOT, f"BUILD={OBJECTS}", *arguments, status=status)


def assert_works_without_the_checkout(binary):
    shutil.copy(program("spin"), ".")
    hidden = ["unshare", "--mount", "sh", "-c", 'mount -t tmpfs none "$0" && exec "$@"', ROOT]
    run(*hidden, binary, "record", "--", "./spin")
    assert "inner" in run(*hidden, binary, "report")
    witness.score(bpfthr.Profile("bpfthr.data").samples).assert_exact()


def test_install_and_uninstall_honour_destdir_and_prefix():
    stage = Path("a stage").absolute()
    places = [f"DESTDIR={stage}", "PREFIX=/opt/tools"]
    make("install", *places)
    assert all((stage / "opt/tools" / name).stat().st_size for name in FILES)
    assert "=/opt/tools/bin/bpfthr " in (stage / "opt/tools" / FILES[-1]).read_text()
    assert_works_without_the_checkout(stage / "opt/tools/bin/bpfthr")
    make("uninstall", *places)
    assert not [path for path in stage.rglob("*") if path.is_file()]


def test_the_package_passes_lintian_and_enables_nothing():
    make("deb", f"DEB_DIR={os.getcwd()}/deb", f"DEB_BUILD={OBJECTS}")
    [package] = Path("deb").glob("bpfthr_*.deb")
    run(require("lintian"), "--fail-on", "error", package)
    run("dpkg-deb", "--raw-extract", package, "root")
    for name in ("usr/share/man/man1/bpfthr.1.gz", "usr/share/zsh/vendor-completions/_bpfthr",
                 "usr/share/bash-completion/completions/bpfthr", "usr/lib/sysusers.d/bpfthr.conf",
                 FILES[-1]):
        assert Path("root", name).exists()
    setup = Path("root/DEBIAN/postinst").read_text()
    assert "was-enabled defaults to true" not in setup and "_dh_action=start" not in setup
    assert setup.index("systemd-sysusers") < setup.index("restart")
    assert_works_without_the_checkout("root/usr/bin/bpfthr")


def test_a_missing_dependency_is_named_with_its_package():
    assert "apt-get install clang" in make("CLANG=absent", status=2)
    assert "libbpf-dev" in run("env", "PKG_CONFIG_LIBDIR=/nowhere", "make", "-C", ROOT, status=2)


def test_the_build_honours_cc_and_its_flags():
    plan = make("--dry-run", f"BUILD={os.getcwd()}", "CC=clang", "CFLAGS=-Os", "LDFLAGS=-Wl,-z,now")
    commands = [line for line in plan.splitlines() if line.startswith("clang ")]
    assert any("-Os" in line and line.endswith("cli/main.c") for line in commands)
    assert any("-Wl,-z,now" in line and "/bpfthr " in line for line in commands)
