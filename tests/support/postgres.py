"""A PostgreSQL server of a test's own, which listens only on a socket in its folder."""

import contextlib
import os
import shutil
import signal
import subprocess
from pathlib import Path

from support.environment import TIMEOUT, require, wait_until


@contextlib.contextmanager
def running(folder):
    """Gives the environment that its clients need. User nobody must be able to reach `folder`."""
    installed = sorted(Path("/usr/lib/postgresql").glob("*/bin/initdb"))
    tools = Path(installed[-1] if installed else require("initdb")).parent
    environment = {"PATH": f"{tools}:{os.environ['PATH']}", "PGDATA": str(folder),
                   "PGHOST": str(folder), "PGUSER": "tester", "PGDATABASE": "postgres"}
    quietly = {"env": environment, "stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    folder.mkdir()
    shutil.chown(folder, "nobody")
    subprocess.run(["initdb", "--no-sync", "-A", "trust", "-U", "tester"], user="nobody",
                   check=True, **quietly)
    server = subprocess.Popen(["postgres", "-k", folder, "-h", "", "-F"], user="nobody", **quietly)
    try:
        wait_until(lambda: subprocess.call(["pg_isready"], **quietly) == 0, "PostgreSQL answers")
        yield environment
    finally:
        server.send_signal(signal.SIGQUIT)  # Its children are in process groups of their own.
        server.wait(TIMEOUT)
