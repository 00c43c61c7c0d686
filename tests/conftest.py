"""What every test gets: a folder of its own, a clean environment, a time limit, and markers."""

import os
import signal
import subprocess
import tempfile
from pathlib import Path

import pytest

pytest.register_assert_rewrite("support")

from support import cmocka, environment  # noqa: E402


def pytest_configure():
    os.environ["DEBUGINFOD_URLS"] = ""  # If it were unset, the system's servers would be asked.
    # A shell ignores these in its background jobs, and the programs under test would inherit that.
    signal.signal(signal.SIGINT, signal.default_int_handler)
    signal.signal(signal.SIGQUIT, signal.SIG_DFL)


def pytest_collect_file(file_path, parent):
    if file_path.name.endswith("_test.c"):
        return cmocka.Program.from_parent(parent, path=file_path)
    return None


def belongs_here(item):
    if item.get_closest_marker("guest_only") and not environment.IN_GUEST:
        return False
    return not (item.get_closest_marker("unsanitized") and environment.SANITIZED)


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(config, items):
    for item in items:
        if item.get_closest_marker("guest_only"):
            item.add_marker("guest")
        if item.path.parent.name == "live" and os.geteuid() != 0:
            item.add_marker(pytest.mark.skip(reason="live tests need root"))
    config.hook.pytest_deselected(items=[item for item in items if not belongs_here(item)])
    items[:] = filter(belongs_here, items)


@pytest.fixture(autouse=True)
def isolated(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    environment.STEAL.reset()
    for name in ("SUDO_UID", "SUDO_GID", "SUDO_USER", "NO_COLOR", "COLUMNS", "BPFTHR_DEBUG"):
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / ".cache"))
    if not environment.IN_GUEST:  # Go builds its library and its pprof on first use.
        monkeypatch.setenv("GOCACHE", str(environment.TOOLS.parent.resolve() / "go-cache"))
    monkeypatch.setenv("WITNESS_LOG", str(tmp_path / "witness.log"))


@pytest.fixture(autouse=True)
def time_limit():
    def give_up(*_):
        pytest.fail("the test ran out of time")

    signal.signal(signal.SIGALRM, give_up)
    signal.alarm(environment.TIMEOUT * 3 // 2)
    yield
    signal.alarm(0)


@pytest.fixture
def spawn():
    """Like subprocess.Popen; the process and its group are killed when the test ends."""
    started = []

    def start(command, **options):
        words = [str(word) for word in command]
        started.append(subprocess.Popen(words, start_new_session=True, **options))
        return started[-1]

    yield start
    for process in started:
        environment.kill_group(process)


@pytest.fixture
def public_folder(isolated, monkeypatch):
    """Moves the test to a folder that every user can reach and write to."""
    with tempfile.TemporaryDirectory(prefix="bpfthr-") as name:
        folder = Path(name)
        folder.chmod(0o777)
        log = folder / "witness.log"
        log.touch()
        log.chmod(0o666)
        monkeypatch.chdir(folder)
        monkeypatch.setenv("WITNESS_LOG", str(log))
        yield folder
